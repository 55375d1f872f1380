//! Calls that wait for a decision. Each has a result that says so, which its real result later replaces.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::{CallStatus, Message, ToolCall, ToolResult, Transcript};
use crate::content::{Part, ToolResponse};
use crate::error::Error;
use crate::text::excerpt;

/// Parts the id of a delegation from that of a call inside it.
const BELOW: char = '/';

/// What is to be done with a call. A hook gives one before the call, and the host one for a call that was deferred.
///
#[doc = include_str!("../reference/Decision.md")]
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
            call: call.rewritten(call.name(), arguments),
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

/// How a pending call is taken up again.
pub(crate) struct Resumption {
    pub paused: ToolResult,
    pub how: Resume,
}

pub(crate) enum Resume {
    /// `Defer` leaves it as it is.
    Decided(Decision),
    /// For the delegate's own pending calls.
    #[cfg_attr(not(feature = "agent"), expect(dead_code))]
    PassDown(Vec<(String, Decision)>),
    /// It has not been looked at yet.
    Start,
}

impl Transcript {
    /// The calls that [need approval](crate::ToolDefinition::needs_approval) or that hooks have [deferred](Decision::Defer), those inside delegates too.
    ///
    /// Each has the name of its tool, the arguments that it would run with, and an id that is
    /// unique among them. The id stays the same until the call is decided.
    pub fn pending_calls(&self) -> Vec<ToolCall> {
        let mut calls = Vec::new();
        for (id, result, pause) in self.pauses() {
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
        self.last().map_or(&[], Message::results)
    }

    /// Each pending result of the last batch, with its id.
    fn pauses(&self) -> Vec<(String, &ToolResult, &Pause)> {
        if !self.is_paused() {
            return Vec::new();
        }
        // Some models give every call the same id, and an old approval must not fit a new call.
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for result in self.iter().flat_map(Message::results) {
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
                Some((id_of(index, result.call_id()), result, result.pause()?))
            })
            .collect()
    }

    /// All the pending calls of the last batch again, each with what was decided for it.
    pub(crate) fn resumed_calls(
        &self,
        decisions: Vec<(String, Decision)>,
    ) -> Result<Vec<(ToolCall, Resumption)>, Error> {
        let pending = self.pending_calls();
        // Calls that only await their turn, as after a cancellation, need no decision.
        if decisions.is_empty() && !pending.is_empty() {
            return Ok(Vec::new());
        }
        let pending: HashSet<&str> = pending.iter().map(ToolCall::id).collect();
        if let Some((id, _)) = decisions
            .iter()
            .find(|(id, _)| !pending.contains(id.as_str()))
        {
            return Err(Error::config(format!(
                "no pending call has the id `{}`, so nothing was run; it may have been decided already, so take the id from `pending_calls` again",
                excerpt(id, 100)
            )));
        }
        let mut own: HashMap<String, Decision> = HashMap::new();
        let mut below: HashMap<String, Vec<(String, Decision)>> = HashMap::new();
        for (id, decision) in decisions {
            match id.split_once(BELOW) {
                Some((delegation, inner)) => {
                    let passed = below.entry(delegation.to_owned()).or_default();
                    passed.push((inner.to_owned(), decision));
                }
                None => _ = own.insert(id, decision),
            }
        }
        let resume = |(id, result, pause): (String, &ToolResult, &Pause)| {
            let passed = below.remove(&id).unwrap_or_default();
            let needs_no_decision = || {
                result
                    .delegated()
                    .is_some_and(|below| below.pending_calls().is_empty())
            };
            let how = match pause.awaits {
                Awaits::Turn => Resume::Start,
                Awaits::Delegate if !passed.is_empty() || needs_no_decision() => {
                    Resume::PassDown(passed)
                }
                Awaits::Delegate | Awaits::Decision => {
                    Resume::Decided(own.remove(&id).unwrap_or(Decision::Defer))
                }
            };
            let paused = result.clone();
            (pause.call.clone(), Resumption { paused, how })
        };
        Ok(self.pauses().into_iter().map(resume).collect())
    }

    /// Puts each result of a resumed call in the place of its pending one. Gives back a batch that is a new one.
    pub(super) fn settle(&mut self, results: Vec<ToolResult>) -> Option<Vec<ToolResult>> {
        if results.is_empty() && !self.last_batch().is_empty() {
            return None;
        }
        let mut waiting: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, result) in self.last_batch().iter().enumerate() {
            if let Some(pause) = result.pause() {
                waiting
                    .entry(pause.call.unique_id().to_owned())
                    .or_default()
                    .push_back(index);
            }
        }
        let is_resumed = |result: &ToolResult| waiting.contains_key(result.0.call.unique_id());
        if waiting.is_empty() || !results.iter().any(is_resumed) {
            return Some(results);
        }
        let batch = self.last_batch_mut();
        for result in results {
            if let Some(index) = waiting
                .get_mut(result.0.call.unique_id())
                .and_then(VecDeque::pop_front)
            {
                batch[index] = result;
            }
        }
        None
    }

    /// Answers each pending call as not run.
    pub(crate) fn abandon_pending(&mut self) {
        if !self.is_paused() {
            return;
        }
        for result in self.last_batch_mut() {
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
            let so_far = result.response().parts().iter().cloned();
            *result =
                result.with_response(std::iter::once(Part::from(message)).chain(so_far).collect());
            let fields = result.fields();
            fields.status = CallStatus::Cancelled;
            fields.pause = None;
            if let Some(delegated) = &mut fields.delegated {
                delegated.abandon_pending();
                delegated.drop_forms();
            }
        }
    }
}
