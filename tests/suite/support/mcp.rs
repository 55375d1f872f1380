//! Our MCP server and client, and other ends to talk to them.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tool_sdk::runtime::RuntimeBuilder;
use tool_sdk::{Blob, Content, Image, McpClientBuilder, McpServer, Part, Runtime, ToolResponse};

use super::server::{Answer, Server};

pub fn server(tools: RuntimeBuilder) -> McpServer {
    McpServer::new(tools.build().unwrap())
}

pub async fn listen(server: McpServer) -> String {
    let listener = server.bind("0").await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve_until(std::future::pending()));
    url
}

pub async fn through(client: McpClientBuilder) -> Runtime {
    Runtime::builder()
        .tools(client.connect().await.unwrap())
        .build()
        .unwrap()
}

/// Speaks raw JSON-RPC to a server, as a client of `revision` would.
pub struct Raw {
    pub input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    revision: &'static str,
    capabilities: Value,
}

impl Raw {
    pub async fn open(server: McpServer, revision: &'static str) -> Self {
        Self::declaring(server, revision, json!({})).await
    }

    pub async fn declaring(server: McpServer, revision: &'static str, capabilities: Value) -> Self {
        let ((input, their_input), (output, their_output)) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        tokio::spawn(server.serve_io(their_input, their_output));
        let mut raw = Self {
            input,
            output: BufReader::new(output).lines(),
            revision,
            capabilities: capabilities.clone(),
        };
        if revision < "2026" {
            let hello = raw.ask("initialize", json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": {"name": "t", "version": "0"}})).await;
            assert_eq!(hello["result"]["protocolVersion"], revision);
            raw.send(json!({"method": "notifications/initialized"}))
                .await;
        }
        raw
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if self.revision > "2026" && message.get("id").is_some() {
            message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] =
                self.revision.into();
            message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        self.input
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_str(&self.output.next_line().await.unwrap().unwrap()).unwrap()
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params}))
            .await;
        self.next().await
    }

    pub async fn call(&mut self, name: &str) -> Value {
        self.ask("tools/call", json!({"name": name})).await["result"].take()
    }

    /// Calls a tool, and holds the answer to the default figures.
    pub async fn use_tool(&mut self, name: &str, arguments: Value) -> ToolResponse {
        let mut answer = self
            .ask("tools/call", json!({"name": name, "arguments": arguments}))
            .await;
        assert_within_figures(&answer);
        serde_json::from_value(answer["result"].take()).unwrap()
    }

    /// The bytes behind each link of `response`.
    pub async fn originals(&mut self, response: &ToolResponse) -> Vec<Vec<u8>> {
        let mut files = Vec::new();
        for uri in links_in(response) {
            let contents =
                self.ask("resources/read", json!({"uri": uri})).await["result"]["contents"][0]
                    .take();
            files.push(match contents["text"].as_str() {
                Some(text) => text.into(),
                None => Blob::from_base64(contents["blob"].as_str().unwrap())
                    .unwrap()
                    .to_vec(),
            });
        }
        files
    }
}

pub fn links_in(response: &ToolResponse) -> Vec<String> {
    let uri = |part: &Part| match part.content() {
        Content::Resource(link) if link.uri().starts_with("tool-sdk://") => {
            Some(link.uri().to_owned())
        }
        _ => None,
    };
    response.parts().iter().filter_map(uri).collect()
}

/// The first whole id in `text`.
pub fn id_in(text: &str) -> String {
    let mut words = text.split(|c: char| !c.is_ascii_hexdigit());
    words
        .find(|word| word.len() == 32)
        .unwrap_or_else(|| panic!("no id in {text}"))
        .to_owned()
}

/// Holds a whole JSON-RPC `answer` to what every chat application takes.
pub fn assert_within_figures(answer: &Value) {
    let blocks = answer["result"]["content"]
        .as_array()
        .unwrap_or_else(|| panic!("{answer}"));
    let value_bytes = answer["result"]
        .get("structuredContent")
        .map_or(0, |value| value.to_string().len());
    let bytes = answer.to_string().len();
    assert!(
        bytes <= 1_000_000.max(value_bytes + 200_000),
        "{bytes} bytes"
    );
    assert!(bytes < 8 << 20);
    let texts: Vec<&str> = blocks
        .iter()
        .filter_map(|block| {
            block["text"]
                .as_str()
                .or(block["resource"]["text"].as_str())
        })
        .collect();
    let text = texts.join("\n");
    assert!(text.len() <= 40_000, "{} bytes of text", text.len());
    assert!(
        text.split('\n').count() <= 2_000,
        "{} lines",
        text.lines().count()
    );
    for block in blocks {
        assert!(block["resource"].get("blob").is_none());
        if block["type"] == "image" {
            let image = Image::from_base64(block["data"].as_str().unwrap()).unwrap();
            let (width, height) = image.dimensions().unwrap();
            assert_eq!(block["mimeType"], image.mime_type().as_str());
            assert!(
                matches!(image.mime_type().as_str(), "image/png" | "image/jpeg")
                    && width.max(height) <= 2_000,
                "{image}"
            );
        }
    }
}

pub async fn status(request: reqwest::RequestBuilder, padding: usize) -> u16 {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": {"pad": "x".repeat(padding)}}});
    let request = request
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream");
    request
        .body(body.to_string())
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}

pub async fn foreign_sending(
    result: Value,
    send_result: impl Fn(Value) -> Answer + Send + 'static,
) -> Server {
    Server::start(move |request| {
        let (method, params) = (request.body["method"].as_str().unwrap_or_default(), &request.body["params"]);
        let tool = |name: &str, property: Value| json!({"name": name, "inputSchema": {"type": "object", "properties": {"n": property}}});
        let result = match (method, params["cursor"].as_str()) {
            ("initialize", _) => json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "f", "version": "0"}}),
            ("tools/list", None) => json!({"tools": [tool("docs.create", json!({"type": "integer"})), tool(&"x".repeat(99), json!({}))], "nextCursor": "2"}),
            ("tools/list", _) => json!({"tools": [tool("docs_create", json!({})), tool("odd", json!({"type": "int"}))]}),
            ("tools/call", _) => result.clone(),
            ("server/discover", _) => return Answer::json(200, json!({"jsonrpc": "2.0", "id": request.body["id"], "error": {"code": -32601, "message": "unknown"}})),
            _ => return Answer::new(if method.is_empty() { 405 } else { 202 }, "text/plain", ""),
        };
        let message = json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result});
        if method == "tools/call" { send_result(message) } else { Answer::json(200, message) }
    })
    .await
}
