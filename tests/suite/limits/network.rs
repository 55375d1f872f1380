//! The limits on what crosses a connection.

use serde_json::json;
use tool_sdk::{
    Error, ErrorKind, McpClient, Model, ModelRequest, Prompt, ProviderBuilder, Reply, Runtime, Wire,
};

use crate::support::mcp::{Raw, foreign_sending, listen, server, status, through};
use crate::support::server::{Answer, Ending, Server};
use crate::support::{assert_has, call_text, eventually, fake, returning};

async fn ask(provider: ProviderBuilder) -> Result<Reply, Error> {
    provider
        .max_retries(0)
        .build()?
        .complete(&ModelRequest::new(&[Prompt::from("Hi.").into()]))
        .await
}

fn provider(server: &Server) -> ProviderBuilder {
    server.builder(Wire::new("anthropic/x").unwrap())
}

#[tokio::test]
async fn a_reply_is_refused_past_64_mebibytes() {
    let of_size = async |bytes: usize| {
        let mut answer = fake::respond("/messages", false, 0, &fake::say("Hello."));
        answer.body += &" ".repeat(bytes - answer.body.len());
        ask(provider(&Server::scripted([answer]).await)).await
    };
    assert_eq!(of_size(64 << 20).await.unwrap().text(), "Hello.");
    assert_has(
        of_size((64 << 20) + 1).await.unwrap_err(),
        "raise `max_reply_bytes`",
    );
}

#[tokio::test]
async fn a_provider_is_given_up_after_ten_minutes_of_silence() {
    let server = Server::scripted([Answer::nothing(Ending::Stall)]).await;
    let asking = tokio::spawn(ask(provider(&server)));
    eventually("the request", || !server.requests().is_empty()).await;
    tokio::time::pause();
    assert_has(asking.await.unwrap().unwrap_err(), "silent for 600s");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn connecting_is_given_up_after_ten_seconds() {
    // Linux ignores further connections while a listener's queue is full.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(0).unwrap();
    let address = listener.local_addr().unwrap();
    let _queued = tokio::net::TcpStream::connect(address).await.unwrap();

    tokio::time::pause();
    let on_the_paused_clock = tokio::time::Instant::now();
    let provider = tool_sdk::Provider::builder(Wire::new("anthropic/x").unwrap()).api_key("");
    let error = ask(provider.base_url(format!("http://{address}")))
        .await
        .unwrap_err();
    assert_eq!(
        (error.kind(), on_the_paused_clock.elapsed().as_secs()),
        (ErrorKind::Timeout, 10)
    );
    assert_has(error, "check the base URL");
}

#[tokio::test]
async fn a_request_to_our_mcp_server_is_refused_past_33_mebibytes() {
    const ENVELOPE: usize = 100;
    let url = listen(server(Runtime::builder())).await;
    let post = || reqwest::Client::new().post(&url);
    assert_eq!(status(post(), (33 << 20) - ENVELOPE).await, 200);
    assert_eq!(status(post(), 33 << 20).await, 413);
}

#[tokio::test]
async fn a_request_past_the_limit_is_refused_on_stdio_too_and_the_session_goes_on() {
    let mut client = Raw::open(
        server(Runtime::builder()).with_max_request_bytes(1000),
        "2025-11-25",
    )
    .await;
    for (padding, is_refused) in [(1000, true), (900, false)] {
        let answer = client
            .ask("tools/list", json!({"_meta": {"pad": "x".repeat(padding)}}))
            .await;
        assert_eq!(answer["error"].is_object(), is_refused, "{answer}");
    }
}

#[tokio::test]
async fn an_original_is_trimmed_past_8_megabytes_except_for_our_own_client() {
    let serving =
        |bytes: usize| server(Runtime::builder().tool(returning("long", "a".repeat(bytes))));
    let received = async |bytes: usize| {
        let mut client =
            crate::support::mcp::Raw::open(serving(bytes).with_originals(), "2025-11-25").await;
        client
            .ask("tools/call", serde_json::json!({"name": "long"}))
            .await
            .to_string()
    };
    assert_has(received(7_990_000).await, &"a".repeat(7_990_000));
    let trimmed = received(8_000_000).await;
    assert!(trimmed.len() <= 8_000_000);
    assert_has(trimmed, "left out, to fit an MCP message");

    let ours = through(McpClient::url(listen(serving(9_000_000)).await)).await;
    assert_eq!(
        call_text(&ours, "long", "{}").await.response().text().len(),
        9_000_000
    );
}

#[tokio::test]
#[ignore = "moves 600 MB through unoptimised parsers"]
async fn a_result_from_an_mcp_server_is_refused_past_192_mebibytes() {
    let of_size = async |bytes: usize, is_streamed: bool| {
        let upstream = foreign_sending(
            json!({"content": [{"type": "text", "text": "Read."}]}),
            move |message| {
                let padded = format!("{message}{}", " ".repeat(bytes - message.to_string().len()));
                if is_streamed {
                    Answer::new(200, "text/event-stream", format!("data: {padded}\n\n"))
                } else {
                    Answer::new(200, "application/json", padded)
                }
            },
        )
        .await;
        call_text(
            &through(McpClient::url(&upstream.url)).await,
            "docs_create",
            "{}",
        )
        .await
        .response()
        .text()
    };
    assert_eq!(of_size(192 << 20, false).await, "Read.");
    assert_has(
        of_size((192 << 20) + 1, false).await,
        "over the limit of 201.3 MB",
    );
    assert_has(
        of_size((192 << 20) + 2, true).await,
        "over the limit of 201.3 MB",
    );
}

#[tokio::test]
async fn a_call_in_many_fragments_that_each_repeat_its_name_is_read_once() {
    if !crate::support::process::is_capped(500).await {
        return;
    }
    let request = ModelRequest::new(&[Prompt::from("Hi.").into()]);
    let wire = Wire::new("openai-chat/x").unwrap();
    let mut decoder = wire.decode_stream(&request);
    let mut push = |arguments: &str| {
        let call = json!({"index": 0, "function": {"name": "f", "arguments": arguments}});
        let event = json!({"choices": [{"delta": {"tool_calls": [call]}}]});
        decoder
            .push(format!("data: {event}\n\n").as_bytes())
            .unwrap();
    };
    push(r#"{"points": [{}"#);
    (0..30_000).for_each(|_| push(r#",{"x": 1, "y": 2}"#));
    push("]}");
    push("{}");
    decoder.push(b"data: [DONE]\n\n").unwrap();
    let calls = decoder.finish().unwrap().calls();
    assert_eq!((calls.len(), calls[1].arguments()), (2, "{}"));
}
