//! What a model had before it when it made its calls.

use crate::content::{AssetId, Blob, SentImage, Target};

#[derive(Clone, Default)]
pub(crate) struct LastView {
    /// How many messages the conversation had.
    pub length: usize,
    /// How many of its first messages had left the view.
    pub earlier: usize,
    /// The least recently returned first.
    pub images: Vec<SentImage>,
    /// About how much text a result can have without being cut.
    pub text_bytes: Option<usize>,
    /// What images were fitted to.
    pub target: Option<Target>,
    pub lacks_vision: bool,
    /// The lists of notes that the view summed up, each of which the model can recall by its id.
    pub listings: Vec<Blob>,
}

/// All the messages up to the last one that has left the view or lost its text, as one text that only grows.
pub(crate) struct EarlierMessages;

impl EarlierMessages {
    /// It is the same in every conversation and at every length, so a note that gives it never goes stale.
    pub(crate) fn id() -> AssetId {
        AssetId::of(b"tool-sdk: the earlier messages")
    }
}
