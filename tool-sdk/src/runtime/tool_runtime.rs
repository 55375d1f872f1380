//! What a loop needs from its tools.

use std::sync::Arc;

use async_trait::async_trait;

use super::forward::{Forwarded, Recipient};
use crate::error::Error;
use crate::run::{Batch, RunContext, Settings};
use crate::schema::ToolDefinition;
use crate::transcript::{ToolResult, Transcript};

/// Everything that an agent loop needs from its tools. [`Runtime`](crate::Runtime) is the stock implementation;
/// wrap one to change a part of what it does.
///
/// All four methods are required, so that a wrapper cannot lose the inner policy by accident.
///
#[doc = include_str!("../reference/ToolRuntime.md")]
#[async_trait]
pub trait ToolRuntime: Send + Sync {
    /// The limits, the policy, the hooks and the store. A loop heeds them around its requests.
    fn settings(&self) -> &Settings;

    /// The tools on offer, in a stable order.
    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error>;

    /// Runs the calls of `batch` and answers each exactly once, in order. Whatever goes wrong becomes an error result.
    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult>;

    /// Decides what `to` gets of `transcript`. It changes nothing, though it may ask a [`Converter`](crate::Converter).
    ///
    /// A model's view counts once it is [recorded](Forwarded::record_in). A wrapper passes on the
    /// whole transcript, and may [change the view](Forwarded::messages_mut) that comes back.
    async fn forward(
        &self,
        transcript: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error>;
}

/// Who forwarded content is for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Destination<'a> {
    /// A model. It gets [`Forwarded::messages`], with images fitted, budgeted and placed for it.
    Model(&'a Recipient),
    /// Whoever started a run, at its end. [`Forwarded::response`] is the final text, and then the
    /// newest images and other files as their tools returned them.
    Caller,
    /// A caller who is shown each result, such as an MCP client or a chat's page. [`Forwarded::response`] has
    /// the parts of the results in their order, under the same policy.
    Results,
    /// The host's log or console. [`Forwarded::response`] is text that describes media without
    /// holding it. It covers every part, whatever its audience.
    Observer,
}

macro_rules! forward_runtime {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<T: ToolRuntime + ?Sized> ToolRuntime for $pointer {
            fn settings(&self) -> &Settings {
                (**self).settings()
            }

            async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
                (**self).definitions(cx).await
            }

            async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
                (**self).gather(batch, cx).await
            }

            async fn forward(&self, transcript: &Transcript, to: Destination<'_>, cx: &RunContext) -> Result<Forwarded, Error> {
                (**self).forward(transcript, to, cx).await
            }
        }
    )*};
}

forward_runtime!(Arc<T>, Box<T>, &T);
