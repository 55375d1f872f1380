//! Errors show the real cause and have the right kind.

use serde_json::{Value, json};
use tool_sdk::{Agent, Asset, AssetStore, ErrorKind, Model, S3Store};

use super::{hello, ok, read, read_stream};
use crate::support::endpoint::{Endpoint, Limit, Rule, each, rule};
use crate::support::pictures::numbered;
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, camera, making, page};

fn said(message: &str) -> Value {
    json!({"error": {"message": message}})
}

fn coded(code: &str) -> Value {
    json!({"error": {"code": code, "message": "No."}})
}

fn routed(raw: Value) -> Value {
    json!({"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw.to_string()}}})
}

#[tokio::test]
async fn an_exhausted_quota_is_named_and_not_tried_again() {
    let daily = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}, {"retryDelay": "1s"}]);
    for (status, body) in [
        (
            429,
            json!({"error": {"type": "rate_limit_error", "message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}}),
        ),
        (
            400,
            said("You have reached your specified API usage limits."),
        ),
        (
            429,
            json!({"error": {"status": "RESOURCE_EXHAUSTED", "message": "No.", "details": daily}}),
        ),
        (429, coded("organization_usage_limit_exceeded")),
        (400, coded("billing_hard_limit_reached")),
        (401, said("Insufficient balance")),
        (
            429,
            json!({"error": {"type": "exceeded_current_quota_error", "message": "No."}}),
        ),
    ] {
        let server = Server::scripted([Answer::json(status, body.clone())]).await;
        let error = server
            .provider("openai-chat/x")
            .complete(&hello())
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), server.requests().len()),
            (ErrorKind::Quota, 1),
            "{body}"
        );
    }
}

#[test]
fn each_refusal_has_its_kind() {
    let over_the_rate = json!({"error": {"code": "rate_limit_exceeded", "message": "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce your message size and try again."}});
    let flagged = json!({"error": {"code": 403, "message": "Flagged.", "metadata": {"reasons": ["violence"]}}});
    for (status, body, kind) in [
        (413, over_the_rate, ErrorKind::ContextTooLong),
        (
            400,
            said("Please reduce the length of the messages or completion."),
            ErrorKind::ContextTooLong,
        ),
        (
            400,
            said(
                "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
            ),
            ErrorKind::ContextTooLong,
        ),
        (
            400,
            said("Input is too long for requested model."),
            ErrorKind::ContextTooLong,
        ),
        (
            400,
            routed(said("prompt is too long: 9 tokens > 8 maximum")),
            ErrorKind::ContextTooLong,
        ),
        (403, flagged, ErrorKind::Refusal),
        (400, coded("bio_policy"), ErrorKind::Refusal),
        (
            400,
            coded("misalignment_policy_violation"),
            ErrorKind::Refusal,
        ),
    ] {
        assert_eq!(
            read("openai-chat/x", status, body.clone())
                .unwrap_err()
                .kind(),
            kind,
            "{body}"
        );
    }
    let late = json!({"type": "error", "error": {"type": "timeout_error", "message": "Late."}});
    assert_eq!(
        read_stream("anthropic/x", &[late]).unwrap_err().kind(),
        ErrorKind::Timeout
    );
}

#[test]
fn a_routers_error_shows_the_providers_own() {
    assert_has(
        read("openai-chat/x", 400, routed(said("top_k is unknown"))).unwrap_err(),
        "top_k is unknown",
    );
}

#[tokio::test]
async fn claudes_refusal_gives_its_reason() {
    let details = json!({"category": "cyber", "explanation": "It asks for malware."});
    let server = Server::scripted([ok(
        json!({"content": [], "stop_reason": "refusal", "stop_details": details}),
    )])
    .await;
    let error = Agent::builder(server.provider("anthropic/x"))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    assert_has(error, "cyber: It asks for malware.");
}

