//! What a tool knows about the call that it is serving.

use std::any::Any;
use std::fmt;

use super::serving::Serving;
use crate::opaque::Shared;
use crate::run::Progress;

/// The call that a tool is serving. Take it as a `&ToolContext` parameter, which the model does not see.
///
/// `ToolContext::default()` serves for calling a tool's function directly: it holds no values and
/// is never cancelled. To give it values, make it from a `RunContext`. Cloning is cheap.
#[derive(Clone, Default)]
pub struct ToolContext(pub(super) Shared<Serving>);

impl ToolContext {
    /// An id that no other call has, in any conversation, and that is the same when a saved call is
    /// resumed. Use it as the idempotency key of a payment. It is not the id that the model gave the call.
    pub fn call_id(&self) -> &str {
        self.0.call_id()
    }

    /// The value of type `T` that the host put in the run's context, such as the signed-in user.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.0.get()
    }

    /// Whether the call was cancelled, timed out or abandoned. An async tool is simply dropped
    /// then; a plain `fn` cannot be, so a long one should look at this.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled), for work that the tool has spawned.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }

    /// Tells observers and MCP clients how far the call has come.
    pub fn progress(&self, progress: Progress) {
        self.0.report(progress);
    }
}

impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext")
            .field("call_id", &self.call_id())
            .finish_non_exhaustive()
    }
}
