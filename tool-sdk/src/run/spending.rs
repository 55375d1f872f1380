//! The tokens that a context has used, with those of all the contexts below it.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::transcript::{Reply, StopReason, Usage};

/// No API takes a lower limit for a reply.
const FEWEST_TOKENS_OF_A_REPLY: u64 = 16;

#[derive(Default)]
pub(crate) struct Spending {
    above: Option<Arc<Spending>>,
    account: Mutex<TokenAccount>,
}

#[derive(Clone, Copy, Default)]
struct TokenAccount {
    usage: Usage,
    /// For requests whose endpoint reported no counts.
    estimated_tokens: u64,
    /// The input of the requests that are under way.
    reserved_tokens: u64,
    max_tokens: Option<u64>,
    is_run: bool,
}

impl Spending {
    pub(super) fn below(above: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self {
            above: Some(above.clone()),
            account: Mutex::default(),
        })
    }

    fn and_above(&self) -> impl Iterator<Item = &Mutex<TokenAccount>> {
        std::iter::successors(Some(self), |spending| spending.above.as_deref())
            .map(|spending| &spending.account)
    }

    pub(super) fn usage(&self) -> Usage {
        lock(&self.account).usage
    }

    /// The host's own context may be shared by many runs, so it counts only where there is no agent.
    pub(super) fn of_whole_run(&self) -> Usage {
        let accounts: Vec<TokenAccount> = self.and_above().map(|account| *lock(account)).collect();
        let outermost = accounts
            .iter()
            .rfind(|account| account.is_run)
            .or(accounts.last());
        outermost.map(|account| account.usage).unwrap_or_default()
    }

    #[cfg(feature = "agent")]
    pub(crate) fn start_run(&self, max_tokens: u64) {
        lock(&self.account).is_run = true;
        self.limit(max_tokens);
    }

    pub(crate) fn limit(&self, max_tokens: u64) {
        if max_tokens < u64::MAX {
            lock(&self.account).max_tokens = Some(max_tokens);
        }
    }

    /// Sets aside the tokens of a request, as `estimate` gives them, if every limit leaves room for it.
    pub(crate) fn reserve(
        &self,
        estimate: impl FnOnce() -> usize,
    ) -> Result<Reservation<'_>, Error> {
        let is_limited = self
            .and_above()
            .any(|account| lock(account).max_tokens.is_some());
        let input = if is_limited { estimate() as u64 } else { 0 };
        // All at once, so that two requests cannot both take the last tokens.
        let mut accounts: Vec<MutexGuard<'_, TokenAccount>> = self.and_above().map(lock).collect();
        let limited = accounts
            .iter()
            .filter_map(|account| Some((account.spent(), account.max_tokens?)));
        let tightest = limited.min_by_key(|(spent, most)| most.saturating_sub(*spent));
        let reply_tokens =
            tightest.map(|(spent, most)| most.saturating_sub(spent).saturating_sub(input));
        if let Some((spent, most)) = tightest
            && reply_tokens < Some(FEWEST_TOKENS_OF_A_REPLY)
        {
            return Err(limit_reached(&format!(
                "the run has used {spent} tokens, its next request takes about {input}, and its `max_total_tokens` is {most}"
            )));
        }
        for account in &mut accounts {
            account.reserved_tokens += input;
        }
        Ok(Reservation {
            spending: self,
            input,
            reply_tokens,
        })
    }
}

impl TokenAccount {
    fn spent(&self) -> u64 {
        self.usage
            .total_tokens()
            .saturating_add(self.estimated_tokens + self.reserved_tokens)
    }
}

/// The tokens of one request that is under way.
pub(crate) struct Reservation<'a> {
    spending: &'a Spending,
    input: u64,
    /// What is left for its reply; `None` without a limit.
    pub reply_tokens: Option<u64>,
}

impl Reservation<'_> {
    /// Counts `reply`. Where it reports no tokens they are estimated, or a limit would never be reached.
    /// The error is for a reply that the limit has cut off.
    pub(crate) fn settle(self, reply: &Reply) -> Result<(), Error> {
        let usage = reply.usage();
        let is_estimated = usage.total_tokens() == 0 && self.reply_tokens.is_some();
        let estimated = if is_estimated {
            self.input + reply.load().tokens as u64
        } else {
            0
        };
        for account in self.spending.and_above() {
            let mut account = lock(account);
            account.usage += usage;
            account.estimated_tokens += estimated;
        }
        let has_taken_all = self
            .reply_tokens
            .is_some_and(|left| usage.output_tokens() >= left);
        if has_taken_all && reply.stop_reason() == StopReason::Length {
            return Err(limit_reached(
                "the reply was cut off, as the run has used all of its `max_total_tokens`",
            ));
        }
        Ok(())
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        for account in self.spending.and_above() {
            lock(account).reserved_tokens -= self.input;
        }
    }
}

fn limit_reached(cause: &str) -> Error {
    Error::new(
        ErrorKind::TokenLimit,
        format!("{cause}; resume its transcript in a new run, or raise the limit"),
    )
}
