use std::time::Duration;

use serde_json::json;
use tool_sdk::{
    Agent, Error, ErrorKind, Event, Model, ModelRequest, Prompt, Provider, ProviderBuilder, Task,
    Transcript, Wire,
};

use crate::support::pictures::noise;
use crate::support::server::{Answer, Ending, Server};
use crate::support::{assert_has, assert_lacks, camera, fake, results_in};

const MODEL: &str = "anthropic/x";

fn reply(turn: &fake::Turn, is_streamed: bool) -> Answer {
    fake::respond("/messages", is_streamed, 0, turn)
}

fn hello() -> Answer {
    reply(&fake::say("Hello."), false)
}

fn failure(status: u16, message: &str) -> Answer {
    Answer::json(
        status,
        json!({"type": "error", "error": {"message": message}}),
    )
    .header("retry-after-ms", "1")
    .header("request-id", "req_7")
}

fn builder(server: &Server) -> ProviderBuilder {
    server.builder(Wire::new(MODEL).unwrap())
}

async fn ask(provider: ProviderBuilder) -> Result<String, Error> {
    Ok(provider
        .build()?
        .complete(&ModelRequest::new(&[Prompt::from("Hi.").into()]))
        .await?
        .text())
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let date =
        Answer::new(503, "text/plain", "").header("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT");
    let cut = hello().cut_before("Hello", Ending::Close);
    let forced = failure(400, "odd").header("x-should-retry", "true");
    for fault in [
        failure(429, "slow"),
        failure(529, "busy"),
        failure(408, "late"),
        failure(409, "locked"),
        date,
        forced,
        Answer::nothing(Ending::Reset),
        cut,
    ] {
        let server = Server::scripted([fault, hello()]).await;
        assert_eq!(ask(builder(&server)).await.unwrap(), "Hello.");
        assert_eq!(server.bodies()[0], server.bodies()[1]);
    }
}

