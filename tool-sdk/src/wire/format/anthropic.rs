//! Anthropic's Messages API.

use serde_json::{Value, json};

use crate::content::Part;
use crate::error::Error;
use crate::model::ModelRequest;
use crate::schema::{ToolDefinition, legal_name};
use crate::transcript::{Message, Piece, Reply, StopReason, Usage};
use crate::wire::assembly::{Assembly, DraftKind, arguments_of};
use crate::wire::body::{Block, Writer, blocks, generated};
use crate::wire::decoder::Framing;
use crate::wire::dialect::{ProviderDialect, count_optional_and_unions};
use crate::wire::models::{Thinking, thinking_budget};
use crate::wire::{Api, Host, ToolChoice, Wire, binding, count_of, legal_id, optional, text_of};

/// Anthropic advises about this much for a plain request, which has to end within ten minutes.
const DEFAULT_MAX_TOKENS: u32 = 16_384;
/// Thinking counts towards the limit, and Anthropic advises this much where there is time for it.
const GENEROUS_MAX_TOKENS: u32 = 64_000;
const LEAST_THINKING_BUDGET: u32 = 1024;
const MAX_ID_LENGTH: usize = 64;

pub(in crate::wire) static API: Api = Api {
    name: "anthropic",
    // Compatible servers and gateways all know this version, and we use nothing newer.
    headers: &[("anthropic-version", "2023-06-01")],
    path: |wire, is_streamed| match (wire.host, is_streamed) {
        (Host::Vertex, true) => format!(
            "/publishers/anthropic/models/{}:streamRawPredict",
            wire.model()
        ),
        (Host::Vertex, false) => {
            format!("/publishers/anthropic/models/{}:rawPredict", wire.model())
        }
        _ => "/v1/messages".to_owned(),
    },
    settings,
    tools,
    conversation_key: "messages",
    conversation,
    framing: Framing::Events,
    reply,
    event,
};

fn settings(wire: &Wire, request: &ModelRequest) -> Value {
    let is_vertex = wire.host == Host::Vertex;
    let effort = wire.reasoning_effort.as_deref();
    let usual = wire
        .max_tokens
        .unwrap_or_else(|| default_max_tokens(wire, request));
    let max_tokens = request
        .max_reply_tokens()
        .map_or(usual, |left| left.min(usual.into()) as u32);
    json!({
        "model": (!is_vertex).then_some(wire.model()),
        "anthropic_version": is_vertex.then_some("vertex-2023-10-16"),
        "max_tokens": max_tokens,
        "system": request.instructions(),
        "stream": request.is_streamed().then_some(true),
        // At the top level, the cache's breakpoint follows the end of the conversation by itself.
        "cache_control": (!wire.habits.marks_last_block && wire.takes(optional::CACHE_CONTROL)).then(|| json!({"type": "ephemeral"})),
        "thinking": effort.and_then(|effort| thinking(wire, effort, max_tokens)),
        "output_config": wire.effort().map(|effort| json!({"effort": effort})),
        "tool_choice": wire.tool_choice(request).map(|choice| match choice {
            ToolChoice::Auto => json!({"type": "auto"}),
            ToolChoice::None => json!({"type": "none"}),
            ToolChoice::Required => json!({"type": "any"}),
            ToolChoice::Tool(name) => json!({"type": "tool", "name": name}),
        }),
    })
}

fn default_max_tokens(wire: &Wire, request: &ModelRequest) -> u32 {
    let is_generous =
        request.is_streamed() || matches!(wire.reasoning_effort.as_deref(), Some("xhigh" | "max"));
    let wanted = if is_generous {
        GENEROUS_MAX_TOKENS
    } else {
        DEFAULT_MAX_TOKENS
    };
    wanted.min(wire.habits.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS))
}

fn thinking(wire: &Wire, effort: &str, max_tokens: u32) -> Option<Value> {
    // Claude refuses to think where it is made to call a tool.
    if matches!(wire.tool_choice, ToolChoice::Required | ToolChoice::Tool(_)) {
        return None;
    }
    let budget = thinking_budget(effort).min(max_tokens / 2);
    match wire.habits.thinking? {
        _ if effort == "none" => Some(json!({"type": wire.habits.thinking_off.as_ref()?})),
        Thinking::Adaptive if wire.takes(optional::DISPLAY) => {
            Some(json!({"type": "adaptive", "display": "summarized"}))
        }
        Thinking::Adaptive => Some(json!({"type": "adaptive"})),
        Thinking::Budget => (budget >= LEAST_THINKING_BUDGET)
            .then(|| json!({"type": "enabled", "budget_tokens": budget})),
    }
}

