//! Where each host's server and credentials are found. It follows the host's official SDK.

use reqwest::Url;

use crate::error::Error;
use crate::http;
use crate::wire::{Host, Wire};

const OLLAMA_PORT: u16 = 11434;
const OLLAMA_CLOUD: &str = "https://ollama.com/";
pub(super) const BEARER: &str = "authorization";

/// An environment variable, and the header that carries its value.
pub(super) type Variable = (&'static str, &'static str);

const GOOGLE_TOKEN: Variable = ("CLOUDSDK_AUTH_ACCESS_TOKEN", BEARER);
const GOOGLE_KEY: Variable = ("GOOGLE_API_KEY", "x-goog-api-key");

/// What the builder was told. The environment has the rest.
#[derive(Clone, Default)]
pub(super) struct GivenLocation {
    pub base_url: Option<String>,
    pub api_version: Option<String>,
    pub region: Option<String>,
    pub project: Option<String>,
}

pub(super) struct Location {
    pub base_url: Url,
    /// Whether it is the host's own server, which is known to want a key.
    pub is_official: bool,
    /// What replaces `v1beta` in paths.
    pub version: Option<String>,
    /// The header for a key that the builder was given.
    pub key_header: &'static str,
    /// Whether what the environment holds is meant for this server: it is the host's own, or the one that the environment names.
    pub may_get_environment: bool,
    /// The first that is set is used.
    pub keys: &'static [Variable],
    /// From the environment.
    pub other_headers: Vec<(String, String)>,
}

