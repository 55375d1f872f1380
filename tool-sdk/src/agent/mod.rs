//! The agent loop, and what a run gives and streams.
//!
//! Start at [`Agent`].

mod batch;
mod builder;
mod delegate;
mod event;
mod hooks;
mod run;
mod stream;
mod task;
mod turns;
mod typed;

use std::fmt;
use std::sync::Arc;

use crate::model::Model;
use crate::run::Settings;
use crate::runtime::ToolRuntime;

pub use crate::run::ToolEnd;
pub use builder::AgentBuilder;
pub use event::{Delegated, Event};
pub use run::{Run, RunError};
pub use stream::RunStream;
pub use task::Task;
pub use typed::TypedRun;

/// A model with instructions and tools. It asks the model, answers its calls, and asks again
/// until the model has no more.
///
/// An agent keeps nothing between runs, so one serves any number at once. Cloning is cheap.
///
/// It is a [`Tool`](crate::Tool) too: give it to another agent, and its answer arrives there with
/// the images that its own tools returned.
///
/// ```
/// # #[cfg(feature = "testing")] #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
/// use tool_sdk::{Agent, serde_json::json, testing::ScriptedModel, tool};
///
/// /// Adds two numbers.
/// #[tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// let model = ScriptedModel::new().call("add", json!({"a": 2, "b": 3})).say("It is 5.");
/// let agent = Agent::builder(model).instructions("Be brief.").tool(Add).build()?;
/// assert_eq!(agent.run("What is 2 + 3?").await?.text(), "It is 5.");
/// # Ok(()) }
/// # #[cfg(not(feature = "testing"))] fn main() {}
/// ```
///
#[doc = include_str!("../reference/Agent.md")]
#[derive(Clone)]
pub struct Agent(Arc<AgentFields>);

struct AgentFields {
    name: String,
    description: Option<String>,
    instructions: String,
    takes_attachments: bool,
    model: Box<dyn Model>,
    fallbacks: Vec<Box<dyn Model>>,
    summariser: Option<Box<dyn Model>>,
    runtime: Box<dyn ToolRuntime>,
    /// Whether the host has wrapped the stock runtime.
    has_own_runtime: bool,
    /// The builder's. They hold whatever runtime the agent was given.
    settings: Settings,
    /// Whether any of its tools may change things.
    may_write: bool,
}

impl Agent {
    /// Starts an agent on `model`.
    pub fn builder(model: impl Model + 'static) -> AgentBuilder {
        AgentBuilder::new(Box::new(model))
    }

    /// The name for metrics, events and delegation.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Runs to the end, with plain requests. `task` is text, a [`Prompt`](crate::Prompt) or a [`Task`].
    ///
    /// Dropping the future stops the work.
    ///
    /// # Errors
    ///
    /// A tool's error does not fail the run, as the model reads it and goes on. These do, and
    /// [`RunError::run`] then has the transcript, the files and the usage so far:
    ///
    /// | Its [kind](crate::ErrorKind) | Cause |
    /// |---|---|
    /// | `Paused` | A call waits for approval. Go on with [`Task::resume`] and a decision. |
    /// | `TurnLimit`, `TokenLimit` | One of the [`Limits`](crate::Limits) was reached. |
    /// | `Cancelled` | The run's context was cancelled. |
    /// | `Tool` | A tool's error was [fatal](crate::ToolError::fatal). |
    /// | `Config` | The task cannot work, as when it decides a call that is no longer pending. |
    /// | `ContextTooLong` | Not even the smallest request fits the model. |
    /// | Any other | The model failed after its retries and fallbacks, or a hook failed. |
    pub async fn run<'a>(&self, task: impl Into<Task<'a>>) -> Result<Run, RunError> {
        turns::drive(&self.0, task.into(), None, None).await
    }

    /// Runs as [`run`](Self::run) does, with streamed requests, yielding events on the way.
    ///
    /// # Errors
    ///
    /// A run that fails as [`run`](Self::run) does ends with that error as its last item.
    pub fn stream<'a>(&self, task: impl Into<Task<'a>>) -> RunStream<'a> {
        let (agent, task) = (self.clone(), task.into());
        RunStream::new(|watcher| async move {
            Ok((turns::drive(&agent.0, task, Some(watcher), None).await?, ()))
        })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("name", &self.name())
            .field("model", &self.0.model.name())
            .finish_non_exhaustive()
    }
}
