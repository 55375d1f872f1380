//! Limits on tokens, hooks around requests, and fallbacks.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Error, ErrorKind, Event, Hook, Limits, ModelRequest, ModelTurn, Prompt, Reply,
    RequestInfo, RunContext, Runtime, Task, Transcript, Usage, Wire, async_trait,
};

use super::{Log, calling};
use crate::support::pictures::numbered;
use crate::support::process::{example, serve, with_models_at};
use crate::support::server::{Answer, Ending, Server};
use crate::support::{assert_has, assert_paired, call_text, camera, fake, native, text_in};

fn costing(tokens: u64, tool: &str, turns: usize) -> ScriptedModel {
    let arguments = if tool == "helper" {
        json!({"message": "Go."})
    } else {
        json!({})
    };
    let reply = calling([("c", tool, arguments)]).with_usage(Usage::new(tokens - 1, 1));
    (0..turns)
        .fold(ScriptedModel::new(), |model, _| model.reply(reply.clone()))
        .say("Done.")
}

#[derive(Default)]
struct Meter(Mutex<Vec<(u64, u64)>>);

#[async_trait]
impl Hook for Meter {
    async fn after_reply(&self, request: &RequestInfo<'_>, reply: &Reply) -> Result<(), Error> {
        self.0.lock().unwrap().push((
            reply.usage().total_tokens(),
            request.total_usage().total_tokens(),
        ));
        Ok(())
    }
}

#[tokio::test]
async fn the_limit_covers_delegates_and_hooks_read_the_true_total() {
    let (log, meter) = (Log::default(), Arc::new(Meter::default()));
    let helper = Agent::builder(costing(3000, "look", 9))
        .name("helper")
        .tool(log.tool("look"))
        .build()
        .unwrap();
    let lead = Agent::builder(costing(5000, "helper", 1))
        .tool(helper)
        .limits(Limits::default().with_max_total_tokens(10_000))
        .build()
        .unwrap();
    let (mut transcript, cx) = (
        Transcript::default(),
        RunContext::default().with_hook(meter.clone()),
    );
    let failed = lead
        .run(
            Task::new("Go.")
                .with_transcript(&mut transcript)
                .with_context(&cx),
        )
        .await
        .unwrap_err();
    assert_eq!(
        (failed.kind(), failed.run().usage().total_tokens()),
        (ErrorKind::TokenLimit, 11_000)
    );
    assert_paired(&transcript);
    assert_eq!(
        lead.run(Task::resume(&mut transcript).with_context(&cx))
            .await
            .unwrap()
            .text(),
        "Done."
    );
    assert_eq!(
        *meter.0.lock().unwrap(),
        [(5000, 5000), (3000, 8000), (3000, 11_000), (0, 0)]
    );
}

#[tokio::test]
async fn the_limit_holds_in_a_loop_of_ones_own_and_where_the_endpoint_reports_no_tokens() {
    let model = ScriptedModel::new().say("word ".repeat(200)).say("More.");
    let runtime = Runtime::builder()
        .limits(Limits::default().with_max_total_tokens(100))
        .build()
        .unwrap();
    let (mut transcript, cx) = (
        Transcript::from_iter([Prompt::from("Go.")]),
        RunContext::default(),
    );
    let mut turn = ModelTurn::new(&model, &runtime);
    turn.ask(&mut transcript, &cx).await.unwrap();
    assert_eq!(
        turn.ask(&mut transcript, &cx).await.unwrap_err().kind(),
        ErrorKind::TokenLimit
    );
}

#[tokio::test]
async fn a_hooks_error_before_a_request_ends_the_run_and_is_not_taken_for_the_endpoints() {
    struct Stop(ErrorKind);

    #[async_trait]
    impl Hook for Stop {
        async fn before_request(&self, _: &RequestInfo<'_>) -> Result<(), Error> {
            Err(Error::new(self.0, "over budget"))
        }
    }

    for kind in [ErrorKind::Quota, ErrorKind::InvalidRequest] {
        let model = ScriptedModel::new().say("No.");
        let agent = Agent::builder(model.clone())
            .fallback(model.clone())
            .hook(Stop(kind))
            .build()
            .unwrap();
        let failed = agent.run(Prompt::from(numbered(1))).await.unwrap_err();
        assert_eq!(
            (failed.to_string(), model.requests().len()),
            ("over budget".into(), 0)
        );
    }
}

