//! How our server behaves towards applications: its wire, its silences and what it says of itself.

use std::process::Stdio;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::Instant;
use tool_sdk::mcp::OAuthResource;
use tool_sdk::{File, FolderStore, McpServer, Progress, Runtime, ToolContext, tool};

use super::links::link_in;
use super::users::{by_token, post};
use super::{Count, Raw, listen, server};
use crate::support::process::{example, is_capped, run, succeed};
use crate::support::{assert_has, assert_lacks, finishes, returning};

struct Piped {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Piped {
    /// Also gives the answer to `initialize`.
    async fn start(command: &mut Command) -> (Self, Value) {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut piped = Self { child, output };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        piped
            .send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}))
            .await;
        let greeting = piped.next().await["result"].take();
        piped
            .send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .await;
        (piped, greeting)
    }

    async fn send(&mut self, message: Value) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
    }

    async fn call(&mut self, name: &str) {
        self.send(
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": name}}),
        )
        .await;
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&finishes(self.output.next_line()).await.unwrap().unwrap()).unwrap()
    }
}

#[cfg(unix)]
#[tokio::test]
async fn on_stdio_neither_a_tool_nor_its_child_can_touch_the_wire() {
    let (mut server, _) = Piped::start(&mut example("stdio_server")).await;
    server.call("chatter").await;
    assert_eq!(server.next().await["result"]["content"][0]["text"], "true");
    let printed = finishes(server.child.wait_with_output())
        .await
        .unwrap()
        .stderr;
    assert_has(
        String::from_utf8_lossy(&printed),
        "Printed by the tool.\nPrinted by the child.",
    );
}

#[tokio::test]
async fn a_stdio_server_ends_with_its_input_while_a_plain_function_sleeps() {
    let (mut server, _) = Piped::start(&mut example("stdio_server")).await;
    server.call("nap").await;
    assert_has(server.next().await, "Rested.");
    server.call("doze").await;
    let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
    assert_eq!(log.next_line().await.unwrap().unwrap(), "Dozing.");
    drop(server.child.stdin.take());
    assert!(finishes(server.child.wait()).await.unwrap().success());
}

#[tokio::test]
async fn the_command_line_reports_the_authors_name_version_and_instructions() {
    let (_server, greeting) = Piped::start(example("fixture_server").arg("serve")).await;
    assert_eq!(
        greeting["serverInfo"],
        json!({"name": "fixture_server", "version": "7.1.0"})
    );
    assert_eq!(greeting["instructions"], "Count first.");
}

#[tokio::test]
async fn a_server_without_a_name_has_its_programs() {
    let (_server, greeting) = Piped::start(example("toolbox").arg("serve")).await;
    assert_eq!(
        greeting["serverInfo"],
        json!({"name": "toolbox", "version": "unknown"})
    );
}

#[tokio::test]
async fn preview_without_a_model_shows_what_a_chat_application_gets() {
    let arguments = ["preview", "count_to", r#"{"n": 2}"#];
    assert_has(
        succeed(example("fixture_server").args(arguments))
            .await
            .stdout,
        "with a structured value",
    );
    let long = json!({"text": "word ".repeat(20_000)}).to_string();
    let output =
        succeed(example("fixture_server").args(["preview", "echo", &long, "--json"])).await;
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_has(&result["content"][0], "call `recall`");
    assert_eq!(result["content"][2]["type"], "resource_link");
}

#[tokio::test]
async fn the_command_line_runs_a_call_that_needs_approval_only_with_yes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old");
    std::fs::write(&path, "").unwrap();
    let arguments = ["call", "delete", &json!({"path": path}).to_string()];
    assert_has(
        run(example("fixture_server").args(arguments)).await.stderr,
        "--yes",
    );
    assert!(path.exists());
    succeed(example("fixture_server").args(arguments).arg("--yes")).await;
    assert!(!path.exists());
}

