//! Reads Chat Completions' replies, in all the ways that servers write them.

use serde_json::{Value, json};

use crate::error::Error;
use crate::transcript::{StopReason, Usage};
use crate::wire::assembly::{Assembly, DraftKind, arguments_of};
use crate::wire::decoder::DONE;
use crate::wire::{count_of, items_of, text_of};

pub(super) fn reply(body: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    body["choices"][0]
        .get("message")
        .ok_or_else(|| assembly.lacks("choices"))?;
    read_usage(&body["usage"], assembly);
    for choice in choices(body, assembly) {
        read_message(&choice["message"], assembly);
        for call in items_of(&choice["message"]["tool_calls"]) {
            assembly.start(DraftKind::Call, None);
            extend_call(call, assembly.drafts.len() - 1, assembly);
        }
        read_end(choice, assembly)?;
    }
    Ok(())
}

pub(super) fn event(event: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    assembly.is_complete |= event == DONE;
    read_usage(&event["usage"], assembly);
    for choice in choices(event, assembly) {
        read_message(&choice["delta"], assembly);
        for call in items_of(&choice["delta"]["tool_calls"]) {
            let at = continued_call(call, assembly).unwrap_or_else(|| {
                assembly.start(DraftKind::Call, call["index"].as_u64());
                assembly.drafts.len() - 1
            });
            extend_call(call, at, assembly);
        }
        read_end(choice, assembly)?;
    }
    Ok(())
}

/// Some gateways put the text in one choice and the calls in the next. They are rivals only if several were asked for.
fn choices<'a>(
    body: &'a Value,
    assembly: &Assembly<'_>,
) -> impl Iterator<Item = &'a Value> + use<'a> {
    let are_rivals = assembly.wire.extra_fields.get("n").and_then(Value::as_u64) > Some(1);
    items_of(&body["choices"])
        .iter()
        .filter(move |choice| !are_rivals || count_of(&choice["index"]) == 0)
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
                draft.kind == DraftKind::Call && (index.is_none() || draft.index == index)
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
    if !id.is_empty() && (draft.text == "{}" || added == "{}" || draft.text == added) {
        return Some(at);
    }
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
    let reasoning_content = message["reasoning_content"].as_str();
    let mut reasoning = reasoning_content.unwrap_or_default();
    if reasoning.is_empty() && !text_of(&message["reasoning"]).is_empty() {
        reasoning = text_of(&message["reasoning"]);
        assembly.state["has_reasoning"] = true.into();
    }
    assembly.append(DraftKind::Reasoning, None, reasoning);
    if reasoning_content.is_some() {
        assembly.state["has_reasoning_content"] = true.into();
    }
    assembly.append_tagged(text_of(&message["content"]));
    for part in items_of(&message["content"]) {
        if part["type"] == "thinking" {
            read_thinking(part, assembly);
        }
        assembly.append_tagged(text_of(&part["text"]));
    }
    for part in items_of(&message["images"])
        .iter()
        .chain(items_of(&message["content"]))
    {
        assembly.add_media(text_of(&part["image_url"]["url"]), "image/png", Value::Null);
    }
    if let Some(refusal) = message["refusal"].as_str().filter(|text| !text.is_empty()) {
        assembly.append(DraftKind::Text, None, refusal);
        assembly.stop("refusal", Some(StopReason::Refusal));
    }
    if !message["extra_content"].is_null() {
        assembly.state["extra_content"] = message["extra_content"].clone();
    }
    for detail in items_of(&message["reasoning_details"]) {
        assembly.has_hidden_reasoning = true;
        match &mut assembly.state["reasoning_details"] {
            Value::Array(details) => add_detail(details, detail),
            absent => *absent = json!([detail]),
        }
    }
}

/// As Mistral writes it.
fn read_thinking(part: &Value, assembly: &mut Assembly<'_>) {
    for piece in items_of(&part["thinking"]) {
        assembly.append(DraftKind::Reasoning, None, text_of(&piece["text"]));
    }
    let known = &mut assembly.state["thinking_part"];
    *known = json!({"signature": part["signature"].as_str().or(known["signature"].as_str())});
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

fn read_usage(usage: &Value, assembly: &mut Assembly<'_>) {
    if !usage.is_object() {
        return;
    }
    let (input, details) = (
        count_of(&usage["prompt_tokens"]),
        &usage["prompt_tokens_details"],
    );
    let written = count_of(&usage["completion_tokens"]);
    // Gemini's thinking shows only in the total.
    let unlisted = count_of(&usage["total_tokens"])
        .saturating_sub(input)
        .saturating_sub(written);
    let cached = [
        &details["cached_tokens"],
        &usage["num_cached_tokens"],
        &usage["prompt_cache_hit_tokens"],
    ];
    assembly.usage = Usage::new(input, written + unlisted)
        .with_cached_input_tokens(cached.into_iter().map(count_of).max().unwrap_or(0))
        .with_cache_write_tokens(count_of(&details["cache_write_tokens"]))
        .with_reasoning_tokens(
            count_of(&usage["completion_tokens_details"]["reasoning_tokens"]).max(unlisted),
        );
}

fn read_end(choice: &Value, assembly: &mut Assembly<'_>) -> Result<(), Error> {
    let meaning = match text_of(&choice["finish_reason"]) {
        "" => return Ok(()),
        "error" => return Err(assembly.failure(choice)),
        "stop" | "tool_calls" | "function_call" => None,
        "length" | "model_length" => Some(StopReason::Length),
        "content_filter" => Some(StopReason::Refusal),
        word if word.contains("MALFORMED_FUNCTION_CALL") => Some(StopReason::MalformedCall),
        _ => Some(StopReason::Other),
    };
    assembly.stop(text_of(&choice["finish_reason"]), meaning);
    assembly.is_complete = true;
    Ok(())
}
