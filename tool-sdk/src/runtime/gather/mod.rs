//! Answers every call exactly once, whatever its tool or the hooks do.

mod attempt;
mod call;
mod changes;
mod files;
mod gathering;
mod intake;
mod once;
mod order;
mod restrict;
mod review;

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::builtin::finder;
use super::registry::{Entry, Snapshot};
use crate::content::{ToolError, ToolResponse};
use crate::run::{BatchCall, RunContext, Settings};
use crate::schema::ToolDefinition;
use crate::sync::blocking;
use crate::tool::Tool;
use crate::transcript::{Awaits, CallStatus, Pause, ToolResult};
use gathering::Gathering;

pub(super) use files::MOST_FILES;

impl BatchCall {
    /// Answers this call with `tool`, for a runtime of your own. It does all that the stock runtime does for one call:
    /// it repairs and checks the arguments, loads the files that they name, heeds the decision and the hooks, and guards
    /// against a panic or a hang. Choosing the tool, heeding [`RunContext::allows_tool`] and ordering calls are left to you.
    pub async fn run(
        &self,
        tool: Arc<dyn Tool>,
        settings: &Settings,
        cx: &RunContext,
    ) -> ToolResult {
        let entry = match Entry::alone(tool) {
            Ok(entry) => entry,
            Err(error) => return ToolResult::new(self.call(), Err(ToolError::from(error).fatal())),
        };
        call::answer(
            &Gathering::new(&Arc::new(settings.clone()), cx),
            self,
            Ok(&entry),
        )
        .await
    }
}

/// The calls are polled within the caller's task, so dropping this future stops them all.
pub(super) async fn gather(
    mut calls: &[BatchCall],
    tools: &Snapshot,
    settings: &Arc<Settings>,
    cx: &RunContext,
) -> Vec<ToolResult> {
    let gathering = &Gathering::new(settings, cx);
    let unwrapped;
    if tools.has_search {
        unwrapped = Box::pin(unwrap(calls, tools, gathering)).await;
        calls = &unwrapped;
    }
    let answer = |index: usize| {
        let name = calls[index].call().name();
        let entry = tools
            .find(name, cx)
            .ok_or_else(|| tools.explain_unknown(name, cx));
        call::answer(gathering, &calls[index], entry)
    };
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
    let tool_of = |call: &BatchCall| Some(&tools.find(call.call().name(), cx)?.definition);
    let definitions: Vec<Option<&ToolDefinition>> = calls.iter().map(tool_of).collect();
    let mut results: Vec<(usize, ToolResult)> = Vec::with_capacity(calls.len());
    let mut is_held_up = false;
    for stage in order::stages(&definitions) {
        let running = stream::iter(stage)
            .map(move |lane| in_turn(lane, is_held_up))
            .buffer_unordered(gathering.settings.limits.max_concurrent_calls());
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
async fn unwrap(
    calls: &[BatchCall],
    tools: &Snapshot,
    gathering: &Gathering<'_>,
) -> Vec<BatchCall> {
    let mut unwrapped = calls.to_vec();
    let Some(entry) = tools.find(finder::CALL, gathering.run) else {
        return unwrapped;
    };
    let max_bytes = gathering.settings.limits.max_argument_bytes();
    let is_wrapped =
        |asked: &&mut BatchCall| asked.call().name() == finder::CALL && !asked.call().is_cut_off();
    for asked in unwrapped.iter_mut().filter(is_wrapped) {
        let (checker, outer) = (entry.checker.clone(), asked.clone());
        let read = move || {
            finder::unwrapped(
                &outer,
                &checker.read(outer.call().arguments(), max_bytes).ok()?,
            )
        };
        if let Some(inner) = blocking(read).await {
            *asked = inner;
        }
    }
    unwrapped
}

fn waiting_its_turn(asked: &BatchCall) -> ToolResult {
    if asked.resumption().is_some() {
        return asked.never_started();
    }
    let call = asked.call();
    ToolResult::pending(
        call,
        Pause::of(call, call.arguments().to_owned(), Awaits::Turn),
        ToolResponse::default(),
    )
}
