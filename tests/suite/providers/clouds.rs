//! Azure, Bedrock and Vertex, and which credential goes where.

use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use serde_json::{Value, json};
use tool_sdk::{Error, ErrorKind, Model, Provider};

use super::{hello, wire};
use crate::support::fake::{self, Turn, calls, say};
use crate::support::process::{example, is_in_environment, python, succeed, with_models_at};
use crate::support::server::{Answer, Request, Server};
use crate::support::{assert_has, assert_lacks};

type Variables = &'static [(&'static str, &'static str)];

const VERSION: (&str, &str) = ("OPENAI_API_VERSION", "2025-04-01-preview");
const GOOGLE_TOKEN: (&str, &str) = ("CLOUDSDK_AUTH_ACCESS_TOKEN", "test-token");

/// A model, its environment, and the path and the header that follow from them.
const SET_UPS: [(&str, Variables, &str, &str); 7] = [
    (
        "azure/mine",
        &[VERSION, ("AZURE_OPENAI_API_KEY", "test-key")],
        "/openai/responses?api-version=2025-04-01-preview",
        "api-key: test-key",
    ),
    (
        "azure/mine",
        &[VERSION, ("AZURE_OPENAI_AD_TOKEN", "test-token")],
        "/openai/responses?api-version=2025-04-01-preview",
        "authorization: Bearer test-token",
    ),
    (
        "azure-chat/mine",
        &[VERSION, ("AZURE_OPENAI_API_KEY", "test-key")],
        "/openai/deployments/mine/chat/completions?api-version=2025-04-01-preview",
        "api-key: test-key",
    ),
    (
        "bedrock/anthropic.claude-opus-5-5",
        &[
            ("AWS_REGION", "eu-west-1"),
            ("AWS_BEARER_TOKEN_BEDROCK", "test-key"),
        ],
        "/v1/messages",
        "authorization: Bearer test-key",
    ),
    (
        "vertex/claude-opus-5-5",
        &[
            ("CLOUD_ML_REGION", "us-east5"),
            ("ANTHROPIC_VERTEX_PROJECT_ID", "shop"),
            GOOGLE_TOKEN,
        ],
        "/projects/shop/locations/us-east5/publishers/anthropic/models/claude-opus-5-5:rawPredict",
        "authorization: Bearer test-token",
    ),
    (
        "vertex/gemini-3.8-flash",
        &[
            ("GOOGLE_CLOUD_LOCATION", "europe-west4"),
            ("GOOGLE_CLOUD_PROJECT", "shop"),
            GOOGLE_TOKEN,
        ],
        "/v1beta1/projects/shop/locations/europe-west4/publishers/google/models/gemini-3.8-flash:generateContent",
        "authorization: Bearer test-token",
    ),
    (
        "vertex/gemini-3.8-flash",
        &[("GOOGLE_API_KEY", "test-key")],
        "/v1beta1/publishers/google/models/gemini-3.8-flash:generateContent",
        "x-goog-api-key: test-key",
    ),
];

/// The second request of a conversation that only these variables set up.
async fn our_request(model: &str, variables: &[(&str, &str)]) -> Request {
    let signature = model.contains("gemini").then(|| "c2lnbmVk".to_owned());
    let server = fake::model([Turn {
        signature,
        ..calls([("shot", json!({"n": 1}))])
    }])
    .await;
    succeed(
        with_models_at(example("converse"), &server.url)
            .arg(model)
            .envs(variables.iter().copied()),
    )
    .await;
    server.requests().remove(1)
}

fn credentials(request: &Request) -> String {
    let names = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];
    let given = names
        .iter()
        .filter_map(|name| Some(format!("{name}: {}", request.headers.get(*name)?)));
    given.collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn each_cloud_reads_its_own_variables_and_gets_no_other_hosts_key() {
    let others = [
        ("OPENAI_API_KEY", "other"),
        ("ANTHROPIC_API_KEY", "other"),
        ("GEMINI_API_KEY", "other"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-api-key: other"),
    ];
    let more: [(&str, Variables, &str, &str); 4] = [
        (
            "azure/mine",
            &[("AZURE_OPENAI_API_KEY", "test-key")],
            "/openai/v1/responses",
            "api-key: test-key",
        ),
        (
            "gemini/x",
            &[("GOOGLE_GENAI_API_VERSION", "beta")],
            "/v1beta/models/x:generateContent",
            "x-goog-api-key: other",
        ),
        (
            "gemini/x",
            &[("GOOGLE_GENAI_API_VERSION", "v1")],
            "/v1/models/x:generateContent",
            "x-goog-api-key: other",
        ),
        (
            "anthropic/x",
            &[("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a\napi-key: gateway")],
            "/v1/messages",
            "api-key: gateway",
        ),
    ];
    for (model, variables, path, header) in SET_UPS.into_iter().chain(more) {
        let request = our_request(model, &[&others, variables].concat()).await;
        assert_eq!(
            (request.path.as_str(), credentials(&request).as_str()),
            (path, header)
        );
    }
}

/// Without what the two may differ in: spellings that Google takes alike, our own words, and our own tool.
fn comparable(value: &Value) -> Value {
    match value {
        Value::Array(items) => items
            .iter()
            .filter(|item| item["name"] != "recall" && item["function"]["name"] != "recall")
            // The label before each picture.
            .filter(|item| {
                !item["text"]
                    .as_str()
                    .is_some_and(|text| text.starts_with("[Image "))
            })
            .map(comparable)
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.replace('_', "").to_lowercase(), comparable(value)))
            .filter(|(_, value)| *value != json!({}))
            .collect(),
        Value::String(text) if text.starts_with('[') || text.starts_with("From the tool") => {
            "NOTE".into()
        }
        Value::String(text) if text.len() > 1000 => BASE64_URL_SAFE
            .decode(text)
            .map_or_else(|_| text.clone(), |bytes| BASE64_STANDARD.encode(bytes))
            .into(),
        other => other.clone(),
    }
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn each_cloud_gets_from_us_what_its_official_sdk_sends() {
    for (model, variables, ..) in SET_UPS {
        let ours = our_request(model, variables).await;
        let server = fake::model([say("Done.")]).await;
        succeed(
            with_models_at(python("judges/converse.py"), &server.url)
                .arg(model)
                .envs(variables.iter().copied()),
        )
        .await;
        let mut theirs = server.requests().remove(0);
        assert_eq!(
            (&ours.path, credentials(&ours)),
            (&theirs.path, credentials(&theirs))
        );
        // We name the oldest version, which every model there takes.
        if let Some(version) = theirs.body.get_mut("anthropic_version") {
            *version = "vertex-2023-10-16".into();
        }
        // Google's SDK gives the instructions a role, which the API ignores.
        if let Some(Value::Object(instructions)) = theirs.body.get_mut("systemInstruction") {
            instructions.remove("role");
        }
        let [ours, theirs] = [ours, theirs].map(|request| comparable(&request.body).to_string());
        assert!(
            ours == theirs,
            "{model}\n{}\n{}",
            brief(&ours),
            brief(&theirs)
        );
    }
}