#[test]
fn usage_tells_cache_writes_and_reasoning_apart() {
    let written = json!({"cached_tokens": 2, "cache_write_tokens": 3});
    let bodies = [
        (
            "anthropic/m",
            json!({"type": "message", "content": [], "stop_reason": "end_turn", "usage": {"input_tokens": 5, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 3, "output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}}}),
        ),
        (
            "openai/m",
            json!({"status": "completed", "output": [], "usage": {"input_tokens": 10, "input_tokens_details": written, "output_tokens": 9, "output_tokens_details": {"reasoning_tokens": 4}}}),
        ),
        (
            "openai-chat/m",
            json!({"choices": [{"message": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 10, "prompt_tokens_details": written, "completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 4}}}),
        ),
        (
            "gemini/m",
            json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 10, "cachedContentTokenCount": 2, "candidatesTokenCount": 5, "thoughtsTokenCount": 4}}),
        ),
    ];
    for (model, body) in bodies {
        let usage = Wire::new(model)
            .unwrap()
            .decode(&ModelRequest::new(&[]), 200, body.to_string().as_bytes())
            .unwrap()
            .usage();
        let writes = if model.starts_with("gemini") { 0 } else { 3 };
        assert_eq!(
            usage,
            Usage::new(10, 9)
                .with_cached_input_tokens(2)
                .with_cache_write_tokens(writes)
                .with_reasoning_tokens(4),
            "{model}"
        );
        assert_eq!([usage; 2].into_iter().sum::<Usage>().reasoning_tokens(), 8);
    }
}

#[tokio::test]
async fn a_fallback_takes_over_with_a_view_of_its_own_and_repeats_no_tool() {
    for kind in [
        ErrorKind::Overloaded,
        ErrorKind::RateLimit,
        ErrorKind::Connection,
        ErrorKind::Timeout,
    ] {
        let log = Log::default();
        let first = ScriptedModel::new()
            .reply(calling([
                ("a", "shot", json!({"n": 1})),
                ("b", "pay", json!({"n": 1})),
            ]))
            .fail(Error::new(kind, "down"));
        let second = ScriptedModel::new()
            .with_capabilities(native().with_vision(false))
            .call("pay", json!({"n": 2}))
            .say("Done.");
        let agent = Agent::builder(first.clone())
            .fallback(second.clone())
            .tool(camera())
            .tool(log.tool("pay"))
            .build()
            .unwrap();
        assert_eq!(agent.run("Go.").await.unwrap().images(), [numbered(1)]);
        assert_eq!(
            (log.take(), first.requests().len()),
            (vec!["pay 1".to_owned(), "pay 2".to_owned()], 2)
        );
        assert_has(
            text_in(second.requests()[0].messages()),
            "cannot see images",
        );
    }
}

fn failing(kind: ErrorKind, message: &str) -> ScriptedModel {
    ScriptedModel::new().fail(Error::new(kind, message))
}

#[tokio::test]
async fn a_fallbacks_failure_names_both_causes() {
    let both = Agent::builder(failing(ErrorKind::Overloaded, "first down"))
        .fallback(failing(ErrorKind::RateLimit, "second slow"));
    assert_has(
        both.build().unwrap().run("Go.").await.unwrap_err(),
        "second slow. It was the fallback after: first down",
    );
}

#[tokio::test]
async fn a_fallback_is_not_tried_for_a_wrong_key() {
    let second = ScriptedModel::new().say("No.");
    Agent::builder(failing(ErrorKind::Auth, "key"))
        .fallback(second.clone())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    assert!(second.requests().is_empty());
}

#[tokio::test]
async fn a_fallback_is_not_tried_after_streamed_text() {
    let second = ScriptedModel::new().say("No.");
    let server = Server::start(|request| {
        fake::answer(request, &fake::say("Half of it.")).cut_before("message_delta", Ending::Close)
    })
    .await;
    let mut events = Agent::builder(server.provider("anthropic/m"))
        .fallback(second.clone())
        .build()
        .unwrap()
        .stream("Go.");
    let mut heard = String::new();
    while let Ok(Event::Text(text)) = events.next().await.unwrap() {
        heard += &text;
    }
    assert_eq!(
        (heard.as_str(), second.requests().len()),
        ("Half of it.", 0)
    );
}

#[tokio::test]
async fn a_team_file_takes_a_fallback_and_searchable_tools() {
    let turns = Mutex::new(vec![
        fake::say("Found."),
        fake::calls([("find_tools", json!({"query": "picture"}))]),
    ]);
    let models = Server::start(move |request| match request.path.contains("messages") {
        true => Answer::json(529, json!({"error": {"message": "Overloaded"}}))
            .header("x-should-retry", "false"),
        false => fake::answer(request, &turns.lock().unwrap().pop().unwrap()),
    })
    .await;
    let folder = tempfile::tempdir().unwrap();
    let server = json!({"command": [crate::support::process::example_path("toolbox"), "serve"], "searchable": true, "sequential": true});
    let team = json!({"serve": "a", "agents": {"a": {"model": "anthropic/m", "fallback": "openai-chat/m", "description": "A.", "mcp": [server]}}});
    std::fs::write(folder.path().join("agents.yaml"), team.to_string()).unwrap();
    let (_team, url) = serve(
        with_models_at(example("team"), &models.url)
            .current_dir(&folder)
            .arg("agents.yaml"),
    )
    .await;
    let runtime = Runtime::builder()
        .tools(tool_sdk::McpClient::url(url).connect().await.unwrap())
        .build()
        .unwrap();
    assert_eq!(
        call_text(&runtime, "send_message", r#"{"message": "Go."}"#)
            .await
            .response()
            .text(),
        "Found."
    );
    let last = models.bodies().pop().unwrap();
    assert_eq!(last["tools"].as_array().unwrap().len(), 3);
    assert_has(&last["messages"], "picture_maker");
}

#[tokio::test]
async fn no_request_starts_that_would_itself_pass_the_limit() {
    let model = ScriptedModel::new().say("Done.");
    let agent =
        Agent::builder(model.clone()).limits(Limits::default().with_max_total_tokens(2_000));
    let failed = agent
        .build()
        .unwrap()
        .run(crate::support::page(1, 40_000))
        .await;
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::TokenLimit);
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn a_reply_may_be_only_as_long_as_the_limit_leaves_room_for() {
    for model in fake::MODELS {
        let server = fake::model([fake::say("Done.")]).await;
        let agent = Agent::builder(server.provider(model))
            .limits(Limits::default().with_max_total_tokens(2_000));
        agent.build().unwrap().run("Go.").await.unwrap();
        let places = [
            "/max_tokens",
            "/max_output_tokens",
            "/generationConfig/maxOutputTokens",
            "/options/num_predict",
        ];
        let body = server.bodies().remove(0);
        let most = places
            .iter()
            .find_map(|place| body.pointer(place)?.as_u64());
        assert!(
            most.is_some_and(|most| (1_000..2_000).contains(&most)),
            "{model}: {most:?}"
        );
    }
}
