//! A server's definitions and results, as ours.

use std::collections::{HashMap, HashSet};

use rmcp::model::Tool;
use serde_json::{Map, Value, json};

use crate::content::{Part, ToolError, ToolResponse};
use crate::schema::{MAX_NAME_LENGTH, ToolDefinition, is_legal_name, legal_name, mark_usual_files};
use crate::text::excerpt;
use crate::urls::without_url_secrets;

#[derive(Default)]
pub(super) struct Catalogue {
    prefix: String,
    listed: Vec<Tool>,
    /// Our name for each of the server's. None is ever reused, as a transcript may hold it.
    names: HashMap<String, String>,
    /// Each with the server's own name.
    pub tools: Vec<(String, ToolDefinition)>,
    pub revision: u64,
}

impl Catalogue {
    pub(super) fn new(prefix: &str) -> Self {
        Self {
            prefix: prefix.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn update(&mut self, mut listed: Vec<Tool>) {
        // Known tools keep their place whatever order the server uses, as prompt caches depend on it.
        let places: HashMap<&str, usize> = self
            .listed
            .iter()
            .enumerate()
            .map(|(place, tool)| (&*tool.name, place))
            .collect();
        listed.sort_by_key(|tool| places.get(&*tool.name).copied().unwrap_or(usize::MAX));
        let mut seen = HashSet::new();
        listed.retain(|tool| is_for_models(tool) && seen.insert(tool.name.clone()));
        if listed == self.listed {
            return;
        }

        // Names that are legal as they are go first, so that a mapped one never displaces them.
        let mut unnamed: Vec<(bool, String, &str)> = Vec::new();
        for tool in listed
            .iter()
            .filter(|tool| !self.names.contains_key(&*tool.name))
        {
            let wanted = format!("{}{}", self.prefix, tool.name);
            unnamed.push((!is_legal_name(&wanted), wanted, &tool.name));
        }
        unnamed.sort();
        let mut taken: HashSet<String> = self.names.values().cloned().collect();
        for (_, wanted, own) in unnamed {
            let plain = legal_name(&wanted).into_owned();
            let numbered = (2..).map(|number: u32| {
                format!(
                    "{}_{number}",
                    &plain[..plain.len().min(MAX_NAME_LENGTH - 8)]
                )
            });
            let name = std::iter::once(plain.clone())
                .chain(numbered)
                .find(|name| !taken.contains(name))
                .unwrap_or_default();
            taken.insert(name.clone());
            self.names.insert(own.to_owned(), name);
        }
        self.tools = listed
            .iter()
            .map(|tool| {
                (
                    tool.name.to_string(),
                    definition(&self.names[&*tool.name], tool),
                )
            })
            .collect();
        self.listed = listed;
        self.revision += 1;
    }
}

/// An MCP app may have tools that only its own page is to call.
fn is_for_models(tool: &Tool) -> bool {
    let visibility = tool
        .meta
        .as_ref()
        .and_then(|meta| meta.get("ui")?["visibility"].as_array());
    visibility.is_none_or(|audiences| audiences.iter().any(|audience| audience == "model"))
}

/// The output schema is left behind: the tool may return images, and then we could not honour it
/// when serving the tool onward.
fn definition(name: &str, tool: &Tool) -> ToolDefinition {
    let description = tool
        .description
        .as_deref()
        .or(tool.title.as_deref())
        .unwrap_or(&tool.name);
    let schema = Value::Object((*tool.input_schema).clone());
    let mut marked = schema.clone();
    mark_usual_files(&mut marked);
    let mut definition = ToolDefinition::new(name, description, marked);
    if let Err(cause) = definition.checker() {
        // A provider would refuse every request over it, so the model reads it as text and the server checks.
        tracing::warn!(tool = name, %cause, "an MCP tool's schema is not enforced");
        definition = ToolDefinition::new(
            name,
            format!(
                "{description}\nIts arguments: {}",
                excerpt(&schema.to_string(), 4000)
            ),
            json!({"type": "object"}),
        );
    }
    definition = definition.presumed_to_write(true);
    let hints = tool.annotations.clone().unwrap_or_default();
    if let Some(title) = tool.title.clone().or(hints.title) {
        definition = definition.with_title(title);
    }
    if let Some(hint) = hints.read_only_hint {
        definition = definition.with_read_only(hint);
    }
    if let Some(hint) = hints.destructive_hint {
        definition = definition.with_destructive(hint);
    }
    if let Some(hint) = hints.idempotent_hint {
        definition = definition.with_idempotent(hint);
    }
    if let Some(hint) = hints.open_world_hint {
        definition = definition.with_open_world(hint);
    }
    definition
}

/// Each block is read by itself, so that a bad one costs only its own place.
fn read(block: Value) -> Part {
    if let Value::String(text) = block {
        return text.into();
    }
    serde_json::from_value(block).unwrap_or_else(|error| {
        format!(
            "[A part of this result is missing: {}.]",
            excerpt(&error.to_string(), 200)
        )
        .into()
    })
}

/// Some servers give one block without the list around it.
fn blocks_of(list: Value) -> Vec<Value> {
    match list {
        Value::Array(blocks) => blocks,
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

/// The result of `resources/read`.
pub(super) fn contents(mut result: Value) -> ToolResponse {
    let embedded =
        |resource: Value| Value::from_iter([("type", "resource".into()), ("resource", resource)]);
    blocks_of(result["contents"].take())
        .into_iter()
        .map(embedded)
        .map(read)
        .collect()
}

/// Whether a result of `tools/call` has what it says only in fields that the protocol does not know.
/// It would otherwise pass for an empty success.
pub(super) fn has_only_unknown_content(result: &Value) -> bool {
    const KNOWN: [&str; 5] = [
        "content",
        "structuredContent",
        "isError",
        "resultType",
        "_meta",
    ];
    let mut keys = result.as_object().into_iter().flat_map(Map::keys);
    result["content"].is_null()
        && result["structuredContent"].is_null()
        && keys.any(|key| !KNOWN.contains(&key.as_str()))
}

/// The result of `tools/call`.
pub(super) fn response(mut result: Value) -> Result<ToolResponse, ToolError> {
    let blocks = blocks_of(result["content"].take());
    let structured = result
        .get_mut("structuredContent")
        .map(Value::take)
        .filter(|value| !value.is_null());
    let mut response = blocks
        .into_iter()
        .map(read)
        .collect::<ToolResponse>()
        .with_structured(structured);
    if result["isError"] != true {
        return Ok(response);
    }
    response.redact_messages(&|text| Some(without_url_secrets(text)).filter(|safe| safe != text));
    // The server's own parts are the message, and they keep their audiences.
    let message = response
        .structured()
        .filter(|_| response.text().is_empty())
        .map(Value::to_string)
        .unwrap_or_default();
    Err(ToolError::from(format!(
        "the MCP server reported: {}",
        excerpt(&response.text(), 300)
    ))
    .masked(message)
    .with_response(response))
}
