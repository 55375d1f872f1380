//! The tokens that a context has used, with those of all the contexts below it.

use std::sync::{Arc, Mutex};

use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::transcript::Usage;

#[derive(Default)]
pub(crate) struct Spending {
    above: Option<Arc<Spending>>,
    account: Mutex<Account>,
}

#[derive(Clone, Copy, Default)]
struct Account {
    usage: Usage,
    /// For requests whose endpoint reported no counts.
    estimated_tokens: u64,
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

    fn and_above(&self) -> impl Iterator<Item = &Mutex<Account>> {
        std::iter::successors(Some(self), |spending| spending.above.as_deref())
            .map(|spending| &spending.account)
    }

    pub(super) fn usage(&self) -> Usage {
        lock(&self.account).usage
    }

    /// The host's own context may be shared by many runs, so it counts only where there is no agent.
    pub(super) fn of_whole_run(&self) -> Usage {
        let accounts: Vec<Account> = self.and_above().map(|account| *lock(account)).collect();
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

    /// `estimate` stands in where nothing was reported, or a limit would never be reached.
    pub(crate) fn add(&self, usage: Usage, estimate: impl FnOnce() -> usize) {
        let is_limited = || {
            self.and_above()
                .any(|account| lock(account).max_tokens.is_some())
        };
        let estimated = if usage.total_tokens() == 0 && is_limited() {
            estimate() as u64
        } else {
            0
        };
        for account in self.and_above() {
            let mut account = lock(account);
            account.usage += usage;
            account.estimated_tokens += estimated;
        }
    }

    /// Whether another request may be made.
    pub(crate) fn check(&self) -> Result<(), Error> {
        for account in self.and_above() {
            let account = *lock(account);
            let spent = account
                .usage
                .total_tokens()
                .saturating_add(account.estimated_tokens);
            if let Some(most) = account.max_tokens.filter(|most| spent >= *most) {
                let message = format!(
                    "the run has used {spent} tokens, and its `max_total_tokens` is {most}; resume its transcript in a new run, or raise the limit"
                );
                return Err(Error::new(ErrorKind::TokenLimit, message));
            }
        }
        Ok(())
    }
}
