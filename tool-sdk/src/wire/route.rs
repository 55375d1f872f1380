//! What the first word of a model's name stands for: a host, and the format that it is spoken to in.

use serde::Deserialize;

use super::Api;
use super::format::{ANTHROPIC, CHAT, GEMINI, OLLAMA, RESPONSES};
use crate::error::Error;
use crate::text::{excerpt, nearest};

/// Whose server it is, or whose server it imitates.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Host {
    Anthropic,
    OpenAi,
    Google,
    Ollama,
    Azure,
    Bedrock,
    Vertex,
}

static ROUTES: [(&str, Host, &Api); 9] = [
    ("anthropic", Host::Anthropic, &ANTHROPIC),
    ("openai", Host::OpenAi, &RESPONSES),
    ("openai-chat", Host::OpenAi, &CHAT),
    ("gemini", Host::Google, &GEMINI),
    ("ollama", Host::Ollama, &OLLAMA),
    ("azure", Host::Azure, &RESPONSES),
    ("azure-chat", Host::Azure, &CHAT),
    ("bedrock", Host::Bedrock, &ANTHROPIC),
    ("vertex", Host::Vertex, &GEMINI),
];

pub(super) fn of(name: &str) -> Result<(Host, &'static Api), Error> {
    let (prefix, model) = name.split_once('/').unwrap_or((name, ""));
    match ROUTES
        .iter()
        .find(|(known, ..)| *known == prefix && !model.is_empty())
    {
        Some((_, Host::Vertex, _)) if model.contains("claude") => Ok((Host::Vertex, &ANTHROPIC)),
        Some((_, host, api)) => Ok((*host, api)),
        None => {
            let prefixes = ROUTES.map(|(known, ..)| known);
            let guess =
                nearest(prefix, prefixes).map(|guess| format!(" (did you mean `{guess}/...`?)"));
            Err(Error::config(format!(
                "`{}` names no model{}; write API/NAME, where API is one of {}",
                excerpt(name, 100),
                guess.unwrap_or_default(),
                prefixes.join(", ")
            )))
        }
    }
}

/// The provider and the model in `name`, as OpenTelemetry's conventions spell them.
pub(crate) fn telemetry_names(name: &str) -> (&str, &str) {
    let (api, model) = name.split_once('/').unwrap_or((name, name));
    let provider = match api {
        "openai-chat" => "openai",
        "gemini" => "gcp.gemini",
        "azure" | "azure-chat" => "azure.ai.openai",
        "bedrock" => "aws.bedrock",
        "vertex" => "gcp.vertex_ai",
        other => other,
    };
    (provider, model)
}
