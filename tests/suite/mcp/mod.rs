mod access;
mod interop;
mod links;
mod real;
mod sloppy_clients;
mod sloppy_servers;
mod users;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Audience, Content, Json, McpClient, McpClientBuilder, McpServer, Part, Resource,
    RunContext, Runtime, Tool, ToolCall, ToolContext, ToolDefinition, ToolResponse, ToolRuntime,
    Toolbox, Transcript, async_trait, tool, tool_fn,
};

use crate::support::mcp::{Raw, foreign_sending, listen, server, status, through};
use crate::support::pictures::{noise, numbered};
use crate::support::process::{example_path, is_running};
use crate::support::server::{Answer, Server};
use crate::support::tools::Explode;
use crate::support::tools::Sketch;
use crate::support::{
    assert_has, assert_lacks, call_text, camera, definition, eventually, images_in, native,
    returning, text_in, view,
};

async fn names(runtime: &Runtime) -> Vec<String> {
    runtime
        .definitions(&RunContext::default())
        .await
        .unwrap()
        .iter()
        .map(|tool| tool.name().to_owned())
        .collect()
}

/// Counts.
#[tool(title = "Counter", read_only)]
async fn count() -> Json<Vec<u8>> {
    Json(vec![1, 2])
}

/// The list, then an image, structured content and a panic.
async fn exchange(revision: &'static str) -> Vec<Value> {
    let parts = ToolResponse::builder()
        .text("Here.")
        .image(numbered(1))
        .part(Part::new(numbered(2), Audience::Model))
        .build();
    let mut raw = Raw::open(
        server(
            Runtime::builder()
                .tool(returning("snap", parts))
                .tool(Count)
                .tool(Explode),
        ),
        revision,
    )
    .await;
    vec![
        raw.ask("tools/list", json!({})).await["result"].take(),
        raw.call("snap").await,
        raw.call("count").await,
        raw.call("explode").await,
    ]
}

#[tokio::test]
async fn every_revision_gets_images_without_structured_content_and_json_with_it() {
    for revision in [
        "2024-11-05",
        "2025-03-26",
        "2025-06-18",
        "2025-11-25",
        "2026-07-28",
    ] {
        let [list, image, structured, panic] = exchange(revision).await.try_into().unwrap();
        assert_eq!(
            image["content"],
            json!([Content::from("Here."), Content::from(numbered(1))])
        );
        assert!(
            image.get("structuredContent").is_none()
                && list["tools"][0].get("outputSchema").is_none()
        );
        assert_eq!(structured["structuredContent"], json!({"result": [1, 2]}));
        assert!(jsonschema::is_valid(
            &list["tools"][1]["outputSchema"],
            &structured["structuredContent"]
        ));
        assert_eq!(
            (&list["tools"][1]["title"], &list["tools"][1]["annotations"]),
            (&json!("Counter"), &json!({"readOnlyHint": true}))
        );
        assert_eq!(panic["isError"], true);
        assert_lacks(panic, "hunter2");
    }
}

#[tokio::test]
#[ignore = "needs MCP's Python types"]
async fn the_checker_accepts_both_current_revisions() {
    crate::support::process::check("mcp-legacy", &exchange("2025-11-25").await).await;
    crate::support::process::check("mcp", &exchange("2026-07-28").await).await;
}

#[tokio::test]
async fn progress_comes_before_the_result_and_an_unknown_tool_is_a_protocol_error() {
    let mut raw = Raw::open(server(Runtime::builder().tool(Sketch)), "2025-11-25").await;
    let progress = raw
        .ask(
            "tools/call",
            json!({"name": "sketch", "_meta": {"progressToken": "t"}}),
        )
        .await;
    assert_eq!(
        progress["params"],
        json!({"progressToken": "t", "progress": 1.0, "total": 2.0, "message": "outline"})
    );
    assert_eq!(raw.next().await["result"]["content"][0]["type"], "image");
    assert_has(
        &raw.ask("tools/call", json!({"name": "skech"})).await["error"],
        "Did you mean `sketch`?",
    );
}

/// A tool that waits for `release`, and a place to watch its context from.
fn waiter(release: Arc<Notify>) -> (impl Tool, Arc<Mutex<Option<ToolContext>>>) {
    let held: Arc<Mutex<Option<ToolContext>>> = Arc::default();
    let slot = held.clone();
    let wait = tool_fn(definition("wait"), move |_, cx| {
        *slot.lock().unwrap() = Some(cx);
        let release = release.clone();
        async move { release.notified().await }
    });
    (wait, held)
}

