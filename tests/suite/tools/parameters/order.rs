//! Parameters reach the model in the author's order.

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tool_sdk::{
    McpServer, ModelRequest, Prompt, Runtime, Tool, ToolDefinition, Wire, schemars, tool, tool_type,
};

use crate::support::{assert_has, assert_lacks, fake};

#[tool_type]
struct Evidence {
    #[serde(rename = "quote")]
    text: Option<String>,
    #[serde(flatten)]
    place: Place,
    agrees: bool,
}

#[tool_type]
struct Place {
    volume: u32,
    folio: u32,
}

#[tool_type]
#[serde(tag = "type")]
enum Sentence {
    Fine { sum: u32, due: Option<String> },
    Free,
}

/// Judges a claim.
#[tool]
fn judge(
    reasoning: Option<String>,
    verdict: bool,
    evidence: Vec<Evidence>,
    sentence: Sentence,
    confidence: u8,
) {
    drop((reasoning, verdict, evidence, sentence, confidence));
}

const ORDER: [&str; 11] = [
    "reasoning",
    "verdict",
    "evidence",
    "quote",
    "volume",
    "folio",
    "agrees",
    "sentence",
    "sum",
    "due",
    "confidence",
];

fn assert_in_order(text: &str, names: &[&str]) {
    let text = &text[text.find("\"properties\"").unwrap()..];
    let places: Vec<usize> = names
        .iter()
        .map(|name| text.find(&format!("\"{name}\":{{")).expect(text))
        .collect();
    assert!(places.is_sorted(), "{text}");
    assert_lacks(text, "x-tool-sdk");
}

#[test]
fn every_api_gets_the_authors_order_strict_or_not() {
    assert_eq!(
        json!({"b": 1, "a": 1}).to_string(),
        r#"{"a":1,"b":1}"#,
        "the host's serde_json is as it was"
    );
    let request =
        ModelRequest::new(&[Prompt::from("Go.").into()]).with_tools(vec![Judge.definition()]);
    for model in fake::MODELS {
        for is_strict in [false, !model.starts_with("ollama")] {
            let body = Wire::new(model)
                .unwrap()
                .with_strict_tools(is_strict)
                .encode(&request)
                .unwrap()
                .to_vec();
            let body = String::from_utf8(body).unwrap();
            assert_in_order(&body, &ORDER);
            assert_has(&body, r#""properties":{"type":{"#);
            assert_eq!(
                body.contains(r#""propertyOrdering":["reasoning","verdict""#),
                model.starts_with("gemini")
            );
        }
    }
    assert_in_order(&Judge.definition().parameters_json(), &ORDER);
    assert_in_order(&serde_json::to_string(&Judge.definition()).unwrap(), &ORDER);
    assert_lacks(Judge.definition().parameters(), "x-tool-sdk");
    assert_lacks(json!(schemars::schema_for!(Evidence)), "x-tool-sdk");
}

#[test]
fn a_schema_with_no_stated_order_follows_its_required_names() {
    let schema = json!({"properties": {"why": {}, "extra": {}, "answer": {}}, "required": ["why", "answer"]});
    assert_in_order(
        &ToolDefinition::new("t", "T.", schema).parameters_json(),
        &["why", "answer", "extra"],
    );
}

#[tokio::test]
async fn an_mcp_client_gets_the_authors_order_over_http_and_stdio() {
    let server = || McpServer::new(Runtime::builder().tool(Judge).build().unwrap());
    let list = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"});
    let listener = server().bind("0").await.unwrap();
    let request = reqwest::Client::new()
        .post(listener.url())
        .header("content-type", "application/json");
    tokio::spawn(listener.serve_until(std::future::pending()));
    let request = request
        .header("accept", "application/json, text/event-stream")
        .body(list.to_string());
    assert_in_order(&request.send().await.unwrap().text().await.unwrap(), &ORDER);

    let (mut ours, theirs) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(theirs);
    tokio::spawn(server().serve_io(input, output));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    ours.write_all(format!("{hello}\n{ready}\n{list}\n").as_bytes())
        .await
        .unwrap();
    let mut lines = BufReader::new(ours).lines();
    lines.next_line().await.unwrap();
    assert_in_order(&lines.next_line().await.unwrap().unwrap(), &ORDER);
}
