//! Our client, with a server that keeps to the protocol.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::runtime::Batch;
use tool_sdk::{
    Audience, Content, McpClient, McpClientBuilder, McpServer, Part, Resource, RunContext, Runtime,
    Tool, ToolCall, ToolDefinition, ToolResponse, ToolRuntime, Toolbox, Transcript, async_trait,
};

use super::{Count, names};
use crate::support::mcp::{Raw, foreign_sending, listen, server, through};
use crate::support::pictures::numbered;
use crate::support::process::{example_path, is_running};
use crate::support::server::{Answer, Server};
use crate::support::{
    assert_has, assert_lacks, call_text, eventually, images_in, native, returning, text_in, view,
};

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
        "[Sound 3766ea03 (audio/wav, 4 B) is not shown",
        "Its text.",
        "test://link",
        "not base64",
    ]
    .iter()
    .for_each(|words| assert_has(&text, words));
    assert_lacks(text, "For you.");

    let onward = Raw::open(McpServer::new(runtime).with_originals(), "2026-07-28")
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
    let result = call_text(runtime, "stamp", r#"{"n": 0, "round": 0}"#).await;
    result.response().text().lines().last().unwrap().to_owned()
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
async fn a_remote_tools_progress_is_heard() {
    let client = fixture().connect().await.unwrap();
    let (runtime, heard) = (
        Runtime::builder().tools(client).build().unwrap(),
        Arc::new(AtomicU64::new(0)),
    );
    let counter = heard.clone();
    let cx =
        RunContext::default().with_progress(move |_| _ = counter.fetch_add(1, Ordering::SeqCst));
    runtime
        .gather(
            &Batch::new([ToolCall::new("c", "test_tool_with_progress", "")]),
            &cx,
        )
        .await;
    assert!(heard.load(Ordering::SeqCst) >= 1);
}

#[tokio::test]
async fn cancelling_stops_a_remote_tool() {
    let runtime = Runtime::builder()
        .tools(fixture().connect().await.unwrap())
        .build()
        .unwrap();
    let cx = RunContext::default();
    let folder = tempfile::tempdir().unwrap();
    let started = folder.path().join("started");
    let calls = [ToolCall::new(
        "c",
        "wait",
        json!({"started": started}).to_string(),
    )];
    let batch = Batch::new(calls);
    tokio::join!(runtime.gather(&batch, &cx), async {
        eventually("the call", || started.exists()).await;
        cx.cancel();
    });
    eventually("the tool to clean up", || !started.exists()).await;
}

#[tokio::test]
async fn closing_the_client_ends_its_server() {
    let client = fixture().connect().await.unwrap();
    let runtime = Runtime::builder().tools(client.clone()).build().unwrap();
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
