//! Clients that send what cannot be read, or stop halfway.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tool_sdk::{McpServer, Runtime, tool};

use super::{Raw, listen, server, status};
use crate::support::{assert_has, finishes, returning};

/// Returns its input.
#[tool]
fn echo(text: String) -> String {
    text
}

fn echoing() -> McpServer {
    server(Runtime::builder().tool(Echo)).with_max_request_bytes(2000)
}

/// With its id last, as the TypeScript SDK writes it.
fn call_with(text: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"echo","arguments":{{"text":{text}}}}},"jsonrpc":"2.0","id":7}}"#
    )
}

#[tokio::test]
async fn every_request_gets_an_answer_with_its_id_and_the_session_goes_on() {
    let mut client = Raw::open(echoing(), "2025-11-25").await;
    let url = listen(echoing()).await;
    for (line, id, words) in [
        (call_with(r#""Sunny \ud83d""#), json!(7), "Sunny \u{FFFD}"),
        (
            call_with(&format!("{}{}", "[".repeat(130), "]".repeat(130))),
            json!(7),
            "recursion limit",
        ),
        (call_with("'single'"), json!(7), "Parse error"),
        (
            r#"{"jsonrpc":"2.0","id":"a\"}","method":"tools/call","params":{"na"#.to_owned(),
            json!("a\"}"),
            "Parse error",
        ),
        (
            r#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#.to_owned(),
            json!(7),
            "Invalid request",
        ),
        (
            r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":7}}"#.to_owned(),
            json!(7),
            "error",
        ),
        (
            call_with(r#""a""#).replace(r#""id":7"#, r#""id":7,"result":{}"#),
            json!(7),
            "Invalid request",
        ),
        (
            call_with(r#""a""#).replace("2.0", "1.0"),
            json!(7),
            "Invalid request",
        ),
        ("Hello?".to_owned(), Value::Null, "Parse error"),
    ] {
        client
            .input
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
        let post = reqwest::Client::new().post(&url).body(line.clone());
        let post = post
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let over_http = post.send().await.unwrap().text().await.unwrap();
        for answer in [
            finishes(client.next()).await,
            serde_json::from_str(&over_http).unwrap(),
        ] {
            assert_eq!(answer["id"], id, "{line}");
            assert_has(answer, words);
        }
    }
    let too_long = call_with(&json!("}".repeat(1 << 20)).to_string());
    client
        .input
        .write_all(format!("{too_long}\n").as_bytes())
        .await
        .unwrap();
    let answer = finishes(client.next()).await;
    assert_eq!(answer["id"], 7);
    assert_has(answer, "over the limit");
}

async fn connect(url: &str, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(url.split('/').nth(2).unwrap())
        .await
        .unwrap();
    stream.write_all(sent.as_bytes()).await.unwrap();
    stream
}

fn head(length: usize) -> String {
    let kinds = "content-type: application/json\r\naccept: application/json, text/event-stream";
    format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\n{kinds}\r\ncontent-length: {length}\r\n\r\n")
}

async fn a_minute_passes() {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn connections_that_stall_are_closed() {
    let url = listen(echoing()).await;
    let idle_after_a_request = format!("{}{{}}", head(2));
    let mut streams = Vec::new();
    for sent in [
        "",
        "POST /mcp HTTP/1.1\r\nhos",
        &head(100),
        &idle_after_a_request,
    ]
    .repeat(60)
    {
        streams.push(connect(&url, sent).await);
    }
    // Connections are accepted in order, so the server has all of them once it answers a later one.
    assert_eq!(status(reqwest::Client::new().post(&url), 0).await, 200);
    a_minute_passes().await;
    for mut stream in streams {
        finishes(stream.read_to_end(&mut Vec::new())).await.unwrap();
    }
}

#[tokio::test]
async fn a_client_that_never_reads_holds_the_only_connection_for_under_a_minute() {
    let tools = Runtime::builder().tool(returning("long", "a".repeat(14 << 20)));
    let url = listen(server(tools).with_max_connections(1)).await;
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "long"}})
            .to_string();
    let deaf = connect(&url, &format!("{}{call}", head(call.len()))).await;
    deaf.readable().await.unwrap();

    let next = tokio::spawn(status(reqwest::Client::new().post(&url), 0));
    // A server with room, on the same thread, shows that there was time enough for an answer.
    let with_room = listen(echoing()).await;
    for _ in 0..5 {
        assert_eq!(
            status(reqwest::Client::new().post(&with_room), 0).await,
            200
        );
    }
    assert!(!next.is_finished());
    a_minute_passes().await;
    assert_eq!(finishes(next).await.unwrap(), 200);
}
