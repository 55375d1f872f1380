//! Why a model does not get a piece of media.

use crate::content::{Outcome, Unusable};
use crate::transcript::Excess;

#[derive(Clone)]
pub(super) enum Absence {
    /// It was never taken in.
    Missing(String),
    Unreadable(String),
    /// The host was short of time or memory, so another try may succeed.
    Postponed(String),
    ForCaller,
    TypeNotAllowed(String),
    NoVision,
    /// The model does not take its kind or its format.
    Unsupported(String),
    TooMuch(Excess),
    /// What a converter made of it stands for it.
    Converted,
    /// What was read out of it stands for it, with its label. This is the account of that.
    Read(Outcome, String),
    /// The provider refused it, in these words.
    Rejected(String),
    Evicted,
}

impl From<Unusable> for Absence {
    fn from(cause: Unusable) -> Self {
        match cause {
            Unusable::Lasting(cause) => Self::Unreadable(cause),
            Unusable::Passing(cause) => Self::Postponed(cause),
        }
    }
}

impl Absence {
    pub(super) fn outcome(&self) -> Outcome {
        match self {
            Self::Missing(_) | Self::Unreadable(_) | Self::Postponed(_) => Outcome::Unreadable,
            Self::ForCaller
            | Self::TypeNotAllowed(_)
            | Self::NoVision
            | Self::Unsupported(_)
            | Self::TooMuch(_) => Outcome::Withheld,
            Self::Converted => Outcome::Converted,
            Self::Read(outcome, _) => *outcome,
            Self::Rejected(_) => Outcome::Rejected,
            Self::Evicted => Outcome::Evicted,
        }
    }

    pub(super) fn reason(&self) -> String {
        match self {
            Self::Missing(cause)
            | Self::Unreadable(cause)
            | Self::Postponed(cause)
            | Self::Unsupported(cause)
            | Self::Read(_, cause)
            | Self::TypeNotAllowed(cause) => cause.clone(),
            Self::TooMuch(Excess::Size) => {
                "it is too large for one request to this model".to_owned()
            }
            Self::TooMuch(Excess::Length(most)) => {
                format!("this model hears at most {most} s at once")
            }
            Self::ForCaller => "it is for the caller only".to_owned(),
            Self::Converted => "the model gets what a converter made of it".to_owned(),
            Self::NoVision => "this model cannot see images".to_owned(),
            Self::Rejected(message) => format!("the provider refused it: {message}"),
            Self::Evicted => "it was removed to keep the request within its budget".to_owned(),
        }
    }
}
