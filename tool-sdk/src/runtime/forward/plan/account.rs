//! What one prompt or result adds to the request.

use super::verdict::Text;
use crate::runtime::forward::budget::Budget;
use crate::runtime::forward::notes;
use crate::runtime::forward::survey::Group;
use crate::transcript::Load;

pub(super) struct Account {
    pub is_in_view: bool,
    pub wrapping: Load,
    pub text: Text,
    pub text_length: usize,
    whole_text: Load,
    pub shown_media: Load,
    pub notes: Load,
    pub note_count: usize,
}

impl Account {
    pub(super) fn open(group: &Group<'_>, budget: &Budget) -> Self {
        let holder = group.holder;
        let measured = holder.measured();
        let limit = holder
            .result()
            .map_or(usize::MAX, |_| budget.max_text_bytes);
        let text = match group.cap {
            Some(cap) if cap.bytes == 0 => Text::Evicted,
            Some(cap) if cap.bytes < limit.min(measured.length) => Text::Squeezed(cap.bytes),
            _ if measured.length > limit => Text::Limited(limit),
            _ => Text::Whole,
        };
        let is_empty = measured.length == 0 && group.media.is_empty();
        Self {
            is_in_view: true,
            wrapping: holder.wrapping(),
            text,
            text_length: measured.length,
            whole_text: if is_empty {
                notes::TEXT_NOTE_LOAD
            } else {
                measured.load
            },
            shown_media: Load::default(),
            notes: Load::default(),
            note_count: 0,
        }
    }

    pub(super) fn load(&self) -> Load {
        self.load_without_media() + self.shown_media
    }

    pub(super) fn load_without_media(&self) -> Load {
        let notes = if self.note_count > notes::MOST_NOTES {
            notes::SUMMED_UP_LOAD
        } else {
            self.notes
        };
        self.wrapping + self.text_load(self.text) + notes
    }

    pub(super) fn text_load(&self, text: Text) -> Load {
        match text {
            Text::Whole => self.whole_text,
            Text::Limited(bytes) | Text::Squeezed(bytes) => {
                self.whole_text.share(bytes, self.text_length) + notes::TEXT_NOTE_LOAD
            }
            Text::Evicted => notes::TEXT_NOTE_LOAD,
        }
    }

    /// The text with at most `bytes`, unless the note for the cut would take more than the cut saves.
    pub(super) fn capped(&self, bytes: usize) -> Text {
        let shown = match self.text {
            Text::Whole => self.text_length.saturating_sub(notes::TEXT_NOTE_LOAD.bytes),
            Text::Limited(shown) | Text::Squeezed(shown) => shown,
            Text::Evicted => 0,
        };
        if bytes < shown {
            Text::Squeezed(bytes)
        } else {
            self.text
        }
    }
}
