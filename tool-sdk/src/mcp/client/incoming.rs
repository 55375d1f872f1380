//! What a server sent, as messages that rmcp takes. An answer that cannot be read becomes an error that says why.

use rmcp::model::{
    CustomRequest, CustomResult, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage,
    ServerRequest, ServerResult, Tool,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::question;
use crate::literals::{has_float, is_past_exact, with_long_integers_quoted};
use crate::mcp::lenient::{self, Depth};
use crate::mcp::outline::Outline;
use crate::text::{Size, excerpt, without_payloads};

/// The largest image that we take in, as base64, with room to spare.
pub(super) const MAX_RESULT_BYTES: usize = 192 << 20;
/// The code of the errors that we put in the place of an answer.
pub(super) const UNUSABLE: ErrorCode = ErrorCode(i32::MIN);

/// The method under which a question passes through rmcp unread, as its types would lose part of the form.
pub(super) const RAW_QUESTION: &str = "rs.tool-sdk/question";

pub(super) enum Incoming {
    Answer(ServerAnswer),
    Question(AskedQuestion),
    /// A notification, or a request of the server's own.
    Other(Box<ServerJsonRpcMessage>),
}

pub(super) struct AskedQuestion {
    id: RequestId,
    parameters: Value,
}

pub(super) struct ServerAnswer {
    id: Value,
    outcome: Result<Value, ErrorData>,
}

/// The messages in `bytes`. Whatever else a server prints, such as its log, has none.
pub(super) fn read(bytes: &[u8]) -> Vec<Incoming> {
    match parse(bytes) {
        Ok(Value::Array(batch)) => batch.into_iter().filter_map(message).collect(),
        Ok(single) => Vec::from_iter(message(single)),
        Err(error) => unreadable(
            Outline::of(bytes),
            format!("it is not JSON ({error}): {}", quoted(bytes)),
        ),
    }
}

/// In structured content, an integer that no float holds becomes a string of its digits.
fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let parsed = lenient::parse(bytes, Depth::Cut)?;
    let messages = parsed
        .as_array()
        .map_or(std::slice::from_ref(&parsed), Vec::as_slice);
    let may_be_rounded =
        |message: &Value| has_float(&message["result"]["structuredContent"], is_past_exact);
    if !messages.iter().any(may_be_rounded) {
        return Ok(parsed);
    }
    let exact = with_long_integers_quoted(&String::from_utf8_lossy(bytes));
    lenient::parse(exact.as_bytes(), Depth::Cut)
}

/// For a message of which there is only the `outline`.
pub(super) fn unreadable(mut outline: Value, cause: String) -> Vec<Incoming> {
    if !is_answer(&outline) {
        return Vec::new();
    }
    vec![Incoming::Answer(ServerAnswer::unusable(
        outline["id"].take(),
        cause,
    ))]
}

pub(super) fn too_large() -> String {
    format!(
        "it is over the limit of {}. Ask for less.",
        Size(MAX_RESULT_BYTES)
    )
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
    excerpt(without_payloads(&start).trim(), 300)
}

fn is_answer(message: &Value) -> bool {
    let has = |key: &str| message.get(key).is_some();
    !has("method") && (has("jsonrpc") || (has("id") && (has("result") || has("error"))))
}

fn message(mut message: Value) -> Option<Incoming> {
    if message["method"] == question::METHOD {
        return Some(Incoming::Question(AskedQuestion {
            id: RequestId::deserialize(&message["id"]).ok()?,
            parameters: message["params"].take(),
        }));
    }
    if !is_answer(&message) {
        return serde_json::from_value(message).ok().map(Incoming::Other);
    }
    let outcome = match (message["result"].take(), message["error"].take()) {
        (Value::Object(result), Value::Null) => Ok(with_usable_tools(result).into()),
        (other, Value::Null) => Err(unusable(format!(
            "its result is not an object: {}",
            quoted(other.to_string().as_bytes())
        ))),
        (_, error) => Err(ErrorData::deserialize(&error).unwrap_or_else(|_| {
            ErrorData::internal_error(
                error
                    .as_str()
                    .map_or_else(|| error.to_string(), str::to_owned),
                None,
            )
        })),
    };
    Some(Incoming::Answer(ServerAnswer {
        id: message["id"].take(),
        outcome,
    }))
}

