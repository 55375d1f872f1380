//! Google's `generateContent` API.

use serde_json::{Value, json};

use crate::content::{Blob, MimeType};
use crate::error::Error;
use crate::model::ModelRequest;
use crate::schema::{ToolDefinition, legal_name};
use crate::transcript::{Message, Piece, Reply, StopReason, ToolResult, Usage};
use crate::wire::assembly::{Assembly, DraftKind, arguments_of};
use crate::wire::body::{Block, Writer, blocks, generated};
use crate::wire::decoder::Framing;
use crate::wire::dialect::ProviderDialect;
use crate::wire::models::{Thinking, thinking_budget};
use crate::wire::{Api, Host, Strictness, ToolChoice, Wire, binding, count_of, items_of, text_of};

/// What Google documents as the signature for a call that this model did not make.
pub(super) const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

const REFUSALS: [&str; 12] = [
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "LANGUAGE",
    "MODEL_ARMOR",
    "ESCALATION",
    "PUP_LIMITED_DISABLED",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
];
const SLIPS: [&str; 4] = [
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
];

pub(in crate::wire) static API: Api = Api {
    name: "gemini",
    headers: &[],
    path,
    settings,
    tools,
    conversation_key: "contents",
    conversation,
    framing: Framing::Events,
    reply: |body, assembly| {
        body.get("candidates")
            .or(body.get("promptFeedback"))
            .ok_or_else(|| assembly.lacks("candidates"))?;
        event(body, assembly)
    },
    event,
};

fn path(wire: &Wire, is_streamed: bool) -> String {
    let method = if is_streamed {
        "streamGenerateContent?alt=sse"
    } else {
        "generateContent"
    };
    let model = wire
        .model()
        .trim_start_matches("google/")
        .trim_start_matches("models/");
    match wire.host {
        Host::Vertex if model.starts_with("endpoints/") || model.starts_with("publishers/") => {
            format!("/{model}:{method}")
        }
        Host::Vertex => format!("/publishers/google/models/{model}:{method}"),
        // Aliases and previews are missing from `v1`.
        _ if model.starts_with("tunedModels/") => format!("/v1beta/{model}:{method}"),
        _ => format!("/v1beta/models/{model}:{method}"),
    }
}

fn thinking(wire: &Wire, effort: &str) -> Option<Value> {
    let (key, amount): (&str, Value) = match wire.habits.thinking {
        Some(Thinking::Budget) => (
            "thinkingBudget",
            thinking_budget(effort)
                .max(wire.habits.least_thinking_budget)
                .into(),
        ),
        _ => (
            "thinkingLevel",
            wire.habits.effort(effort)?.to_uppercase().into(),
        ),
    };
    Some(json!({key: amount, "includeThoughts": effort != "none"}))
}

fn settings(wire: &Wire, request: &ModelRequest) -> Value {
    let mut generation = Value::Null;
    if let Some(tokens) = wire.max_tokens_for(request) {
        generation["maxOutputTokens"] = tokens.into();
    }
    if let Some(thinking) = wire
        .reasoning_effort
        .as_ref()
        .and_then(|effort| thinking(wire, effort))
    {
        generation["thinkingConfig"] = thinking;
    }
    let calling = match wire.tool_choice(request) {
        Some(ToolChoice::None) => Some(json!({"mode": "NONE"})),
        Some(ToolChoice::Required) => Some(json!({"mode": "ANY"})),
        Some(ToolChoice::Tool(name)) => {
            Some(json!({"mode": "ANY", "allowedFunctionNames": [name]}))
        }
        Some(ToolChoice::Auto) | None => (wire.strictness != Strictness::Off
            && !request.tools().is_empty())
        .then(|| json!({"mode": "VALIDATED"})),
    };
    json!({
        "systemInstruction": request.instructions().map(|text| json!({"parts": [{"text": text}]})),
        "generationConfig": generation,
        "continuationToken": request.continuation(),
        "toolConfig": calling.map(|calling| json!({"functionCallingConfig": calling})),
    })
}

fn tools(_: &Wire, tools: &[ToolDefinition]) -> Result<Vec<Value>, Error> {
    let declare = |tool: &ToolDefinition| {
        Ok(
            json!({"name": tool.name(), "description": tool.description(), "parametersJsonSchema": ProviderDialect::Gemini.lower(tool)?}),
        )
    };
    Ok(vec![Value::from_iter([(
        "functionDeclarations",
        tools
            .iter()
            .map(declare)
            .collect::<Result<Vec<Value>, Error>>()?,
    )])])
}

