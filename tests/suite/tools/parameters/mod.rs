//! Files as a tool's parameters, and the macro in daily use.

mod across;
mod by_id;
mod daily_use;
mod order;
mod properties;

use serde_json::Value;
use tool_sdk::{
    Image, Reply, RunContext, Runtime, ToolCall, ToolResult, ToolRuntime, Transcript, tool,
};

use crate::support::short;

/// Says which bytes it got.
#[tool]
fn inspect(
    /// What to look at.
    image: Image,
) -> String {
    format!("got {}", image.data().id())
}

/// A call by a model that has been shown `transcript`.
async fn call_in(
    runtime: &Runtime,
    transcript: &Transcript,
    tool: &str,
    arguments: Value,
) -> ToolResult {
    let mut transcript = transcript.clone();
    transcript.push(Reply::default().with_call(ToolCall::new("call", tool, arguments.to_string())));
    runtime
        .gather(&transcript.batch(), &RunContext::default())
        .await
        .remove(0)
}
