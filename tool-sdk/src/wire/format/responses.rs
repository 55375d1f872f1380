//! OpenAI's Responses API, without state on the server.

use serde_json::{Value, json};

use super::openai;
use crate::error::Error;
use crate::model::ModelRequest;
use crate::schema::{ToolDefinition, legal_name};
use crate::transcript::{Message, Piece, Reply, StopReason, Usage};
use crate::wire::assembly::{Assembly, DraftKind, arguments_of};
use crate::wire::body::{Block, Writer, generated};
use crate::wire::decoder::Framing;
use crate::wire::{
    Api, ToolChoice, Wire, binding, count_of, error_mark, items_of, legal_id, optional, text_of,
};

const MAX_ID_LENGTH: usize = 64;

pub(in crate::wire) static API: Api = Api {
    name: "responses",
    headers: &[],
    path: |_, _| "/responses".to_owned(),
    settings,
    tools,
    conversation_key: "input",
    conversation,
    framing: Framing::Events,
    reply,
    event,
};

fn settings(wire: &Wire, request: &ModelRequest) -> Value {
    let is_asked_to_reason = wire.effort().is_some_and(|effort| effort != "none");
    let may_reason = wire.habits.seals_reasoning || is_asked_to_reason;
    let mut reasoning = json!(wire.effort().map(|effort| json!({"effort": effort})));
    if is_asked_to_reason && wire.takes(optional::SUMMARY) {
        reasoning["summary"] = "auto".into();
    }
    json!({
        "model": wire.model(),
        "instructions": request.instructions().filter(|_| !wire.habits.caches_only_input),
        "max_output_tokens": wire.max_tokens_for(request),
        "stream": request.is_streamed().then_some(true),
        "store": false,
        "include": (may_reason && wire.takes(optional::INCLUDE)).then_some(["reasoning.encrypted_content"]),
        "reasoning": reasoning,
        "tool_choice": wire.tool_choice(request).map(|choice| match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Required => json!("required"),
            ToolChoice::Tool(name) => json!({"type": "function", "name": name}),
        }),
    })
}

fn tools(wire: &Wire, tools: &[ToolDefinition]) -> Result<Vec<Value>, Error> {
    let declare = |tool| {
        let (mut function, is_strict) = openai::function(wire, tool)?;
        function["type"] = "function".into();
        // Without `strict`, the server would try to make the schema strict.
        function["strict"] = is_strict.into();
        Ok(function)
    };
    tools.iter().map(declare).collect()
}

