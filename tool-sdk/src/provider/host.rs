//! Where each API's server and key are found.

use crate::wire::Wire;

const OLLAMA_PORT: u16 = 11434;

/// Where the official SDK finds the server and the key.
pub(super) struct Host {
    pub default_url: &'static str,
    pub url_variable: &'static str,
    /// The base URL for what `url_variable` holds.
    pub complete_url: fn(&str) -> String,
    /// Each variable that may hold the key, with the header that then carries it.
    pub keys: &'static [(&'static str, &'static str)],
    pub needs_key: bool,
    /// The variable that may name another version in place of the `v1` that paths start with.
    pub version_variable: Option<&'static str>,
    /// Further variables, each with its header.
    pub header_variables: &'static [(&'static str, &'static str)],
}

static ANTHROPIC: Host = Host {
    default_url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    complete_url: str::to_owned,
    keys: &[
        ("ANTHROPIC_API_KEY", "x-api-key"),
        ("ANTHROPIC_AUTH_TOKEN", "authorization"),
    ],
    needs_key: true,
    version_variable: None,
    header_variables: &[],
};

static OPENAI: Host = Host {
    default_url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    complete_url: str::to_owned,
    keys: &[("OPENAI_API_KEY", "authorization")],
    needs_key: true,
    version_variable: None,
    header_variables: &[
        ("OPENAI_ORG_ID", "openai-organization"),
        ("OPENAI_PROJECT_ID", "openai-project"),
    ],
};

static GEMINI: Host = Host {
    default_url: "https://generativelanguage.googleapis.com",
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    complete_url: str::to_owned,
    keys: &[
        ("GOOGLE_API_KEY", "x-goog-api-key"),
        ("GEMINI_API_KEY", "x-goog-api-key"),
    ],
    needs_key: true,
    version_variable: Some("GOOGLE_GENAI_API_VERSION"),
    header_variables: &[],
};

static OLLAMA: Host = Host {
    default_url: "http://127.0.0.1:11434/v1",
    url_variable: "OLLAMA_HOST",
    complete_url: ollama_url,
    keys: &[("OLLAMA_API_KEY", "authorization")],
    needs_key: false,
    version_variable: None,
    header_variables: &[],
};

impl Host {
    pub(super) fn of(wire: &Wire) -> &'static Self {
        match wire.api_name() {
            "anthropic" => &ANTHROPIC,
            "gemini" => &GEMINI,
            "ollama" => &OLLAMA,
            _ => &OPENAI,
        }
    }
}

/// `OLLAMA_HOST` may lack the scheme, the host or the port.
fn ollama_url(host: &str) -> String {
    let host = host.trim_end_matches('/').trim_end_matches("/v1");
    if host.contains("://") {
        return format!("{host}/v1");
    }
    let (authority, path) = host.split_at(host.find('/').unwrap_or(host.len()));
    let (name, port) = authority
        .rsplit_once(':')
        .and_then(|(name, port)| Some((name, port.parse().ok()?)))
        .unwrap_or((authority, OLLAMA_PORT));
    format!(
        "http://{}:{port}{path}/v1",
        if name.is_empty() { "127.0.0.1" } else { name }
    )
}
