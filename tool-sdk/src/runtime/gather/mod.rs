//! Answers every call exactly once, whatever its tool or the hooks do.

mod attempt;
mod call;
mod intake;
mod review;

use futures_util::{FutureExt, StreamExt, stream};

use super::registry::Snapshot;
use super::stock::Settings;
use crate::run::RunContext;
use crate::sync::Grace;
use crate::transcript::{ToolCall, ToolResult};

/// What the calls of one `gather` share.
struct Batch<'a> {
    settings: &'a Settings,
    tools: &'a Snapshot,
    run: &'a RunContext,
    /// For all the reviews together, so that a long batch ends no later than a short one.
    grace: Grace,
}

/// The calls are polled within the caller's task, so dropping this future stops them all.
pub(super) async fn gather(
    settings: &Settings,
    tools: &Snapshot,
    calls: &[ToolCall],
    run: &RunContext,
) -> Vec<ToolResult> {
    let batch = Batch {
        settings,
        tools,
        run,
        grace: Grace::default(),
    };
    let answer = |index: usize| call::answer(&batch, &calls[index]);
    if calls.len() == 1 {
        return vec![answer(0).await];
    }
    let numbered =
        stream::iter(0..calls.len()).map(|index| answer(index).map(move |result| (index, result)));
    let mut results: Vec<(usize, ToolResult)> = Box::pin(
        numbered
            .buffer_unordered(settings.limits.max_concurrent_calls())
            .collect(),
    )
    .await;
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
