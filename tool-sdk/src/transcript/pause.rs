//! Calls that wait for a decision. Each has a result that says so, which its real result later replaces.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::{CallStatus, Message, ToolCall, ToolResult, Transcript};
use crate::content::{Part, ToolResponse};
use crate::error::Error;
use crate::text::excerpt;

/// Parts the id of a delegation from that of a call inside it.
const BELOW: char = '/';

/// What is to be done with a call. A hook gives one before the call, and the host one for a call that was deferred.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Decision {
    /// Go on.
    Allow,
    /// Do not run it, and tell the model why. Later hooks are not asked.
    Deny(String),
    /// Go on with these arguments, which are checked against the schema again. The result tells the model what changed.
    Change(Value),
    /// Do not run it, and give the model this as its result. Later hooks are not asked.
    Answer(ToolResponse),
    /// Leave it [pending](Transcript::pending_calls), and pause the run once the rest of its batch is done.
    /// Later hooks are still asked, so that nobody is troubled with a call that one of them denies.
    Defer,
}

/// What a pending result keeps of its call.
#[derive(Clone)]
pub(crate) struct Pause {
    /// With the arguments as they were checked, unless it awaits its turn.
    pub call: ToolCall,
    pub awaits: Awaits,
    /// The arguments that the host has changed so far.
    pub changed: BTreeSet<String>,
}

