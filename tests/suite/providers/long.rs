//! Requests that may take long.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tool_sdk::{AssetStore, Blob, Model, S3Store};

use super::{hello, wire};
use crate::support::fake;
use crate::support::server::{Ending, Server};

#[tokio::test]
async fn a_request_that_may_take_long_is_streamed_though_nobody_listens() {
    for (wire, is_streamed) in [
        (
            wire("anthropic/claude-opus-5-6").with_reasoning_effort("max"),
            true,
        ),
        (wire("vertex/claude-opus-5-6").with_max_tokens(30_000), true),
        (
            wire("openai/gpt-6-sol").with_reasoning_effort("xhigh"),
            true,
        ),
        (wire("openai/gpt-5.5-pro"), true),
        (
            wire("gemini/gemini-3.8-flash").with_max_tokens(60_000),
            true,
        ),
        (wire("anthropic/claude-opus-5-6"), false),
        (wire("openai-chat/x").with_reasoning_effort("low"), false),
    ] {
        let server = fake::model([fake::say("Done.")]).await;
        let reply = server
            .builder(wire.clone())
            .build()
            .unwrap()
            .complete(&hello())
            .await
            .unwrap();
        assert_eq!(
            (reply.text().as_str(), reply.usage().output_tokens()),
            ("Done.", 5)
        );
        let request = &server.requests()[0];
        let was_streamed =
            request.body["stream"] == json!(true) || request.path.contains("alt=sse");
        assert_eq!(was_streamed, is_streamed, "{wire:?}");
    }
}

#[tokio::test]
async fn a_stream_that_nobody_has_heard_is_tried_again_when_it_breaks() {
    let whole = fake::respond("/messages", true, 0, &fake::say("Done."));
    let broken = whole
        .clone()
        .cut_before("event: message_delta", Ending::Close);
    let server = Server::scripted([broken, whole]).await;
    let provider = server.builder(wire("anthropic/claude-opus-5-6").with_reasoning_effort("max"));
    assert_eq!(
        provider
            .build()
            .unwrap()
            .complete(&hello())
            .await
            .unwrap()
            .text(),
        "Done."
    );
}

#[tokio::test]
#[ignore = "waits for half a minute"]
async fn s3_waits_for_a_slow_transfer() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store = S3Store::builder("bucket")
        .endpoint(format!("http://{}", listener.local_addr().unwrap()))
        .region("us-east-1")
        .credentials("id", "secret")
        .build()
        .unwrap();
    let slow_server = async {
        let mut stream = BufReader::new(listener.accept().await.unwrap().0);
        while stream.read_line(&mut String::new()).await.unwrap() > 2 {}
        tokio::time::sleep(Duration::from_secs(32)).await;
        let _ = stream
            .write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
            .await;
    };
    let (found, ()) = tokio::join!(store.get(Blob::from("x").id()), slow_server);
    assert!(found.unwrap().is_none());
}