#[tokio::test]
async fn a_clients_cancellation_reaches_the_tool_over_both_transports() {
    let (wait, held) = waiter(Arc::default());
    let mut raw = Raw::open(server(Runtime::builder().tool(wait)), "2025-11-25").await;
    raw.send(json!({"id": 7, "method": "tools/call", "params": {"name": "wait"}}))
        .await;
    eventually("the call", || held.lock().unwrap().is_some()).await;
    raw.send(json!({"method": "notifications/cancelled", "params": {"requestId": 7}}))
        .await;
    eventually("the cancellation", || {
        held.lock().unwrap().as_ref().unwrap().is_cancelled()
    })
    .await;

    let (wait, held) = waiter(Arc::default());
    let runtime = through(McpClient::url(
        listen(server(Runtime::builder().tool(wait))).await,
    ))
    .await;
    tokio::select! {
        result = call_text(&runtime, "wait", "") => panic!("{result:?}"),
        () = eventually("the call", || held.lock().unwrap().is_some()) => {}
    }
    eventually("the cancellation", || {
        held.lock().unwrap().as_ref().unwrap().is_cancelled()
    })
    .await;
}

#[tokio::test]
async fn a_result_past_sixteen_mebibytes_is_shrunk_with_notes() {
    let audio = Content::Audio {
        data: vec![0; 9 << 20].into(),
        mime_type: "audio/wav".into(),
    };
    let heavy =
        tool_sdk::Image::from_bytes([noise(64, 64, 1).data().to_vec(), vec![0; 9 << 20]].concat())
            .unwrap();
    let response = ToolResponse::builder()
        .image(numbered(1))
        .image(heavy)
        .part(audio)
        .text("\"".repeat(3 << 20))
        .build();
    let result = Raw::open(
        server(Runtime::builder().tool(returning("big", response))),
        "2025-11-25",
    )
    .await
    .call("big")
    .await;
    assert!(result.to_string().len() < 16 << 20);
    let received: ToolResponse = serde_json::from_value(result).unwrap();
    assert_eq!(
        (received.images().len(), &received.images()[0]),
        (2, &numbered(1))
    );
    assert_eq!(received.text().matches("MCP message").count(), 3);
}

#[tokio::test]
async fn an_agent_is_served_as_send_message_with_images_both_ways() {
    let model = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .say("Done.");
    let agent = Agent::builder(model.clone())
        .tool(camera())
        .build()
        .unwrap();
    let runtime = through(McpClient::url(
        listen(McpServer::new(agent.to_runtime().unwrap())).await,
    ))
    .await;
    let arguments = json!({"message": "Like this.", "images": [Content::from(numbered(9))]});
    let result = call_text(&runtime, "send_message", &arguments.to_string()).await;
    assert_eq!(
        *result.response(),
        ToolResponse::builder()
            .text("Done.")
            .image(numbered(1))
            .build()
    );
    assert_eq!(model.requests()[0].images(), [numbered(9)]);
}

#[tokio::test]
async fn http_checks_token_host_origin_and_size() {
    let guarded = server(Runtime::builder().tool(Count))
        .with_bearer_token("s3cret")
        .with_allowed_host("tools.test")
        .with_max_request_bytes(1000);
    let url = listen(guarded).await;
    let anonymous = || reqwest::Client::new().post(&url);
    let post = || anonymous().bearer_auth("s3cret");
    assert_eq!(status(post(), 0).await, 200);
    assert_eq!(
        status(
            post()
                .header("host", "tools.test")
                .header("origin", "http://localhost:3000"),
            0
        )
        .await,
        200
    );
    assert_eq!(
        (
            status(anonymous(), 0).await,
            status(anonymous().bearer_auth("s3cre"), 0).await
        ),
        (401, 401)
    );
    assert_eq!(status(post().header("host", "other.test"), 0).await, 403);
    assert_eq!(
        status(post().header("origin", "https://other.test"), 0).await,
        403
    );
    assert_eq!(status(post(), 1000).await, 413);

    assert_eq!(
        names(&through(McpClient::url(&url).header("Authorization", "Bearer s3cret")).await).await,
        ["count"]
    );
    assert_lacks(
        McpClient::url(format!("{url}?key=hunter2"))
            .connect()
            .await
            .unwrap_err(),
        "hunter2",
    );
    assert_lacks(
        McpClient::url("http://ada:hunter2@127.0.0.1:1/mcp?key=hunter2")
            .connect()
            .await
            .unwrap_err(),
        "hunter2",
    );
}

