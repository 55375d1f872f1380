//! The calls of one session that wait for their answers.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::model::{ProgressToken, RequestId};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::run::RunContext;
use crate::sync::lock;
use crate::tool::ToolContext;

#[derive(Default)]
pub(super) struct CallsUnderWay {
    /// By a number that grows with each, so the oldest comes first.
    waiting: Mutex<BTreeMap<u64, CallUnderWay>>,
    /// The server may go on with these for a while, and ask about them.
    given_up: Mutex<Vec<Abandoned>>,
}

struct Abandoned {
    values: RunContext,
    at: Instant,
    timeout: Duration,
}

#[derive(Clone)]
pub(super) struct CallUnderWay {
    pub cx: ToolContext,
    pub ended: CancellationToken,
    /// What the server knows it by. Its first message may arrive before we do.
    names: Option<(RequestId, ProgressToken)>,
}

/// Which other calls were still waiting when one ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Company {
    None,
    OnlyLater,
    Earlier,
}

impl CallsUnderWay {
    pub(super) fn add(&self, cx: &ToolContext) -> u64 {
        let mut calls = lock(&self.waiting);
        let number = calls.last_key_value().map_or(0, |(last, _)| last + 1);
        let call = CallUnderWay {
            cx: cx.clone(),
            ended: CancellationToken::new(),
            names: None,
        };
        calls.insert(number, call);
        number
    }

    pub(super) fn name(&self, number: u64, id: RequestId, token: ProgressToken) {
        if let Some(call) = lock(&self.waiting).get_mut(&number) {
            call.names = Some((id, token));
        }
    }

    pub(super) fn remove(&self, number: u64) -> Company {
        let mut calls = lock(&self.waiting);
        if let Some(call) = calls.remove(&number) {
            call.ended.cancel();
        }
        match calls.first_key_value() {
            None => Company::None,
            Some((first, _)) if *first < number => Company::Earlier,
            Some(_) => Company::OnlyLater,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.waiting).is_empty()
    }

    pub(super) fn note_given_up(&self, cx: &ToolContext, timeout: Duration) {
        let mut given_up = lock(&self.given_up);
        given_up.retain(|call| {
            call.at.elapsed() < call.timeout && !call.values.has_values_of(cx.run())
        });
        given_up.push(Abandoned {
            values: cx.run().values_alone(),
            at: Instant::now(),
            timeout,
        });
    }

    /// The host's values for a question on a shared stream, if they are the same for every call that it may be about.
    pub(super) fn common_values(&self) -> Option<RunContext> {
        let waiting = lock(&self.waiting);
        let first = waiting.values().next()?.cx.run();
        let is_no_rival = |call: &Abandoned| {
            call.at.elapsed() >= call.timeout || call.values.has_values_of(first)
        };
        let is_common = waiting
            .values()
            .all(|call| call.cx.run().has_values_of(first))
            && lock(&self.given_up).iter().all(is_no_rival);
        is_common.then(|| first.clone())
    }

    pub(super) fn with_token(&self, token: &ProgressToken) -> Option<ToolContext> {
        let has_it =
            |call: &&CallUnderWay| call.names.as_ref().is_some_and(|(_, own)| own == token);
        lock(&self.waiting)
            .values()
            .find(has_it)
            .map(|call| call.cx.clone())
    }

    /// The calls that a message may be about, which came on the stream of `request` or on a shared one.
    pub(super) fn meant_by(&self, request: Option<i64>) -> Vec<CallUnderWay> {
        let may_be_meant = |call: &&CallUnderWay| match (request, &call.names) {
            (Some(request), Some((id, _))) => *id == RequestId::Number(request),
            _ => true,
        };
        lock(&self.waiting)
            .values()
            .filter(may_be_meant)
            .cloned()
            .collect()
    }
}
