//! Chat Completions: OpenAI's older API, and the one that most other servers speak.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{chat_reply, gemini, openai};
use crate::content::AssetId;
use crate::error::Error;
use crate::model::ModelRequest;
use crate::schema::{ToolDefinition, legal_name};
use crate::transcript::{Message, Piece, Reply};
use crate::wire::body::{Block, Writer, generated};
use crate::wire::decoder::Framing;
use crate::wire::think_tags::{self, ThinkTags};
use crate::wire::{Api, ToolChoice, Wire, binding, error_mark, legal_id, optional};

const MAX_ID_LENGTH: usize = 40;
const SHORT_ID_LENGTH: usize = 9;

pub(in crate::wire) static API: Api = Api {
    name: "chat",
    headers: &[],
    path: |_, _| "/chat/completions".to_owned(),
    settings,
    tools,
    conversation_key: "messages",
    conversation,
    framing: Framing::Events,
    reply: chat_reply::reply,
    event: chat_reply::event,
};

fn settings(wire: &Wire, request: &ModelRequest) -> Value {
    let must_not_reason =
        wire.habits.takes_tools_only_without_reasoning && !request.tools().is_empty();
    let max_tokens_key = if wire.habits.has_completion_tokens {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    json!({
        "model": wire.model(),
        max_tokens_key: wire.max_tokens_for(request),
        "stream": request.is_streamed().then_some(true),
        "stream_options": (request.is_streamed() && wire.takes(optional::STREAM_OPTIONS)).then(|| json!({"include_usage": true})),
        "cache_control": (wire.habits.caches_on_request && wire.takes(optional::CACHE_CONTROL)).then(|| json!({"type": "ephemeral"})),
        "reasoning_effort": wire.effort().or(must_not_reason.then_some("none")),
        "tool_choice": wire.tool_choice(request).map(|choice| match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Required => json!("required"),
            ToolChoice::Tool(name) => json!({"type": "function", "function": {"name": name}}),
        }),
    })
}

fn tools(wire: &Wire, tools: &[ToolDefinition]) -> Result<Vec<Value>, Error> {
    let declare = |tool| {
        let (mut function, is_strict) = openai::function(wire, tool)?;
        if is_strict {
            function["strict"] = true.into();
        }
        Ok(Value::from_iter([
            ("type", "function".into()),
            ("function", function),
        ]))
    };
    tools.iter().map(declare).collect()
}

/// Most servers take any characters, and some models read meaning into their own ids.
fn call_id<'a>(wire: &Wire, id: &'a str) -> Cow<'a, str> {
    let is_short =
        id.len() == SHORT_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if wire.habits.needs_short_call_ids && !is_short {
        return AssetId::of(id.as_bytes()).to_string()[..SHORT_ID_LENGTH]
            .to_owned()
            .into();
    }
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
    for (message, keeps_reasoning) in binding::messages(wire, request) {
        match message {
            Message::User(prompt) => openai::write_content(
                wire,
                "",
                prompt.parts(),
                out.next().raw(r#"{"role":"user","content":"#),
                write_block,
            ),
            Message::Assistant(reply) => write_reply(wire, reply, keeps_reasoning, out),
            Message::Results(results) => {
                for result in results {
                    out.next()
                        .raw(r#"{"role":"tool","tool_call_id":"#)
                        .string(&call_id(wire, result.call_id()));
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
        Block::File(name, mime_type, data) => out
            .next()
            .raw(r#"{"type":"file","file":{"filename":"#)
            .string(&name)
            .raw(r#","file_data":"#)
            .data_url(&mime_type, data)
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

/// The text, and the reasoning in the field that it came in.
fn write_words(wire: &Wire, reply: &Reply, keeps_reasoning: bool, out: &mut Writer) {
    let state = reply
        .state()
        .filter(|_| keeps_reasoning)
        .unwrap_or(&Value::Null);
    let reasoning = if keeps_reasoning {
        reply.reasoning()
    } else {
        String::new()
    };
    let mut text = reply.text();
    text.extend(reply.media().map(generated));
    let gap = state[ThinkTags::KEY].as_str();
    if let Some(gap) = gap {
        text = [think_tags::OPEN, &reasoning, think_tags::CLOSE, gap, &text].concat();
    }
    if let Some(part) = state.get("thinking_part") {
        out.raw(r#"[{"type":"thinking","thinking":[{"type":"text","text":"#)
            .string(&reasoning)
            .raw("}]");
        out.fields(Some(part), &["signature"]).raw("}");
        if !text.is_empty() {
            write_block(Block::Text(text.into()), out);
        }
        out.raw("]");
    } else if text.is_empty() {
        out.raw("null");
    } else {
        out.string(&text);
    }
    out.fields(Some(state), &["extra_content"]);
    // OpenRouter gives its reasoning in two fields, and takes either.
    if state.get(optional::REASONING_DETAILS).is_some() && wire.takes(optional::REASONING_DETAILS) {
        out.fields(Some(state), &[optional::REASONING_DETAILS]);
    } else if state["has_reasoning"] == true && wire.takes(optional::REASONING) {
        out.raw(r#","reasoning":"#).string(&reasoning);
    }
    let has_calls = reply.each_call().next().is_some();
    let is_wanted = state["has_reasoning_content"] == true
        || (wire.habits.needs_reasoning_back && has_calls && gap.is_none());
    if is_wanted && wire.takes(optional::REASONING_CONTENT) {
        out.raw(r#","reasoning_content":"#).string(&reasoning);
    }
}

fn write_reply(wire: &Wire, reply: &Reply, keeps_reasoning: bool, out: &mut Writer) {
    write_words(
        wire,
        reply,
        keeps_reasoning,
        out.next().raw(r#"{"role":"assistant","content":"#),
    );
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
            .string(&call_id(wire, call.id()))
            .fields(call_state.filter(|_| keeps_reasoning), &["extra_content"]);
        if count == 0 && !keeps_reasoning && wire.habits.signs_calls {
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
