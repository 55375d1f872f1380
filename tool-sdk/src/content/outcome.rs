//! What became of content on its way to a destination.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What forwarding did with a piece of media, with a text, or with old messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Delivered byte for byte.
    Unchanged,
    /// Delivered after being re-encoded, turned, flattened or shrunk; a PDF, as its pages; or another file, as what was read out of it.
    Fitted,
    /// Delivered as several overlapping tiles.
    Tiled,
    /// The same file is delivered elsewhere.
    Repeated,
    /// Left out to keep within the budget.
    Evicted,
    /// Left out because of its audience or the policy, or because the model does not take its kind.
    Withheld,
    /// Left out because it is damaged, past a limit, in a format that we cannot decode, or lost.
    Unreadable,
    /// Left out because the provider refused it.
    Rejected,
    /// A text, or the text of a file, of which only some was delivered.
    Cut,
    /// What a [`Converter`](crate::Converter) made of it is delivered in its place.
    Converted,
}

impl Outcome {
    /// The name used in metrics and saved transcripts.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Fitted => "fitted",
            Self::Tiled => "tiled",
            Self::Converted => "converted",
            Self::Repeated => "repeated",
            Self::Evicted => "evicted",
            Self::Withheld => "withheld",
            Self::Unreadable => "unreadable",
            Self::Rejected => "rejected",
            Self::Cut => "cut",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
