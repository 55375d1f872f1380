//! The calls of one session that wait for their answers.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rmcp::model::{ProgressToken, RequestId};
use tokio_util::sync::CancellationToken;

use crate::sync::lock;
use crate::tool::ToolContext;

/// By a number that grows with each, so the oldest comes first.
#[derive(Default)]
pub(super) struct CallsUnderWay(Mutex<BTreeMap<u64, CallUnderWay>>);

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
        let mut calls = lock(&self.0);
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
        if let Some(call) = lock(&self.0).get_mut(&number) {
            call.names = Some((id, token));
        }
    }

    pub(super) fn remove(&self, number: u64) -> Company {
        let mut calls = lock(&self.0);
        if let Some(call) = calls.remove(&number) {
            call.ended.cancel();
        }
        match calls.first_key_value() {
            None => Company::None,
            Some((first, _)) if *first < number => Company::Earlier,
            Some(_) => Company::OnlyLater,
        }
    }

    pub(super) fn with_token(&self, token: &ProgressToken) -> Option<ToolContext> {
        let has_it =
            |call: &&CallUnderWay| call.names.as_ref().is_some_and(|(_, own)| own == token);
        lock(&self.0)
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
        lock(&self.0)
            .values()
            .filter(may_be_meant)
            .cloned()
            .collect()
    }
}