fn conversation(wire: &Wire, request: &ModelRequest, out: &mut Writer) {
    if let Some(instructions) = request
        .instructions()
        .filter(|_| wire.habits.caches_only_input)
    {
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
                        .raw(r#"{"type":"function_call_output","call_id":"#)
                        .string(&legal_id(result.call_id(), MAX_ID_LENGTH));
                    openai::write_content(
                        wire,
                        error_mark(result),
                        result.response().parts(),
                        out.raw(r#","output":"#),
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
            .raw(r#"{"type":"input_text","text":"#)
            .string(&text),
        Block::Image(mime_type, data) => out
            .next()
            .raw(r#"{"type":"input_image","detail":"auto","image_url":"#)
            .data_url(mime_type, data),
        Block::File(name, mime_type, data) => out
            .next()
            .raw(r#"{"type":"input_file","filename":"#)
            .string(&name)
            .raw(r#","file_data":"#)
            .data_url(&mime_type, data),
        Block::Audio(mime_type, data) => out
            .next()
            .raw(r#"{"type":"input_audio","audio_url":"#)
            .data_url(mime_type, data),
    }
    .raw("}");
}

fn write_reply(wire: &Wire, reply: &Reply, keeps_reasoning: bool, out: &mut Writer) {
    let is_own = wire.wrote(reply);
    // The server refuses reasoning without the item after it, and an item's id without the reasoning before it.
    let items = &reply.items()[..reply
        .items()
        .iter()
        .rposition(|item| !matches!(item.piece, Piece::Reasoning(_)))
        .map_or(0, |last| last + 1)];
    let is_sealed = |state: Option<&Value>| {
        wire.habits.needs_reasoning_back
            || state.is_some_and(|state| !text_of(&state["encrypted_content"]).is_empty())
    };
    let is_whole = keeps_reasoning
        && items.iter().all(|item| {
            !matches!(item.piece, Piece::Reasoning(_)) || is_sealed(item.state.as_ref())
        });
    for item in items {
        let own_state = item.state.as_ref().filter(|_| is_own);
        let linked = own_state.filter(|state| is_whole && state["id"].is_string());
        match &item.piece {
            Piece::Reasoning(_) if linked.is_none() => continue,
            Piece::Reasoning(_) => out
                .next()
                .raw(r#"{"type":"reasoning""#)
                .fields(linked, &["id", "summary", "content", "encrypted_content"]),
            Piece::Text(text) if linked.is_some() => {
                out.next()
                    .raw(r#"{"type":"message","role":"assistant","status":"completed""#)
                    .fields(linked, &["id", "phase"]);
                out.raw(r#","content":[{"type":"output_text","annotations":[],"text":"#)
                    .string(text)
                    .raw("}]")
            }
            Piece::Text(text) => out
                .next()
                .raw(r#"{"type":"message","role":"assistant","content":"#)
                .string(text)
                .fields(own_state, &["phase"]),
            Piece::Media(part) => out
                .next()
                .raw(r#"{"type":"message","role":"assistant","content":"#)
                .string(&generated(part)),
            Piece::Call(call) => {
                out.next()
                    .raw(r#"{"type":"function_call","call_id":"#)
                    .string(&legal_id(call.id(), MAX_ID_LENGTH))
                    .fields(linked, &["id"]);
                out.raw(r#","name":"#)
                    .string(&legal_name(call.name()))
                    .raw(r#","arguments":"#)
                    .string(call.replayable_arguments())
            }
        }
        .raw("}");
    }
}

fn reply(body: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    body["output"]
        .as_array()
        .ok_or_else(|| assembly.lacks("output"))?;
    read_response(body, assembly)
}

fn event(event: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    if !text_of(&event["delta"]).is_empty() {
        assembly.pieces_passed += 1;
    }
    match text_of(&event["type"]) {
        "response.output_text.delta" | "response.refusal.delta" => {
            assembly.emit(DraftKind::Text, text_of(&event["delta"]))
        }
        "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
            assembly.emit(DraftKind::Reasoning, text_of(&event["delta"]))
        }
        "response.output_item.done" => read_item(&event["item"], assembly),
        "response.completed" | "response.incomplete" => {
            read_response(&event["response"], assembly)?
        }
        "response.failed" => return Err(assembly.failure(&event["response"])),
        _ => {}
    }
    Ok(())
}

fn read_response(response: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let status = response["status"].as_str().unwrap_or("completed");
    if !matches!(status, "completed" | "incomplete") {
        return Err(
            assembly.failure(&json!({"message": format!("the response's status is `{status}`")}))
        );
    }
    // The final list is the authority, but some servers leave it empty after streaming the items.
    if let items @ [_, ..] = items_of(&response["output"]) {
        assembly.drafts.clear();
        items.iter().for_each(|item| read_item(item, assembly));
    }
    let usage = &response["usage"];
    assembly.usage = Usage::new(
        count_of(&usage["input_tokens"]),
        count_of(&usage["output_tokens"]),
    )
    .with_cached_input_tokens(count_of(&usage["input_tokens_details"]["cached_tokens"]))
    .with_cache_write_tokens(count_of(
        &usage["input_tokens_details"]["cache_write_tokens"],
    ))
    .with_reasoning_tokens(count_of(
        &usage["output_tokens_details"]["reasoning_tokens"],
    ));
    let meaning = match (status, text_of(&response["incomplete_details"]["reason"])) {
        ("completed", _) => None,
        (_, "content_filter") => Some(StopReason::Refusal),
        _ => Some(StopReason::Length),
    };
    assembly.stop(status, meaning);
    assembly.is_complete = true;
    Ok(())
}

fn read_item(item: &Value, assembly: &mut Assembly<'_>) {
    let joined = |list: &str, key: &str, separator: &str| {
        items_of(&item[list])
            .iter()
            .filter_map(|part| part[key].as_str())
            .collect::<Vec<&str>>()
            .join(separator)
    };
    let (kind, text, state) = match text_of(&item["type"]) {
        "message" => {
            let refusal = joined("content", "refusal", "");
            if !refusal.is_empty() {
                assembly.stop("refusal", Some(StopReason::Refusal));
            }
            (
                DraftKind::Text,
                joined("content", "text", "") + &refusal,
                json!({"id": item["id"], "phase": item["phase"]}),
            )
        }
        "reasoning" => {
            let state = json!({"id": item["id"], "summary": items_of(&item["summary"]), "content": item["content"], "encrypted_content": item["encrypted_content"]});
            (
                DraftKind::Reasoning,
                joined("summary", "text", "\n\n") + &joined("content", "text", ""),
                state,
            )
        }
        "function_call" => (
            DraftKind::Call,
            arguments_of(&item["arguments"]),
            json!({"id": item["id"]}),
        ),
        "image_generation_call" => {
            return assembly.add_media(text_of(&item["result"]), "image/png", Value::Null);
        }
        _ => return,
    };
    let draft = assembly.start(kind, None);
    draft.text = text;
    draft.state = state;
    draft.id = text_of(&item["call_id"]).to_owned();
    draft.name = text_of(&item["name"]).to_owned();
    draft.is_cut_off = item["status"] == "incomplete";
}
