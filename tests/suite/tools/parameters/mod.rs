//! Files as a tool's parameters, and the macro in daily use.

mod across;
mod by_id;
mod daily_use;
mod order;
mod properties;

use serde_json::Value;
use tool_sdk::{
    Blob, Image, RunContext, Runtime, ToolCall, ToolResult, ToolRuntime, Transcript, tool,
};

use crate::support::native;

/// Says which bytes it got.
#[tool]
fn inspect(
    /// What to look at.
    image: Image,
) -> String {
    format!("got {}", image.data().id())
}

fn short(data: &Blob) -> String {
    data.id().to_string()[..8].to_owned()
}

/// A call by a model that has been shown `transcript`.
async fn call_in(
    runtime: &Runtime,
    transcript: &Transcript,
    tool: &str,
    arguments: Value,
) -> ToolResult {
    let cx = RunContext::default();
    runtime
        .forward(transcript, tool_sdk::Destination::Model(&native()), &cx)
        .await
        .unwrap();
    runtime
        .gather(&[ToolCall::new("call", tool, arguments.to_string())], &cx)
        .await
        .remove(0)
}