#[tokio::test]
async fn shutting_down_lets_a_running_call_finish() {
    let (release, stop) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let (wait, held) = waiter(release.clone());
    let listener = server(Runtime::builder().tool(wait))
        .bind("0")
        .await
        .unwrap();
    let (url, address) = (listener.url(), listener.local_addr());
    let serving = tokio::spawn(listener.serve_until(stop.clone().notified_owned()));
    let runtime = through(McpClient::url(url)).await;
    let (result, ()) = tokio::join!(call_text(&runtime, "wait", ""), async {
        eventually("the call", || held.lock().unwrap().is_some()).await;
        stop.notify_one();
        eventually("the port to close", || {
            std::net::TcpStream::connect(address).is_err()
        })
        .await;
        release.notify_one();
    });
    assert!(!result.is_error(), "{result:?}");
    serving.await.unwrap().unwrap();
}

#[derive(Default)]
struct Growing(AtomicU64);

#[async_trait]
impl Toolbox for Growing {
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>> {
        (0..=self.0.load(Ordering::SeqCst))
            .rev()
            .map(|n| Arc::new(returning(&format!("t{n}"), n.to_string())) as Arc<dyn Tool>)
            .collect()
    }

    async fn revision(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}

#[tokio::test]
async fn a_changed_list_is_taken_up_and_known_tools_keep_their_place() {
    let growing = Arc::new(Growing::default());
    let runtime = through(
        McpClient::url(listen(server(Runtime::builder().tools(growing.clone()))).await)
            .prefix("far_"),
    )
    .await;
    assert_eq!(names(&runtime).await, ["far_t0"]);
    growing.0.store(1, Ordering::SeqCst);
    assert_eq!(names(&runtime).await, ["far_t0", "far_t1"]);
    assert_eq!(
        call_text(&runtime, "far_t1", "").await.response().text(),
        "1"
    );
}

/// A server of revision 2025-06-18 with awkward tools, which answers every call with `result`.
async fn foreign(result: Value) -> Server {
    foreign_sending(result, |message| Answer::json(200, message)).await
}

#[tokio::test]
async fn paged_tools_with_refused_names_and_foreign_schemas_work_like_our_own() {
    let server = foreign(json!({"content": []})).await;
    let runtime = through(McpClient::url(&server.url)).await;
    assert_eq!(
        names(&runtime).await,
        ["docs_create_2", &"x".repeat(64), "docs_create", "odd"]
    );
    assert!(
        !call_text(&runtime, "docs_create_2", r#"{"n": "3"}"#)
            .await
            .is_error()
    );
    let params = server.bodies().pop().unwrap()["params"].take();
    assert_eq!(
        (&params["name"], &params["arguments"]),
        (&json!("docs.create"), &json!({"n": 3}))
    );
    assert_has(
        runtime
            .definitions(&RunContext::default())
            .await
            .unwrap()
            .last()
            .map(ToolDefinition::description)
            .unwrap(),
        "\"int\"",
    );
}

#[tokio::test]
async fn every_kind_of_content_reaches_the_model_as_it_can_and_an_mcp_caller_whole() {
    let parts = ToolResponse::builder()
        .image(numbered(1))
        .part(Part::new("For you.", Audience::Caller))
        .part(Content::Audio {
            data: b"RIFF".into(),
            mime_type: "audio/wav".into(),
        })
        .part(Resource::from_text("test://text", "Its text."))
        .part(
            Resource::from_bytes("test://image", numbered(2).data().clone())
                .with_mime_type("image/png"),
        )
        .part(Resource::link("test://link", "A link"))
        .build();
    let mut result = json!(parts);
    result["structuredContent"] = json!({});
    result["content"]
        .as_array_mut()
        .unwrap()
        .push(json!({"type": "image", "data": "?!", "mimeType": "image/png"}));
    let upstream = foreign(result).await;
    let runtime = through(McpClient::url(&upstream.url)).await;

    let result = call_text(&runtime, "odd", "").await;
    assert_eq!(result.response().structured(), Some(&json!({})));
    let for_model = view(&runtime, &Transcript::from_iter([vec![result]]), native()).await;
    assert_eq!(images_in(&for_model), [1, 2].map(numbered));
    let text = text_in(for_model.messages());
    [
        "[A sound (audio/wav, 4 B) is not shown",
        "Its text.",
        "test://link",
        "not base64",
    ]
    .iter()
    .for_each(|words| assert_has(&text, words));
    assert_lacks(text, "For you.");

    let onward = Raw::open(McpServer::new(runtime), "2026-07-28")
        .await
        .call("odd")
        .await;
    assert!(onward.get("structuredContent").is_none());
    assert_eq!(
        serde_json::from_value::<ToolResponse>(onward)
            .unwrap()
            .parts()[..6],
        *parts.parts()
    );
}

fn fixture() -> McpClientBuilder {
    McpClient::command([
        example_path("fixture_server").into_os_string(),
        "serve".into(),
    ])
}

async fn pid(runtime: &Runtime) -> String {
    call_text(runtime, "stamp", r#"{"n": 0, "round": 0}"#)
        .await
        .response()
        .text()
}

#[tokio::test]
async fn a_server_that_dies_is_named_and_started_again() {
    let runtime = through(fixture()).await;
    let first = pid(&runtime).await;
    let died = call_text(&runtime, "die", "").await;
    assert_has(died.response(), "`fixture_server` stopped");
    assert_has(died.error().unwrap().source(), "out of memory");

    let second = pid(&runtime).await;
    assert!(first != second && is_running(&second));
    drop(runtime);
    eventually("the server to end", || !is_running(&second)).await;
}

#[tokio::test]
async fn a_remote_tools_progress_is_heard_and_cancelling_stops_it() {
    let client = fixture().connect().await.unwrap();
    let (runtime, heard) = (
        Runtime::builder().tools(client.clone()).build().unwrap(),
        Arc::new(AtomicU64::new(0)),
    );
    let counter = heard.clone();
    let cx =
        RunContext::default().with_progress(move |_| _ = counter.fetch_add(1, Ordering::SeqCst));
    runtime
        .gather(&[ToolCall::new("c", "test_tool_with_progress", "")], &cx)
        .await;
    assert!(heard.load(Ordering::SeqCst) >= 1);

    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let calls = [ToolCall::new(
        "c",
        "wait",
        json!({"started": started}).to_string(),
    )];
    tokio::join!(runtime.gather(&calls, &cx), async {
        eventually("the call", || started.exists()).await;
        cx.cancel();
    });
    eventually("the tool to clean up", || !started.exists()).await;
    let server = pid(&runtime).await;
    client.close().await;
    assert!(!is_running(&server));
}

#[tokio::test]
async fn a_server_that_never_starts_says_why_and_leaves_no_grandchild() {
    assert_has(
        McpClient::command(["no-such-program"])
            .connect()
            .await
            .unwrap_err(),
        "on PATH",
    );
    assert_has(
        McpClient::command(["sh", "-c", "echo no licence >&2"])
            .connect()
            .await
            .unwrap_err(),
        "no licence",
    );

    let stubborn = McpClient::command(["sh", "-c", "trap '' TERM; sleep 600 & echo $! >&2; wait"])
        .connect_timeout(Duration::from_secs(2));
    let error = stubborn.connect().await.unwrap_err().to_string();
    let grandchild: u32 = error.rsplit(' ').next().unwrap().parse().unwrap();
    eventually("the grandchild to be killed", || {
        !is_running(&grandchild.to_string())
    })
    .await;
}

/// Adds a line to every result.
struct Stamp;

#[async_trait]
impl tool_sdk::Hook for Stamp {
    async fn after_call(&self, _: &tool_sdk::CallInfo<'_>, result: &mut tool_sdk::ToolResult) {
        result.response_mut().parts_mut().push("Checked.".into());
    }
}

#[tokio::test]
async fn a_hook_that_adds_text_loses_no_structured_content_in_either_direction() {
    let upstream = foreign(json!({"content": [], "structuredContent": {"temp": 21}})).await;
    let client = McpClient::url(&upstream.url).connect().await.unwrap();
    let runtime = Runtime::builder()
        .tools(client)
        .hook(Stamp)
        .build()
        .unwrap();
    assert_eq!(
        call_text(&runtime, "docs_create", "{}")
            .await
            .response()
            .text(),
        "{\"temp\":21}\nChecked."
    );

    let served = Raw::open(
        server(Runtime::builder().tool(Count).hook(Stamp)),
        "2025-11-25",
    )
    .await
    .call("count")
    .await;
    assert_eq!(
        (&served["isError"], &served["structuredContent"]),
        (&json!(false), &json!({"result": [1, 2]}))
    );
}

#[tokio::test]
async fn a_timeout_stops_a_remote_tool() {
    let limits = tool_sdk::Limits::default().with_call_timeout(Duration::from_secs(60));
    let client = fixture().connect().await.unwrap();
    let runtime = Runtime::builder()
        .tools(client)
        .limits(limits)
        .build()
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let arguments = json!({"started": started}).to_string();
    let (result, ()) = tokio::join!(call_text(&runtime, "wait", &arguments), async {
        eventually("the call", || started.exists()).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(61)).await;
        tokio::time::resume();
    });
    assert_eq!(result.status(), tool_sdk::CallStatus::TimedOut);
    eventually("the tool to clean up", || !started.exists()).await;
}
