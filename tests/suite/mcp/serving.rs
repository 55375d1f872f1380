//! Our server, with a client that keeps to the protocol.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Audience, Content, McpClient, McpServer, Part, Runtime, ToolResponse};

use super::{Count, names, waiter};
use crate::support::mcp::{Raw, listen, server, status, through};
use crate::support::pictures::{noise, numbered};
use crate::support::tools::{Explode, Sketch};
use crate::support::{assert_has, assert_lacks, call_text, camera, eventually, returning};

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
            serde_json::from_value::<ToolResponse>(image.clone())
                .unwrap()
                .images(),
            [1, 2].map(numbered)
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
    assert_eq!(raw.next().await["result"]["content"][1]["type"], "image");
    assert_has(
        &raw.ask("tools/call", json!({"name": "skech"})).await["error"],
        "Did you mean `sketch`?",
    );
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
async fn originals_past_the_hard_cap_are_shrunk_with_notes() {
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
        server(Runtime::builder().tool(returning("big", response))).with_originals(),
        "2025-11-25",
    )
    .await
    .call("big")
    .await;
    assert!(result.to_string().len() < 8_000_000);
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
}

#[tokio::test]
async fn a_failure_to_connect_shows_no_secret_of_the_url() {
    let url = listen(server(Runtime::builder()).with_bearer_token("s3cret")).await;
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
