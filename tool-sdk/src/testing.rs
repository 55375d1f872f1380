//! Tests for tools and agents, with no key and no network.
//!
//! ```
//! use tool_sdk::serde_json::json;
//! use tool_sdk::testing::ScriptedModel;
//! use tool_sdk::{Agent, Error, Image, tool};
//!
//! /// Draws a red dot.
//! #[tool]
//! fn dot() -> Result<Image, Error> {
//!     Image::from_rgb(1, 1, &[255, 0, 0])
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Error> {
//! let model = ScriptedModel::new().call("dot", json!({})).say("A dot.");
//! Agent::builder(model.clone()).tool(Dot).build()?.run("Draw.").await?;
//! assert_eq!(model.requests()[1].images(), [dot()?]);
//! # Ok(()) }
//! ```

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::Value;

use crate::assets::Files;
use crate::error::{Error, ErrorKind};
use crate::media;
use crate::model::{Capabilities, Model, ModelRequest, Placement};
use crate::run::RunContext;
use crate::runtime::{Runtime, SingleCall, ToolRuntime};
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::tool::Tool;
use crate::transcript::{Reply, ToolCall, ToolResult, Transcript};

/// A model that gives prepared replies in order, and records what it is asked.
///
/// Clones share the script and the record: give one to the agent, and keep one to look at.
#[derive(Clone, Debug)]
pub struct ScriptedModel {
    capabilities: Capabilities,
    state: Arc<Mutex<Script>>,
}

#[derive(Debug, Default)]
struct Script {
    script: VecDeque<Result<Reply, Error>>,
    requests: Vec<ModelRequest>,
}

impl Default for ScriptedModel {
    fn default() -> Self {
        Self::new()
    }
}

impl ScriptedModel {
    /// A model with an empty script, which has vision and takes images inside results.
    pub fn new() -> Self {
        Self {
            capabilities: Capabilities::default().with_placement(Placement::InResult),
            state: Arc::default(),
        }
    }

    /// Stands in for a model with these capabilities, such as a [`Wire`](crate::Wire)'s.
    #[must_use]
    pub fn with_capabilities(self, capabilities: Capabilities) -> Self {
        Self {
            capabilities,
            ..self
        }
    }

    /// Adds a turn that calls one tool.
    #[must_use]
    pub fn call(self, tool: &str, arguments: Value) -> Self {
        let turn = {
            let state = lock(&self.state);
            state.script.len() + state.requests.len() + 1
        };
        self.reply(Reply::default().with_call(ToolCall::new(
            format!("call_{turn}"),
            tool,
            arguments.to_string(),
        )))
    }

    /// Adds a turn that answers with text.
    #[must_use]
    pub fn say(self, text: impl Into<String>) -> Self {
        self.reply(Reply::default().with_text(text))
    }

    /// Adds any turn, such as one with parallel calls.
    #[must_use]
    pub fn reply(self, reply: Reply) -> Self {
        lock(&self.state).script.push_back(Ok(reply));
        self
    }

    /// Adds a turn that fails.
    #[must_use]
    pub fn fail(self, error: Error) -> Self {
        lock(&self.state).script.push_back(Err(error));
        self
    }

    /// Every request so far, as a real model would have got it.
    pub fn requests(&self) -> Vec<ModelRequest> {
        lock(&self.state).requests.clone()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    fn name(&self) -> &str {
        "scripted"
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let mut state = lock(&self.state);
        state.requests.push(with_copied_images(request));
        let turn = state.requests.len();
        let ended = || {
            Err(Error::new(
                ErrorKind::Other,
                format!("the script has no turn {turn}; add one with `.say(...)`"),
            ))
        };
        state.script.pop_front().unwrap_or_else(ended)
    }
}

/// A real model keeps nothing of a request. A record that shared its images would keep them in
/// memory, and a test could then pass with an asset store that loses them.
fn with_copied_images(request: &ModelRequest) -> ModelRequest {
    let mut messages = Transcript::from_iter(request.messages().iter().cloned());
    messages.change_data(|data| data.to_vec().into());
    request.with_messages(&messages)
}

/// Calls one tool through the real runtime: repair, validation, timeout, panic guard and image checks.
///
/// A call that needs approval has it. An image that is cut off or damaged comes back as a note, as nobody would get it.
/// Fails only if the tool cannot be registered. For a toolbox, or with a context, build a
/// [`Runtime`] and use [`gather`](ToolRuntime::gather).
pub async fn call(tool: impl Tool + 'static, arguments: Value) -> Result<ToolResult, Error> {
    let call = ToolCall::new("call_1", tool.definition().name(), arguments.to_string());
    let runtime = Runtime::builder().tool(tool).build()?;
    let mut result = run_approved(&runtime, &call, &RunContext::default()).await?;
    // A run would find the damage when it forwards the result, which a test of one tool never does.
    for part in result.parts_in_place() {
        if let Some(image) = part.image()
            && let Err(cause) = media::image::verify(&image).await
        {
            *part.content_mut() = format!(
                "[An image ({}) would not be delivered: {cause}.]",
                image.summary()
            )
            .into();
        }
    }
    Ok(result)
}

/// Calls one tool as [`call`] does, and gives the result as an [`McpServer`](crate::McpServer) would send it to a chat application.
///
/// ```
/// use tool_sdk::serde_json::json;
/// use tool_sdk::{Error, Image, testing, tool};
///
/// /// Draws a wide banner.
/// #[tool]
/// fn banner() -> Result<Image, Error> {
///     Image::from_rgb(2400, 1200, &[200; 3].repeat(2400 * 1200))
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Error> {
/// let served = testing::serve(Banner, json!({})).await?;
/// assert_eq!(served.response().images()[0].dimensions(), Some((2000, 1000)));
/// # Ok(()) }
/// ```
#[cfg(feature = "mcp-server")]
pub async fn serve(tool: impl Tool + 'static, arguments: Value) -> Result<ToolResult, Error> {
    use crate::transcript::CallStatus;

    let call = ToolCall::new("call_1", tool.definition().name(), arguments.to_string());
    let server = crate::mcp::McpServer::new(Runtime::builder().tool(tool).build()?);
    let cx = server.context();
    let result = run_approved(server.runtime(), &call, &cx).await?;
    let served = server.preview(&result, &cx).await?;
    let has_failed_late = served.is_error && !result.is_error();
    let status = if has_failed_late {
        CallStatus::Failed
    } else {
        result.status()
    };
    Ok(ToolResult::from_status(&call, status, served.response))
}

async fn run_approved(
    runtime: &dyn ToolRuntime,
    call: &ToolCall,
    cx: &RunContext,
) -> Result<ToolResult, Error> {
    let files = &Files::None;
    SingleCall {
        runtime,
        call,
        files,
        cx,
    }
    .run_approved()
    .await
}

/// A definition as indented JSON with sorted keys, whichever features serde_json has, for snapshots.
pub fn snapshot(definition: &ToolDefinition) -> String {
    let mut value = serde_json::json!(definition);
    value.sort_all_objects();
    format!("{value:#}\n")
}
