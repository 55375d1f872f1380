//! What a host lets a server do, and what a server lets the host do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tool_sdk::{Error, ErrorKind, McpClient};

use super::sloppy_servers::{is, result, scripted, tool};
use super::{names, through};
use crate::support::server::{Answer, Ending, Request};
use crate::support::{assert_has, assert_lacks, call_text, eventually};

const REFUSALS: [(u16, ErrorKind, &str); 4] = [
    (401, ErrorKind::Auth, "was not run"),
    (403, ErrorKind::Auth, "may or may not"),
    (429, ErrorKind::RateLimit, "Try again in 7s"),
    (503, ErrorKind::Overloaded, "may or may not"),
];

fn refusal(status: u16) -> Answer {
    Answer::new(status, "text/plain", "secret-token is no good").header("retry-after", "7")
}

#[tokio::test]
async fn a_refused_connection_has_its_status_and_kind_and_no_token() {
    for (status, kind, _) in REFUSALS {
        let server = scripted(move |_| Some(refusal(status))).await;
        let client = McpClient::url(&server.url).header("Authorization", "Bearer secret-token");
        let error = client.connect().await.unwrap_err();
        assert_eq!((error.status(), error.kind()), (Some(status), kind));
        assert_has(&error, "is no good");
        assert_lacks(format!("{error:?}"), "secret-token");
    }
}

