use serde_json::{Value, json};
use tool_sdk::ToolChoice;
use tool_sdk::{
    Destination, ErrorKind, Message, ModelRequest, Placement, Prompt, Reply, RunContext,
    StopReason, ToolCall, ToolResult, ToolRuntime, Wire,
};

use crate::support::decode_in_pieces;
use crate::support::fake::{self, MODELS};
use crate::support::pictures::numbered;
use crate::support::process::check;
use crate::support::{assert_has, assert_lacks, body_for, conversation};

fn wire(model: &str) -> Wire {
    Wire::new(model).unwrap()
}

fn hello() -> ModelRequest {
    ModelRequest::new(&[Prompt::from("Hello.").into()])
}

#[tokio::test]
async fn the_callers_view_is_not_sent_to_a_model_by_mistake() {
    let history = crate::support::conversation(["Done."]);
    let view = crate::support::stock()
        .forward(&history, Destination::Caller, &RunContext::default())
        .await
        .unwrap();
    let error = Wire::new("anthropic/x")
        .unwrap()
        .encode(&ModelRequest::new(view.messages()))
        .unwrap_err();
    assert_has(error, "`Destination::Model`");
}

#[test]
fn a_transcript_that_was_not_forwarded_leaks_no_part_that_is_for_the_caller() {
    let history =
        crate::support::conversation([tool_sdk::Part::new("For you.", tool_sdk::Audience::Caller)]);
    assert_has(
        Wire::new("anthropic/x")
            .unwrap()
            .encode(&ModelRequest::new(&history))
            .unwrap_err(),
        "caller only",
    );
}

#[test]
fn a_model_name_needs_a_known_api() {
    assert_has(
        Wire::new("antropic/x").unwrap_err(),
        "did you mean `anthropic/...`",
    );
    assert_has(Wire::new("gpt-6-sol").unwrap_err(), "write API/NAME");
}

#[test]
fn an_unknown_model_gets_its_apis_safe_size_of_picture() {
    let unknown = wire("anthropic/claude-next").capabilities();
    assert!(unknown.vision() && unknown.max_image_side() == 1568);
    assert_eq!(
        wire("anthropic/claude-opus-4-7")
            .capabilities()
            .max_image_side(),
        2576
    );
    assert_eq!(
        wire("anthropic/claude-sonnet-4-20250514")
            .capabilities()
            .max_image_side(),
        1568
    );
}

#[test]
fn a_models_name_decides_where_its_pictures_go() {
    let placement = |model| wire(model).capabilities().placement();
    assert_eq!(
        ["gemini/gemini-2.5-flash", "gemini/gemini-helium"].map(placement),
        [Placement::AfterResults, Placement::InResult]
    );
    assert!(
        wire("openai-chat/mistralai/Pixtral-12B")
            .capabilities()
            .needs_turn_after_results()
    );
}

fn tuned(model: &str, choice: ToolChoice) -> Wire {
    wire(model)
        .with_max_tokens(321)
        .with_reasoning_effort("low")
        .with_tool_choice(choice)
}

#[tokio::test]
async fn settings_reach_each_api_and_a_forced_call_ends_once_it_is_answered() {
    let places = [
        (
            "anthropic/x",
            "/max_tokens",
            "/output_config/effort",
            "/tool_choice/name",
        ),
        (
            "openai/x",
            "/max_output_tokens",
            "/reasoning/effort",
            "/tool_choice/name",
        ),
        (
            "openai-chat/gpt-5.5",
            "/max_completion_tokens",
            "/reasoning_effort",
            "/tool_choice/function/name",
        ),
        (
            "gemini/x",
            "/generationConfig/maxOutputTokens",
            "/generationConfig/thinkingConfig/thinkingLevel",
            "/toolConfig/functionCallingConfig/allowedFunctionNames/0",
        ),
    ];
    let transcript = conversation([numbered(1)]);
    for (model, tokens, effort, choice) in places {
        let wire = tuned(model, ToolChoice::Tool("snap".into()));
        let first = body_for(&wire, &transcript[..1]).await;
        assert_eq!(
            [tokens, effort, choice].map(|place| first
                .pointer(place)
                .unwrap()
                .to_string()
                .to_lowercase()),
            ["321", "\"low\"", "\"snap\""]
        );
        assert_eq!(body_for(&wire, &transcript).await.pointer(choice), None);
    }
}

