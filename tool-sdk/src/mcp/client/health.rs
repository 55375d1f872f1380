//! Tells a server that hangs from one that is busy. Starting it again costs every user their state.

use std::time::Duration;

use tokio::time::Instant;

use super::calls::Company;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Health {
    Sound,
    /// A call was given up. The server may go on with it until its time is over, and is probed after that.
    Owing {
        sent: Instant,
        time: Duration,
    },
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
    pub(super) fn is_in_doubt(self) -> bool {
        matches!(self, Self::Owing { sent, time } if sent.elapsed() >= time)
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
            Self::Wedged | Self::Owing { .. } => self,
            // It may have stood in line, and the earlier call will show whether the server works.
            _ if call.company == Company::Earlier => self,
            Self::Spared
                if call.was_last_chance && call.has_timed_out && call.company == Company::None =>
            {
                Self::Wedged
            }
            Self::Sound | Self::Spared => Self::Owing {
                sent: call.sent,
                time: if call.has_timed_out {
                    Duration::ZERO
                } else {
                    call.timeout
                },
            },
        }
    }
}