fn unusable(cause: String) -> ErrorData {
    ErrorData::new(UNUSABLE, cause, None)
}

/// rmcp reads a page of tools whole or not at all.
fn with_usable_tools(mut result: Map<String, Value>) -> Map<String, Value> {
    if let Some(Value::Array(tools)) = result.get_mut("tools") {
        *tools = std::mem::take(tools)
            .into_iter()
            .filter_map(usable_tool)
            .collect();
        result.retain(|key, value| key != "nextCursor" || value.is_string());
    }
    result
}

fn usable_tool(mut tool: Value) -> Option<Value> {
    if !tool["name"].is_string() {
        tracing::warn!("an MCP server listed a tool without a name, which is left out");
        return None;
    }
    if tool["execution"]["taskSupport"] == "required" {
        tracing::warn!(tool = %tool["name"], "an MCP server's tool runs only as a task, and is left out");
        return None;
    }
    if !tool["inputSchema"].is_object() {
        tool["inputSchema"] = json!({"type": "object"});
    }
    if Tool::deserialize(&tool).is_err() {
        let is_readable = |key: &String, value: &mut Value| {
            let mut alone = json!({"name": "", "inputSchema": {}});
            alone[key] = value.clone();
            Tool::deserialize(alone).is_ok()
        };
        tool.as_object_mut()?.retain(is_readable);
    }
    Some(tool)
}

impl Incoming {
    /// For a stream that all requests share, where only its id says what an answer is for.
    /// An error without an id is kept, since rmcp takes it as the answer to a greeting.
    pub(super) fn by_its_own_id(self) -> ServerJsonRpcMessage {
        match self {
            Self::Other(other) => *other,
            Self::Question(question) => question.into_message(None),
            Self::Answer(answer) => match answer.id() {
                Some(id) => answer.into_message(id),
                None => ServerJsonRpcMessage::error(answer.into_mismatch(), None),
            },
        }
    }
}

impl AskedQuestion {
    /// `request` is the one on whose stream it came, if it has one of its own.
    pub(super) fn into_message(self, request: Option<i64>) -> ServerJsonRpcMessage {
        let wrapped = json!({"request": request, "question": self.parameters});
        let custom = CustomRequest::new(RAW_QUESTION, Some(wrapped));
        ServerJsonRpcMessage::request(ServerRequest::CustomRequest(custom), self.id)
    }
}

impl ServerAnswer {
    pub(super) fn unusable(id: Value, cause: String) -> Self {
        Self {
            id,
            outcome: Err(unusable(cause)),
        }
    }

    /// Our ids are numbers, which some servers send back as text.
    pub(super) fn id(&self) -> Option<i64> {
        self.id.as_i64().or_else(|| self.id.as_str()?.parse().ok())
    }

    pub(super) fn is_error(&self) -> bool {
        self.outcome.is_err()
    }

    /// The error that stands for an answer whose id is not its request's.
    fn into_mismatch(self) -> ErrorData {
        match self.outcome {
            Err(error) => error,
            Ok(result) => unusable(format!(
                "it has the id {}, which no request has: {}",
                excerpt(&self.id.to_string(), 50),
                quoted(result.to_string().as_bytes())
            )),
        }
    }

    /// As the answer to the request `id`.
    pub(super) fn into_message(self, id: i64) -> ServerJsonRpcMessage {
        let outcome = if self.id() == Some(id) {
            self.outcome
        } else {
            Err(self.into_mismatch())
        };
        let id = RequestId::Number(id);
        match outcome {
            Ok(result) => ServerJsonRpcMessage::response(typed(result), id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        }
    }
}

/// What tools and resources gave stays JSON, as each of its blocks and questions is read by itself.
fn typed(result: Value) -> ServerResult {
    let is_content = ["content", "structuredContent", "contents"]
        .iter()
        .any(|key| result.get(key).is_some());
    if !is_content
        && !needs_input(&result)
        && let Ok(known) = ServerResult::deserialize(&result)
    {
        return known;
    }
    ServerResult::CustomResult(CustomResult(result))
}

/// Whether the server wants to be asked again, with its state and the answers to its questions.
pub(super) fn needs_input(result: &Value) -> bool {
    result["resultType"] == "input_required"
}
