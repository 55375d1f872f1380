//! When a server is started again, and what the model is told of it.

use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::{
    CallStatus, Limits, McpClient, Prompt, Reply, RunContext, Runtime, ToolCall, ToolRuntime,
    Transcript,
};

use super::sloppy_servers::{is, result, say, saying, scripted, sloppy};
use super::through;
use crate::support::process::is_running;
use crate::support::server::{Answer, Ending, Request};
use crate::support::{assert_has, assert_lacks, call_text, eventually};

const LOST: &str = "state was lost";

async fn pid(runtime: &Runtime) -> String {
    let text = say(runtime, &saying("$PID")).await.response().text();
    text.lines().last().unwrap().to_owned()
}

fn with_timeout(client: &McpClient, seconds: u64) -> Runtime {
    let limits = Limits::default().with_call_timeout(Duration::from_secs(seconds));
    Runtime::builder()
        .tools(client.clone())
        .limits(limits)
        .build()
        .unwrap()
}

async fn time_out(runtime: &Runtime, then: &str) {
    let result = call_text(runtime, "say", &json!({"then": then}).to_string()).await;
    assert_eq!(result.status(), CallStatus::TimedOut);
}

#[tokio::test]
async fn a_server_that_was_only_slow_is_not_started_again() {
    let client = sloppy().connect().await.unwrap();
    let (hasty, patient) = (with_timeout(&client, 3), with_timeout(&client, 120));
    let first = pid(&patient).await;
    time_out(&hasty, "go on").await;
    assert_eq!(pid(&patient).await, first);
}

#[tokio::test]
async fn a_server_that_hangs_is_started_again() {
    let client = sloppy().connect().await.unwrap();
    let (hasty, patient) = (with_timeout(&client, 3), with_timeout(&client, 120));
    let first = pid(&patient).await;
    time_out(&hasty, "hang").await;
    let second = pid(&patient).await;
    assert!(second != first && is_running(&second));
    eventually("the hung server to end", || !is_running(&first)).await;
}

#[tokio::test]
async fn a_server_that_lists_its_tools_but_answers_no_call_is_started_again() {
    let client = sloppy().connect().await.unwrap();
    let (hasty, patient) = (with_timeout(&client, 3), with_timeout(&client, 120));
    let first = pid(&patient).await;
    time_out(&hasty, "go on").await;
    time_out(&hasty, "go on").await;
    assert_ne!(pid(&patient).await, first);
}

#[tokio::test]
async fn a_server_that_hangs_is_started_again_though_every_call_has_a_short_timeout() {
    let limits = Limits::default().with_call_timeout(Duration::from_secs(2));
    let client = sloppy().connect().await.unwrap();
    let runtime = Runtime::builder().tools(client).limits(limits);
    let runtime = runtime.build().unwrap();
    time_out(&runtime, "hang").await;
    for _ in 0..10 {
        if !say(&runtime, &saying("Back.")).await.is_error() {
            return;
        }
    }
    panic!("the server was never started again");
}

#[tokio::test]
async fn calls_that_the_host_drops_do_not_cost_a_healthy_server_its_session() {
    let server = scripted(|request| {
        let stall = Answer::new(200, "text/event-stream", "").ending(Ending::Stall);
        (request.body["params"]["name"] == "a").then_some(stall)
    })
    .await;
    let runtime = through(McpClient::url(&server.url)).await;
    let count = |method| server.requests().iter().filter(|r| is(r, method)).count();
    for calls in 1..=2 {
        tokio::select! {
            _ = call_text(&runtime, "a", "") => panic!("the call ended"),
            () = eventually("the call", || count("tools/call") == calls) => {}
        }
    }
    assert!(!call_text(&runtime, "b", "").await.is_error());
    assert_eq!(count("initialize"), 1);
}

/// Starts a call that keeps the server from all else for longer than a probe waits, and does `meanwhile`.
async fn while_busy(runtime: &Runtime, meanwhile: impl Future<Output = ()>) {
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let slow = json!({"busy_seconds": 9, "touch": started, "line": saying("Late.")}).to_string();
    tokio::select! {
        _ = call_text(runtime, "say", &slow) => {}
        () = async { eventually("the call", || started.exists()).await; meanwhile.await } => {}
    }
}

#[tokio::test]
async fn a_server_that_is_busy_with_a_cancelled_call_is_not_started_again() {
    let runtime = through(sloppy()).await;
    let first = pid(&runtime).await;
    while_busy(&runtime, async {}).await;
    assert_eq!(pid(&runtime).await, first);
}

#[tokio::test]
async fn a_call_that_times_out_behind_a_longer_one_costs_the_server_nothing() {
    let client = sloppy().connect().await.unwrap();
    let (hasty, patient) = (with_timeout(&client, 1), with_timeout(&client, 120));
    let first = pid(&patient).await;
    while_busy(&patient, async {
        time_out(&hasty, "go on").await;
        assert_eq!(pid(&patient).await, first);
    })
    .await;
    assert_eq!(pid(&patient).await, first);
}

