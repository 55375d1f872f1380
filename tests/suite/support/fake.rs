//! Replies in each API's format, written from its documentation and apart from the library's code.

use serde_json::{Value, json};
use tool_sdk::Image;

use super::server::{Answer, Request, Server};

pub const MODELS: [&str; 6] = [
    "anthropic/claude-sonnet-5-6",
    "openai/gpt-6-sol",
    "openai-chat/local",
    "gemini/gemini-3.8-flash",
    "gemini/gemini-2.5-flash",
    "ollama/gemma4",
];

pub const CLOUD_MODELS: [&str; 5] = [
    "azure/gpt-6-sol",
    "azure-chat/my-deployment",
    "bedrock/anthropic.claude-opus-5-5",
    "vertex/claude-sonnet-5-6",
    "vertex/gemini-3.8-flash",
];

#[derive(Clone, Default)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<(String, Value)>,
    /// Makes the turn think, and sign its thinking with this.
    pub signature: Option<String>,
}

pub fn say(text: &str) -> Turn {
    Turn {
        text: text.to_owned(),
        ..Turn::default()
    }
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Turn {
    Turn {
        calls: calls
            .into_iter()
            .map(|(name, arguments)| (name.to_owned(), arguments))
            .collect(),
        ..Turn::default()
    }
}

/// Plays `turns` in whichever API it is asked in.
pub async fn model(turns: impl IntoIterator<Item = Turn>) -> Server {
    let mut turns = turns.into_iter().collect::<Vec<_>>().into_iter();
    Server::start(move |request| {
        answer(
            request,
            &turns.next().unwrap_or_else(|| say("The script has ended.")),
        )
    })
    .await
}

pub fn answer(request: &Request, turn: &Turn) -> Answer {
    let body = &request.body;
    let length = ["messages", "input", "contents"]
        .iter()
        .find_map(|key| body[key].as_array())
        .unwrap()
        .len();
    respond(
        &request.path,
        body["stream"] == true || request.path.contains("alt=sse"),
        length,
        turn,
    )
}

pub fn respond(path: &str, is_streamed: bool, serial: usize, turn: &Turn) -> Answer {
    let ids: Vec<String> = (0..turn.calls.len())
        .map(|n| format!("id_{serial}_{n}"))
        .collect();
    let path = path.split('?').next().unwrap();
    let api = match path {
        _ if path.ends_with("/messages") || path.ends_with("Predict") => anthropic,
        _ if path.ends_with("/responses") => responses,
        _ if path.ends_with("/completions") => chat,
        _ if path.ends_with("/api/chat") => ollama,
        _ => gemini,
    };
    let (whole, events) = api(turn, &ids);
    if !is_streamed {
        return Answer::json(200, whole);
    }
    if path.ends_with("/api/chat") {
        let lines: String = events.iter().map(|line| format!("{line}\n")).collect();
        return Answer::new(200, "application/x-ndjson", lines);
    }
    let event = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (_, Some(word)) => format!("data: {word}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    Answer::new(
        200,
        "text/event-stream",
        events.iter().map(event).collect::<String>(),
    )
}

fn halves(text: &str) -> [&str; 2] {
    let middle = text
        .char_indices()
        .nth(text.chars().count() / 2)
        .map_or(0, |(at, _)| at);
    [&text[..middle], &text[middle..]]
}

fn anthropic(turn: &Turn, ids: &[String]) -> (Value, Vec<Value>) {
    let mut blocks = Vec::new();
    if let Some(signature) = &turn.signature {
        let deltas = vec![
            json!({"type": "thinking_delta", "thinking": "Hmm."}),
            json!({"type": "signature_delta", "signature": signature}),
        ];
        blocks.push((
            json!({"type": "thinking", "thinking": "Hmm.", "signature": signature}),
            json!({"type": "thinking", "thinking": ""}),
            deltas,
        ));
    }
    if !turn.text.is_empty() {
        let deltas = halves(&turn.text)
            .map(|text| json!({"type": "text_delta", "text": text}))
            .into();
        blocks.push((
            json!({"type": "text", "text": turn.text}),
            json!({"type": "text", "text": ""}),
            deltas,
        ));
    }
    for (id, (name, input)) in ids.iter().zip(&turn.calls) {
        let deltas = halves(&input.to_string())
            .map(|json| json!({"type": "input_json_delta", "partial_json": json}))
            .into();
        let block =
            |input: &Value| json!({"type": "tool_use", "id": id, "name": name, "input": input});
        blocks.push((block(input), block(&json!({})), deltas));
    }
    let stop = if ids.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 4, "cache_read_input_tokens": 6}}}),
        json!({"type": "ping"}),
    ];
    for (index, (_, start, deltas)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ]);
    let content: Vec<_> = blocks.into_iter().map(|(whole, ..)| whole).collect();
    (
        json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": content, "stop_reason": stop, "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 5}}),
        events,
    )
}

