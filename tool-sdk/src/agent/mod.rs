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
    /// A failed run's error keeps its transcript and images. Dropping the future stops the work.
    pub async fn run<'a>(&self, task: impl Into<Task<'a>>) -> Result<Run, RunError> {
        turns::drive(&self.0, task.into(), None, None).await
    }

    /// Runs as [`run`](Self::run) does, with streamed requests, yielding events on the way.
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
