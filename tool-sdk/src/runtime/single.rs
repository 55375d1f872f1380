//! One call with no loop around it, as a server, the command line and the test kit make.

use super::ToolRuntime;
use crate::assets::Files;
use crate::error::Error;
use crate::run::{Batch, RunContext};
use crate::transcript::{Decision, ToolCall, ToolResult, Transcript};

pub(crate) struct SingleCall<'a> {
    pub runtime: &'a dyn ToolRuntime,
    pub call: &'a ToolCall,
    pub files: &'a Files,
    pub cx: &'a RunContext,
}

impl ToolResult {
    /// The calls that this result waits for: its own, or those of the agent that serves it.
    pub(crate) fn awaited_calls(&self) -> Vec<ToolCall> {
        Transcript::from_iter([vec![self.clone()]]).pending_calls()
    }
}

impl SingleCall<'_> {
    pub(crate) async fn start(&self) -> ToolResult {
        self.gather(Batch::with_files([self.call.clone()], self.files))
            .await
    }

    /// Goes on from the result `paused`, with one decision for each of its [awaited calls](ToolResult::awaited_calls).
    pub(crate) async fn resume(
        &self,
        paused: ToolResult,
        decisions: Vec<Decision>,
    ) -> Result<ToolResult, Error> {
        let ids = paused
            .awaited_calls()
            .into_iter()
            .map(|call| call.id().to_owned());
        let calls =
            Transcript::from_iter([vec![paused]]).resumed_calls(ids.zip(decisions).collect())?;
        Ok(self.gather(Batch::resumed(calls, self.files)).await)
    }

    /// Runs the call for a person who has approved whatever it leads to.
    #[cfg(any(feature = "cli", feature = "testing"))]
    pub(crate) async fn run_approved(&self) -> Result<ToolResult, Error> {
        let mut result = self.start().await;
        while let count @ 1.. = result.awaited_calls().len()
            && !self.cx.is_cancelled()
        {
            result = self.resume(result, vec![Decision::Allow; count]).await?;
        }
        Ok(result)
    }

    async fn gather(&self, batch: Batch) -> ToolResult {
        let mut results = self.runtime.gather(&batch, self.cx).await;
        results
            .pop()
            .unwrap_or_else(|| ToolResult::interrupted(self.call))
    }
}
