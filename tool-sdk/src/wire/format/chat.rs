//! Chat Completions: OpenAI's older API, and the one that most other servers speak.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{gemini, openai};
use crate::content::MimeType;
use crate::error::Error;
use crate::model::ModelRequest;
use crate::schema::{ToolDefinition, legal_name};
use crate::transcript::{Message, Piece, Reply, StopReason, Usage};
use crate::wire::assembly::{Assembly, Kind, arguments_of};
use crate::wire::body::{Block, Writer, generated};
use crate::wire::decoder::DONE;
use crate::wire::dialect::Dialect;
use crate::wire::{
    Api, ToolChoice, Wire, count_of, error_mark, items_of, legal_id, models, text_of,
};

const MAX_ID_LENGTH: usize = 40;

const CHAT: Api = Api {
    prefix: "openai-chat",

    headers: &[],
    capabilities: models::openai_chat,
    path: |_, _| "/chat/completions".to_owned(),
    settings: |wire, request| settings(wire, request, "max_completion_tokens"),
    tools,
    conversation_key: "messages",
    conversation,
    reply,
    event,
};

pub(in crate::wire) static API: Api = CHAT;

pub(in crate::wire) static OLLAMA: Api = Api {
    prefix: "ollama",
    capabilities: models::ollama,
    settings: |wire, request| settings(wire, request, "max_tokens"),
    tools: |_, tools| {
        let function = |tool: &ToolDefinition| {
            Ok(
                json!({"name": tool.name(), "description": tool.description(), "parameters": Dialect::Ollama.lower(tool)?}),
            )
        };
        tools
            .iter()
            .map(|tool| function(tool).map(declaration))
            .collect()
    },
    ..CHAT
};

fn settings(wire: &Wire, request: &ModelRequest, max_tokens_key: &str) -> Value {
    let must_not_reason = models::takes_chat_tools_only_without_reasoning(wire.model())
        && !request.tools().is_empty();
    json!({
        "model": wire.model(),
        max_tokens_key: wire.max_tokens,
        "stream": request.is_streamed().then_some(true),
        "stream_options": request.is_streamed().then(|| json!({"include_usage": true})),
        "reasoning_effort": wire.reasoning_effort.as_deref().or(must_not_reason.then_some("none")),
        "tool_choice": wire.tool_choice(request).map(|choice| match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Required => json!("required"),
            ToolChoice::Tool(name) => json!({"type": "function", "function": {"name": name}}),
        }),
    })
}

fn declaration(function: Value) -> Value {
    Value::from_iter([("type", "function".into()), ("function", function)])
}

fn tools(wire: &Wire, tools: &[ToolDefinition]) -> Result<Vec<Value>, Error> {
    let declare = |tool| {
        let mut function = openai::function(wire, tool)?;
        if wire.is_strict {
            function["strict"] = true.into();
        }
        Ok(declaration(function))
    };
    tools.iter().map(declare).collect()
}

/// Any characters go here, and some models read meaning into their own ids.
fn call_id(id: &str) -> Cow<'_, str> {
    if id.len() <= MAX_ID_LENGTH {
        id.into()
    } else {
        legal_id(id, MAX_ID_LENGTH)
    }
}