impl Pause {
    pub(crate) fn of(call: &ToolCall, arguments: String, awaits: Awaits) -> Self {
        Self {
            call: call
                .rewritten(call.name(), arguments)
                .renamed(call.id().to_owned()),
            awaits,
            changed: BTreeSet::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Awaits {
    Decision,
    /// The agent that serves it has pending calls of its own.
    Delegate,
    /// It has to wait for a pending call before it.
    Turn,
}

/// What a call carries when it is gathered a second time.
pub(crate) struct Resumption {
    /// The place of `paused` in its batch.
    index: usize,
    pub paused: ToolResult,
    pub step: Step,
}

pub(crate) enum Step {
    /// `Defer` leaves it as it is.
    Decided(Decision),
    /// For the delegate's own pending calls.
    #[cfg_attr(not(feature = "agent"), expect(dead_code))]
    PassDown(Vec<(String, Decision)>),
    /// It has not been looked at yet.
    Start,
}

impl Transcript {
    /// The calls that hooks have [deferred](Decision::Defer), those inside delegates too.
    ///
    /// Each has the name of its tool, the arguments that it would run with, and an id that is
    /// unique among them. The id stays the same until the call is decided.
    pub fn pending_calls(&self) -> Vec<ToolCall> {
        let mut calls = Vec::new();
        for (_, id, result, pause) in self.pauses() {
            match pause.awaits {
                Awaits::Decision => calls.push(pause.call.renamed(id)),
                Awaits::Delegate => {
                    let inner = result
                        .delegated()
                        .map(Self::pending_calls)
                        .unwrap_or_default();
                    calls.extend(
                        inner
                            .iter()
                            .map(|call| call.renamed(format!("{id}{BELOW}{}", call.id()))),
                    );
                }
                Awaits::Turn => {}
            }
        }
        calls
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.last_batch()
            .iter()
            .any(|result| result.pause().is_some())
    }

    fn last_batch(&self) -> &[ToolResult] {
        match self.last() {
            Some(Message::Results(results)) => results,
            _ => &[],
        }
    }

    /// Each pending result of the last batch, with its place and its id.
    fn pauses(&self) -> Vec<(usize, String, &ToolResult, &Pause)> {
        if !self.is_paused() {
            return Vec::new();
        }
        // Some models give every call the same id, and an old approval must not fit a new call.
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for result in self
            .iter()
            .flat_map(Message::holders)
            .filter_map(|holder| holder.result())
        {
            *uses.entry(result.call_id()).or_default() += 1;
        }
        let id_of = |index: usize, id: &str| {
            let is_usable = uses[id] == 1 && !id.is_empty() && !id.contains([BELOW, '#']);
            if is_usable {
                id.to_owned()
            } else {
                format!("#{}.{index}", self.len())
            }
        };
        let batch = self.last_batch().iter().enumerate();
        batch
            .filter_map(|(index, result)| {
                Some((
                    index,
                    id_of(index, result.call_id()),
                    result,
                    result.pause()?,
                ))
            })
            .collect()
    }

    /// All the pending calls of the last batch again, each carrying what was decided for it.
    pub(crate) fn resumed_calls(
        &self,
        decisions: Vec<(String, Decision)>,
    ) -> Result<Vec<ToolCall>, Error> {
        let pending = self.pending_calls();
        // Calls that only await their turn, as after a cancellation, need no decision.
        if decisions.is_empty() && !pending.is_empty() {
            return Ok(Vec::new());
        }
        if let Some((id, _)) = decisions
            .iter()
            .find(|(id, _)| !pending.iter().any(|call| call.id() == id))
        {
            return Err(Error::config(format!(
                "no pending call has the id `{}`, so nothing was run; it may have been decided already, so take the id from `pending_calls` again",
                excerpt(id, 100)
            )));
        }
        let decisions: HashMap<String, Decision> = decisions.into_iter().collect();
        let resume = |(index, id, result, pause): (usize, String, &ToolResult, &Pause)| {
            let below = |(full, decision): (&String, &Decision)| {
                Some((
                    full.strip_prefix(&id)?.strip_prefix(BELOW)?.to_owned(),
                    decision.clone(),
                ))
            };
            let passed: Vec<(String, Decision)> = decisions.iter().filter_map(below).collect();
            let needs_no_decision = || {
                result
                    .delegated()
                    .is_some_and(|below| below.pending_calls().is_empty())
            };
            let step = match pause.awaits {
                Awaits::Turn => Step::Start,
                Awaits::Delegate if !passed.is_empty() || needs_no_decision() => {
                    Step::PassDown(passed)
                }
                Awaits::Delegate | Awaits::Decision => {
                    Step::Decided(decisions.get(&id).cloned().unwrap_or(Decision::Defer))
                }
            };
            pause.call.resumed(Resumption {
                index,
                paused: result.clone(),
                step,
            })
        };
        Ok(self.pauses().into_iter().map(resume).collect())
    }

    /// Puts each result of a resumed call in the place of its pending one. Gives back a batch that is a new one.
    pub(super) fn settle(&mut self, results: Vec<ToolResult>) -> Option<Vec<ToolResult>> {
        let is_resumed = |result: &ToolResult| result.0.call.resumption().is_some();
        let Some(Message::Results(batch)) = self.messages.last_mut() else {
            return Some(results);
        };
        if !results.is_empty() && !results.iter().any(is_resumed) {
            return Some(results);
        }
        for mut result in results {
            let Some(resumption) = result.0.call.resumption() else {
                continue;
            };
            if let Some(place) = batch
                .get_mut(resumption.index)
                .filter(|place| place.pause().is_some())
            {
                // The resumption holds the earlier result, with all its media.
                let call = ToolCall::new(result.call_id(), result.name(), "");
                result.fields().call = call;
                *place = result;
            }
        }
        None
    }

    /// Answers each pending call as not run.
    pub(crate) fn abandon_pending(&mut self) {
        let Some(Message::Results(batch)) = self.messages.last_mut() else {
            return;
        };
        for result in batch {
            let Some(pause) = result.pause() else {
                continue;
            };
            let message = match pause.awaits {
                Awaits::Delegate => {
                    "The agent was stopped while it waited for a call to be approved. That call was not run."
                }
                Awaits::Decision | Awaits::Turn => {
                    "The call was not run, as the conversation went on before it was approved."
                }
            };
            let kept = result.response().parts().iter().skip(1).cloned();
            *result =
                result.with_response(std::iter::once(Part::from(message)).chain(kept).collect());
            let fields = result.fields();
            fields.status = CallStatus::Cancelled;
            fields.pause = None;
            if let Some(delegated) = fields.delegated.as_mut().map(Arc::make_mut) {
                delegated.abandon_pending();
                delegated.release_media();
            }
        }
    }
}
