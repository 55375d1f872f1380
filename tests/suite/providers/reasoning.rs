//! Reasoning goes back as it came, for as long as what stood before it is unchanged.

use serde_json::{Value, json};
use tool_sdk::{Blob, ModelRequest, Prompt, ToolResult, Transcript};

use super::{chat_says, hello, ok, read, wire};
use crate::support::fake::{self, Turn};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, assert_lacks, camera, encode, tireless};

const SECRET: &str = "my-plan";

/// A reply with a call and with reasoning that holds `SECRET`, in each way that servers write one.
fn thoughtful_replies() -> Vec<(&'static str, Value)> {
    let calls = json!([{"id": "c1", "function": {"name": "shot", "arguments": "{}"}}]);
    let in_chat = |key: &str, value: Value| chat_says(json!({key: value, "tool_calls": calls}));
    let signed = |path: &str| {
        let turn = Turn {
            signature: Some(SECRET.into()),
            ..fake::calls([("shot", json!({}))])
        };
        serde_json::from_str(&fake::respond(path, false, 0, &turn).body).unwrap()
    };
    let thinking = json!([{"type": "thinking", "thinking": [{"type": "text", "text": SECRET}]}]);
    vec![
        ("anthropic/claude-sonnet-5-6", signed("/messages")),
        ("openai/gpt-6-sol", signed("/responses")),
        ("gemini/gemini-2.5-pro", signed("/x:generateContent")),
        (
            "ollama/x",
            json!({"message": {"thinking": SECRET, "tool_calls": calls}, "done": true}),
        ),
        ("openai-chat/x", in_chat("reasoning", json!(SECRET))),
        ("openai-chat/x", in_chat("reasoning_content", json!(SECRET))),
        (
            "openai-chat/x",
            in_chat(
                "reasoning_details",
                json!([{"type": "reasoning.encrypted", "data": SECRET}]),
            ),
        ),
        (
            "openai-chat/x",
            in_chat("content", json!(format!("<think>{SECRET}</think>"))),
        ),
        ("openai-chat/x", in_chat("content", thinking)),
    ]
}

/// The next request, in which `prompt` stands for the "Hi." that `reply` answered.
fn next_after(model: &str, reply: &Value, prompt: &str) -> Value {
    let reply = read(model, 200, reply.clone()).unwrap();
    let result = ToolResult::new(&reply.calls()[0], Ok("Done.".into()));
    let mut transcript = Transcript::from_iter([Prompt::from(prompt)]);
    transcript.push(reply);
    transcript.push(vec![result]);
    let saved: Transcript = serde_json::from_value(json!(transcript)).unwrap();
    encode(&wire(model), &ModelRequest::new(&saved))
}

#[test]
fn reasoning_goes_back_in_every_format() {
    for (model, reply) in thoughtful_replies() {
        assert_has(next_after(model, &reply, "Hi."), SECRET);
    }
}

#[test]
fn reasoning_is_dropped_in_every_format_once_what_stood_before_it_has_changed() {
    for (model, reply) in thoughtful_replies() {
        let next = next_after(model, &reply, "Hello.");
        assert_lacks(&next, SECRET);
        assert_has(&next, "shot");
    }
}

#[test]
fn a_model_that_refuses_a_call_without_its_reasoning_always_gets_it() {
    let replies = thoughtful_replies();
    for (model, reply) in [
        ("gemini/gemini-3.8-flash", &replies[2].1),
        ("openai-chat/deepseek-flash", &replies[5].1),
        ("openai-chat/kimi-k3", &replies[5].1),
    ] {
        assert_has(next_after(model, reply, "Hello."), SECRET);
    }
}

#[test]
fn vllms_reasoning_goes_back_in_its_own_field_and_openrouters_only_once() {
    let calls = json!([{"id": "c1", "function": {"name": "shot", "arguments": "{}"}}]);
    let mut message = json!({"reasoning": SECRET, "tool_calls": calls});
    let sent = |message: &Value| {
        next_after("openai-chat/x", &chat_says(message.clone()), "Hi.")["messages"][1].take()
    };
    assert_eq!(sent(&message)["reasoning"], SECRET);
    message["reasoning_details"] = json!([{"type": "reasoning.text", "text": SECRET}]);
    assert_eq!(sent(&message).to_string().matches(SECRET).count(), 1);
}

