//! Answers every call exactly once, whatever its tool or the hooks do.

mod attempt;
mod call;
mod files;
mod intake;
mod review;

use futures_util::{StreamExt, stream};

use super::builtin::finder;
use super::registry::Snapshot;
use super::stock::Settings;
use crate::run::{PreviewGate, RunContext};
use crate::sync::{Grace, blocking};
use crate::transcript::{Awaits, CallStatus, Pause, ToolCall, ToolResult};

pub(super) use files::MOST_FILES;

/// What the calls of one `gather` share.
struct Batch<'a> {
    settings: &'a Settings,
    tools: &'a Snapshot,
    preview_gate: &'a PreviewGate,
    run: &'a RunContext,
    /// For all the reviews together, so that a long batch ends no later than a short one.
    grace: Grace,
}

/// The calls are polled within the caller's task, so dropping this future stops them all.
pub(super) async fn gather(
    settings: &Settings,
    tools: &Snapshot,
    preview_gate: &PreviewGate,
    asked: &[ToolCall],
    run: &RunContext,
) -> Vec<ToolResult> {
    let batch = Batch {
        settings,
        tools,
        preview_gate,
        run,
        grace: Grace::default(),
    };
    let unwrapped;
    let mut calls = asked;
    if tools.has_search {
        unwrapped = Box::pin(batch.unwrap(asked)).await;
        calls = &unwrapped;
    }
    let answer = |index: usize| call::answer(&batch, &asked[index], &calls[index]);
    if calls.len() == 1 {
        return vec![answer(0).await];
    }
    let in_turn = |lane: Vec<usize>| async move {
        let mut results = Vec::with_capacity(lane.len());
        let mut is_held_up = false;
        for index in lane {
            let result = if is_held_up {
                waiting_its_turn(&calls[index])
            } else {
                answer(index).await
            };
            is_held_up = result.status() == CallStatus::Pending;
            results.push((index, result));
        }
        stream::iter(results)
    };
    let running = stream::iter(batch.lanes(calls))
        .map(in_turn)
        .buffer_unordered(settings.limits.max_concurrent_calls());
    let mut results: Vec<(usize, ToolResult)> = Box::pin(running.flatten().collect()).await;
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn waiting_its_turn(call: &ToolCall) -> ToolResult {
    if call.resumption().is_some() {
        return ToolResult::never_started(call);
    }
    ToolResult::pending(
        call,
        Pause::of(call, call.arguments().to_owned(), Awaits::Turn),
        &[],
    )
}

impl Batch<'_> {
    /// Puts the real call in the place of each `call_tool`, so that the filter, the hooks and the policy see that.
    async fn unwrap(&self, calls: &[ToolCall]) -> Vec<ToolCall> {
        let mut unwrapped = calls.to_vec();
        let Some(entry) = self.tools.find(finder::CALL, self.run) else {
            return unwrapped;
        };
        let max_bytes = self.settings.limits.max_argument_bytes();
        for call in unwrapped
            .iter_mut()
            .filter(|call| call.name() == finder::CALL && !call.is_cut_off())
        {
            let (checker, outer) = (entry.checker.clone(), call.clone());
            let read = move || {
                finder::unwrapped(&outer, &checker.read(outer.arguments(), max_bytes).ok()?)
            };
            if let Some(inner) = blocking(read).await {
                *call = inner;
            }
        }
        unwrapped
    }

    /// The indexes of the calls that run one after another. All sequential calls share one lane, and any other has its own.
    fn lanes(&self, calls: &[ToolCall]) -> Vec<Vec<usize>> {
        let mut lanes: Vec<Vec<usize>> = Vec::with_capacity(calls.len());
        let mut shared: Option<usize> = None;
        for (index, call) in calls.iter().enumerate() {
            let is_sequential = self
                .tools
                .find(call.name(), self.run)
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
}
