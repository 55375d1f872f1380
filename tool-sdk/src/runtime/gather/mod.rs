//! Answers every call exactly once, whatever its tool or the hooks do.

mod attempt;
mod call;
mod files;
mod intake;
mod review;

use futures_util::{StreamExt, stream};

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
    let in_turn = |lane: Vec<usize>| async move {
        let mut results = Vec::with_capacity(lane.len());
        for index in lane {
            results.push((index, answer(index).await));
        }
        stream::iter(results)
    };
    let running = stream::iter(lanes(tools, calls))
        .map(in_turn)
        .buffer_unordered(settings.limits.max_concurrent_calls());
    let mut results: Vec<(usize, ToolResult)> = Box::pin(running.flatten().collect()).await;
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The indexes of the calls that run one after another. All sequential calls share one lane, and any other has its own.
fn lanes(tools: &Snapshot, calls: &[ToolCall]) -> Vec<Vec<usize>> {
    let mut lanes: Vec<Vec<usize>> = Vec::with_capacity(calls.len());
    let mut shared: Option<usize> = None;
    for (index, call) in calls.iter().enumerate() {
        let is_sequential = tools
            .find(call.name())
            .is_some_and(|entry| entry.definition.sequential());
        match shared {
            Some(lane) if is_sequential => lanes[lane].push(index),
            _ => {
                if is_sequential {
                    shared = Some(lanes.len());
                }
                lanes.push(vec![index]);
            }
        }
    }
    lanes
}