#[tokio::test]
async fn a_run_outlives_each_servers_way_to_refuse_an_image() {
    let with_body = |limit: Limit, body: Value| Rule {
        limit,
        status: 400,
        body: body.to_string(),
    };
    for (rule, shows_the_last) in [
        (
            rule(
                Limit::NoVision,
                404,
                "No endpoints found that support image input",
            ),
            false,
        ),
        (
            rule(Limit::NoVision, 400, "messages[2].content must be a string"),
            false,
        ),
        (
            rule(
                Limit::Images(5),
                400,
                "Too many images provided. This model supports up to 5 images",
            ),
            true,
        ),
        (
            with_body(
                Limit::Images(3),
                routed(said(
                    "Total number of images exceeds the maximum allowed of 3",
                )),
            ),
            true,
        ),
        (
            with_body(
                Limit::BadImage(numbered(2)),
                coded("image_content_policy_violation"),
            ),
            true,
        ),
    ] {
        let endpoint = Endpoint::new("openai-chat/x", [rule.clone()], each("shot", 1..=8));
        let run = Agent::builder(endpoint.clone())
            .tool(camera())
            .build()
            .unwrap()
            .run("Go.")
            .await;
        assert_eq!(run.unwrap().text(), "Done.");
        assert_eq!(
            endpoint.turns()[8].images().contains(&numbered(8)),
            shows_the_last,
            "{rule:?}"
        );
        assert!(endpoint.refusals() <= 2, "{rule:?}");
    }
}

#[tokio::test]
async fn a_missing_bucket_is_not_a_missing_asset() {
    for (status, code, hint) in [
        (404, "NoSuchBucket", "NoSuchBucket"),
        (403, "AccessDenied", "s3:ListBucket"),
    ] {
        let server = Server::start(move |_| {
            Answer::new(
                status,
                "text/xml",
                format!("<Error><Code>{code}</Code></Error>"),
            )
        })
        .await;
        let store = S3Store::builder("assets")
            .endpoint(&server.url)
            .credentials("key", "secret")
            .build()
            .unwrap();
        assert_has(store.get(Asset::new("a").id()).await.unwrap_err(), hint);
    }
}

#[tokio::test]
async fn an_s3_stores_own_settings_beat_the_environment() {
    let variables = [
        ("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1"),
        ("AWS_SESSION_TOKEN", "another-roles-token"),
    ];
    if !crate::support::process::is_in_environment(&variables).await {
        return;
    }
    let server =
        Server::start(|_| Answer::new(404, "text/xml", "<Error><Code>NoSuchKey</Code></Error>"))
            .await;
    let store = S3Store::builder("assets")
        .endpoint(&server.url)
        .credentials("key", "secret")
        .build()
        .unwrap();
    assert!(store.get(Asset::new("a").id()).await.unwrap().is_none());
    assert!(
        !server.requests()[0]
            .headers
            .contains_key("x-amz-security-token")
    );
}

#[tokio::test]
async fn a_request_that_alone_passes_openais_rate_is_made_smaller() {
    let words = "Request too large for gpt-6-luna in organization org-1 on tokens per min (TPM): Limit $LIMIT, Requested $USED. The input or output tokens must be reduced in order to run successfully. Visit https://platform.openai.com/account/rate-limits to learn more.";
    let body =
        json!({"error": {"message": words, "type": "tokens", "code": "rate_limit_exceeded"}})
            .to_string();
    let rate = Rule {
        limit: Limit::Tokens(9000),
        status: 429,
        body,
    };
    let endpoint = Endpoint::new("openai/gpt-6-luna", [rate], each("read", 1..=8));
    let agent = Agent::builder(endpoint.clone()).tool(making("read", |n| page(n, 8000)));
    assert_eq!(
        agent.build().unwrap().run("Go.").await.unwrap().text(),
        "Done."
    );
    assert_eq!(endpoint.refusals(), 1);
}

#[test]
fn a_used_up_rate_a_full_tier_and_a_count_of_tokens_are_told_apart() {
    for (status, message, kind) in [
        (
            429,
            "Rate limit reached for gpt-6-luna on tokens per min (TPM): Limit 30000, Used 29000, Requested 5000.",
            ErrorKind::RateLimit,
        ),
        (498, "Flex tier capacity exceeded.", ErrorKind::Overloaded),
        (
            400,
            "9000 tokens are more than max tokens allowed",
            ErrorKind::ContextTooLong,
        ),
        (
            400,
            "max_tokens is too large: 9000",
            ErrorKind::InvalidRequest,
        ),
        (
            400,
            "Max tokens must be at most 4096",
            ErrorKind::InvalidRequest,
        ),
    ] {
        assert_eq!(
            read("openai-chat/x", status, said(message))
                .unwrap_err()
                .kind(),
            kind,
            "{message}"
        );
    }
}

#[test]
fn output_that_groq_could_not_parse_is_a_malformed_call() {
    let body = json!({"error": {"code": "output_parse_failed", "message": "Parsing failed.", "failed_generation": "We need to call it."}});
    let reply = read("openai-chat/openai/gpt-oss-120b", 400, body).unwrap();
    assert_eq!(reply.stop_reason(), tool_sdk::StopReason::MalformedCall);
}
