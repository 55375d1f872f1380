//! Runs the hooks at either end of a run.

use super::AgentFields;
use crate::error::Error;
use crate::run::{RunInfo, bounded};
use crate::sync::Grace;

pub(super) async fn run_start(agent: &AgentFields, run: &RunInfo<'_>) -> Result<(), Error> {
    let (cx, grace) = (run.context(), Grace::default());
    let limit = cx.lowered(agent.settings.limits.clone()).hook_timeout();
    for hook in agent.runtime.settings().hooks_with(cx) {
        let starting = async { hook.run_start(run).await };
        let outcome = async { bounded("run_start", starting, limit, &grace, cx).await? };
        cx.unless_cancelled(Box::pin(outcome)).await?;
    }
    Ok(())
}

/// Every hook hears of the end, whatever the ones before it did. The error is that of the first to fail.
pub(super) async fn run_end(agent: &AgentFields, run: &RunInfo<'_>) -> Result<(), Error> {
    let (cx, grace) = (run.context(), Grace::default());
    let limit = cx.lowered(agent.settings.limits.clone()).hook_timeout();
    let mut outcome = Ok(());
    for hook in agent.runtime.settings().hooks_with(cx) {
        let ending = async { hook.run_end(run).await };
        if let Err(error) = bounded("run_end", ending, limit, &grace, cx).await {
            // The run's own error, if it has one, is the one that the host gets.
            tracing::warn!(%error, "a hook did not finish");
            outcome = outcome.and(Err(error));
        }
    }
    outcome
}
