//! What is known of a batch's calls while it runs, in case the run's future is dropped.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::sync::lock;
use crate::transcript::{ToolCall, ToolResult};

/// The stock runtime writes here and the agent reads, as a dropped `gather` can return nothing.
#[derive(Default)]
pub(crate) struct Outcomes(Mutex<Option<ByCall>>);

/// By [`ToolCall::identity`]. A batch may hold the very same call twice.
type ByCall = HashMap<usize, Vec<ToolResult>>;

impl Outcomes {
    /// Does nothing unless an agent is waiting for a batch.
    pub(crate) fn note(&self, call: &ToolCall, result: &ToolResult) {
        if let Some(outcomes) = &mut *lock(&self.0) {
            outcomes
                .entry(call.identity())
                .or_default()
                .push(result.clone());
        }
    }
}

#[cfg(feature = "agent")]
impl Outcomes {
    pub(crate) fn open(&self) {
        *lock(&self.0) = Some(ByCall::new());
    }

    /// What was noted for each of `calls` since [`open`](Self::open).
    pub(crate) fn close(&self, calls: &[ToolCall]) -> Vec<Option<ToolResult>> {
        let mut outcomes = lock(&self.0).take().unwrap_or_default();
        let noted = |call: &ToolCall| outcomes.get_mut(&call.identity())?.pop();
        calls.iter().map(noted).collect()
    }
}
