//! Providers, compatible servers and clouds, as they really behave.

mod clouds;
mod errors;
mod facts;
mod faults;
mod live;
mod long;
mod matrix;
mod ollama;
mod optional;
mod reasoning;
mod recordings;
mod replies;
mod requests;
mod slips;
mod wire;

use serde_json::{Value, json};
use tool_sdk::{Error, ModelRequest, Prompt, Reply, Wire};

use crate::support::server::Answer;

fn hello() -> ModelRequest {
    ModelRequest::new(&[Prompt::from("Hi.").into()])
}

fn wire(model: &str) -> Wire {
    Wire::new(model).unwrap()
}

fn read(model: &str, status: u16, body: Value) -> Result<Reply, Error> {
    wire(model).decode(&hello(), status, body.to_string().as_bytes())
}

fn read_stream(model: &str, events: &[Value]) -> Result<Reply, Error> {
    let (wire, request) = (wire(model), hello());
    let mut decoder = wire.decode_stream(&request);
    for event in events {
        decoder.push(format!("data: {event}\n\n").as_bytes())?;
    }
    decoder.finish()
}

fn chat_says(message: Value) -> Value {
    json!({"choices": [{"message": message, "finish_reason": "stop"}]})
}

fn gemini_ends(reason: &str, parts: Value) -> Value {
    json!({
        "candidates": [{"content": {"parts": parts}, "finishReason": reason, "finishMessage": "Said by Google."}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
    })
}

fn ok(body: Value) -> Answer {
    Answer::json(200, body)
}
