//! Sets up an agent.

use std::fmt;
use std::sync::Arc;

use super::{Agent, AgentFields};
use crate::assets::AssetStore;
use crate::error::Error;
use crate::model::Model;
use crate::run::{Converter, ForwardPolicy, Hook, Limits, RunContext};
use crate::runtime::{Runtime, RuntimeBuilder, ToolRuntime};
use crate::tool::{Tool, Toolbox};

type Wrap = Box<dyn FnOnce(Runtime) -> Box<dyn ToolRuntime> + Send>;

/// Sets up an [`Agent`].
#[must_use]
pub struct AgentBuilder {
    model: Box<dyn Model>,
    fallbacks: Vec<Box<dyn Model>>,
    summariser: Option<Box<dyn Model>>,
    name: String,
    description: Option<String>,
    instructions: String,
    takes_attachments: bool,
    runtime: RuntimeBuilder,
    wrap: Option<Wrap>,
}

impl AgentBuilder {
    pub(super) fn new(model: Box<dyn Model>) -> Self {
        Self {
            model,
            fallbacks: Vec::new(),
            summariser: None,
            name: "agent".to_owned(),
            description: None,
            instructions: String::new(),
            takes_attachments: true,
            runtime: Runtime::builder().recall(true),
            wrap: None,
        }
    }

    /// Sets the name: `agent` by default. Another agent calls this one by it.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Says what the agent is good for, to a model that may delegate to it.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self {
            description: Some(description.into()),
            ..self
        }
    }

    /// Whether an agent that delegates to this one may pass it files of its own conversation, as `attachments`. On by default.
    pub fn attachments(self, takes_attachments: bool) -> Self {
        Self {
            takes_attachments,
            ..self
        }
    }

    /// Sets the system prompt.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self {
            instructions: instructions.into(),
            ..self
        }
    }

    /// Adds a tool, or another agent to delegate to.
    pub fn tool(self, tool: impl Tool + 'static) -> Self {
        Self {
            runtime: self.runtime.tool(tool),
            ..self
        }
    }

    /// Adds the tools of a `#[tool] impl` or an MCP server.
    pub fn tools(self, toolbox: impl Toolbox + 'static) -> Self {
        Self {
            runtime: self.runtime.tools(toolbox),
            ..self
        }
    }

    /// Adds tools that stay out of the request, as [`RuntimeBuilder::searchable_tools`] does.
    pub fn searchable_tools(self, toolbox: impl Toolbox + 'static) -> Self {
        Self {
            runtime: self.runtime.searchable_tools(toolbox),
            ..self
        }
    }

    /// Adds a model that takes over for the rest of a run when those before it are overloaded, out
    /// of quota or cannot be reached. It never repeats a tool, or text that has been streamed.
    pub fn fallback(mut self, model: impl Model + 'static) -> Self {
        self.fallbacks.push(Box::new(model));
        self
    }

    /// Adds a hook for every run of this agent and of those that it delegates to, after the hooks already added.
    pub fn hook(self, hook: impl Hook + 'static) -> Self {
        Self {
            runtime: self.runtime.hook(hook),
            ..self
        }
    }

    /// Adds a converter for files that the model cannot take. The first that accepts a type gets it.
    pub fn converter(self, converter: impl Converter + 'static) -> Self {
        Self {
            runtime: self.runtime.converter(converter),
            ..self
        }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self {
            runtime: self.runtime.limits(limits),
            ..self
        }
    }

    /// Replaces the default policy, which lets every file through.
    pub fn policy(self, policy: ForwardPolicy) -> Self {
        Self {
            runtime: self.runtime.policy(policy),
            ..self
        }
    }

    /// Replaces the default store, which is 256 MiB of memory.
    pub fn assets(self, store: impl AssetStore + 'static) -> Self {
        Self {
            runtime: self.runtime.assets(store),
            ..self
        }
    }

    /// Whether the model gets the `recall` tool, which brings back whatever has left its view. On by default.
    pub fn recall(self, is_on: bool) -> Self {
        Self {
            runtime: self.runtime.recall(is_on),
            ..self
        }
    }

    /// Has `model` sum up the turns that leave the view of a long conversation. The summary is
    /// saved with the transcript. Without one, those turns can only be recalled.
    ///
    /// It reads the summary so far and the new turns, with the first 2,000 bytes of each result and no images. The summary has at most 8,000 bytes
    /// or an eighth of the room, and its tokens count in the run's usage. If it fails, a warning is logged and the run goes on, and it catches up later.
    /// A hook's error around its request ends the run, as for any request.
    pub fn summariser(self, model: impl Model + 'static) -> Self {
        Self {
            summariser: Some(Box::new(model)),
            ..self
        }
    }

    /// Puts a runtime of your own between the loop and the stock one that this builder makes.
    ///
    /// The stock runtime holds the tools. One that does not pass calls on to it gets the hooks
    /// around calls by answering them with [`BatchCall::run`](crate::runtime::BatchCall::run).
    pub fn runtime<R: ToolRuntime + 'static>(
        self,
        wrap: impl FnOnce(Runtime) -> R + Send + 'static,
    ) -> Self {
        Self {
            wrap: Some(Box::new(|stock| Box::new(wrap(stock)))),
            ..self
        }
    }

    /// Finishes the agent.
    ///
    /// # Errors
    ///
    /// It fails as [`RuntimeBuilder::build`] does, or if the model cannot take one of the tools.
    pub fn build(self) -> Result<Agent, Error> {
        let Self {
            model,
            fallbacks,
            summariser,
            name,
            description,
            instructions,
            takes_attachments,
            runtime,
            wrap,
        } = self;
        let stock = runtime.build()?;
        let tools = stock.known_definitions(&RunContext::default());
        for model in std::iter::once(&model).chain(&fallbacks) {
            model.check_tools(&tools)?;
        }
        Ok(Agent(Arc::new(AgentFields {
            name,
            description,
            instructions,
            takes_attachments,
            model,
            fallbacks,
            summariser,
            has_own_runtime: wrap.is_some(),
            settings: stock.settings().clone(),
            may_write: stock.may_write(),
            runtime: match wrap {
                Some(wrap) => wrap(stock),
                None => Box::new(stock),
            },
        })))
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentBuilder")
            .field("name", &self.name)
            .field("model", &self.model.name())
            .finish_non_exhaustive()
    }
}
