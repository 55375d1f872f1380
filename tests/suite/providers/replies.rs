//! Replies are read as generously as they have one meaning, and go back as they came.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tool_sdk::{
    Message, ModelRequest, Prompt, Reply, StopReason, ToolCall, ToolResult, Transcript, Usage,
};

use super::{chat_says, gemini_ends, read, read_stream, wire};
use crate::support::pictures::numbered;
use crate::support::{assert_has, encode};

const CHAT: &str = "openai-chat/local";

fn a_call() -> Value {
    json!([{"id": "c1", "function": {"name": "shot", "arguments": "{}"}}])
}

fn chunks(deltas: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let events = deltas
        .into_iter()
        .map(|delta| json!({"choices": [{"delta": delta}]}));
    events
        .chain([json!({"choices": [{"delta": {}, "finish_reason": "stop"}]})])
        .collect()
}

/// The next request, after the conversation has been saved and loaded.
fn next_request(model: &str, reply: Reply) -> Value {
    let results: Vec<_> = reply
        .calls()
        .iter()
        .map(|call| ToolResult::new(call, Ok("Ok.".into())))
        .collect();
    let messages: [Message; 3] = [Prompt::from("Hi.").into(), reply.into(), results.into()];
    let saved = serde_json::to_string(&Transcript::from_iter(messages)).unwrap();
    let transcript: Transcript = serde_json::from_str(&saved).unwrap();
    encode(&wire(model), &ModelRequest::new(&transcript))
}

#[test]
fn text_and_calls_in_different_choices_are_one_reply() {
    let choices = json!([
        {"index": 0, "message": {"content": "Looking."}, "finish_reason": "tool_calls"},
        {"index": 1, "message": {"tool_calls": a_call()}, "finish_reason": "tool_calls"},
    ]);
    let reply = read(CHAT, 200, json!({"choices": choices})).unwrap();
    assert_eq!(
        (reply.text().as_str(), reply.calls().len()),
        ("Looking.", 1)
    );
}

#[test]
fn streamed_arguments_survive_empty_objects_and_repeats() {
    let whole = r#"{"path":"a.png"}"#;
    let streams: [&[&str]; 3] = [
        &["{}", r#"{"path":"#, r#""a.png"}"#],
        &[whole, whole],
        &[whole, "{}"],
    ];
    for (fragments, repeats_head) in streams
        .iter()
        .flat_map(|stream| [(stream, false), (stream, true)])
    {
        let deltas = fragments.iter().enumerate().map(|(n, arguments)| {
            let has_head = n == 0 || repeats_head;
            let function = json!({"name": has_head.then_some("open"), "arguments": arguments});
            json!({"tool_calls": [{"index": 0, "id": has_head.then_some("c1"), "function": function}]})
        });
        let calls = read_stream(CHAT, &chunks(deltas)).unwrap().calls();
        assert_eq!(calls, [ToolCall::new("c1", "open", whole)], "{fragments:?}");
    }
}

#[test]
fn think_tags_are_reasoning_wherever_the_stream_is_split_and_go_back_as_they_came() {
    let written = "<think>Hmm, a < b.</think>\n\nIt is <think>.";
    for at in 0..written.len() {
        let deltas = [&written[..at], &written[at..]].map(|text| json!({"content": text}));
        let reply = read_stream(CHAT, &chunks(deltas)).unwrap();
        assert_eq!(
            [reply.reasoning(), reply.text()],
            ["Hmm, a < b.", "It is <think>."]
        );
        assert_eq!(next_request(CHAT, reply)["messages"][1]["content"], written);
    }
}

#[test]
fn reasoning_goes_back_where_each_server_gave_it() {
    let thinking = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}], "signature": "abc"}]);
    for (model, key, value) in [
        (CHAT, "reasoning_content", json!("")),
        (CHAT, "reasoning_content", json!("Hmm.")),
        ("openai-chat/magistral-medium", "content", thinking),
    ] {
        let reply = read(
            model,
            200,
            chat_says(json!({key: value, "tool_calls": a_call()})),
        )
        .unwrap();
        assert_eq!(
            next_request(model, reply)["messages"][1][key],
            value,
            "{model}"
        );
    }
    let item = json!({"type": "reasoning", "id": "r1", "summary": [], "content": [{"type": "reasoning_text", "text": "Hmm."}]});
    let call = json!({"type": "function_call", "call_id": "c1", "name": "shot", "arguments": "{}"});
    let reply = read(
        "openai/deepseek-v4",
        200,
        json!({"status": "completed", "output": [item, call]}),
    )
    .unwrap();
    assert_eq!(next_request("openai/deepseek-v4", reply)["input"][1], item);
}

#[test]
fn another_models_call_gets_what_the_next_model_insists_on() {
    let foreign = || Reply::default().with_call(ToolCall::new("toolu_01A", "shot", "{}"));
    assert_eq!(
        next_request("openai-chat/deepseek-chat", foreign())["messages"][1]["reasoning_content"],
        ""
    );
    for model in [
        "openai-chat/google/gemini-3-flash",
        "openai-chat/models/gemini-3-flash",
    ] {
        assert_has(
            next_request(model, foreign()),
            "skip_thought_signature_validator",
        );
    }
    let messages = &next_request("openai-chat/mistralai/Mistral-Small-3.2", foreign())["messages"];
    let id = messages[1]["tool_calls"][0]["id"].as_str().unwrap();
    assert!(
        id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()),
        "{id}"
    );
    assert_eq!(messages[2]["tool_call_id"], id);
}

#[test]
fn an_image_that_gemini_draws_is_in_the_reply() {
    let data = BASE64_STANDARD.encode(numbered(1).data());
    let parts = json!([{"text": "Here."}, {"inlineData": {"mimeType": "image/png", "data": data}}]);
    assert_eq!(
        read("gemini/x", 200, gemini_ends("STOP", parts))
            .unwrap()
            .images(),
        [numbered(1)]
    );
}

#[test]
fn every_kind_of_blocked_reply_is_a_refusal() {
    for word in [
        "MODEL_ARMOR",
        "ESCALATION",
        "PUP_LIMITED_DISABLED",
        "IMAGE_PROHIBITED_CONTENT",
        "IMAGE_RECITATION",
        "LANGUAGE",
    ] {
        assert_eq!(
            read("gemini/x", 200, gemini_ends(word, json!([])))
                .unwrap()
                .stop_reason(),
            StopReason::Refusal
        );
    }
}

#[test]
fn usage_counts_hidden_thinking_and_every_spelling_of_the_cache() {
    let usage = |usage: Value| {
        let mut body = chat_says(json!({"content": "Hi."}));
        body["usage"] = usage;
        read(CHAT, 200, body).unwrap().usage()
    };
    assert_eq!(
        usage(json!({"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109})),
        Usage::new(35, 74).with_reasoning_tokens(62)
    );
    assert_eq!(
        usage(json!({"prompt_tokens": 9, "num_cached_tokens": 7})).cached_input_tokens(),
        7
    );
    assert_eq!(
        usage(json!({"prompt_tokens": 9, "prompt_tokens_details": {"cache_write_tokens": 4}}))
            .cache_write_tokens(),
        4
    );
}