fn responses(turn: &Turn, ids: &[String]) -> (Value, Vec<Value>) {
    let mut output = Vec::new();
    output.extend(
        turn.signature
            .as_ref()
            .map(|sealed| json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed})),
    );
    output.extend(
        (!turn.text.is_empty()).then(
            || json!({"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": turn.text}]}),
        ),
    );
    for (id, (name, arguments)) in ids.iter().zip(&turn.calls) {
        output.push(json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments.to_string()}));
    }
    let whole = json!({"status": "completed", "error": null, "output": output, "usage": {"input_tokens": 10, "output_tokens": 5}});
    let mut events: Vec<_> = halves(&turn.text)
        .map(|text| json!({"type": "response.output_text.delta", "delta": text}))
        .into();
    events.extend(
        output
            .iter()
            .map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    events.push(json!({"type": "response.completed", "response": whole}));
    (whole, events)
}

fn chat(turn: &Turn, ids: &[String]) -> (Value, Vec<Value>) {
    let chunk = |delta: Value| json!({"choices": [{"delta": delta}]});
    let mut events: Vec<_> = halves(&turn.text)
        .map(|text| chunk(json!({"content": text})))
        .into();
    let mut calls = Vec::new();
    for (index, (id, (name, arguments))) in ids.iter().zip(&turn.calls).enumerate() {
        let arguments = arguments.to_string();
        calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
        events.push(chunk(
            json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]}),
        ));
        events.extend(halves(&arguments).map(|part| {
            chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": part}}]}))
        }));
    }
    let (stop, usage) = (
        if ids.is_empty() { "stop" } else { "tool_calls" },
        json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}),
    );
    events.extend([
        json!({"choices": [{"delta": {}, "finish_reason": stop}]}),
        json!({"choices": [], "usage": usage}),
        json!("[DONE]"),
    ]);
    (
        json!({"id": "chat_1", "object": "chat.completion", "created": 0, "model": "m", "choices": [{"index": 0, "message": {"role": "assistant", "content": turn.text, "tool_calls": calls}, "finish_reason": stop}], "usage": usage}),
        events,
    )
}

fn ollama(turn: &Turn, ids: &[String]) -> (Value, Vec<Value>) {
    let calls = ids.iter().zip(&turn.calls).map(|(id, (name, arguments))| json!({"id": id, "function": {"name": name, "arguments": arguments}}));
    let calls: Vec<_> = calls.collect();
    let last = |message: Value| json!({"model": "m", "message": message, "done": true, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5});
    let mut events: Vec<_> = halves(&turn.text)
        .map(|text| json!({"message": {"role": "assistant", "content": text}, "done": false}))
        .into();
    events.extend([
        json!({"message": {"role": "assistant", "content": "", "tool_calls": calls}, "done": false}),
        last(json!({"role": "assistant", "content": ""})),
    ]);
    (
        last(json!({"role": "assistant", "content": turn.text, "tool_calls": calls})),
        events,
    )
}

fn gemini(turn: &Turn, _: &[String]) -> (Value, Vec<Value>) {
    let mut parts: Vec<_> = halves(&turn.text)
        .iter()
        .filter(|text| !text.is_empty())
        .map(|text| json!({"text": text}))
        .collect();
    for (index, (name, arguments)) in turn.calls.iter().enumerate() {
        parts.push(json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": turn.signature.as_ref().filter(|_| index == 0)}));
    }
    let last = |parts: &[Value]| json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5}});
    let mut events: Vec<_> = parts
        .iter()
        .map(|part| json!({"candidates": [{"content": {"parts": [part]}}]}))
        .collect();
    events.push(last(&[json!({"text": ""})]));
    (last(&parts), events)
}

/// The images in a request's body, in any API's spelling.
pub fn images(body: &Value) -> Vec<Image> {
    match body {
        Value::Array(items) => items.iter().flat_map(images).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| match (key.as_str(), value.as_str()) {
                ("data", Some(text)) if text.starts_with("JVBER") || text.starts_with("UklGR") => {
                    Vec::new()
                }
                ("data" | "url" | "image_url", Some(text)) => {
                    vec![Image::from_base64(text).unwrap()]
                }
                ("images", _) if value.is_array() => value
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|data| Image::from_base64(data.as_str().unwrap()).unwrap())
                    .collect(),
                _ => images(value),
            })
            .collect(),
        _ => Vec::new(),
    }
}
