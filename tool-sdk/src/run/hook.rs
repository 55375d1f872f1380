//! Where the host steps in.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::{BatchCall, RunContext};
use crate::content::SentImage;
use crate::error::{Error, ErrorKind};
use crate::schema::ToolDefinition;
use crate::sync::{Grace, Interruption};
use crate::transcript::{Decision, Message, Reply, ToolCall, ToolResult, Usage};

/// Watches and steers runs and calls. Implement the methods that you need.
///
/// A hook serves everything below the place where it was added: delegates, the summariser, converters
/// and the typed answer. The nearest hooks run first, in the order that they were added: an agent's or
/// runtime's own, then those of each agent above it, and last the [run's](RunContext::with_hook).
///
/// Each async method but `before_call` has [`hook_timeout`](crate::Limits::hook_timeout) to finish in.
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
///
#[doc = include_str!("../reference/Hook.md")]
#[async_trait]
pub trait Hook: Send + Sync {
    /// Runs before an agent's first request. An error ends the run.
    async fn run_start(&self, _run: &RunInfo<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Runs before each request to a model, including a summary, a description and the smaller retry
    /// of a rejected request. An error ends the run that made the request.
    async fn before_request(&self, _request: &RequestInfo<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Runs after each reply, once its tokens are counted. An error ends the run, and the reply is not kept.
    async fn after_reply(&self, _request: &RequestInfo<'_>, _reply: &Reply) -> Result<(), Error> {
        Ok(())
    }

    /// Runs once a call's arguments are repaired and valid. It may wait, as for a person's
    /// approval: the call's timeout has not started, and cancelling the run still ends the wait.
    ///
    /// A call that was [deferred](Decision::Defer) comes here again once it [is approved](CallInfo::decision).
    /// It can then still be denied, but not deferred, and is changed only if the host has changed it.
    async fn before_call(&self, _call: &CallInfo<'_>) -> Decision {
        Decision::Allow
    }

    /// Gives `text` without what nobody may read, or `None` to leave it as it is.
    ///
    /// It gets all text that comes from a tool: text parts, errors, resources, text files, links,
    /// structured values, progress messages, what it stores, the pages of a PDF and what a converter gives. A model
    /// gets no picture of a page that it has changed. It does not see into images or sounds.
    fn redact(&self, _text: &str) -> Option<String> {
        None
    }

    /// Runs for every result, errors included, after [`redact`](Self::redact) and before anything else sees it. A deferred call has none until it is decided.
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

            async fn before_request(&self, request: &RequestInfo<'_>) -> Result<(), Error> {
                (**self).before_request(request).await
            }

            async fn after_reply(&self, request: &RequestInfo<'_>, reply: &Reply) -> Result<(), Error> {
                (**self).after_reply(request, reply).await
            }

            async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
                (**self).before_call(call).await
            }

            fn redact(&self, text: &str) -> Option<String> {
                (**self).redact(text)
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

/// The call that a hook is asked about.
#[derive(Clone, Copy)]
pub struct CallInfo<'a> {
    call: &'a ToolCall,
    definition: Option<&'a ToolDefinition>,
    arguments: &'a Value,
    context: &'a RunContext,
    in_batch: Option<&'a BatchCall>,
}

impl<'a> CallInfo<'a> {
    /// Describes a call, for testing a hook.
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
            in_batch: None,
        }
    }

    pub(crate) fn of(self, in_batch: &'a BatchCall) -> Self {
        Self {
            in_batch: Some(in_batch),
            ..self
        }
    }

    /// What the host has decided, if the call was deferred and has come back.
    pub fn decision(&self) -> Option<&'a Decision> {
        self.in_batch?.decision()
    }

    /// The call as the model made it. One that came through `call_tool` has the real tool's name and arguments.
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

    /// The same as [`ToolContext::images_in_view`](crate::ToolContext::images_in_view).
    pub fn images_in_view(&self) -> Vec<SentImage> {
        self.in_batch
            .map(|call| call.images_in_view().to_vec())
            .unwrap_or_default()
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

/// The request to a model that a hook is told about.
#[derive(Clone, Copy, Debug)]
pub struct RequestInfo<'a> {
    model: &'a str,
    messages: &'a [Message],
    context: &'a RunContext,
}

impl<'a> RequestInfo<'a> {
    /// Describes a request, for testing a hook.
    pub fn new(model: &'a str, messages: &'a [Message], context: &'a RunContext) -> Self {
        Self {
            model,
            messages,
            context,
        }
    }

    /// The model's name.
    pub fn model(&self) -> &'a str {
        self.model
    }

    /// What the model is sent, which is its view of the conversation.
    pub fn messages(&self) -> &'a [Message] {
        self.messages
    }

    /// The tokens of the whole run so far: those of the agent that the host started, and of all its delegates.
    pub fn total_usage(&self) -> Usage {
        self.context.spending().of_whole_run()
    }

    /// The run's context.
    pub fn context(&self) -> &'a RunContext {
        self.context
    }
}

/// Waits for a hook's `method`, and turns a hang or a panic in it into an error.
pub(crate) async fn bounded<T>(
    method: &str,
    work: impl Future<Output = T>,
    limit: Duration,
    grace: &Grace,
    cx: &RunContext,
) -> Result<T, Error> {
    grace.wait(work, limit, cx.cancellation()).await.map_err(|cause| match cause {
        Interruption::Cancelled => Error::cancelled(),
        Interruption::TimedOut(limit) => Error::new(
            ErrorKind::Timeout,
            format!("a hook's `{method}` did not finish within {limit:?}; make it quicker, or raise `hook_timeout`"),
        ),
        // A delegate's error goes to the model above, so the panic's own words are only the source.
        Interruption::Panicked(text) => Error::new(ErrorKind::Other, format!("a hook's `{method}` panicked; this error's source has its message")).with_source(text),
    })
}

/// What `hooks` make of `text`; `None` if they leave it as it is. It panics if one of them does.
pub(crate) fn redacted_unguarded<'a>(
    hooks: impl IntoIterator<Item = &'a Arc<dyn Hook>>,
    text: &str,
) -> Option<String> {
    let mut changed: Option<String> = None;
    for hook in hooks {
        changed = hook.redact(changed.as_deref().unwrap_or(text)).or(changed);
    }
    changed.filter(|new| new != text)
}

/// The same, with a note in the place of `text` if a hook panics.
pub(crate) fn redacted<'a>(
    hooks: impl IntoIterator<Item = &'a Arc<dyn Hook>>,
    text: &str,
) -> Option<String> {
    catch_unwind(AssertUnwindSafe(|| redacted_unguarded(hooks, text))).unwrap_or_else(|_| {
        tracing::error!("a hook's `redact` panicked");
        Some("[A text is left out here, as the host's review of it failed.]".to_owned())
    })
}
