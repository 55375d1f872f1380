//! The files of a result that some caller may not have.

use std::collections::HashMap;

use crate::content::{AssetId, Part};

/// How many callers, from the nearest one up, may have a file. A delegate's caller is the agent above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reach(pub usize);

impl Reach {
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn seen_from_below(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Withheld(HashMap<AssetId, Reach>);

impl Withheld {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if every caller may have it.
    pub(crate) fn reach_of(&self, id: AssetId) -> Option<Reach> {
        self.0.get(&id).copied()
    }

    /// Whether some caller may not have `part`.
    #[cfg(any(feature = "agent", feature = "mcp-server"))]
    pub(crate) fn has(&self, part: &Part) -> bool {
        !self.is_empty() && part.file_id().is_some_and(|id| self.0.contains_key(&id))
    }

    /// Whether the nearest caller may not have `part`.
    pub(crate) fn keeps_back(&self, part: &Part) -> bool {
        !self.is_empty() && part.file_id().and_then(|id| self.reach_of(id)) == Some(Reach::NONE)
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = (AssetId, Reach)> {
        self.0.iter().map(|(id, reach)| (*id, *reach))
    }

    /// Those that the agent above gets, with how much further they may go.
    pub(crate) fn seen_from_above(&self) -> impl Iterator<Item = (AssetId, Reach)> {
        self.each()
            .filter_map(|(id, reach)| Some((id, Reach(reach.0.checked_sub(1)?))))
    }
}

/// A file that is marked twice keeps the shorter reach.
impl Extend<(AssetId, Reach)> for Withheld {
    fn extend<I: IntoIterator<Item = (AssetId, Reach)>>(&mut self, marks: I) {
        for (id, reach) in marks {
            let known = self.0.entry(id).or_insert(reach);
            *known = reach.min(*known);
        }
    }
}
