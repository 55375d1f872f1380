//! Answers every call exactly once, whatever its tool or the hooks do.

mod attempt;
mod call;
mod changes;
mod files;
mod intake;
mod once;
mod order;
mod restrict;
mod review;

use futures_util::{StreamExt, stream};

use super::builtin::finder;
use super::registry::Snapshot;
use super::stock::Settings;
use crate::run::{PreviewGate, RunContext};
use crate::schema::ToolDefinition;
use crate::sync::{Grace, blocking};
use crate::transcript::{Awaits, CallStatus, Pause, ToolCall, ToolResult};

pub(super) use files::MOST_FILES;

/// What the calls of one `gather` share.
pub(super) struct Batch<'a> {
    pub settings: &'a Settings,
    pub tools: &'a Snapshot,
    pub preview_gate: &'a PreviewGate,
    pub run: &'a RunContext,
    /// The same run for the tools, and so for all that they start, with this runtime's guards added.
    pub below: &'a RunContext,
    /// For all the reviews together, so that a long batch ends no later than a short one.
    pub grace: Grace,
}

impl Batch<'_> {
    /// The calls are polled within the caller's task, so dropping this future stops them all.
    pub(super) async fn gather(&self, asked: &[ToolCall]) -> Vec<ToolResult> {
        let unwrapped;
        let mut calls = asked;
        if self.tools.has_search {
            unwrapped = Box::pin(self.unwrap(asked)).await;
            calls = &unwrapped;
        }
        let answer = |index: usize| call::answer(self, &asked[index], &calls[index]);
        if calls.len() == 1 {
            return vec![answer(0).await];
        }
        let in_turn = |lane: order::Lane, mut is_held_up: bool| async move {
            let mut results = Vec::with_capacity(lane.len());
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
        let tool_of = |call: &ToolCall| Some(&self.tools.find(call.name(), self.run)?.definition);
        let tools: Vec<Option<&ToolDefinition>> = calls.iter().map(tool_of).collect();
        let mut results: Vec<(usize, ToolResult)> = Vec::with_capacity(calls.len());
        let mut is_held_up = false;
        for stage in order::stages(&tools) {
            let running = stream::iter(stage)
                .map(move |lane| in_turn(lane, is_held_up))
                .buffer_unordered(self.settings.limits.max_concurrent_calls());
            let ended: Vec<(usize, ToolResult)> = Box::pin(running.flatten().collect()).await;
            is_held_up |= ended
                .iter()
                .any(|(_, result)| result.status() == CallStatus::Pending);
            results.extend(ended);
        }
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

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
