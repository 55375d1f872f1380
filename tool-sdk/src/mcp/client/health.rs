//! Tells a server that hangs from one that is busy. Starting it again costs every user their state.

use std::time::Duration;

use tokio::time::Instant;

use super::calls::Company;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Health {
    Sound,
    /// A call was cancelled. The server may go on with it until its time is over.
    Owing {
        sent: Instant,
        timeout: Duration,
    },
    /// A call has timed out, so the server is probed before the next.
    Doubted,
    /// It answered the probe, but no call since.
    Spared,
    Wedged,
}

/// A call that was dropped before its answer came.
pub(super) struct GivenUp {
    pub sent: Instant,
    pub timeout: Duration,
    pub has_timed_out: bool,
    /// Whether the call before it went unanswered too.
    pub was_last_chance: bool,
    pub company: Company,
}

impl Health {
    /// We never see the late answer to a cancelled call, so a server that has other work may well be at that.
    pub(super) fn needs_a_probe(self, has_other_work: bool) -> bool {
        self == Self::Doubted || (self.is_overdue() && !has_other_work)
    }

    fn is_overdue(self) -> bool {
        matches!(self, Self::Owing { sent, timeout } if sent.elapsed() >= timeout)
    }

    pub(super) fn after_an_answer(self) -> Self {
        if self == Self::Wedged {
            self
        } else {
            Self::Sound
        }
    }

    pub(super) fn after(self, call: &GivenUp) -> Self {
        match self {
            Self::Wedged | Self::Doubted => self,
            // It may have stood in line, and the earlier call will show whether the server works.
            _ if call.company == Company::Earlier => self,
            Self::Owing { .. } if !(self.is_overdue() && call.has_timed_out) => self,
            Self::Spared
                if call.was_last_chance && call.has_timed_out && call.company == Company::None =>
            {
                Self::Wedged
            }
            _ if call.has_timed_out => Self::Doubted,
            _ => Self::Owing {
                sent: call.sent,
                timeout: call.timeout,
            },
        }
    }
}