#[tokio::test]
async fn a_refused_call_says_why_and_keeps_its_session() {
    for (status, _, words) in REFUSALS {
        let server = scripted(move |request| {
            (request.body["params"]["name"] == "a").then(|| refusal(status))
        })
        .await;
        let runtime = through(McpClient::url(&server.url)).await;
        let refused = call_text(&runtime, "a", "").await;
        assert_has(refused.response(), &format!("HTTP {status}"));
        assert_has(refused.response(), words);
        assert_eq!(
            call_text(&runtime, "b", "").await.response().text(),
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
}

#[tokio::test]
async fn a_session_that_the_server_forgot_is_opened_again() {
    for status in [404, 400] {
        let mut fault = Some(Answer::new(
            status,
            "text/plain",
            "No valid session ID provided",
        ));
        let server = scripted(move |request| fault.take_if(|_| is(request, "tools/call"))).await;
        let runtime = through(McpClient::url(&server.url)).await;
        assert_has(call_text(&runtime, "a", "").await.response(), "Done.");
    }
}

fn failing(status: u16, request: &Request, code: i32, message: &str) -> Answer {
    let error = json!({"code": code, "message": message});
    Answer::json(
        status,
        json!({"jsonrpc": "2.0", "id": request.body["id"], "error": error}),
    )
}

#[tokio::test]
async fn a_failing_status_with_an_error_in_its_body_keeps_its_meaning_and_shows_no_token() {
    for (status, words) in [(500, "may or may not"), (400, "[key] is no good")] {
        let server = scripted(move |request| {
            is(request, "tools/call")
                .then(|| failing(status, request, -32603, "secret-token is no good"))
        })
        .await;
        let client = McpClient::url(&server.url).header("Authorization", "Bearer secret-token");
        let result = call_text(&through(client).await, "a", "").await;
        assert_has(result.response(), words);
        assert_lacks(result.response(), "secret-token");
    }
}

#[tokio::test]
async fn a_mistake_in_a_parameter_named_session_keeps_the_session() {
    let server = scripted(|request| {
        is(request, "tools/call").then(|| failing(400, request, -32602, "`session` is required"))
    })
    .await;
    let result = call_text(&through(McpClient::url(&server.url)).await, "a", "").await;
    assert_has(result.response(), "`session` is required");
    let count = |method| server.requests().iter().filter(|r| is(r, method)).count();
    assert_eq!((count("initialize"), count("tools/call")), (1, 1));
}

#[tokio::test]
async fn a_server_that_forgot_its_session_is_asked_for_its_tools_again() {
    let mut has_restarted = false;
    let server = scripted(move |request| match request.body["method"].as_str()? {
        "tools/call" if !has_restarted => {
            has_restarted = true;
            let error = json!({"code": -32000, "message": "No valid session ID provided"});
            Some(Answer::json(
                400,
                json!({"jsonrpc": "2.0", "id": null, "error": error}),
            ))
        }
        "tools/list" if has_restarted => Some(result(request, json!({"tools": [tool("c")]}))),
        _ => None,
    })
    .await;
    let runtime = through(McpClient::url(&server.url)).await;
    assert!(!call_text(&runtime, "a", "").await.is_error());
    assert_eq!(names(&runtime).await, ["c"]);
}

#[tokio::test]
async fn an_error_with_the_calls_id_is_its_answer_and_the_call_is_not_sent_again() {
    for status in [400, 404] {
        let server = scripted(move |request| {
            is(request, "tools/call")
                .then(|| failing(status, request, -32000, "The checkout session has expired"))
        })
        .await;
        let runtime = through(McpClient::url(&server.url)).await;
        for _ in 0..2 {
            assert_has(
                call_text(&runtime, "a", "").await.response(),
                "checkout session",
            );
        }
        let count = |method| server.requests().iter().filter(|r| is(r, method)).count();
        assert_eq!((count("tools/call"), count("initialize")), (2, 1));
    }
}

#[tokio::test]
async fn a_lost_session_that_is_reported_under_the_calls_id_is_opened_again_for_the_next_call() {
    let mut sessions = 0;
    let server = scripted(move |request| {
        sessions += usize::from(is(request, "initialize"));
        let is_refused = sessions == 1 && (is(request, "tools/call") || is(request, "ping"));
        is_refused.then(|| failing(400, request, -32000, "No valid session ID provided"))
    })
    .await;
    let runtime = through(McpClient::url(&server.url)).await;
    assert!(call_text(&runtime, "a", "").await.is_error());
    assert_has(call_text(&runtime, "a", "").await.response(), "Done.");
}

#[tokio::test]
async fn slow_calls_over_http_hold_up_no_others() {
    let server =
        scripted(|request| is(request, "tools/call").then(|| Answer::nothing(Ending::Stall))).await;
    let runtime = through(McpClient::url(&server.url)).await;
    let calls = futures_util::future::join_all((0..40).map(|_| call_text(&runtime, "a", "")));
    let arrived = || {
        server
            .requests()
            .iter()
            .filter(|r| is(r, "tools/call"))
            .count()
    };
    tokio::select! {
        _ = calls => panic!("the calls ended"),
        () = eventually("all the calls", || arrived() == 40) => {}
    }
}

#[tokio::test]
async fn a_token_that_has_expired_is_renewed_once_and_the_call_goes_through() {
    let server = scripted(|request| {
        let has_expired =
            is(request, "tools/call") && request.headers["authorization"] == "Bearer token-0";
        has_expired.then(|| refusal(401))
    })
    .await;
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let next = move |_| {
        std::future::ready(Ok(format!(
            "token-{}",
            counter.fetch_add(1, Ordering::Relaxed)
        )))
    };
    let runtime = through(McpClient::url(&server.url).fresh_token(next)).await;
    let (first, second) = tokio::join!(call_text(&runtime, "a", ""), call_text(&runtime, "b", ""));
    assert_eq!(
        [first.response().text(), second.response().text()],
        ["Done.", "Done."]
    );
    assert_eq!(asked.load(Ordering::Relaxed), 2);

    let signed_out = McpClient::url(&server.url)
        .fresh_token(async |_| Err(Error::new(ErrorKind::Io, "signed out")));
    assert_has(signed_out.connect().await.unwrap_err(), "signed out");
}

#[tokio::test]
async fn no_request_follows_a_server_to_another_origin() {
    let elsewhere = scripted(|_| None).await;
    let redirect = Answer::new(307, "text/plain", "").header("location", &elsewhere.url);
    let endpoint = Answer::new(
        200,
        "text/event-stream",
        format!("event: endpoint\ndata: {}\n\n", elsewhere.url),
    );
    for (to_post, to_get) in [
        (redirect.clone(), redirect),
        (Answer::new(405, "text/plain", ""), endpoint),
    ] {
        let server = scripted(move |request| {
            Some(
                if request.body.is_null() {
                    &to_get
                } else {
                    &to_post
                }
                .clone(),
            )
        })
        .await;
        McpClient::url(&server.url).connect().await.unwrap_err();
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn the_host_filters_a_servers_tools_and_reads_its_instructions() {
    let server = scripted(|_| None).await;
    let client = McpClient::url(&server.url)
        .prefix("far_")
        .tool_filter(|tool| tool.name() != "far_a");
    let runtime = through(client.clone()).await;
    assert_eq!(names(&runtime).await, ["far_b"]);
    assert!(call_text(&runtime, "far_a", "").await.is_error());
    assert_eq!(
        client.connect().await.unwrap().instructions().unwrap(),
        "Ask nicely."
    );
}

#[tokio::test]
async fn env_clear_takes_even_the_usual_variables_from_a_server() {
    let showing = || {
        McpClient::command(["/bin/sh", "-c", "echo \"[${HOME:+home}|${GIVEN}]\" >&2"])
            .env("GIVEN", "yes")
    };
    assert_has(showing().connect().await.unwrap_err(), "[home|yes]");
    assert_has(showing().env_clear().connect().await.unwrap_err(), "[|yes]");
}

#[tokio::test]
async fn a_token_that_lacks_a_scope_is_renewed_and_the_call_goes_through() {
    const CHALLENGE: &str = r#"Bearer error="insufficient_scope", scope="write""#;
    let server = scripted(|request| {
        let is_narrow =
            is(request, "tools/call") && request.headers["authorization"] != "Bearer wide";
        is_narrow.then(|| refusal(403).header("www-authenticate", CHALLENGE))
    })
    .await;
    let token = async |challenge: Option<String>| match challenge.as_deref() {
        None => Ok("narrow".to_owned()),
        Some(CHALLENGE) => Ok("wide".to_owned()),
        Some(other) => panic!("{other}"),
    };
    let runtime = through(McpClient::url(&server.url).fresh_token(token)).await;
    assert_eq!(
        call_text(&runtime, "a", "").await.response().text(),
        "Done."
    );
}

#[tokio::test]
async fn a_403_without_a_challenge_is_not_sent_again() {
    let server = scripted(|request| is(request, "tools/call").then(|| refusal(403))).await;
    let token = async |challenge: Option<String>| Ok(format!("token-{}", challenge.is_some()));
    let runtime = through(McpClient::url(&server.url).fresh_token(token)).await;
    assert!(call_text(&runtime, "a", "").await.is_error());
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|r| is(r, "tools/call"))
            .count(),
        1
    );
}