/// A conversation whose ids, names and arguments some provider would refuse.
fn awkward() -> Vec<Message> {
    let calls = [
        ToolCall::new("functions.snap:0", "snap", "{\"a\": "),
        ToolCall::new("x".repeat(90), "1 bad", "[]"),
        ToolCall::new("", "snap", ""),
    ];
    let results: Vec<_> = calls
        .iter()
        .map(|call| ToolResult::new(call, Ok(r##"{"$ref": "#/a"}"##.into())))
        .collect();
    vec![
        Prompt::from("Go.").into(),
        calls
            .into_iter()
            .fold(
                Reply::default().with_text(" ").with_reasoning("Hmm."),
                Reply::with_call,
            )
            .into(),
        results.into(),
    ]
}

#[tokio::test]
async fn foreign_ids_and_broken_arguments_are_made_legal() {
    let blocks = &body_for(&wire("anthropic/x"), &awkward()).await["messages"][1]["content"];
    assert_eq!(blocks.as_array().unwrap().len(), 3);
    for block in blocks.as_array().unwrap() {
        let id = block["id"].as_str().unwrap();
        assert!(
            (1..=64).contains(&id.len()) && !id.contains([':', '.']) && block["input"] == json!({}),
            "{block}"
        );
    }
    assert_has(
        body_for(&wire("openai-chat/gemini-3.8-flash"), &awkward()).await,
        "skip_thought_signature_validator",
    );
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn the_checker_accepts_every_setting_and_an_awkward_history() {
    for model in MODELS {
        let mut bodies = vec![body_for(&wire(model), &awkward()).await];
        for choice in [
            ToolChoice::None,
            ToolChoice::Required,
            ToolChoice::Tool("snap".into()),
        ] {
            bodies.push(body_for(&tuned(model, choice), &awkward()[..1]).await);
        }
        check(model, &bodies).await;
    }
}

#[tokio::test]
async fn an_extra_field_of_null_removes_ours() {
    let history = &conversation::<&str>([]);
    assert_eq!(
        body_for(&wire("anthropic/x"), history).await["cache_control"],
        json!({"type": "ephemeral"})
    );
    assert_lacks(
        body_for(
            &wire("anthropic/x").with_extra_field("cache_control", Value::Null),
            history,
        )
        .await,
        "cache_control",
    );
}

#[tokio::test]
async fn an_extra_field_merges_with_ours() {
    let history = &conversation::<&str>([]);
    let extended = tuned("openai/x", ToolChoice::Auto)
        .with_extra_field("reasoning", json!({"summary": "auto"}));
    let body = body_for(&extended, history).await;
    assert_eq!(
        body["reasoning"],
        json!({"effort": "low", "summary": "auto"})
    );
}

#[test]
fn an_extra_field_cannot_replace_the_conversation() {
    assert_has(
        wire("openai/x")
            .with_extra_field("input", json!([]))
            .encode(&hello())
            .unwrap_err(),
        "replace the conversation",
    );
}

#[test]
fn a_request_shares_each_images_base64() {
    let image = numbered(1);
    let request = wire("openai/x")
        .encode(&ModelRequest::new(&[Prompt::from(image.clone()).into()]))
        .unwrap();
    assert_eq!(
        request.chunks()[1].as_ref().as_ptr(),
        image.data().base64().as_ptr()
    );
    assert_eq!(request.content_length(), request.to_vec().len());
}

fn streamed_calls(fragments: &[Value], finish: &str) -> Reply {
    let events = fragments
        .iter()
        .map(|call| json!({"choices": [{"delta": {"tool_calls": [call]}}]}))
        .chain([json!({"choices": [{"finish_reason": finish}]})]);
    let body: String = events
        .map(|event| {
            format!(": keep-alive\r\nevent: unheard_of\r\ndata: 1\r\n\r\ndata: {event}\r\n\r\n")
        })
        .collect();
    decode_in_pieces(
        &wire("openai-chat/x"),
        &hello(),
        body.trim_end().as_bytes().chunks(1),
    )
    .unwrap()
}

#[test]
fn streamed_calls_survive_missing_and_repeated_ids_and_indexes() {
    let fragment = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let two = |indexes: [Option<u8>; 2], ids: [Option<&str>; 2], repeats: bool| -> Vec<Value> {
        let halves = |n: usize| {
            [
                fragment(indexes[n], ids[n], Some("f"), "{\"n\":"),
                fragment(
                    indexes[n],
                    ids[n].filter(|_| repeats),
                    repeats.then_some("f"),
                    &format!("{n}}}"),
                ),
            ]
        };
        [halves(0), halves(1)].concat()
    };
    let mut interleaved = two([Some(0), Some(1)], [Some("a"), Some("b")], false);
    interleaved.swap(1, 2);
    let mut streams = vec![interleaved];
    for indexes in [[None; 2], [Some(0); 2], [Some(0), Some(1)]] {
        for ids in [[None; 2], [Some("a"); 2], [Some("a"), Some("b")]] {
            streams.extend([two(indexes, ids, false), two(indexes, ids, true)]);
        }
    }
    for stream in streams {
        let calls = streamed_calls(&stream, "stop").calls();
        assert_eq!(
            calls.iter().map(ToString::to_string).collect::<Vec<_>>(),
            [r#"f({"n":0})"#, r#"f({"n":1})"#],
            "{stream:?}"
        );
        assert!(calls[0].id() != calls[1].id() && !calls[0].id().is_empty());
    }
}

#[test]
fn the_call_that_met_the_token_limit_is_cut_off_even_if_it_parses() {
    let call = |id| json!({"id": id, "function": {"name": "wipe", "arguments": ""}});
    let reply = streamed_calls(&[call("a"), call("b")], "length");
    assert_eq!(
        (
            reply.stop_reason(),
            reply.calls().iter().map(ToolCall::is_cut_off).collect()
        ),
        (StopReason::Length, vec![false, true])
    );
}

#[test]
fn a_stream_that_ends_early_never_gives_part_of_a_call() {
    let turn = fake::Turn {
        text: "Wait.".into(),
        ..fake::calls([("wipe", json!({"only": "tmp"}))])
    };
    for model in MODELS {
        let (wire, request) = (wire(model), hello());
        let body = fake::respond(wire.encode(&request).unwrap().path(), true, 0, &turn).body;
        let whole = decode_in_pieces(&wire, &request, [body.as_bytes()]).unwrap();
        for end in 0..body.len() {
            match decode_in_pieces(&wire, &request, [&body.as_bytes()[..end]]) {
                Ok(reply) => assert_eq!(reply.calls(), whole.calls(), "{model} at {end}"),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Connection, "{model} at {end}"),
            }
        }
    }
}

#[test]
fn errors_have_a_kind() {
    let error = |kind: &str, message: &str| json!({"error": {"type": kind, "message": message}});
    let cases = [
        (
            401,
            error("authentication_error", "invalid x-api-key"),
            ErrorKind::Auth,
        ),
        (
            400,
            error("", "API key not valid. Please pass a valid API key."),
            ErrorKind::Auth,
        ),
        (
            429,
            error("rate_limit_error", "slow down"),
            ErrorKind::RateLimit,
        ),
        (
            429,
            error("insufficient_quota", "check your plan"),
            ErrorKind::Quota,
        ),
        (
            529,
            error("overloaded_error", "Overloaded"),
            ErrorKind::Overloaded,
        ),
        (
            400,
            error("invalid_request_error", "prompt is too long: 210000 tokens"),
            ErrorKind::ContextTooLong,
        ),
        (
            400,
            error(
                "invalid_request_error",
                "messages.2.content.0.image.source: too large",
            ),
            ErrorKind::ImageRejected,
        ),
        (
            500,
            error("server_error", "image input is not supported"),
            ErrorKind::ImageRejected,
        ),
        (
            400,
            error("invalid_request_error", "tools.0: read_image is malformed"),
            ErrorKind::InvalidRequest,
        ),
        (
            200,
            json!({"error": {"code": 429, "message": "later"}}),
            ErrorKind::RateLimit,
        ),
        (200, json!({"object": "list"}), ErrorKind::InvalidReply),
    ];
    for (status, body, kind) in cases {
        assert_eq!(
            wire("openai-chat/x")
                .decode(&hello(), status, body.to_string().as_bytes())
                .unwrap_err()
                .kind(),
            kind,
            "{body}"
        );
    }
}

#[test]
fn a_call_that_the_server_abandoned_is_cut_off() {
    let opened = json!({"id": "a", "function": {"name": "wipe", "arguments": ""}});
    assert!(streamed_calls(std::slice::from_ref(&opened), "abort").calls()[0].is_cut_off());
    let body = format!(
        "data: {}\n\ndata: [DONE]\n\n",
        json!({"choices": [{"delta": {"tool_calls": [opened]}}]})
    );
    assert!(
        decode_in_pieces(&wire("openai-chat/x"), &hello(), [body.as_bytes()])
            .unwrap()
            .calls()[0]
            .is_cut_off()
    );
}

#[tokio::test]
async fn a_compatible_servers_streamed_reasoning_goes_back_whole() {
    let detail = |key: &str, text: &str| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, key: text}]});
    let deltas = [
        detail("text", "a"),
        detail("text", "b"),
        detail("signature", "s"),
        json!({"reasoning_content": "ab", "content": "Hi."}),
    ];
    let body: String = deltas
        .map(|delta| {
            format!(
                "data: {}\n\n",
                json!({"choices": [{"delta": delta, "finish_reason": "stop"}]})
            )
        })
        .concat();
    let reply = decode_in_pieces(&wire("openai-chat/x"), &hello(), [body.as_bytes()]).unwrap();
    let history = [Prompt::from("Hello.").into(), reply.into()];
    let replayed = &crate::support::encode(&wire("openai-chat/x"), &ModelRequest::new(&history))["messages"]
        [1];
    assert_eq!(
        replayed["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}])
    );
    assert_eq!(replayed["reasoning_content"], "ab");
    assert_lacks(
        body_for(&wire("openai-chat/other"), &history).await,
        "reasoning",
    );
}
