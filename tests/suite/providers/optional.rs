//! What we add to a request of our own accord never keeps it from being taken.

use serde_json::{Value, json};
use tool_sdk::{Agent, ErrorKind, Model, ModelRequest, Prompt, Transcript, Wire};

use super::{chat_says, hello, ok, wire};
use crate::support::fake;
use crate::support::process::check;
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, camera, conversation, encode};

/// Gives `refusal` for any request that has the field at `pointer`.
async fn refusing(pointer: &'static str, status: u16, refusal: Value) -> Server {
    Server::start(move |request| match request.body.pointer(pointer) {
        Some(_) => Answer::json(status, refusal.clone()),
        None => fake::answer(request, &fake::say("Done.")),
    })
    .await
}

fn said(message: &str) -> Value {
    json!({"error": {"message": message}})
}

fn streamed() -> ModelRequest {
    hello().with_stream(|_| {})
}

#[tokio::test]
async fn an_optional_field_that_a_refusal_names_is_left_out_from_then_on() {
    let forbidden = json!([{"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted", "input": {"include_usage": true}}]);
    let unverified = |wish: &str, param: &str| json!({"error": {"message": format!("Your organization must be verified to {wish}."), "param": param, "code": "unsupported_value"}});
    for (model, pointer, status, refusal) in [
        (
            "openai-chat/x",
            "/stream_options",
            422,
            json!({"object": "error", "message": {"detail": forbidden}}),
        ),
        (
            "openai-chat/x",
            "/stream_options",
            422,
            json!({"detail": forbidden}),
        ),
        (
            "azure-chat/x",
            "/stream_options",
            400,
            said("Unrecognized request argument supplied: stream_options"),
        ),
        (
            "openai-chat/anthropic/claude-sonnet-5.6",
            "/cache_control",
            400,
            said("Unknown parameter: 'cache_control'."),
        ),
        (
            "anthropic/claude-sonnet-5-6",
            "/cache_control",
            400,
            said("cache_control: Extra inputs are not permitted"),
        ),
        (
            "bedrock/claude-opus-5-5",
            "/messages/0/content/0/cache_control",
            400,
            said("messages.0.content.0.text.cache_control: Extra inputs are not permitted"),
        ),
        (
            "anthropic/claude-opus-5-5",
            "/thinking/display",
            400,
            said("thinking.adaptive.display: Extra inputs are not permitted"),
        ),
        (
            "openai/gpt-6-sol",
            "/reasoning/summary",
            400,
            unverified("generate reasoning summaries", "reasoning.summary"),
        ),
        (
            "openai/gpt-6-sol",
            "/stream",
            400,
            unverified("stream this model", "stream"),
        ),
        (
            "openai/gpt-6-sol",
            "/include",
            400,
            json!({"error": {"message": "Encrypted content is not supported with this model.", "param": "include"}}),
        ),
    ] {
        let server = refusing(pointer, status, refusal).await;
        let provider = server
            .builder(wire(model).with_reasoning_effort("low"))
            .build()
            .unwrap();
        for _ in 0..2 {
            let reply = provider.complete(&streamed()).await;
            assert_eq!(reply.expect(pointer).text(), "Done.");
        }
        assert_eq!(server.requests().len(), 3, "{model} {pointer}");
    }
}

#[tokio::test]
async fn a_field_stays_if_leaving_it_out_did_not_help() {
    let refusal = || Answer::json(400, said("Unknown parameter: 'stream_options'."));
    let server = Server::scripted([
        refusal(),
        refusal(),
        ok(chat_says(json!({"content": "Hi."}))),
    ])
    .await;
    let provider = server.provider("openai-chat/x");
    provider.complete(&streamed()).await.unwrap_err();
    provider.complete(&streamed()).await.unwrap();
    let has_field = |body: &Value| body.get("stream_options").is_some();
    assert!(
        server
            .bodies()
            .iter()
            .map(has_field)
            .eq([true, false, true])
    );
}

#[tokio::test]
async fn what_the_host_set_or_what_keeps_its_data_private_is_never_left_out() {
    let with_cache = wire("anthropic/x").with_extra_field("cache_control", json!({"ttl": "1h"}));
    for (wire, pointer) in [
        (wire("openai/gpt-6-sol"), "/store"),
        (
            wire("openai-chat/x").with_reasoning_effort("hgih"),
            "/reasoning_effort",
        ),
        (with_cache, "/cache_control"),
    ] {
        let refusal = said(&format!("Unsupported parameter: '{}'.", &pointer[1..]));
        let server = refusing(pointer, 400, refusal).await;
        let error = server
            .builder(wire)
            .build()
            .unwrap()
            .complete(&hello())
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidRequest);
        assert_has(error, &pointer[1..]);
    }
}