#[tokio::test]
async fn lasting_faults_are_not_retried() {
    let patient = Answer::json(
        429,
        json!({"error": {"message": "quota", "details": [{"retryDelay": "3600s"}]}}),
    );
    for fault in [
        failure(400, "bad"),
        failure(401, "who?"),
        failure(429, "insufficient_quota"),
        failure(500, "no").header("x-should-retry", "false"),
        patient,
    ] {
        let server = Server::scripted([fault, hello()]).await;
        ask(builder(&server)).await.unwrap_err();
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn the_last_error_has_its_kind_message_and_request_id_but_no_key_or_payload() {
    let payload = noise(20, 20, 1).data().base64().to_owned();
    let server = Server::start(move |request| {
        failure(
            429,
            &format!("slow down, {} with {payload}", request.headers["x-api-key"]),
        )
    })
    .await;
    let error = ask(builder(&server)).await.unwrap_err();
    assert_eq!(
        (
            error.kind(),
            error.status(),
            error.request_id(),
            server.requests().len()
        ),
        (ErrorKind::RateLimit, Some(429), Some("req_7"), 3)
    );
    assert_has(&error, "slow down, [key] with [2 KB of base64]");
    assert_lacks(
        format!(
            "{error:?} {:?} {:?}",
            builder(&server),
            builder(&server).build()
        ),
        "secret-key",
    );
}

#[tokio::test]
async fn a_proxys_error_page_gives_a_readable_error() {
    let page = "<!DOCTYPE html><html><head><title>502 Bad\nGateway</title><style>body {}</style></head></html>";
    let server = Server::scripted([Answer::new(502, "text/html", page)]).await;
    let error = ask(builder(&server).max_retries(0)).await.unwrap_err();
    assert_has(
        &error,
        "an HTML page, probably from a proxy: 502 Bad Gateway",
    );
    assert_lacks(&error, "<");
}

#[tokio::test]
async fn silence_is_a_timeout() {
    for stall in [
        Answer::nothing(Ending::Stall),
        hello().cut_before("Hello", Ending::Stall),
    ] {
        let server = Server::scripted([stall]).await;
        assert_eq!(
            ask(builder(&server)
                .max_retries(0)
                .idle_timeout(Duration::from_millis(50)))
            .await
            .unwrap_err()
            .kind(),
            ErrorKind::Timeout
        );
    }
}

#[tokio::test]
async fn an_oversized_reply_or_a_closed_port_gives_the_way_out() {
    let server = Server::start(|_| hello()).await;
    let length = hello().body.len();
    assert!(ask(builder(&server).max_reply_bytes(length)).await.is_ok());
    assert_has(
        ask(builder(&server).max_reply_bytes(length - 1))
            .await
            .unwrap_err(),
        "max_reply_bytes",
    );
    assert_has(
        ask(builder(&server)
            .base_url("http://127.0.0.1:1")
            .max_retries(0))
        .await
        .unwrap_err(),
        "server is running",
    );
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let redirect = |to: &str| Answer::new(307, "text/plain", "").header("location", to);
    let server = Server::scripted([redirect("/v2/messages"), hello()]).await;
    assert_eq!(ask(builder(&server)).await.unwrap(), "Hello.");
    assert_eq!(server.requests()[1].path, "/v2/messages");

    let elsewhere = Server::scripted([hello()]).await;
    let server = Server::scripted([redirect(&elsewhere.url)]).await;
    assert_has(ask(builder(&server)).await.unwrap_err(), "was not followed");
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn each_api_gets_its_path_and_its_key_in_its_own_header() {
    let expected = [
        (
            "anthropic/m",
            "/base/v1/messages",
            "x-api-key",
            "secret-key-123",
        ),
        (
            "openai/m",
            "/base/responses",
            "authorization",
            "Bearer secret-key-123",
        ),
        (
            "openai-chat/m",
            "/base/chat/completions",
            "authorization",
            "Bearer secret-key-123",
        ),
        (
            "gemini/m",
            "/base/v1beta/models/m:generateContent",
            "x-goog-api-key",
            "secret-key-123",
        ),
        (
            "ollama/m",
            "/base/api/chat",
            "authorization",
            "Bearer secret-key-123",
        ),
    ];
    for (model, path, header, value) in expected {
        let server = fake::model([]).await;
        ask(server
            .builder(Wire::new(model).unwrap())
            .base_url(format!("{}/base/", server.url))
            .header("X-Team", "a"))
        .await
        .unwrap();
        let request = server.requests().remove(0);
        assert_eq!(
            [
                request.path.as_str(),
                &request.headers[header],
                &request.headers["x-team"]
            ],
            [path, value, "a"]
        );
    }
}

#[test]
fn a_bad_url_or_header_fails_the_build_without_quoting_it() {
    let builder = || Provider::builder(Wire::new(MODEL).unwrap()).base_url("http://127.0.0.1:1");
    assert_has(
        builder().base_url("localhost:8080").build().unwrap_err(),
        "not an HTTP URL",
    );
    let error = builder()
        .api_key("secret\r\nx-evil: 1")
        .build()
        .unwrap_err();
    assert_has(&error, "line break");
    assert_lacks(&error, "secret");
}

/// Streams one run, and returns the text that was heard and the error if there was one.
async fn listen(agent: &Agent, task: Task<'_>) -> (String, Option<ErrorKind>) {
    let (mut stream, mut heard) = (agent.stream(task), String::new());
    while let Some(event) = stream.next().await {
        match event {
            Ok(Event::Text(text)) => heard += &text,
            Ok(_) => {}
            Err(failed) => return (heard, Some(failed.kind())),
        }
    }
    (heard, None)
}

#[tokio::test]
async fn a_broken_stream_repeats_no_text_and_no_tool_and_can_be_resumed() {
    let answer = || reply(&fake::say("onetwo"), true);
    let mut overloaded = answer().cut_before(
        "event: content_block_delta\ndata: {\"delta\":{\"text\":\"two",
        Ending::Close,
    );
    overloaded.body += "event: error\ndata: {\"type\": \"error\", \"error\": {\"type\": \"overloaded_error\"}}\n\n";
    let faults = [
        (
            answer().cut_before("two", Ending::Close),
            ErrorKind::Connection,
        ),
        (
            answer().cut_before("two", Ending::Stall),
            ErrorKind::Timeout,
        ),
        (overloaded, ErrorKind::Overloaded),
    ];
    for (fault, kind) in faults {
        let call = reply(&fake::calls([("shot", json!({"n": 1}))]), true);
        // The first cut comes before anything was heard, so it is retried.
        let server = Server::scripted([
            call.clone().cut_before("message_delta", Ending::Close),
            call,
            fault,
            answer(),
        ])
        .await;
        let model = builder(&server)
            .idle_timeout(Duration::from_secs(3))
            .build()
            .unwrap();
        let (agent, mut transcript) = (
            Agent::builder(model).tool(camera()).build().unwrap(),
            Transcript::default(),
        );
        assert_eq!(
            listen(&agent, Task::new("Go.").with_transcript(&mut transcript)).await,
            ("one".into(), Some(kind))
        );
        assert_eq!(
            listen(&agent, Task::resume(&mut transcript)).await,
            ("onetwo".into(), None)
        );
        assert_eq!(
            (results_in(&transcript).len(), server.requests().len()),
            (1, 4)
        );
    }
}

#[tokio::test]
async fn a_server_without_vision_gets_a_note_once_its_500_repeats() {
    let server = Server::start(|request| {
        match (
            fake::images(&request.body).len(),
            request.body["messages"].as_array().unwrap().len(),
        ) {
            (0, 1) => fake::answer(request, &fake::calls([("shot", json!({"n": 1}))])),
            (0, _) => fake::answer(request, &fake::say("I cannot see it.")),
            _ => failure(500, "image input is not supported"),
        }
    })
    .await;
    let run = Agent::builder(server.provider("openai-chat/x"))
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(
        (
            run.text().as_str(),
            run.images().len(),
            server.requests().len()
        ),
        ("I cannot see it.", 1, 4)
    );
}

#[tokio::test]
async fn a_complete_stream_is_kept_though_the_server_never_hangs_up() {
    let server = Server::scripted([
        reply(&fake::say("Hello."), true).cut_before("event: message_stop", Ending::Stall)
    ])
    .await;
    let agent = Agent::builder(server.provider(MODEL)).build().unwrap();
    assert_eq!(listen(&agent, "Go.".into()).await, ("Hello.".into(), None));
}

#[tokio::test]
async fn an_error_keeps_a_setting_that_was_sent_as_a_header_and_loses_a_secret() {
    let server = Server::scripted([failure(
        400,
        "unknown beta files-api-2025-04-14 for tenant-secret-77",
    )])
    .await;
    let provider = server.builder(Wire::new("anthropic/x").unwrap());
    let provider = provider
        .header("Anthropic-Beta", "files-api-2025-04-14")
        .header("x-tenant", "tenant-secret-77");
    let request = ModelRequest::new(&[Prompt::from("Hi.").into()]);
    let error = provider
        .build()
        .unwrap()
        .complete(&request)
        .await
        .unwrap_err();
    assert_has(error, "unknown beta files-api-2025-04-14 for [key]");
}
