//! An integer that is too long for a float arrives exactly, or is refused with that cause.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tool_sdk::{Json, McpClient, ModelRequest, Prompt, Runtime, Tool, Wire, tool};

use crate::support::fake::{self, MODELS};
use crate::support::mcp::{Raw, foreign_sending, listen, server, through};
use crate::support::server::Answer;
use crate::support::{assert_has, assert_lacks, call_text};

const LONG: &str = "12345678901234567890123";
/// Stands for `LONG` until the JSON is text.
const STAND_IN: u32 = 987654321;

fn with_long(json: impl ToString) -> String {
    json.to_string().replace(&STAND_IN.to_string(), LONG)
}

/// Repeats a value.
#[tool]
async fn echo(v: serde_json::Value) -> String {
    v.to_string()
}

/// Gives a serial number.
#[tool]
async fn serial() -> Json<Vec<u128>> {
    Json(vec![LONG.parse().unwrap()])
}

#[test]
fn a_models_arguments_keep_their_digits_in_every_format() {
    let turn = fake::calls([("echo", json!({"v": STAND_IN}))]);
    for model in MODELS {
        let wire = Wire::new(model).unwrap();
        let request = ModelRequest::new(&[Prompt::from("Go.").into()]);
        let path = wire.encode(&request).unwrap().path().to_owned();
        let whole = with_long(fake::respond(&path, false, 0, &turn).body);
        let reply = wire.decode(&request, 200, whole.as_bytes()).unwrap();
        assert_has(reply.calls()[0].arguments(), LONG);

        // The other formats stream arguments as text.
        if model.starts_with("gemini") || model.starts_with("ollama") {
            let events = with_long(fake::respond(&path, true, 0, &turn).body);
            let reply = crate::support::decode_in_pieces(&wire, &request, [events.as_bytes()]);
            assert_has(reply.unwrap().calls()[0].arguments(), LONG);
        }
    }
}

#[tokio::test]
async fn an_mcp_clients_long_integer_is_refused_with_the_cause() {
    let request = with_long(
        json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "echo", "arguments": {"v": STAND_IN}}}),
    );
    let mut raw = Raw::open(server(Runtime::builder().tool(Echo)), "2025-06-18").await;
    let line = format!("{request}\n");
    raw.input.write_all(line.as_bytes()).await.unwrap();
    let answer = raw.next().await;
    assert_eq!(answer["id"], 7);
    assert_has(answer, &format!("{LONG} is too long to be kept exactly"));

    let post = reqwest::Client::new()
        .post(listen(server(Runtime::builder().tool(Echo))).await)
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream");
    let answer = post.body(request).send().await.unwrap().text().await;
    assert_has(answer.unwrap(), "too long to be kept exactly");
}

#[tokio::test]
async fn our_structured_content_never_holds_a_rounded_integer() {
    let mut raw = Raw::open(server(Runtime::builder().tool(Serial)), "2025-06-18").await;
    let result = raw.call("serial").await;
    assert_eq!(result["structuredContent"], json!(null));
    assert_eq!(result["content"][0]["text"], format!("[{LONG}]"));
    assert_has(&result["content"][1], "too long");
}

#[tokio::test]
async fn a_servers_structured_content_keeps_its_digits() {
    let result = json!({"content": [], "structuredContent": {"serial": STAND_IN, "mass": 1.5e30}});
    let send = |message| Answer::new(200, "application/json", with_long(message));
    let foreign = foreign_sending(result, send).await;
    let runtime = through(McpClient::url(&foreign.url)).await;
    let result = call_text(&runtime, "docs_create", "{}").await;
    let structured = result.response().structured().unwrap();
    assert_eq!(structured["mass"], 1.5e30);
    assert_has(structured, LONG);
    assert_lacks(structured, "1.2345");
}

#[test]
fn a_round_integer_that_no_float_holds_is_refused_too() {
    let refused = Echo
        .definition()
        .check(r#"{"v": 100000000000000000000000}"#);
    assert_has(refused.unwrap_err(), "too long");
}
