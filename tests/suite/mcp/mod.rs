mod access;
mod approval;
mod client;
mod hosts;
mod ids;
mod interop;
mod links;
mod manners;
mod questions;
mod real;
mod restarts;
mod result_properties;
mod results;
mod serving;
mod signing_in;
mod sloppy_clients;
mod sloppy_servers;
mod users;
mod wrapped;

use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tool_sdk::{Json, RunContext, Runtime, Tool, ToolContext, ToolRuntime, tool, tool_fn};

use crate::support::definition;
use crate::support::mcp::{Raw, foreign_sending, listen, server, status, through};

async fn names(runtime: &Runtime) -> Vec<String> {
    runtime
        .definitions(&RunContext::default())
        .await
        .unwrap()
        .iter()
        .map(|tool| tool.name().to_owned())
        .collect()
}

/// Counts.
#[tool(title = "Counter", read_only)]
async fn count() -> Json<Vec<u8>> {
    Json(vec![1, 2])
}

/// A tool that waits for `release`, and a place to watch its context from.
fn waiter(release: Arc<Notify>) -> (impl Tool, Arc<Mutex<Option<ToolContext>>>) {
    let held: Arc<Mutex<Option<ToolContext>>> = Arc::default();
    let slot = held.clone();
    let wait = tool_fn(definition("wait"), move |_, cx| {
        *slot.lock().unwrap() = Some(cx);
        let release = release.clone();
        async move { release.notified().await }
    });
    (wait, held)
}
