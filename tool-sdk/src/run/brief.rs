//! What the loop tells `forward` about the request that a view is for.
//!
//! It travels in the context, which every wrapping runtime passes on.

use std::collections::HashSet;

use crate::content::AssetId;
use crate::transcript::{Learned, Load, Summary};

pub(crate) struct Brief {
    pub model: String,
    /// The instructions and the tools.
    pub preamble: Load,
    pub has_tools_for_files: bool,
    pub learned: Learned,
    pub blame: Option<Blame>,
    pub has_summariser: bool,
    /// A summary that is newer than the transcript's.
    pub summary: Option<Summary>,
}

/// What to leave out as the cause of a refusal.
#[derive(Clone, Default)]
pub(crate) struct Blame {
    pub images: HashSet<AssetId>,
    pub sounds: HashSet<AssetId>,
    pub refusal: String,
}

impl Blame {
    pub(crate) fn falls_on(&self, id: AssetId) -> bool {
        self.images.contains(&id) || self.sounds.contains(&id)
    }
}
