//! What a client sent. Each request is either read or answered with the reason why not.

use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::Value;

use crate::literals::{has_float, is_past_exact, rounded_integer, too_long};
use crate::mcp::channel::to_bytes;
use crate::mcp::lenient::{self, Depth};
use crate::mcp::lines::MessageLine;
use crate::mcp::outline::Outline;
use crate::text::{Size, excerpt};

/// The answer to send in the place of serving a message.
pub(super) type ErrorAnswer = Vec<u8>;

pub(super) struct ParsedMessage {
    pub message: Value,
    /// Whether the bytes were not quite JSON.
    pub was_mended: bool,
}

pub(super) fn parse(bytes: &[u8]) -> Result<ParsedMessage, ErrorAnswer> {
    if let Ok(message) = serde_json::from_slice(bytes) {
        return Ok(ParsedMessage {
            message,
            was_mended: false,
        });
    }
    let message = lenient::parse(bytes, Depth::Refused).map_err(|error| {
        refusal(
            &Outline::of(bytes)["id"],
            ErrorData::parse_error(format!("Parse error: {error}"), None),
        )
    })?;
    Ok(ParsedMessage {
        message,
        was_mended: true,
    })
}

/// Refuses a call whose arguments are no longer what the client wrote in `bytes`.
pub(super) fn check_numbers(message: &Value, bytes: &[u8]) -> Result<(), ErrorAnswer> {
    let arguments = &message["params"]["arguments"];
    if !has_float(arguments, is_past_exact) {
        return Ok(());
    }
    match rounded_integer(&String::from_utf8_lossy(bytes), arguments) {
        Some(number) => Err(refusal(
            &message["id"],
            ErrorData::invalid_params(too_long(number), None),
        )),
        None => Ok(()),
    }
}

pub(super) fn read(
    line: MessageLine,
    longest: usize,
) -> Vec<Result<ClientJsonRpcMessage, ErrorAnswer>> {
    let bytes = match line {
        MessageLine::Whole(bytes) => bytes,
        MessageLine::TooLong(outline) => {
            let cause = format!("it is over the limit of {}; send less", Size(longest));
            return vec![Err(invalid(&outline["id"], &cause))];
        }
    };
    let checked = |message: Value| match check_numbers(&message, &bytes) {
        Ok(()) => typed(message),
        Err(refusal) => Some(Err(refusal)),
    };
    match parse(&bytes).map(|parsed| parsed.message) {
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            batch.into_iter().filter_map(checked).collect()
        }
        Ok(single) => Vec::from_iter(checked(single)),
        Err(refusal) => vec![Err(refusal)],
    }
}

/// `None` for a notification that cannot be read, as those get no answer.
fn typed(message: Value) -> Option<Result<ClientJsonRpcMessage, ErrorAnswer>> {
    if let Some(call) = as_call(&message) {
        return Some(Ok(call));
    }
    let id = message["id"].clone();
    let has_method = message["method"].is_string();
    match serde_json::from_value(message) {
        Ok(ClientJsonRpcMessage::Notification(_)) if !id.is_null() => Some(Err(invalid(
            &id,
            "its id is neither text nor a whole number",
        ))),
        Ok(message) => Some(Ok(message)),
        Err(_) if has_method && id.is_null() => None,
        Err(error) => Some(Err(invalid(&id, &excerpt(&error.to_string(), 300)))),
    }
}

/// rmcp finds the kind of a message by trying each in turn, which costs more than a quick tool's work.
fn as_call(message: &Value) -> Option<ClientJsonRpcMessage> {
    let is_answer = message.get("result").is_some() || message.get("error").is_some();
    if message["jsonrpc"] != "2.0" || message["method"] != "tools/call" || is_answer {
        return None;
    }
    let id = RequestId::deserialize(&message["id"]).ok()?;
    let call = CallToolRequest::deserialize(message).ok()?;
    Some(ClientJsonRpcMessage::request(call.into(), id))
}

fn invalid(id: &Value, cause: &str) -> ErrorAnswer {
    refusal(
        id,
        ErrorData::invalid_request(format!("Invalid request: {cause}"), None),
    )
}

fn refusal(id: &Value, error: ErrorData) -> ErrorAnswer {
    let id: Option<RequestId> = serde_json::from_value(id.clone()).ok();
    to_bytes(&ServerJsonRpcMessage::error(error, id))
}