fn brief(body: &str) -> String {
    body.split('"')
        .map(|piece| &piece[..piece.len().min(60)])
        .collect::<Vec<_>>()
        .join("'")
}

#[tokio::test]
async fn a_key_in_a_header_keeps_the_environments_key_at_home() {
    if !is_in_environment(&[("OPENAI_API_KEY", "for-openai")]).await {
        return;
    }
    let server = fake::model([say("Hi.")]).await;
    let provider = Provider::builder(wire("openai/x"))
        .base_url(&server.url)
        .header("api-key", "for-azure");
    provider.build().unwrap().complete(&hello()).await.unwrap();
    assert_eq!(credentials(&server.requests()[0]), "api-key: for-azure");
}

#[test]
fn a_region_cannot_name_another_host() {
    let provider = Provider::builder(wire("bedrock/claude"))
        .region("example.com/")
        .api_key("key");
    assert_has(provider.build().unwrap_err(), "us-east-1");
}

#[tokio::test]
async fn the_hook_sees_each_try_as_it_is_sent_and_its_token_stays_out_of_errors() {
    let mut status = 503;
    let server = Server::start(move |request| {
        let message = format!("{} is no good", request.headers["authorization"]);
        Answer::json(
            std::mem::replace(&mut status, 401),
            json!({"error": {"message": message}}),
        )
        .header("retry-after-ms", "1")
    })
    .await;
    let tries = AtomicUsize::new(0);
    let provider = server
        .builder(wire("bedrock/claude"))
        .authorize(move |request| {
            let token = format!(
                "Bearer fresh-token-{}",
                tries.fetch_add(1, Ordering::Relaxed)
            );
            let seen = format!("{} {}", request.url(), request.body().len());
            async {
                Ok(request
                    .with_header("authorization", token)
                    .with_header("x-seen", seen))
            }
        });
    let error = provider
        .build()
        .unwrap()
        .complete(&hello())
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth);
    assert_lacks(format!("{error} {error:?}"), "fresh-token");
    assert_eq!(server.requests().len(), 2);
    for (n, request) in server.requests().iter().enumerate() {
        assert_eq!(
            credentials(request),
            format!("authorization: Bearer fresh-token-{n}")
        );
        assert_eq!(
            request.headers["x-seen"],
            format!(
                "{}{} {}",
                server.url, request.path, request.headers["content-length"]
            )
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_fails_panics_or_hangs_sends_nothing() {
    for (fault, words) in [
        ("fails", "not logged in"),
        ("panics", "panicked"),
        ("hangs", "no credentials within"),
    ] {
        let server = fake::model([say("Hi.")]).await;
        let provider = server
            .builder(wire("vertex/claude"))
            .authorize(move |_| async move {
                match fault {
                    "fails" => Err(Error::new(ErrorKind::Auth, "not logged in")),
                    "panics" => panic!("no"),
                    _ => std::future::pending().await,
                }
            });
        assert_has(
            provider
                .build()
                .unwrap()
                .complete(&hello())
                .await
                .unwrap_err(),
            words,
        );
        assert!(server.requests().is_empty());
    }
}

#[tokio::test]
async fn openai_gets_the_organisation_and_the_project_and_azure_does_not() {
    let variables = [("OPENAI_ORG_ID", "org-1"), ("OPENAI_PROJECT_ID", "proj-1")];
    let headers = our_request("openai/x", &variables).await.headers;
    assert_eq!(
        [&headers["openai-organization"], &headers["openai-project"]],
        ["org-1", "proj-1"]
    );
    assert!(
        !our_request("azure/x", &variables)
            .await
            .headers
            .contains_key("openai-organization")
    );
}

#[tokio::test]
async fn the_builder_chooses_the_apis_version() {
    let server = fake::model([say("Hi.")]).await;
    let provider = server.builder(wire("gemini/x")).api_version("v1");
    provider.build().unwrap().complete(&hello()).await.unwrap();
    assert_eq!(server.requests()[0].path, "/v1/models/x:generateContent");
}
