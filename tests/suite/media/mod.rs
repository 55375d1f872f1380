//! Documents, sound and other files, from a tool to any model and to the caller.

mod converters;
mod coordinates;
mod documents;
mod fitting;
mod judged;
mod pdf_text;
mod pictures;
mod refusals;
mod returning;
mod sound;
mod tiff;

use serde_json::Value;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, AgentBuilder, Capabilities, Forwarded, ModelRequest, ToolResponse};

use crate::support::{conversation, native, stock, view};

/// What `model` gets of one result.
async fn sent(response: impl Into<ToolResponse>, model: Capabilities) -> Forwarded {
    view(&stock(), &conversation([response.into()]), model).await
}

fn request(view: &Forwarded) -> ModelRequest {
    ModelRequest::new(view.messages())
}

fn takes_all() -> Capabilities {
    native().with_documents(true).with_audio(true)
}

/// An agent whose model calls `fetch`, which returns `response`, and then goes on with `rest`.
fn fetching(
    response: impl Into<ToolResponse>,
    capabilities: Capabilities,
    rest: &[(&str, Value)],
) -> (AgentBuilder, ScriptedModel) {
    let mut model = ScriptedModel::new()
        .with_capabilities(capabilities)
        .call("fetch", serde_json::json!({}));
    for (tool, arguments) in rest {
        model = model.call(tool, arguments.clone());
    }
    let model = model.say("Done.");
    (
        Agent::builder(model.clone()).tool(crate::support::returning("fetch", response)),
        model,
    )
}