#[tokio::test]
async fn reasoning_that_an_endpoint_refuses_is_left_out_in_every_format() {
    for (model, refusal) in [
        (
            "openai/gpt-6-sol",
            "The encrypted content for item rs_1 could not be verified.",
        ),
        ("gemini/gemini-3.8-flash", "Thought signature is not valid."),
    ] {
        let first = Turn {
            signature: Some(SECRET.into()),
            ..fake::calls([("shot", json!({"n": 1}))])
        };
        let mut turns = [
            first,
            fake::calls([("shot", json!({"n": 2}))]),
            fake::say("Done."),
        ]
        .into_iter();
        let server = Server::start(move |request| match request.text.contains(SECRET) {
            true => Answer::json(400, json!({"error": {"message": refusal}})),
            false => fake::answer(request, &turns.next().unwrap()),
        })
        .await;
        let agent = tireless(server.provider(model))
            .tool(camera())
            .build()
            .unwrap();
        assert_eq!(agent.run("Go.").await.unwrap().text(), "Done.");
        assert_eq!(server.requests().len(), 4, "{model}");
    }
}

/// Signs a block for the tools and messages before it, as Claude does. Earlier thinking is no part of that.
fn signature(tools: &Value, before: &[Value]) -> String {
    let mut before = before.to_vec();
    for message in &mut before {
        message.as_object_mut().unwrap().remove("reasoning_details");
    }
    Blob::from(json!([tools, before]).to_string().as_str())
        .id()
        .to_string()
}

async fn openrouter(screenshots: usize) -> Server {
    let mut taken = 0;
    Server::start(move |request| {
        let (tools, messages) = (&request.body["tools"], request.body["messages"].as_array().unwrap());
        for (index, message) in messages.iter().enumerate() {
            if let Some(given) = message.pointer("/reasoning_details/0/signature")
                && *given != signature(tools, &messages[..index])
            {
                let raw = json!({"error": {"message": "Invalid `signature` in `thinking` block: it is bound to a different conversation."}});
                return Answer::json(400, json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw.to_string()}}}));
            }
        }
        taken += 1;
        if taken > screenshots {
            return ok(chat_says(json!({"content": "Done."})));
        }
        ok(chat_says(json!({
            "reasoning": "Hmm.",
            "reasoning_details": [{"type": "reasoning.text", "text": "Hmm.", "signature": signature(tools, messages)}],
            "tool_calls": [{"id": format!("c{taken}"), "function": {"name": "shot", "arguments": json!({"n": taken}).to_string()}}],
        })))
    })
    .await
}

#[tokio::test]
async fn forty_screenshots_reach_claude_through_openrouter_cached_and_without_a_refusal() {
    let server = openrouter(40).await;
    let agent = tireless(server.provider("openai-chat/anthropic/claude-sonnet-5.6")).tool(camera());
    assert_eq!(
        agent.build().unwrap().run("Go.").await.unwrap().text(),
        "Done."
    );
    let bodies = server.bodies();
    assert_eq!(bodies.len(), 41);
    assert!(
        bodies
            .iter()
            .all(|body| body["cache_control"] == json!({"type": "ephemeral"}))
    );
    assert!(fake::images(&bodies[40]).len() < 40);
    let with_thinking = bodies
        .iter()
        .filter(|body| body.to_string().contains("signature"));
    assert!(with_thinking.count() > 30);
}

#[test]
fn only_claude_behind_a_router_is_asked_to_cache_in_chat_completions() {
    for model in ["openai-chat/openai/gpt-6-sol", "openai-chat/x"] {
        assert!(
            encode(&wire(model), &hello())
                .get("cache_control")
                .is_none()
        );
    }
}
