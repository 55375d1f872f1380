//! What the plan has decided.

use crate::runtime::forward::survey::Survey;

pub(in crate::runtime::forward) struct Plan {
    /// For each piece of media.
    pub media: Vec<Verdict>,
    /// For each prompt and result.
    pub texts: Vec<Text>,
    /// The entries before `start` that stay: the first prompt and the latest.
    pub kept: Vec<usize>,
    /// The entry from which on every one is in view.
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::runtime::forward) enum Verdict {
    Shown,
    /// The media with this index is the same, and is shown.
    RepeatOf(usize),
    Evicted,
    /// It was left out before the budget came to it.
    Absent,
    /// It left with its whole message.
    Departed,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::runtime::forward) enum Text {
    Whole,
    /// Cut to the limit on one result's text, which is this many bytes.
    Limited(usize),
    /// Cut to this many bytes to fit the request.
    Squeezed(usize),
    Evicted,
}

impl Plan {
    /// The index of the message from which on every one is in view.
    pub(in crate::runtime::forward) fn start_index(&self, survey: &Survey<'_>) -> usize {
        survey
            .entries
            .get(self.start)
            .map_or(survey.messages.len(), |entry| entry.index)
    }

    /// How many messages are not in view.
    pub(in crate::runtime::forward) fn departed_count(&self, survey: &Survey<'_>) -> usize {
        self.start_index(survey) - self.kept.len()
    }

    pub(in crate::runtime::forward) fn entries_in_view(
        &self,
        survey: &Survey<'_>,
    ) -> impl Iterator<Item = usize> {
        self.kept
            .iter()
            .copied()
            .chain(self.start..survey.entries.len())
    }
}
