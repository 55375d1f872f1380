//! Gathers results, and forwards them.

mod answer_files;
mod builtin;
mod converter;
mod final_answer;
mod forward;
mod gather;
mod known;
mod registry;
mod stock;
pub(crate) mod telemetry;

use std::sync::Arc;

use async_trait::async_trait;

use crate::error::Error;
use crate::model::Capabilities;
use crate::run::RunContext;
use crate::schema::ToolDefinition;
use crate::transcript::{Message, ToolCall, ToolResult};

pub use converter::Converter;
pub use final_answer::FinalAnswer;
pub use forward::{Delivery, Forwarded};

pub use stock::{Runtime, RuntimeBuilder};

#[cfg(feature = "agent")]
pub(crate) use final_answer::Declined;
pub(crate) use forward::Unsummarised;

/// Everything that an agent loop needs from its tools. [`Runtime`] is the stock implementation;
/// wrap one to change a part of what it does.
///
/// All three methods are required, so that a wrapper cannot lose the inner policy by accident.
#[async_trait]
pub trait ToolRuntime: Send + Sync {
    /// The tools on offer, in a stable order.
    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error>;

    /// Runs `calls` and answers each exactly once, in order. Whatever goes wrong becomes an error result.
    async fn gather(&self, calls: &[ToolCall], cx: &RunContext) -> Vec<ToolResult>;

    /// Decides what `to` gets of `messages`, which it leaves as they are.
    ///
    /// For the model, pass the whole conversation before each request: budgets hold over all of it,
    /// and the same history always gives the same view. [`ModelTurn`](crate::ModelTurn) does that,
    /// and also has the budget count the instructions.
    async fn forward(
        &self,
        messages: &[Message],
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error>;
}

/// Who forwarded content is for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Destination<'a> {
    /// A model. It gets [`Forwarded::messages`], with images fitted, budgeted and placed for it.
    Model(&'a Capabilities),
    /// Whoever started the work. Of a run, [`Forwarded::response`] is the final text and then the
    /// newest images and other files as their tools returned them; of results alone, their parts in order.
    Caller,
    /// The host's log or console. [`Forwarded::response`] is text that describes media without
    /// holding it. It covers every part, whatever its audience.
    Observer,
}

macro_rules! forward_runtime {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<T: ToolRuntime + ?Sized> ToolRuntime for $pointer {
            async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
                (**self).definitions(cx).await
            }

            async fn gather(&self, calls: &[ToolCall], cx: &RunContext) -> Vec<ToolResult> {
                (**self).gather(calls, cx).await
            }

            async fn forward(&self, messages: &[Message], to: Destination<'_>, cx: &RunContext) -> Result<Forwarded, Error> {
                (**self).forward(messages, to, cx).await
            }
        }
    )*};
}

forward_runtime!(Arc<T>, Box<T>, &T);