/// Thinks for 62 seconds, and reports once in between.
#[tool(meta("anthropic/maxResultSizeChars" = 100_000, "example.com/tags" = json!(["slow"])))]
async fn think(cx: &ToolContext) -> &'static str {
    tokio::time::sleep(Duration::from_secs(25)).await;
    cx.progress(Progress::new(1).with_total(2));
    tokio::time::sleep(Duration::from_secs(37)).await;
    "Thought."
}

#[tokio::test(start_paused = true)]
async fn a_long_call_sends_growing_progress_at_least_every_15_seconds() {
    let mut client = Raw::open(server(Runtime::builder().tool(Think)), "2025-11-25").await;
    client.send(json!({"id": 1, "method": "tools/call", "params": {"name": "think", "_meta": {"progressToken": 7}}})).await;
    let mut numbers = Vec::new();
    loop {
        let message = tokio::time::timeout(Duration::from_secs(15), client.next())
            .await
            .unwrap();
        let Some(number) = message["params"]["progress"].as_f64() else {
            break assert_has(message, "Thought.");
        };
        numbers.push(number);
    }
    assert!(
        numbers.is_sorted_by(|a, b| a < b) && numbers.contains(&1.0),
        "{numbers:?}"
    );
}

/// The type and the body of the response to a call of `name`, whose pieces have to come at most 15 seconds apart.
async fn heard(name: &str, accept: &str, meta: Value) -> (String, String) {
    let mut service = server(Runtime::builder().tool(Think).tool(Count))
        .into_service()
        .unwrap();
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "_meta": meta}});
    let request = Request::post("/mcp")
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("accept", accept);
    let mut last = Instant::now();
    let response =
        tower_service::Service::call(&mut service, request.body(body.to_string()).unwrap())
            .await
            .unwrap();
    let kind = response.headers()["content-type"]
        .to_str()
        .unwrap()
        .to_owned();
    let (mut pieces, mut text) = (
        Body::new(response.into_body()).into_data_stream(),
        String::new(),
    );
    while let Some(piece) = pieces.next().await {
        assert!(std::mem::replace(&mut last, Instant::now()).elapsed() <= Duration::from_secs(15));
        text += std::str::from_utf8(&piece.unwrap()).unwrap();
    }
    (kind, text)
}