#[tokio::test]
async fn a_server_that_hangs_on_a_cancelled_call_is_started_again_once_that_is_overdue() {
    let client = sloppy().connect().await.unwrap();
    let (hasty, patient) = (with_timeout(&client, 2), with_timeout(&client, 120));
    let first = pid(&patient).await;
    let hang = call_text(&hasty, "say", r#"{"then": "hang"}"#);
    tokio::time::timeout(Duration::from_millis(500), hang)
        .await
        .unwrap_err();
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_ne!(pid(&patient).await, first);
}

/// The text of the next result in `conversation`.
async fn go_on(runtime: &Runtime, conversation: &mut Transcript, arguments: Value) -> String {
    conversation.push(Reply::default().with_call(ToolCall::new("c", "say", arguments.to_string())));
    let results = runtime
        .gather(&conversation.batch(), &RunContext::default())
        .await;
    let text = results[0].response().text();
    conversation.push(results);
    *conversation = serde_json::from_value(json!(conversation)).unwrap();
    text
}

#[tokio::test]
async fn after_a_restart_each_conversation_that_used_the_server_is_told_once() {
    let runtime = through(sloppy()).await;
    let [mut ada, mut bob, mut newcomer] =
        ["Milk.", "Milk.", "Eggs."].map(|wish| Transcript::from_iter([Prompt::from(wish)]));
    let ask = || json!({"line": saying("Here.")});
    assert_eq!(go_on(&runtime, &mut ada, ask()).await, "Here.");
    assert_has(
        go_on(&runtime, &mut bob, json!({"then": "die"})).await,
        "may or may not",
    );
    for conversation in [&mut bob, &mut ada] {
        let told = go_on(&runtime, conversation, ask()).await;
        assert_has(&told, LOST);
        assert_has(&told, "Here.");
        assert_eq!(go_on(&runtime, conversation, ask()).await, "Here.");
    }
    assert_eq!(go_on(&runtime, &mut newcomer, ask()).await, "Here.");
}

#[tokio::test]
async fn an_error_after_a_lost_session_says_that_the_state_was_lost() {
    let mut fault = Some(Answer::new(404, "text/plain", ""));
    let server = scripted(move |request| {
        let empty =
            json!({"isError": true, "content": [{"type": "text", "text": "The cart is empty."}]});
        is(request, "tools/call").then(|| fault.take().unwrap_or(result(request, empty)))
    })
    .await;
    let runtime = through(McpClient::url(&server.url)).await;
    let told = call_text(&runtime, "a", "").await;
    assert_has(told.response(), LOST);
    assert_has(told.response(), "The cart is empty.");
    assert_lacks(call_text(&runtime, "a", "").await.response(), LOST);
}

#[tokio::test]
async fn a_connection_that_breaks_costs_no_session() {
    let mut fault = Some(Answer::nothing(Ending::Reset));
    let server = scripted(move |request| fault.take_if(|_| is(request, "tools/call"))).await;
    let runtime = through(McpClient::url(&server.url)).await;
    assert_has(
        call_text(&runtime, "a", "").await.response(),
        "may or may not",
    );
    assert_eq!(
        call_text(&runtime, "a", "").await.response().text(),
        "Done."
    );
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| is(request, "initialize"))
            .count(),
        1
    );
}

#[tokio::test]
async fn a_call_that_may_have_run_is_not_called_refused_and_is_not_sent_again() {
    let cut_stream = || Answer::new(200, "text/event-stream", "id: 1\nretry: 10\ndata:\n\n");
    let failed = |request: &Request| {
        let error = json!({"code": -32603, "message": "The database went away."});
        Answer::json(
            200,
            json!({"jsonrpc": "2.0", "id": request.body["id"], "error": error}),
        )
    };
    for way in 0..4 {
        let server = scripted(move |request| match way {
            _ if request.headers.contains_key("last-event-id") => {
                Some(Answer::new(404, "text/plain", ""))
            }
            _ if !is(request, "tools/call") => None,
            0 => Some(cut_stream()),
            1 => Some(failed(request)),
            2 => Some(Answer::new(200, "application/json", "<html>")),
            _ if request.body["params"]["requestState"].is_null() => Some(result(
                request,
                json!({"resultType": "input_required", "requestState": "halfway"}),
            )),
            _ => Some(Answer::new(429, "text/plain", "")),
        })
        .await;
        let told = call_text(&through(McpClient::url(&server.url)).await, "a", "").await;
        assert_has(told.response(), "may or may not have taken effect");
        assert_lacks(told.response(), "refused");
        assert_lacks(told.response(), "not run");
        let is_first_round = |request: &&Request| {
            is(request, "tools/call") && request.body["params"]["requestState"].is_null()
        };
        assert_eq!(
            server.requests().iter().filter(is_first_round).count(),
            1,
            "{way}"
        );
    }
}

#[tokio::test]
async fn an_old_cancelled_call_does_not_cost_a_server_that_is_busy_with_a_new_one() {
    let client = sloppy().connect().await.unwrap();
    let (hasty, patient) = (with_timeout(&client, 2), with_timeout(&client, 120));
    let first = pid(&patient).await;
    tokio::time::timeout(Duration::from_millis(200), call_text(&hasty, "say", ""))
        .await
        .unwrap_err();
    while_busy(&patient, async {
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(pid(&patient).await, first);
    })
    .await;
    assert_eq!(pid(&patient).await, first);
}

#[tokio::test]
async fn a_wish_for_input_that_names_none_does_not_repeat_the_call() {
    let server = scripted(|request| {
        is(request, "tools/call").then(|| result(request, json!({"resultType": "input_required"})))
    })
    .await;
    assert!(
        call_text(&through(McpClient::url(&server.url)).await, "a", "")
            .await
            .is_error()
    );
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| is(request, "tools/call"))
            .count(),
        1
    );
}
