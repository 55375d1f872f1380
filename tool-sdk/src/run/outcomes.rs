//! What is known of a batch's calls while it runs: for its events, and in case the run's future is dropped.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::mpsc::UnboundedSender;

use crate::sync::lock;
use crate::transcript::{ToolCall, ToolResult};

/// The stock runtime writes here and the agent reads, as `gather` returns nothing before its end.
#[derive(Default)]
pub(crate) struct Outcomes(Mutex<Option<Open>>);

#[derive(Default)]
struct Open {
    /// By [`ToolCall::identity`]. A batch may hold the very same call twice.
    by_call: HashMap<usize, Vec<ToolResult>>,
    listener: Option<UnboundedSender<(ToolCall, ToolResult)>>,
}

impl Outcomes {
    /// Does nothing unless an agent is waiting for a batch.
    pub(crate) fn note(&self, call: &ToolCall, result: &ToolResult) {
        if let Some(open) = &mut *lock(&self.0) {
            open.by_call
                .entry(call.identity())
                .or_default()
                .push(result.clone());
            if let Some(listener) = &open.listener {
                let _ = listener.send((call.clone(), result.clone()));
            }
        }
    }
}

#[cfg(feature = "agent")]
impl Outcomes {
    pub(crate) fn open(&self, listener: Option<UnboundedSender<(ToolCall, ToolResult)>>) {
        *lock(&self.0) = Some(Open {
            listener,
            ..Open::default()
        });
    }

    /// What was noted for each of `calls` since [`open`](Self::open).
    pub(crate) fn close(&self, calls: &[ToolCall]) -> Vec<Option<ToolResult>> {
        let mut open = lock(&self.0).take().unwrap_or_default();
        let noted = |call: &ToolCall| open.by_call.get_mut(&call.identity())?.pop();
        calls.iter().map(noted).collect()
    }
}