/// Trimmed, as a `.env` file saved on Windows leaves a carriage return.
pub(super) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl GivenLocation {
    pub(super) fn locate(&self, wire: &Wire) -> Result<Location, Error> {
        match wire.host() {
            Host::Anthropic => self.anthropic(),
            Host::OpenAi => self.openai(),
            Host::Google => self.google(),
            Host::Ollama => self.ollama(),
            Host::Azure => self.azure(wire),
            Host::Bedrock => self.bedrock(),
            Host::Vertex if wire.format() == "anthropic" => self.vertex_claude(),
            Host::Vertex => self.vertex_gemini(wire),
        }
    }

    /// The base URL that was given, or else the `official` one.
    fn location(
        &self,
        url_variable: &str,
        official: Result<String, Error>,
        complete: fn(&str) -> String,
        keys: &'static [Variable],
    ) -> Result<Location, Error> {
        let origin = if self.base_url.is_some() {
            "the base URL"
        } else {
            url_variable
        };
        let named = variable(url_variable).map(|url| complete(&url));
        let given = self.base_url.as_deref().map(|url| complete(url.trim()));
        let official_origin = official
            .as_deref()
            .ok()
            .and_then(|url| Some(Url::parse(url).ok()?.origin()));
        let url = match given.or(named.clone()) {
            Some(url) => url,
            None => official?,
        };
        let base_url = http::parse_url(&url, origin)?;
        let is_official = official_origin == Some(base_url.origin());
        let is_named =
            named.is_some_and(|named| named.trim_end_matches('/') == url.trim_end_matches('/'));
        Ok(Location {
            base_url,
            is_official,
            may_get_environment: is_official || is_named,
            version: None,
            key_header: keys.first().map_or(BEARER, |(_, header)| header),
            keys,
            other_headers: Vec::new(),
        })
    }

    fn anthropic(&self) -> Result<Location, Error> {
        let keys = &[
            ("ANTHROPIC_API_KEY", "x-api-key"),
            ("ANTHROPIC_AUTH_TOKEN", BEARER),
        ];
        let mut location = self.location(
            "ANTHROPIC_BASE_URL",
            Ok("https://api.anthropic.com".into()),
            str::to_owned,
            keys,
        )?;
        let custom = variable("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
        let headers = custom.lines().filter_map(|line| line.split_once(':'));
        location.other_headers = headers
            .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
            .collect();
        Ok(location)
    }

    fn openai(&self) -> Result<Location, Error> {
        let mut location = self.location(
            "OPENAI_BASE_URL",
            Ok("https://api.openai.com/v1".into()),
            str::to_owned,
            &[("OPENAI_API_KEY", BEARER)],
        )?;
        for (name, header) in [
            ("OPENAI_ORG_ID", "openai-organization"),
            ("OPENAI_PROJECT_ID", "openai-project"),
        ] {
            location
                .other_headers
                .extend(variable(name).map(|value| (header.to_owned(), value)));
        }
        Ok(location)
    }

    fn google(&self) -> Result<Location, Error> {
        let official = Ok("https://generativelanguage.googleapis.com".into());
        let location = self.location(
            "GOOGLE_GEMINI_BASE_URL",
            official,
            str::to_owned,
            &[GOOGLE_KEY, ("GEMINI_API_KEY", "x-goog-api-key")],
        )?;
        Ok(Location {
            version: self.google_version(),
            ..location
        })
    }

    /// `None` for the beta, which is the default.
    fn google_version(&self) -> Option<String> {
        let version = self
            .api_version
            .clone()
            .or_else(|| variable("GOOGLE_GENAI_API_VERSION"));
        version.filter(|version| version != "beta")
    }

    fn ollama(&self) -> Result<Location, Error> {
        let location = self.location(
            "OLLAMA_HOST",
            Ok(ollama_url("")),
            ollama_url,
            &[("OLLAMA_API_KEY", BEARER)],
        )?;
        Ok(Location {
            is_official: false,
            may_get_environment: location.may_get_environment
                || location.base_url.as_str() == OLLAMA_CLOUD,
            ..location
        })
    }

    fn azure(&self, wire: &Wire) -> Result<Location, Error> {
        let missing = Error::config(
            "Azure needs your resource's address; set AZURE_OPENAI_ENDPOINT to one like https://NAME.openai.azure.com",
        );
        let root = |url: &str| {
            url.trim_end_matches('/')
                .trim_end_matches("/v1")
                .trim_end_matches("/openai")
                .to_owned()
        };
        let keys = &[
            ("AZURE_OPENAI_AD_TOKEN", BEARER),
            ("AZURE_OPENAI_API_KEY", "api-key"),
        ];
        let mut location = self.location("AZURE_OPENAI_ENDPOINT", Err(missing), root, keys)?;
        location.key_header = "api-key";
        match self
            .api_version
            .clone()
            .or_else(|| variable("OPENAI_API_VERSION"))
            .filter(|version| version != "v1")
        {
            None => location.extend_path(&["openai", "v1"]),
            Some(version) => {
                location.extend_path(&["openai"]);
                if wire.format() == "chat" {
                    location.extend_path(&["deployments", wire.model()]);
                }
                location
                    .base_url
                    .query_pairs_mut()
                    .append_pair("api-version", &version);
            }
        }
        Ok(location)
    }

    fn bedrock(&self) -> Result<Location, Error> {
        let official = self
            .region(&["AWS_REGION", "AWS_DEFAULT_REGION"])?
            .map(|region| format!("https://bedrock-mantle.{region}.api.aws/anthropic"));
        let official =
            official.ok_or_else(|| Error::config("Bedrock needs a region; set AWS_REGION"));
        let keys = &[
            ("AWS_BEARER_TOKEN_BEDROCK", BEARER),
            ("ANTHROPIC_AWS_API_KEY", BEARER),
        ];
        self.location(
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
            official,
            str::to_owned,
            keys,
        )
    }

    fn vertex_claude(&self) -> Result<Location, Error> {
        let region = self
            .region(&["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"])?
            .unwrap_or_else(|| "global".to_owned());
        let project = self.project(&["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"]);
        let project = project.ok_or_else(|| {
            Error::config("Claude on Vertex needs a project; set ANTHROPIC_VERTEX_PROJECT_ID")
        })?;
        let mut location = self.location(
            "ANTHROPIC_VERTEX_BASE_URL",
            Ok(vertex_origin(&region) + "/v1"),
            str::to_owned,
            &[GOOGLE_TOKEN],
        )?;
        location.extend_path(&["projects", &project, "locations", &region]);
        Ok(location)
    }

    fn vertex_gemini(&self, wire: &Wire) -> Result<Location, Error> {
        if wire.model().starts_with("projects/") {
            return Err(Error::config(
                "give a model on Vertex without its project and location, such as `vertex/endpoints/123`",
            ));
        }
        let region = self
            .region(&["GOOGLE_CLOUD_LOCATION"])?
            .unwrap_or_else(|| "global".to_owned());
        let project = self.project(&["GOOGLE_CLOUD_PROJECT"]);
        // With a project, the key in the environment is taken to be the Gemini API's.
        let keys: &[Variable] = if project.is_some() {
            &[GOOGLE_TOKEN]
        } else {
            &[GOOGLE_KEY]
        };
        let mut location = self.location(
            "GOOGLE_VERTEX_BASE_URL",
            Ok(vertex_origin(&region)),
            str::to_owned,
            keys,
        )?;
        location.key_header = GOOGLE_KEY.1;
        location.extend_path(&[self.google_version().as_deref().unwrap_or("v1beta1")]);
        if let Some(project) = project {
            location.extend_path(&["projects", &project, "locations", &region]);
        }
        Ok(location)
    }

    /// It becomes part of a host's name, so anything but a plain word could send the credentials elsewhere.
    fn region(&self, variables: &[&str]) -> Result<Option<String>, Error> {
        let region = self
            .region
            .clone()
            .or_else(|| variables.iter().find_map(|name| variable(name)));
        match region {
            Some(region)
                if region.is_empty()
                    || !region
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') =>
            {
                Err(Error::config(
                    "the region has other characters than letters, digits and hyphens; write it like us-east-1",
                ))
            }
            region => Ok(region),
        }
    }

    fn project(&self, variables: &[&str]) -> Option<String> {
        self.project
            .clone()
            .or_else(|| variables.iter().find_map(|name| variable(name)))
    }
}

impl Location {
    fn extend_path(&mut self, segments: &[&str]) {
        if let Ok(mut path) = self.base_url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
    }
}

fn vertex_origin(region: &str) -> String {
    match region {
        "global" => "https://aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com"),
        _ => format!("https://{region}-aiplatform.googleapis.com"),
    }
}

/// `OLLAMA_HOST` may lack the scheme, the host or the port.
fn ollama_url(host: &str) -> String {
    let host = host.trim_end_matches('/').trim_end_matches("/v1");
    if host == "ollama.com" {
        return OLLAMA_CLOUD.to_owned();
    }
    if host.contains("://") {
        return host.to_owned();
    }
    let (authority, path) = host.split_at(host.find('/').unwrap_or(host.len()));
    let (name, port) = authority
        .rsplit_once(':')
        .and_then(|(name, port)| Some((name, port.parse().ok()?)))
        .unwrap_or((authority, OLLAMA_PORT));
    format!(
        "http://{}:{port}{path}",
        if name.is_empty() { "127.0.0.1" } else { name }
    )
}
