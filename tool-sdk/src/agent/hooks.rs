//! Runs the hooks at either end of a run, and turns a hang or a panic in one into an error.

use super::Inner;
use crate::error::{Error, ErrorKind};
use crate::run::RunInfo;
use crate::sync::{Grace, Interruption};

pub(super) async fn run_start(agent: &Inner, run: &RunInfo<'_>) -> Result<(), Error> {
    let (cx, grace) = (run.context(), Grace::default());
    for hook in agent.hooks.and_those_of(cx) {
        let starting = async { hook.run_start(run).await };
        let bounded = grace.wait(starting, agent.limits.hook_timeout(), cx.cancellation());
        let outcome = async { bounded.await.map_err(|cause| failure("run_start", cause))? };
        cx.unless_cancelled(Box::pin(outcome)).await?;
    }
    Ok(())
}

/// Every hook hears of the end, whatever the ones before it did. The error is that of the first to fail.
pub(super) async fn run_end(agent: &Inner, run: &RunInfo<'_>) -> Result<(), Error> {
    let (cx, grace) = (run.context(), Grace::default());
    let mut outcome = Ok(());
    for hook in agent.hooks.and_those_of(cx) {
        let ending = async { hook.run_end(run).await };
        if let Err(cause) = grace
            .wait(ending, agent.limits.hook_timeout(), cx.cancellation())
            .await
        {
            let error = failure("run_end", cause);
            // The run's own error, if it has one, is the one that the host gets.
            tracing::warn!(%error, "a hook did not finish");
            outcome = outcome.and(Err(error));
        }
    }
    outcome
}

fn failure(method: &str, cause: Interruption) -> Error {
    match cause {
        Interruption::Cancelled => Error::cancelled(),
        Interruption::TimedOut(limit) => Error::new(
            ErrorKind::Timeout,
            format!(
                "a hook's `{method}` did not finish within {limit:?}; make it quicker, or raise `hook_timeout`"
            ),
        ),
        // A delegate's error goes to the model above, so the panic's own words are only the source.
        Interruption::Panicked(text) => Error::new(
            ErrorKind::Other,
            format!("a hook's `{method}` panicked; this error's source has its message"),
        )
        .with_source(text),
    }
}
