//! Servers that do not keep to the protocol, or to JSON.

use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::runtime::Batch;
use tool_sdk::{
    CallStatus, Content, Limits, McpClient, McpClientBuilder, RunContext, Runtime, ToolCall,
    ToolResult, ToolRuntime,
};

use super::{foreign_sending, names, through};
use crate::support::pictures::numbered;
use crate::support::process::example_path;
use crate::support::server::{Answer, Ending, Request, Server};
use crate::support::{assert_has, call_text, eventually, finishes};

pub fn sloppy() -> McpClientBuilder {
    McpClient::command([example_path("sloppy_server")])
}

fn result_with(fields: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{{{fields}}}}}"#)
}

pub fn saying(text: &str) -> String {
    result_with(&format!(r#""content":[{{"type":"text","text":"{text}"}}]"#))
}

pub async fn say(runtime: &Runtime, line: &str) -> ToolResult {
    finishes(call_text(
        runtime,
        "say",
        &json!({"line": line}).to_string(),
    ))
    .await
}

/// What a call gets when `line` answers it: on stdio, as an HTTP body, and as an event.
async fn on_each_transport(line: &str) -> Vec<ToolResult> {
    let mut results = vec![say(&through(sloppy()).await, line).await];
    results.extend(over_http(line).await);
    results
}

async fn over_http(line: &str) -> Vec<ToolResult> {
    let mut results = Vec::new();
    for is_streamed in [false, true] {
        let line = line.to_owned();
        let server = foreign_sending(Value::Null, move |message| {
            let line = line.replace("$ID", &message["id"].to_string());
            match is_streamed {
                true => Answer::new(200, "text/event-stream", format!("data: {line}\n\n")),
                false => Answer::new(200, "application/json", line),
            }
        })
        .await;
        results.push(
            finishes(call_text(
                &through(McpClient::url(&server.url)).await,
                "odd",
                "",
            ))
            .await,
        );
    }
    results
}

/// A server of revision 2025-06-18 on HTTP. `answer` gives the result for a request, or leaves it to the usual.
pub async fn scripted(
    mut answer: impl FnMut(&Request) -> Option<Answer> + Send + 'static,
) -> Server {
    Server::start(move |request| {
        answer(request).unwrap_or_else(|| match request.body["method"].as_str() {
            Some("initialize") => {
                let info = json!({"name": "s", "version": "0"});
                let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info, "instructions": "Ask nicely."});
                result(request, hello).header("mcp-session-id", "one")
            }
            Some("tools/list") => result(request, json!({"tools": [tool("a"), tool("b")]})),
            Some("tools/call") => result(request, json!({"content": [{"type": "text", "text": "Done."}]})),
            Some("server/discover") => Answer::new(400, "text/plain", "Missing session ID"),
            Some(_) => Answer::new(202, "text/plain", ""),
            None => Answer::new(405, "text/plain", ""),
        })
    })
    .await
}

pub fn result(request: &Request, result: Value) -> Answer {
    Answer::json(
        200,
        json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}),
    )
}

