//! Where the host steps in.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::RunContext;
use crate::error::Error;
use crate::schema::ToolDefinition;
use crate::transcript::{Message, ToolCall, ToolResult};

/// Watches and steers runs and calls. Implement the methods that you need.
///
/// Hooks run in the order that they were added: the agent's or runtime's first, then the
/// [run's](RunContext::with_hook).
///
/// Each method but `before_call` has [`hook_timeout`](crate::Limits::hook_timeout) to finish in.
/// Once the run is cancelled, `after_call` and `run_end` have two more seconds. If a hook panics or
/// runs out of time around a call, none of the call's content goes anywhere. At either end of a
/// run, it makes the run fail with an error that keeps the transcript.
///
/// ```
/// use tool_sdk::{CallInfo, Decision, Hook, async_trait};
///
/// struct ReadOnly;
///
/// #[async_trait]
/// impl Hook for ReadOnly {
///     async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
///         match call.definition().and_then(|tool| tool.read_only()) {
///             Some(true) => Decision::Allow,
///             _ => Decision::Deny("This account may only read.".into()),
///         }
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync {
    /// Runs before an agent's first request. An error ends the run.
    async fn run_start(&self, _run: &RunInfo<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Runs once a call's arguments are repaired and valid. It may wait, as for a person's
    /// approval: the call's timeout has not started, and cancelling the run still ends the wait.
    async fn before_call(&self, _call: &CallInfo<'_>) -> Decision {
        Decision::Allow
    }

    /// Runs for every result, errors included, before anything else sees it.
    async fn after_call(&self, _call: &CallInfo<'_>, _result: &mut ToolResult) {}

    /// Runs when an agent's run ends, also in failure, unless its future was dropped.
    async fn run_end(&self, _run: &RunInfo<'_>) {}
}

macro_rules! forward_hook {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<T: Hook + ?Sized> Hook for $pointer {
            async fn run_start(&self, run: &RunInfo<'_>) -> Result<(), Error> {
                (**self).run_start(run).await
            }

            async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
                (**self).before_call(call).await
            }

            async fn after_call(&self, call: &CallInfo<'_>, result: &mut ToolResult) {
                (**self).after_call(call, result).await;
            }

            async fn run_end(&self, run: &RunInfo<'_>) {
                (**self).run_end(run).await;
            }
        }
    )*};
}

forward_hook!(Arc<T>, Box<T>, &T);

/// What a hook wants done with a call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Decision {
    /// Go on.
    Allow,
    /// Do not run it, and tell the model why. Later hooks are not asked.
    Deny(String),
    /// Go on with these arguments, which are checked against the schema again.
    Change(Value),
}

/// The call that a hook is asked about.
#[derive(Clone, Copy)]
pub struct CallInfo<'a> {
    call: &'a ToolCall,
    definition: Option<&'a ToolDefinition>,
    arguments: &'a Value,
    context: &'a RunContext,
}

impl<'a> CallInfo<'a> {
    /// Describes a call, for testing a hook or running it from a runtime of your own.
    pub fn new(
        call: &'a ToolCall,
        definition: Option<&'a ToolDefinition>,
        arguments: &'a Value,
        context: &'a RunContext,
    ) -> Self {
        Self {
            call,
            definition,
            arguments,
            context,
        }
    }

    /// The call as the model made it.
    pub fn call(&self) -> &'a ToolCall {
        self.call
    }

    /// The tool; `None` only after a call to an unknown one.
    pub fn definition(&self) -> Option<&'a ToolDefinition> {
        self.definition
    }

    /// The arguments after repair and earlier hooks; null after a call whose arguments were invalid.
    pub fn arguments(&self) -> &'a Value {
        self.arguments
    }

    /// The run's context.
    pub fn context(&self) -> &'a RunContext {
        self.context
    }
}

impl fmt::Debug for CallInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CallInfo").field(self.call).finish()
    }
}

/// The run that a hook is told about.
#[derive(Clone, Copy, Debug)]
pub struct RunInfo<'a> {
    agent: &'a str,
    messages: &'a [Message],
    error: Option<&'a Error>,
    context: &'a RunContext,
}

impl<'a> RunInfo<'a> {
    /// Describes a run, for testing a hook or running it from a loop of your own.
    pub fn new(
        agent: &'a str,
        messages: &'a [Message],
        error: Option<&'a Error>,
        context: &'a RunContext,
    ) -> Self {
        Self {
            agent,
            messages,
            error,
            context,
        }
    }

    /// The agent's name.
    pub fn agent(&self) -> &'a str {
        self.agent
    }

    /// The conversation so far.
    pub fn messages(&self) -> &'a [Message] {
        self.messages
    }

    /// Why the run failed, if it has ended that way.
    pub fn error(&self) -> Option<&'a Error> {
        self.error
    }

    /// The run's context.
    pub fn context(&self) -> &'a RunContext {
        self.context
    }
}

#[derive(Clone, Default)]
pub(crate) struct Hooks(pub Vec<Arc<dyn Hook>>);

impl Hooks {
    /// These hooks, then the run's.
    pub(crate) fn and_those_of<'a>(
        &'a self,
        cx: &'a RunContext,
    ) -> impl Iterator<Item = &'a Arc<dyn Hook>> + Clone + Send {
        self.0.iter().chain(&cx.hooks().0)
    }
}