#[tokio::test(start_paused = true)]
async fn over_http_a_call_is_never_silent_for_15_seconds_and_is_answered_in_a_form_that_is_accepted()
 {
    let (json, events) = ("application/json", "text/event-stream");
    let both = "application/json, text/event-stream";
    let cases = [
        ("think", both, events),
        ("think", json, json),
        ("count", both, json),
        ("count", "*/*", json),
        ("count", events, events),
    ];
    for (name, accept, expected) in cases {
        for meta in [json!({}), json!({"progressToken": 7})] {
            let (kind, text) = heard(name, accept, meta).await;
            assert_eq!(kind, expected);
            let message = match text.rsplit_once("data: ") {
                Some((_, last)) if kind == events => last,
                _ => &text,
            };
            assert_eq!(
                serde_json::from_str::<Value>(message).unwrap()["result"]["isError"],
                false,
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn a_trailing_slash_is_served_and_a_list_that_we_do_not_offer_is_empty() {
    let url = listen(server(Runtime::builder().tool(Count))).await + "/";
    for (method, key) in [
        ("prompts/list", "prompts"),
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
    ] {
        assert_eq!(
            post(&url, "", method, json!({})).await["result"][key],
            json!([])
        );
    }
}

#[tokio::test]
async fn a_tools_meta_is_listed() {
    let list = Raw::open(server(Runtime::builder().tool(Think)), "2026-07-28")
        .await
        .ask("tools/list", json!({}))
        .await;
    assert_eq!(
        list["result"]["tools"][0]["_meta"],
        json!({"anthropic/maxResultSizeChars": 100_000, "example.com/tags": ["slow"]})
    );
}

fn protected(resource: OAuthResource) -> McpServer {
    by_token(server(Runtime::builder().tool(Count))).with_oauth(resource)
}

#[tokio::test]
async fn a_refusal_leads_an_oauth_client_to_the_metadata() {
    let resource = OAuthResource::new("https://tools.test/mcp", "https://login.test")
        .with_scopes(["read", "write"]);
    let url = listen(protected(resource)).await;
    let client = reqwest::Client::new();
    let parameters = r#"resource_metadata="https://tools.test/.well-known/oauth-protected-resource/mcp", scope="read write""#;
    let anonymous = client.post(&url).send().await.unwrap();
    assert_eq!(
        anonymous.headers()["www-authenticate"],
        format!("Bearer {parameters}")
    );
    let forbidden = client
        .post(&url)
        .bearer_auth("banned")
        .send()
        .await
        .unwrap();
    assert_eq!(
        forbidden.headers()["www-authenticate"],
        format!(r#"Bearer error="insufficient_scope", {parameters}"#)
    );
    for path in [
        "/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-protected-resource",
    ] {
        let document = client
            .get(url.replace("/mcp", path))
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
        assert_eq!(
            serde_json::from_slice::<Value>(&document).unwrap(),
            json!({
                "resource": "https://tools.test/mcp", "authorization_servers": ["https://login.test"],
                "scopes_supported": ["read", "write"], "bearer_methods_supported": ["header"],
            })
        );
    }
    assert_eq!(
        super::status(
            client
                .post(&url)
                .bearer_auth("ada")
                .header("host", "tools.test"),
            0
        )
        .await,
        200
    );
}

#[test]
fn oauth_that_is_badly_set_up_is_refused_with_the_way_out() {
    let good = || OAuthResource::new("https://tools.test/mcp", "https://login.test");
    let unguarded = server(Runtime::builder()).with_oauth(good());
    assert_has(unguarded.into_service().unwrap_err(), "with_authenticator");
    assert_has(
        protected(good().with_scopes(["read write"]))
            .into_service()
            .unwrap_err(),
        "each scope by itself",
    );
    let error = protected(OAuthResource::new(
        "https://ada:hunter2@tools.test",
        "login.test",
    ))
    .into_service()
    .unwrap_err();
    assert_has(&error, "plain URL");
    assert_lacks(error, "hunter2");
}

#[tokio::test]
#[ignore = "moves 430 MB through unoptimised code, under a cap on memory"]
async fn eight_reads_of_one_40_megabyte_link_take_a_small_multiple_of_it() {
    if !is_capped(220).await {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = File::from_bytes("data.bin", [0, 0xFF, 0xFE, 1].repeat(10_000_000));
    let tools = Runtime::builder()
        .tool(returning("get", file))
        .assets(FolderStore::open(folder.path()).unwrap());
    let url = listen(server(tools)).await;
    let link = link_in(&post(&url, "", "tools/call", json!({"name": "get"})).await).unwrap();
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": link}).to_string();
    let client = reqwest::Client::new();
    let begin = |_| {
        client
            .post(&url)
            .header("content-type", "application/json")
            .body(body.clone())
            .send()
    };
    // All eight have begun before any is read.
    for response in futures_util::future::join_all((0..8).map(begin)).await {
        let (mut response, mut length) = (response.unwrap(), 0);
        while let Some(piece) = response.chunk().await.unwrap() {
            length += piece.len();
        }
        assert_eq!(length / 1000, 53_333);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_pipe_that_the_server_shares_keeps_blocking() {
    use std::os::fd::AsRawFd;

    const NONBLOCKING: u32 = 0o4000;
    let (_reader, writer) = std::io::pipe().unwrap();
    let mut server = example("toolbox");
    server
        .arg("serve")
        .stdin(std::process::Stdio::null())
        .stdout(writer.try_clone().unwrap());
    assert!(server.status().await.unwrap().success());
    let info =
        std::fs::read_to_string(format!("/proc/self/fdinfo/{}", writer.as_raw_fd())).unwrap();
    let flags = info.lines().find_map(|line| line.strip_prefix("flags:"));
    assert_eq!(
        u32::from_str_radix(flags.unwrap().trim(), 8).unwrap() & NONBLOCKING,
        0
    );
}