fn tools(wire: &Wire, tools: &[ToolDefinition]) -> Result<Vec<Value>, Error> {
    let (mut declared, mut counts) = (Vec::new(), [0; 3]);
    let most = wire.habits.most_strict;
    let limits = [
        (most.tools, "tools"),
        (most.optional_parameters, "optional parameters"),
        (most.unions, "parameters that are unions"),
    ];
    for tool in tools {
        let strict = || {
            let mut schema = ProviderDialect::AnthropicStrict.lower(tool)?;
            let (optional, unions) = count_optional_and_unions(&mut schema);
            let with_it = [counts[0] + 1, counts[1] + optional, counts[2] + unions];
            if let Some((_, (Some(most), what))) = with_it
                .into_iter()
                .zip(limits)
                .find(|(count, (most, _))| most.is_some_and(|most| *count > most))
            {
                return Err(Error::config(format!(
                    "Anthropic's strict mode takes {most} {what} in all, and `{}` passes that; use fewer, or `with_strict_tools_where_possible`",
                    tool.name()
                )));
            }
            counts = with_it;
            Ok(schema)
        };
        let (schema, is_strict) =
            wire.strict_or(strict, || ProviderDialect::Anthropic.lower(tool))?;
        let mut declaration = json!({"name": tool.name(), "description": tool.description()});
        declaration["input_schema"] = schema;
        if is_strict {
            declaration["strict"] = true.into();
        }
        declared.push(declaration);
    }
    Ok(declared)
}

