//! The manual's way to sign in with rmcp's OAuth client, against an authorisation server on loopback.

mod from_the_manual;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Url;
use serde_json::json;
use tool_sdk::{Limits, McpClient, Runtime, async_trait};

use super::sloppy_servers::{is, scripted};
use crate::support::server::{Answer, Server};
use crate::support::{assert_has, call_text, root};

fn parameter(query: &str, name: &str) -> Option<String> {
    let url = Url::parse(&format!("http://any/?{query}")).unwrap();
    url.query_pairs()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

/// A code is the scopes that were granted, and a token is those with how it was got.
async fn authorisation_server() -> Server {
    Server::start(|request| {
        let origin = format!("http://{}", request.headers["host"]);
        let field = |name: &str| parameter(&request.text, name);
        match request.path.as_str() {
            "/.well-known/oauth-authorization-server" => Answer::json(
                200,
                json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }),
            ),
            "/register" => Answer::json(
                201,
                json!({"client_id": "us", "redirect_uris": request.body["redirect_uris"]}),
            ),
            "/token" if field("code_verifier").or(field("refresh_token")).is_some() => {
                let scopes = field("code").or(field("refresh_token")).unwrap();
                let token = format!("{}.{scopes}", field("grant_type").unwrap());
                Answer::json(
                    200,
                    json!({"access_token": token, "token_type": "Bearer", "refresh_token": scopes}),
                )
            }
            _ => Answer::new(404, "text/plain", ""),
        }
    })
    .await
}

/// Its tool `b` needs the scope `write`. Once `has_expired`, it takes only a refreshed token.
async fn protected_server(issuer: String, has_expired: Arc<AtomicBool>) -> Server {
    scripted(move |request| {
        let origin = format!("http://{}", request.headers["host"]);
        let challenge = |status, words: &str| {
            let header = format!(r#"Bearer {words}, resource_metadata="{origin}/.well-known/oauth-protected-resource/mcp""#);
            Some(Answer::new(status, "text/plain", "").header("www-authenticate", &header))
        };
        let token = request.headers.get("authorization").cloned().unwrap_or_default();
        if request.path.starts_with("/.well-known/oauth-protected-resource") {
            Some(Answer::json(200, json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer]})))
        } else if !token.contains("read") {
            challenge(401, r#"scope="read""#)
        } else if has_expired.load(Ordering::Relaxed) && !token.contains("refresh_token") {
            challenge(401, r#"error="invalid_token""#)
        } else if request.body["params"]["name"] == "b" && !token.contains("write") {
            challenge(403, r#"error="insufficient_scope", scope="write""#)
        } else {
            None
        }
    })
    .await
}

/// Grants whatever is asked, and notes it.
#[derive(Default)]
struct Person(Mutex<Vec<String>>);

#[async_trait]
impl from_the_manual::Browser for Person {
    async fn visit(&self, page: &str) -> String {
        let asked = |name: &str| parameter(page.split_once('?').unwrap().1, name).unwrap();
        let mut scopes: Vec<String> = asked("scope").split(' ').map(str::to_owned).collect();
        scopes.sort();
        self.0.lock().unwrap().push(scopes.join(" "));
        format!(
            "{}?code={}&state={}",
            asked("redirect_uri"),
            scopes.join("-"),
            asked("state")
        )
    }
}

#[tokio::test]
async fn the_person_signs_in_once_and_again_only_for_a_wider_scope() {
    let (issuer, has_expired) = (
        authorisation_server().await,
        Arc::new(AtomicBool::new(false)),
    );
    let server = protected_server(issuer.url.clone(), has_expired.clone()).await;
    let person = Arc::new(Person::default());
    let client = from_the_manual::connect(&format!("{}/mcp", server.url), person.clone())
        .await
        .unwrap();
    let runtime = Runtime::builder().tools(client).build().unwrap();
    let call = async |name| call_text(&runtime, name, "").await.response().text();
    assert_eq!([call("a").await, call("b").await], ["Done.", "Done."]);
    has_expired.store(true, Ordering::Relaxed);
    assert_eq!(call("b").await, "Done.");
    assert_eq!(*person.0.lock().unwrap(), ["read", "read write"]);
}

#[test]
fn the_manual_shows_the_program_that_is_tested() {
    let manual = std::fs::read_to_string(root().join("docs/use-mcp-servers.md")).unwrap();
    assert_has(manual, include_str!("from_the_manual.rs"));
}

#[tokio::test]
async fn timeouts_wait_while_the_person_signs_in() {
    let server = scripted(|request| {
        let needed = if is(request, "tools/call") {
            "Bearer wide"
        } else {
            "Bearer"
        };
        let has_it = request
            .headers
            .get("authorization")
            .is_some_and(|token| token.starts_with(needed));
        (!has_it).then(|| Answer::new(401, "text/plain", "").header("www-authenticate", needed))
    })
    .await;
    let slowly = async |challenge: Option<String>| {
        let Some(challenge) = challenge else {
            return Ok(String::new());
        };
        tokio::time::sleep(Duration::from_millis(2500)).await;
        Ok(challenge.replace("Bearer", "") + "token")
    };
    let client = McpClient::url(&server.url)
        .fresh_token(slowly)
        .connect_timeout(Duration::from_secs(2));
    let limits = Limits::default().with_call_timeout(Duration::from_secs(2));
    let runtime = Runtime::builder()
        .tools(client.connect().await.unwrap())
        .limits(limits);
    assert_eq!(
        call_text(&runtime.build().unwrap(), "a", "")
            .await
            .response()
            .text(),
        "Done."
    );
}