#[tokio::test]
async fn a_refusal_that_only_uses_a_fields_word_changes_nothing() {
    let server = refusing(
        "/stream",
        400,
        said("The stream ended with an unknown error."),
    )
    .await;
    server
        .provider("openai-chat/x")
        .complete(&streamed())
        .await
        .unwrap_err();
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn mistrals_own_api_is_not_asked_for_usage_and_other_servers_of_its_models_are() {
    for (model, is_asked) in [
        ("openai-chat/mistral-medium-latest", false),
        ("openai-chat/codestral-2508", false),
        (
            "openai-chat/mistralai/Mistral-Small-3.2-24B-Instruct-2506",
            true,
        ),
    ] {
        let body = encode(&wire(model), &streamed());
        assert_eq!(body.get("stream_options").is_some(), is_asked, "{model}");
    }
}

#[tokio::test]
async fn reasoning_that_a_server_will_not_take_back_is_left_out() {
    let call = json!([{"id": "c1", "function": {"name": "shot", "arguments": r#"{"n": 1}"#}}]);
    for field in ["reasoning", "reasoning_content"] {
        let first = chat_says(json!({field: "Hmm.", "tool_calls": call}));
        let server = Server::start(move |request| match request.body["messages"].get(1) {
            None => ok(first.clone()),
            Some(reply) if reply.get(field).is_some() => Answer::json(
                400,
                said(&format!("'messages.1' : property '{field}' is unsupported")),
            ),
            Some(_) => fake::answer(request, &fake::say("Done.")),
        })
        .await;
        let agent = Agent::builder(server.provider("openai-chat/x")).tool(camera());
        assert_eq!(
            agent.build().unwrap().run("Go.").await.unwrap().text(),
            "Done."
        );
        assert_eq!(server.requests().len(), 3, "{field}");
    }
}

const BEHIND_GATEWAYS: [&str; 3] = ["openai-chat/x", "openai/x", "anthropic/x"];

fn after_calls() -> Transcript {
    let mut history = conversation(["It is sunny."]);
    history.push(Prompt::from("Sum that up."));
    history
}

#[tokio::test]
async fn a_history_with_calls_is_taken_by_a_gateway_though_there_are_no_tools_now() {
    for model in BEHIND_GATEWAYS {
        let server = Server::start(|request| match request.body.get("tools") {
            None => Answer::json(400, said("The toolConfig field must be defined when using toolUse and toolResult content blocks.")),
            Some(_) => fake::answer(request, &fake::say("Done.")),
        })
        .await;
        server
            .provider(model)
            .complete(&ModelRequest::new(&after_calls()))
            .await
            .unwrap();
        assert_has(&server.bodies()[0]["tool_choice"], "none");
        assert!(encode(&wire(model), &hello()).get("tools").is_none());
    }
}

#[tokio::test]
async fn a_gateway_that_cannot_forbid_calls_takes_such_a_history_too() {
    let server = refusing(
        "/tool_choice",
        400,
        said("Bedrock doesn't support tool_choice=none."),
    )
    .await;
    let request = ModelRequest::new(&after_calls());
    server
        .provider("openai-chat/x")
        .complete(&request)
        .await
        .unwrap();
    assert!(server.bodies()[1].get("tools").is_some());
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn the_checker_accepts_a_history_with_calls_and_no_tools() {
    for model in BEHIND_GATEWAYS {
        let body = |wire: Wire| encode(&wire, &ModelRequest::new(&after_calls()));
        check(
            model,
            &[body(wire(model)), body(wire(model).with_strict_tools(true))],
        )
        .await;
    }
}

#[tokio::test]
async fn a_model_that_takes_no_tools_takes_such_a_history_too() {
    for (status, words) in [
        (400, "tiny does not support tools"),
        (404, "No endpoints found that support tool use."),
    ] {
        let server = refusing("/tools", status, said(words)).await;
        let request = ModelRequest::new(&after_calls());
        assert_eq!(
            server
                .provider("openai-chat/x")
                .complete(&request)
                .await
                .unwrap()
                .text(),
            "Done."
        );
    }
}