/// Messages of one role are not merged: Anthropic does that itself, and llama-server would move
/// blocks that share a message with a result to before it.
fn conversation(wire: &Wire, request: &ModelRequest, out: &mut Writer) {
    for (index, (message, keeps_thinking)) in binding::messages(wire, request).enumerate() {
        match message {
            Message::User(prompt) => write_parts(
                wire,
                prompt.parts(),
                out.next().raw(r#"{"role":"user","content":["#),
            ),
            Message::Assistant(reply) => {
                write_reply(
                    reply,
                    keeps_thinking,
                    out.next().raw(r#"{"role":"assistant","content":["#),
                );
            }
            Message::Results(results) => {
                out.next().raw(r#"{"role":"user","content":["#);
                for result in results {
                    out.next()
                        .raw(r#"{"type":"tool_result","tool_use_id":"#)
                        .string(&legal_id(result.call_id(), MAX_ID_LENGTH));
                    out.raw(if result.is_error() {
                        r#","is_error":true,"content":["#
                    } else {
                        r#","content":["#
                    });
                    write_parts(wire, result.response().parts(), out);
                    out.raw("]}");
                }
            }
        }
        let is_last = index + 1 == request.messages().len();
        if is_last
            && wire.habits.marks_last_block
            && wire.takes(optional::CACHE_CONTROL)
            && !wire.extra_fields.contains_key("cache_control")
        {
            out.add_to_last_object(r#""cache_control":{"type":"ephemeral"}"#);
        }
        out.raw("]}");
    }
}

fn write_parts(wire: &Wire, parts: &[Part], out: &mut Writer) {
    for block in blocks(parts, &wire.capabilities) {
        match block {
            Block::File(_, mime_type, data) => {
                out.next()
                    .raw(r#"{"type":"document","source":{"type":"base64","media_type":"#);
                out.string(mime_type.as_str())
                    .raw(r#","data":"#)
                    .base64(data)
                    .raw("}}");
            }
            Block::Audio(..) => write_text("[This API has no way to send sound.]", out),
            Block::Text(text) => write_text(&text, out),
            Block::Image(mime_type, data) => {
                out.next()
                    .raw(r#"{"type":"image","source":{"type":"base64","media_type":"#)
                    .string(mime_type.as_str());
                out.raw(r#","data":"#).base64(data).raw("}}");
            }
        }
    }
}

fn write_text(text: &str, out: &mut Writer) {
    if !text.trim().is_empty() {
        out.next()
            .raw(r#"{"type":"text","text":"#)
            .string(text)
            .raw("}");
    }
}

fn write_reply(reply: &Reply, keeps_thinking: bool, out: &mut Writer) {
    for item in reply.items() {
        match (&item.piece, item.state.as_ref().filter(|_| keeps_thinking)) {
            (Piece::Text(text), _) => write_text(text, out),
            (Piece::Reasoning(_), Some(state)) if state["data"].is_string() => {
                out.next()
                    .raw(r#"{"type":"redacted_thinking""#)
                    .fields(Some(state), &["data"])
                    .raw("}");
            }
            (Piece::Reasoning(text), Some(state)) => {
                out.next()
                    .raw(r#"{"type":"thinking","thinking":"#)
                    .string(text)
                    .fields(Some(state), &["signature"])
                    .raw("}");
            }
            (Piece::Reasoning(_), None) => {}
            (Piece::Media(part), _) => write_text(&generated(part), out),
            (Piece::Call(call), _) => {
                out.next()
                    .raw(r#"{"type":"tool_use","id":"#)
                    .string(&legal_id(call.id(), MAX_ID_LENGTH));
                out.raw(r#","name":"#)
                    .string(&legal_name(call.name()))
                    .raw(r#","input":"#)
                    .raw(call.replayable_arguments())
                    .raw("}");
            }
        }
    }
}

fn reply(body: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    for (index, block) in (0..).zip(
        body["content"]
            .as_array()
            .ok_or_else(|| assembly.lacks("content"))?,
    ) {
        start_block(block, Some(index), assembly);
    }
    read_usage(&body["usage"], assembly);
    read_stop(body, assembly);
    Ok(())
}

fn event(event: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let (index, delta) = (event["index"].as_u64(), &event["delta"]);
    match (text_of(&event["type"]), text_of(&delta["type"])) {
        ("message_start", _) => read_usage(&event["message"]["usage"], assembly),
        ("content_block_start", _) => start_block(&event["content_block"], index, assembly),
        ("content_block_delta", "text_delta") => {
            assembly.append(DraftKind::Text, index, text_of(&delta["text"]))
        }
        ("content_block_delta", "thinking_delta") => {
            assembly.append(DraftKind::Reasoning, index, text_of(&delta["thinking"]))
        }
        ("content_block_delta", "signature_delta") => sign(&delta["signature"], index, assembly),
        ("content_block_delta", "input_json_delta") => {
            // A server's own tool streams its input too, and has no draft.
            let mut calls = assembly
                .drafts
                .iter_mut()
                .rev()
                .filter(|draft| draft.kind == DraftKind::Call);
            if let Some(call) = calls.find(|draft| index.is_none() || draft.index == index) {
                call.text.push_str(text_of(&delta["partial_json"]));
            }
        }
        ("message_delta", _) => {
            read_usage(&event["usage"], assembly);
            read_stop(delta, assembly);
        }
        ("message_stop", _) => assembly.is_complete = true,
        _ => {}
    }
    Ok(())
}

fn start_block(block: &Value, index: Option<u64>, assembly: &mut Assembly<'_>) {
    match text_of(&block["type"]) {
        "text" => {
            assembly.start(DraftKind::Text, index);
            assembly.append(DraftKind::Text, index, text_of(&block["text"]));
        }
        "thinking" => {
            assembly.start(DraftKind::Reasoning, index);
            assembly.append(DraftKind::Reasoning, index, text_of(&block["thinking"]));
            sign(&block["signature"], index, assembly);
        }
        "redacted_thinking" => {
            assembly.start(DraftKind::Reasoning, index).state =
                json!({"data": text_of(&block["data"])})
        }
        "tool_use" => {
            let call = assembly.start(DraftKind::Call, index);
            call.id = text_of(&block["id"]).to_owned();
            call.name = text_of(&block["name"]).to_owned();
            // A stream opens with `{}` and sends the real input afterwards.
            if block["input"] != json!({}) {
                call.text = arguments_of(&block["input"]);
            }
        }
        _ => {}
    }
}

fn sign(signature: &Value, index: Option<u64>, assembly: &mut Assembly<'_>) {
    if let Some(signature) = signature.as_str().filter(|signature| !signature.is_empty()) {
        let state = &mut assembly.draft(DraftKind::Reasoning, index).state;
        *state = json!({"signature": format!("{}{signature}", text_of(&state["signature"]))});
    }
}

/// A later report repeats or raises the counts, and may leave some out.
fn read_usage(usage: &Value, assembly: &mut Assembly<'_>) {
    let cached = count_of(&usage["cache_read_input_tokens"]);
    let input = count_of(&usage["input_tokens"])
        .saturating_add(count_of(&usage["cache_creation_input_tokens"]))
        .saturating_add(cached);
    let known = assembly.usage;
    assembly.usage = Usage::new(
        input.max(known.input_tokens()),
        count_of(&usage["output_tokens"]).max(known.output_tokens()),
    )
    .with_cached_input_tokens(cached.max(known.cached_input_tokens()))
    .with_cache_write_tokens(
        count_of(&usage["cache_creation_input_tokens"]).max(known.cache_write_tokens()),
    )
    .with_reasoning_tokens(
        count_of(&usage["output_tokens_details"]["thinking_tokens"]).max(known.reasoning_tokens()),
    );
}

fn read_stop(ending: &Value, assembly: &mut Assembly<'_>) {
    let Some(word) = ending["stop_reason"].as_str() else {
        return;
    };
    let details = ["category", "explanation"]
        .iter()
        .filter_map(|key| ending["stop_details"][key].as_str());
    assembly.stop_detail = details.collect::<Vec<&str>>().join(": ");
    if word == "schema_enforcement_failed" {
        assembly
            .drafts
            .iter_mut()
            .for_each(|draft| draft.is_cut_off = true);
    }
    let meaning = match word {
        "end_turn" | "tool_use" | "stop_sequence" => None,
        "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Length),
        "refusal" => Some(StopReason::Refusal),
        _ => Some(StopReason::Other),
    };
    assembly.stop(word, meaning);
    assembly.is_complete = true;
}