fn conversation(wire: &Wire, request: &ModelRequest, out: &mut Writer) {
    if let Some(instructions) = request.instructions() {
        out.next()
            .raw(r#"{"role":"system","content":"#)
            .string(instructions)
            .raw("}");
    }
    for message in request.messages() {
        match message {
            Message::User(prompt) => openai::write_content(
                wire,
                "",
                prompt.parts(),
                out.next().raw(r#"{"role":"user","content":"#),
                write_block,
            ),
            Message::Assistant(reply) => write_reply(wire, reply, out),
            Message::Results(results) => {
                for result in results {
                    out.next()
                        .raw(r#"{"role":"tool","tool_call_id":"#)
                        .string(&call_id(result.call_id()));
                    openai::write_content(
                        wire,
                        error_mark(result),
                        result.response().parts(),
                        out.raw(r#","content":"#),
                        write_block,
                    );
                }
            }
        }
    }
}

fn write_block(block: Block<'_>, out: &mut Writer) {
    match block {
        Block::Text(text) => out
            .next()
            .raw(r#"{"type":"text","text":"#)
            .string(&text)
            .raw("}"),
        Block::Image(mime_type, data) => out
            .next()
            .raw(r#"{"type":"image_url","image_url":{"url":"#)
            .data_url(mime_type, data)
            .raw("}}"),
        Block::Pdf(name, data) => out
            .next()
            .raw(r#"{"type":"file","file":{"filename":"#)
            .string(&name)
            .raw(r#","file_data":"#)
            .data_url(&MimeType::PDF, data)
            .raw("}}"),
        Block::Audio(mime_type, data) => out
            .next()
            .raw(r#"{"type":"input_audio","input_audio":{"format":"#)
            .string(mime_type.extension())
            .raw(r#","data":"#)
            .base64(data)
            .raw("}}"),
    };
}

fn write_reply(wire: &Wire, reply: &Reply, out: &mut Writer) {
    let is_own = wire.wrote(reply);
    let state = reply.state().filter(|_| is_own);
    out.next().raw(r#"{"role":"assistant","content":"#);
    let mut text = reply.text();
    text.extend(reply.media().map(generated));
    match text.as_str() {
        "" => out.raw("null"),
        text => out.string(text),
    };
    out.fields(state, &["extra_content", "reasoning_details"]);
    if state.is_some_and(|state| state["has_reasoning_content"] == true) {
        out.raw(r#","reasoning_content":"#)
            .string(&reply.reasoning());
    }

    let calls = reply.items().iter().filter_map(|item| {
        if let Piece::Call(call) = &item.piece {
            Some((call, item.state.as_ref()))
        } else {
            None
        }
    });
    let mut count = 0;
    for (call, call_state) in calls {
        out.raw(if count == 0 {
            r#","tool_calls":["#
        } else {
            ","
        });
        out.raw(r#"{"type":"function","id":"#)
            .string(&call_id(call.id()))
            .fields(call_state.filter(|_| is_own), &["extra_content"]);
        if count == 0 && !is_own && models::needs_gemini_signature(wire.model()) {
            out.raw(r#","extra_content":"#)
                .value(&json!({"google": {"thought_signature": gemini::FOREIGN_SIGNATURE}}));
        }
        out.raw(r#","function":{"name":"#)
            .string(&legal_name(call.name()))
            .raw(r#","arguments":"#)
            .string(call.replayable_arguments())
            .raw("}}");
        count += 1;
    }
    out.raw(if count == 0 { "}" } else { "]}" });
}

fn reply(body: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let message = body["choices"][0]
        .get("message")
        .ok_or_else(|| assembly.lacks("choices"))?;
    read_message(message, assembly);
    for call in items_of(&message["tool_calls"]) {
        assembly.start(Kind::Call, None);
        extend_call(call, assembly.drafts.len() - 1, assembly);
    }
    read_end(body, assembly)
}

fn event(event: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    assembly.is_complete |= event == DONE;
    let delta = &event["choices"][0]["delta"];
    read_message(delta, assembly);
    for call in items_of(&delta["tool_calls"]) {
        let at = continued_call(call, assembly).unwrap_or_else(|| {
            assembly.start(Kind::Call, call["index"].as_u64());
            assembly.drafts.len() - 1
        });
        extend_call(call, at, assembly);
    }
    read_end(event, assembly)
}

/// The call that this fragment belongs to. Servers omit and repeat both indexes and ids.
fn continued_call(fragment: &Value, assembly: &Assembly<'_>) -> Option<usize> {
    let (index, id, function) = (
        fragment["index"].as_u64(),
        text_of(&fragment["id"]),
        &fragment["function"],
    );
    let has_name = !text_of(&function["name"]).is_empty();
    let candidates = || {
        assembly
            .drafts
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, draft)| {
                draft.kind == Kind::Call && (index.is_none() || draft.index == index)
            })
    };
    let same_id =
        candidates().find(|(_, draft)| id.is_empty() || draft.id.is_empty() || draft.id == id);
    // A fragment without a name cannot open a call, whatever its id.
    let (at, draft) = same_id.or_else(|| candidates().next().filter(|_| !has_name))?;
    if !has_name || draft.name.is_empty() {
        return Some(at);
    }
    if function["name"] != draft.name {
        return None;
    }
    // Some servers repeat the name in each fragment, and others send a second call of the same tool.
    let added = arguments_of(&function["arguments"]);
    let may_open_a_call = match added.trim_start().chars().next() {
        Some(first) => first == '{',
        None => id.is_empty(),
    };
    // Parsing comes last, or long arguments would be parsed again for each of their fragments.
    let is_another = may_open_a_call
        && draft.text.trim_end().ends_with('}')
        && serde_json::from_str::<serde::de::IgnoredAny>(&draft.text).is_ok();
    (!is_another).then_some(at)
}

fn extend_call(fragment: &Value, at: usize, assembly: &mut Assembly<'_>) {
    let draft = &mut assembly.drafts[at];
    for (known, given) in [
        (&mut draft.id, &fragment["id"]),
        (&mut draft.name, &fragment["function"]["name"]),
    ] {
        if known.is_empty() {
            known.push_str(text_of(given));
        }
    }
    draft.text += &arguments_of(&fragment["function"]["arguments"]);
    if !fragment["extra_content"].is_null() {
        draft.state = json!({"extra_content": fragment["extra_content"]});
    }
}

fn read_message(message: &Value, assembly: &mut Assembly<'_>) {
    let reasoning_content = message["reasoning_content"]
        .as_str()
        .filter(|text| !text.is_empty());
    assembly.append(
        Kind::Reasoning,
        None,
        reasoning_content.unwrap_or(text_of(&message["reasoning"])),
    );
    if reasoning_content.is_some() {
        assembly.state["has_reasoning_content"] = true.into();
    }
    assembly.append(Kind::Text, None, text_of(&message["content"]));
    for part in items_of(&message["content"]) {
        assembly.append(Kind::Text, None, text_of(&part["text"]));
    }
    for part in items_of(&message["images"])
        .iter()
        .chain(items_of(&message["content"]))
    {
        assembly.add_media(text_of(&part["image_url"]["url"]), "image/png", Value::Null);
    }
    if let Some(refusal) = message["refusal"].as_str().filter(|text| !text.is_empty()) {
        assembly.append(Kind::Text, None, refusal);
        assembly.stop("refusal", Some(StopReason::Refusal));
    }
    if !message["extra_content"].is_null() {
        assembly.state["extra_content"] = message["extra_content"].clone();
    }
    for detail in items_of(&message["reasoning_details"]) {
        match &mut assembly.state["reasoning_details"] {
            Value::Array(details) => add_detail(details, detail),
            absent => *absent = json!([detail]),
        }
    }
}

/// A stream sends one block of reasoning in fragments, and the server wants it back whole.
fn add_detail(details: &mut Vec<Value>, detail: &Value) {
    let is_same_block = |last: &&mut Value| {
        detail["index"].is_number()
            && detail["type"] != "reasoning.encrypted"
            && ["type", "index"].iter().all(|key| last[key] == detail[key])
    };
    let (Some(Value::Object(block)), Value::Object(fragment)) =
        (details.last_mut().filter(is_same_block), detail)
    else {
        return details.push(detail.clone());
    };
    for (key, value) in fragment.iter().filter(|(_, value)| !value.is_null()) {
        match (key.as_str(), block.get_mut(key)) {
            ("text" | "summary" | "signature", Some(Value::String(known))) => {
                known.push_str(text_of(value))
            }
            _ => drop(block.insert(key.clone(), value.clone())),
        }
    }
}

fn read_end(body: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let usage = &body["usage"];
    if usage.is_object() {
        assembly.usage = Usage::new(
            count_of(&usage["prompt_tokens"]),
            count_of(&usage["completion_tokens"]),
        )
        .with_cached_input_tokens(count_of(&usage["prompt_tokens_details"]["cached_tokens"]))
        .with_cache_write_tokens(count_of(
            &usage["prompt_tokens_details"]["cache_write_tokens"],
        ))
        .with_reasoning_tokens(count_of(
            &usage["completion_tokens_details"]["reasoning_tokens"],
        ));
    }
    let choice = &body["choices"][0];
    let meaning = match text_of(&choice["finish_reason"]) {
        "" => return Ok(()),
        "error" => return Err(assembly.failure(choice)),
        "stop" | "tool_calls" | "function_call" => None,
        "length" | "model_length" => Some(StopReason::Length),
        "content_filter" => Some(StopReason::Refusal),
        _ => Some(StopReason::Other),
    };
    assembly.stop(text_of(&choice["finish_reason"]), meaning);
    assembly.is_complete = true;
    Ok(())
}