fn conversation(wire: &Wire, request: &ModelRequest, out: &mut Writer) {
    // A result echoes an id only where Gemini gave the call one.
    let mut call_states: Vec<Option<&Value>> = Vec::new();
    for (message, keeps_reasoning) in binding::messages(wire, request) {
        out.next().raw(if let Message::Assistant(_) = message {
            r#"{"role":"model","parts":["#
        } else {
            r#"{"role":"user","parts":["#
        });
        match message {
            Message::User(prompt) => {
                for block in blocks(prompt.parts(), &wire.capabilities) {
                    match block {
                        Block::Text(text) => out.next().raw(r#"{"text":"#).string(&text).raw("}"),
                        Block::Image(mime_type, data) | Block::Audio(mime_type, data) => {
                            write_file(mime_type, data, out).raw("}")
                        }
                        Block::File(_, mime_type, data) => {
                            write_file(&mime_type, data, out).raw("}")
                        }
                    };
                }
            }
            Message::Assistant(reply) => {
                call_states = write_reply(wire, reply, keeps_reasoning, out)
            }
            Message::Results(results) => {
                for (index, result) in results.iter().enumerate() {
                    write_result(wire, result, call_states.get(index).copied().flatten(), out);
                }
            }
        }
        out.raw("]}");
    }
}

/// Leaves the part open, for a signature.
fn write_file<'a>(mime_type: &MimeType, data: &Blob, out: &'a mut Writer) -> &'a mut Writer {
    out.next()
        .raw(r#"{"inlineData":{"mimeType":"#)
        .string(mime_type.as_str())
        .raw(r#","data":"#)
        .base64(data)
        .raw("}")
}

/// Returns the state of each call.
fn write_reply<'a>(
    wire: &Wire,
    reply: &'a Reply,
    keeps_reasoning: bool,
    out: &mut Writer,
) -> Vec<Option<&'a Value>> {
    let is_own = wire.wrote(reply);
    let mut call_states = Vec::new();
    for item in reply.items() {
        let state = item.state.as_ref().filter(|_| is_own);
        // A picture is not taken back without its signature.
        let signed = state.filter(|_| keeps_reasoning || matches!(item.piece, Piece::Media(_)));
        let is_signed = signed.is_some_and(|state| state["thoughtSignature"].is_string());
        match &item.piece {
            Piece::Text(text) if is_signed || !text.is_empty() => {
                out.next().raw(r#"{"text":"#).string(text)
            }
            Piece::Reasoning(text) if keeps_reasoning => {
                out.next().raw(r#"{"thought":true,"text":"#).string(text)
            }
            Piece::Text(_) | Piece::Reasoning(_) => continue,
            Piece::Media(part) => match part.image().filter(|_| state.is_some()) {
                Some(image) => write_file(image.mime_type(), image.data(), out),
                None => out.next().raw(r#"{"text":"#).string(&generated(part)),
            },
            Piece::Call(call) => {
                out.next()
                    .raw(r#"{"functionCall":{"name":"#)
                    .string(&legal_name(call.name()))
                    .fields(state, &["id"]);
                out.raw(r#","args":"#)
                    .raw(call.replayable_arguments())
                    .raw("}");
                if call_states.is_empty() && !is_signed && wire.habits.signs_calls {
                    out.raw(r#","thoughtSignature":"#).string(FOREIGN_SIGNATURE);
                }
                call_states.push(state);
                &mut *out
            }
        }
        .fields(signed, &["thoughtSignature"])
        .raw("}");
    }
    call_states
}

/// The output goes as a string, since Gemini would take a `$ref` inside JSON for a pointer to a part.
fn write_result(wire: &Wire, result: &ToolResult, call_state: Option<&Value>, out: &mut Writer) {
    let (mut lines, mut files) = (Vec::new(), Vec::new());
    for block in blocks(result.response().parts(), &wire.capabilities) {
        let (noun, mime_type, data) = match block {
            Block::Text(text) => {
                lines.push(text);
                continue;
            }
            Block::Image(mime_type, data) => ("image", mime_type.clone(), data),
            Block::Audio(mime_type, data) => ("sound", mime_type.clone(), data),
            Block::File(_, mime_type, data) => ("document", mime_type, data),
        };
        files.push((mime_type, data));
        // The files travel apart from the text, so this keeps their place in it.
        lines.push(format!("[Attached {noun} {}]", files.len()).into());
    }
    out.next()
        .raw(r#"{"functionResponse":{"name":"#)
        .string(&legal_name(result.name()))
        .fields(call_state, &["id"]);
    out.raw(if result.is_error() {
        r#","response":{"error":"#
    } else {
        r#","response":{"output":"#
    })
    .string(&lines.join("\n"))
    .raw("}");
    if !files.is_empty() {
        out.raw(r#","parts":["#);
        for (mime_type, data) in files {
            write_file(&mime_type, data, out).raw("}");
        }
        out.raw("]");
    }
    out.raw("}}");
}

/// A stream's events have the shape of a whole reply.
fn event(event: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let candidate = &event["candidates"][0];
    items_of(&candidate["content"]["parts"])
        .iter()
        .for_each(|part| read_part(part, assembly));
    let usage = &event["usageMetadata"];
    if usage.get("promptTokenCount").is_some() {
        let output = count_of(&usage["candidatesTokenCount"])
            .saturating_add(count_of(&usage["thoughtsTokenCount"]));
        assembly.usage = Usage::new(count_of(&usage["promptTokenCount"]), output)
            .with_cached_input_tokens(count_of(&usage["cachedContentTokenCount"]))
            .with_reasoning_tokens(count_of(&usage["thoughtsTokenCount"]));
    }
    let blocked = event["promptFeedback"]["blockReason"].as_str();
    let Some(word) = blocked.or(candidate["finishReason"].as_str()) else {
        return Ok(());
    };
    let meaning = match word {
        _ if blocked.is_some() => Some(StopReason::Refusal),
        "STOP" => None,
        "MAX_TOKENS" => Some(StopReason::Length),
        "CONTINUATION" => {
            assembly.continuation = candidate["continuationToken"].as_str().map(str::to_owned);
            assembly
                .continuation
                .is_none()
                .then_some(StopReason::Length)
        }
        _ if REFUSALS.contains(&word) => Some(StopReason::Refusal),
        // The runtime answers a call of an undeclared tool better than another try would.
        _ if SLIPS.contains(&word)
            && assembly
                .drafts
                .iter()
                .any(|draft| draft.kind == DraftKind::Call) =>
        {
            None
        }
        _ if SLIPS.contains(&word) => Some(StopReason::MalformedCall),
        "MISSING_THOUGHT_SIGNATURE" => return Err(assembly.failure(
            &json!({"code": word, "message": "a call in the request lacks its thought signature"}),
        )),
        _ => Some(StopReason::Other),
    };
    let detail = candidate["finishMessage"]
        .as_str()
        .unwrap_or(text_of(&event["promptFeedback"]["blockReasonMessage"]));
    assembly.stop_detail = detail.to_owned();
    assembly.stop(word, meaning);
    assembly.is_complete = true;
    Ok(())
}

fn read_part(part: &Value, assembly: &mut Assembly<'_>) {
    let signature = &part["thoughtSignature"];
    assembly.has_hidden_reasoning |= !signature.is_null();
    if let Some(call) = part.get("functionCall") {
        let draft = assembly.start(DraftKind::Call, None);
        draft.id = text_of(&call["id"]).to_owned();
        draft.name = text_of(&call["name"]).to_owned();
        draft.text = arguments_of(&call["args"]);
        draft.state = json!({"id": call["id"], "thoughtSignature": signature});
        return;
    }
    if let Some(file) = part.get("inlineData").or(part.get("inline_data")) {
        // A picture among the thoughts is a draft.
        if part["thought"] != true {
            let mime_type = file["mimeType"]
                .as_str()
                .unwrap_or(text_of(&file["mime_type"]));
            assembly.add_media(
                text_of(&file["data"]),
                mime_type,
                json!({"thoughtSignature": signature}),
            );
        }
        return;
    }
    let kind = if part["thought"] == true {
        DraftKind::Reasoning
    } else {
        DraftKind::Text
    };
    // A signed part has to go back as it came, so it is joined with neither neighbour.
    if !signature.is_null() {
        assembly.start(kind, None).state = json!({"thoughtSignature": signature});
    } else if assembly
        .drafts
        .last()
        .is_none_or(|last| last.kind != kind || !last.state.is_null())
    {
        assembly.start(kind, None);
    }
    assembly.append(kind, None, text_of(&part["text"]));
}
