//! Why a model does not get a piece of media.

use crate::content::Outcome;

#[derive(Clone)]
pub(super) enum Absence {
    /// It was never taken in.
    Missing(String),
    Unreadable(String),
    ForCaller,
    TypeNotAllowed(String),
    NoVision,
    /// The provider refused it, in these words.
    Rejected(String),
    Evicted,
}

impl Absence {
    pub(super) fn outcome(&self) -> Outcome {
        match self {
            Self::Missing(_) | Self::Unreadable(_) => Outcome::Unreadable,
            Self::ForCaller | Self::TypeNotAllowed(_) | Self::NoVision => Outcome::Withheld,
            Self::Rejected(_) => Outcome::Rejected,
            Self::Evicted => Outcome::Evicted,
        }
    }

    pub(super) fn reason(&self) -> String {
        match self {
            Self::Missing(cause) | Self::Unreadable(cause) | Self::TypeNotAllowed(cause) => {
                cause.clone()
            }
            Self::ForCaller => "it is for the caller only".to_owned(),
            Self::NoVision => "this model cannot see images".to_owned(),
            Self::Rejected(message) => format!("the provider refused it: {message}"),
            Self::Evicted => "it was removed to keep the request within its budget".to_owned(),
        }
    }
}