pub fn is(request: &Request, method: &str) -> bool {
    request.body["method"] == method
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

#[tokio::test]
async fn a_result_that_is_not_quite_json_arrives_with_its_image() {
    let image = json!(Content::from(numbered(1)));
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    for (written, structured, text) in [
        (r"Sunny \ud83d", "null", "Sunny \u{FFFD}"),
        (
            r"\ude0e \ud83d\ude0e \\ud83d é \ud83d\n",
            "null",
            "\u{FFFD} 😎 \\ud83d é \u{FFFD}\n",
        ),
        ("A\ttab", "null", "A\ttab"),
        (
            "NaN [",
            r#"{"a":NaN,"b":-Infinity,"c":1e999,"d":true}"#,
            "NaN [",
        ),
        ("Deep.", &deep, "Deep."),
    ] {
        let line = result_with(&format!(
            r#""content":[{image},{{"type":"text","text":"{written}"}}],"structuredContent":{structured}"#
        ));
        for result in on_each_transport(&line).await {
            assert_eq!(
                result.response().images(),
                [numbered(1)],
                "{written}: {result:?}"
            );
            assert_eq!(result.response().parts()[1].text(), Some(text));
        }
    }
}

#[tokio::test]
async fn an_answer_with_one_meaning_is_taken_in_any_shape() {
    for line in [
        r#"{"id":$ID,"result":{"content":[{"type":"text","text":"Done."}]},"error":null}"#,
        r#"[{"jsonrpc":"2.0","id":"$ID","result":{"content":{"type":"text","text":"Done."}}}]"#,
        r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":"Done."}}"#,
    ] {
        for result in on_each_transport(line).await {
            assert_eq!(result.response().text(), "Done.", "{line}");
        }
    }
    let after_a_log = format!(
        "Starting up\n{{\"level\":\"info\",\"error\":\"none\"}}\n{}",
        saying("Done.")
    );
    assert_eq!(
        say(&through(sloppy()).await, &after_a_log)
            .await
            .response()
            .text(),
        "Done."
    );
}

#[tokio::test]
async fn an_answer_that_cannot_be_used_fails_its_call_at_once_with_what_came() {
    for (line, words) in [
        (result_with(r#""toolResult":"Old.""#), "no `content`"),
        (r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"te"#.to_owned(), "not JSON"),
        (r#"{"result":{"a":'b'},"jsonrpc":"2.0","id":$ID}"#.to_owned(), "not JSON"),
        (r#"{"jsonrpc":"2.0","id":$ID,"result":7}"#.to_owned(), "not an object: 7"),
        (r#"{"jsonrpc":"2.0","id":$ID,"error":"No such file"}"#.to_owned(), "No such file"),
        (r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":-32602,"message":"Invalid params","data":{"field":"width"}}}"#.to_owned(), "width"),
    ] {
        for result in on_each_transport(&line).await {
            assert!(result.is_error(), "{line}");
            assert_has(result.response(), words);
        }
    }
}

/// Answers that do not have the id of their call, each with some of its words.
fn answers_without_an_owner() -> [(String, &'static str); 3] {
    let error = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}"#;
    [
        (saying("For whom?").replace("$ID", "777"), "For whom?"),
        (saying("For whom?").replace("$ID", "null"), "For whom?"),
        (error.to_owned(), "Parse error"),
    ]
}

#[tokio::test]
async fn over_http_an_answer_without_an_owner_fails_its_call_with_what_came() {
    for (line, words) in answers_without_an_owner() {
        for result in over_http(&line).await {
            assert!(result.is_error(), "{line}");
            assert_has(result.response(), words);
        }
    }
}

#[tokio::test]
async fn on_stdio_an_answer_without_an_owner_leaves_only_its_own_call_to_time_out() {
    let call = |id: &str, line: &str| ToolCall::new(id, "say", json!({"line": line}).to_string());
    for (line, _) in answers_without_an_owner() {
        let runtime = Runtime::builder()
            .tools(sloppy().connect().await.unwrap())
            .limits(Limits::default().with_call_timeout(Duration::from_secs(2)))
            .build()
            .unwrap();
        let calls = [call("first", &line), call("second", &saying("Mine."))];
        let results =
            finishes(runtime.gather(&Batch::new(calls.clone()), &RunContext::default())).await;
        assert_eq!(results[0].status(), CallStatus::TimedOut, "{line}");
        assert_eq!(results[1].response().text(), "Mine.");
    }
}

#[tokio::test]
async fn one_bad_tool_or_page_costs_no_other() {
    let app_only =
        json!({"name": "app", "inputSchema": {}, "_meta": {"ui": {"visibility": ["app"]}}});
    let both = json!({"name": "both", "inputSchema": {}, "_meta": {"ui": {"visibility": ["app", "model"]}}});
    let odd = json!({"name": "odd", "inputSchema": null, "description": 7, "annotations": []});
    let tools = json!([{"name": "bare"}, odd, {"description": "No name."}, 7, app_only, both]);
    for cursor in ["", "again", "broken"] {
        let tools = tools.clone();
        let server = scripted(
            move |request| match request.body["params"]["cursor"].as_str() {
                Some("broken") => Some(Answer::new(500, "text/plain", "")),
                _ => is(request, "tools/list")
                    .then(|| result(request, json!({"tools": tools, "nextCursor": cursor}))),
            },
        )
        .await;
        assert_eq!(
            names(&through(McpClient::url(&server.url)).await).await,
            ["bare", "odd", "both"],
            "{cursor}"
        );
    }
}

#[tokio::test]
async fn a_server_that_fails_on_the_new_greeting_gets_the_old_one() {
    assert_eq!(
        names(&through(sloppy().env("DIES_ON_DISCOVER", "1")).await).await,
        ["say"]
    );
    let server = scripted(|request| match request.path.as_str() {
        "/mcp" => Some(Answer::new(307, "text/plain", "").header("location", "/mcp/")),
        _ => is(request, "server/discover").then(|| Answer::new(500, "text/plain", "")),
    })
    .await;
    assert_eq!(
        names(&through(McpClient::url(format!("{}/mcp", server.url))).await).await,
        ["a", "b"]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_behind_a_launcher_has_time_to_clean_up_after_sigterm() {
    let folder = tempfile::tempdir().unwrap();
    let done = folder.path().join("done");
    let script = r#"(trap 'sleep 0.2; touch "$1"; exit' TERM; "$0"; sleep 60 & wait); true"#;
    let command: [std::path::PathBuf; 5] = [
        "sh".into(),
        "-c".into(),
        script.into(),
        example_path("sloppy_server"),
        done.clone(),
    ];
    let client = McpClient::command(command).connect().await.unwrap();
    client.close().await;
    assert!(done.exists());
}

#[tokio::test]
async fn a_server_that_is_stopped_has_time_to_clean_up() {
    let folder = tempfile::tempdir().unwrap();
    let client = sloppy()
        .env("CLEANS_UP", folder.path().join("done"))
        .connect()
        .await
        .unwrap();
    client.close().await;
    assert!(folder.path().join("done").exists());
}

#[tokio::test]
async fn a_server_that_wants_only_its_state_back_is_asked_again() {
    let server = scripted(|request| {
        let is_first =
            is(request, "tools/call") && request.body["params"]["requestState"] != "halfway";
        is_first.then(|| {
            result(
                request,
                json!({"resultType": "input_required", "requestState": "halfway"}),
            )
        })
    })
    .await;
    assert_eq!(
        call_text(&through(McpClient::url(&server.url)).await, "a", "")
            .await
            .response()
            .text(),
        "Done."
    );
}

#[tokio::test]
async fn a_change_of_tools_outlives_a_listing_that_is_dropped() {
    let mut listings = 0;
    let server = scripted(move |request| {
        listings += usize::from(is(request, "tools/list"));
        match (request.body["method"].as_str()?, listings) {
            ("tools/call", _) => {
                let changed =
                    json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
                let events = format!(
                    "data: {changed}\n\ndata: {}\n\n",
                    result(request, json!({"content": []})).body
                );
                Some(Answer::new(200, "text/event-stream", events))
            }
            ("tools/list", 2) => {
                Some(Answer::new(200, "text/event-stream", "").ending(Ending::Stall))
            }
            ("tools/list", 3) => Some(result(request, json!({"tools": [tool("c")]}))),
            _ => None,
        }
    })
    .await;
    let runtime = through(McpClient::url(&server.url)).await;
    call_text(&runtime, "a", "").await;
    let is_listing = || {
        server
            .requests()
            .iter()
            .filter(|request| is(request, "tools/list"))
            .count()
            == 2
    };
    tokio::select! {
        () = async { loop { names(&runtime).await; tokio::task::yield_now().await } } => {}
        () = eventually("the listing", is_listing) => {}
    }
    assert_eq!(names(&runtime).await, ["c"]);
}

#[tokio::test]
async fn a_subscription_that_ends_is_opened_again() {
    let server = scripted(|request| match request.body["method"].as_str()? {
        "server/discover" => Some(result(
            request,
            json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}, "ttlMs": 0, "cacheScope": "private"}),
        )),
        "subscriptions/listen" => Some(Answer::new(200, "text/event-stream", "")),
        _ => None,
    })
    .await;
    let _runtime = through(McpClient::url(&server.url)).await;
    let subscriptions = || {
        server
            .requests()
            .iter()
            .filter(|request| is(request, "subscriptions/listen"))
            .count()
    };
    eventually("a second subscription", || subscriptions() > 1).await;
}

/// Its list changes only while another's is being asked for too.
struct Waiting(std::sync::Arc<tokio::sync::Barrier>);

#[tool_sdk::async_trait]
impl tool_sdk::Toolbox for Waiting {
    fn tools(self: std::sync::Arc<Self>) -> Vec<std::sync::Arc<dyn tool_sdk::Tool>> {
        Vec::new()
    }

    async fn revision(&self) -> u64 {
        self.0.wait().await;
        0
    }
}

#[tokio::test(start_paused = true)]
async fn servers_are_asked_for_their_tools_at_the_same_time() {
    let barrier = std::sync::Arc::new(tokio::sync::Barrier::new(2));
    let runtime = Runtime::builder()
        .tools(Waiting(barrier.clone()))
        .tools(Waiting(barrier))
        .build()
        .unwrap();
    assert!(finishes(names(&runtime)).await.is_empty());
}

#[tokio::test]
async fn an_empty_cursor_leads_to_the_next_page() {
    let server = scripted(|request| {
        let page = match request.body["params"]["cursor"].as_str() {
            None => json!({"tools": [tool("a")], "nextCursor": ""}),
            Some(_) => json!({"tools": [tool("b")]}),
        };
        is(request, "tools/list").then(|| result(request, page))
    })
    .await;
    assert_eq!(
        names(&through(McpClient::url(&server.url)).await).await,
        ["a", "b"]
    );
}

#[tokio::test]
async fn a_tool_that_runs_only_as_a_task_is_not_offered() {
    let server = scripted(|request| {
        let tools = ["required", "optional"].map(|support| json!({"name": support, "inputSchema": {}, "execution": {"taskSupport": support}}));
        is(request, "tools/list").then(|| result(request, json!({"tools": tools})))
    })
    .await;
    assert_eq!(
        names(&through(McpClient::url(&server.url)).await).await,
        ["optional"]
    );
}
