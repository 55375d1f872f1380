//! The size of a result, in each of the units that applications limit.

use std::iter::Sum;

use crate::content::{Content, Part};
use crate::transcript::Load;

/// The JSON around a block, with its audience.
pub(super) const AROUND_PART: usize = 128;
/// The JSON around a result's blocks.
pub(super) const ENVELOPE: usize = 1_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub message_bytes: usize,
    pub text_bytes: usize,
    pub text_lines: usize,
}

impl Extent {
    pub(super) fn of(part: &Part) -> Self {
        if let Some(text) = part.text() {
            return Self {
                message_bytes: Load::of_text(text).bytes + AROUND_PART,
                text_bytes: text.len(),
                text_lines: memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1,
            };
        }
        let mut without_data = part.clone();
        let data = without_data
            .data_mut()
            .map(|data| std::mem::replace(data, Vec::new().into()));
        let json_bytes = serde_json::to_vec(&without_data).map_or(0, |json| json.len() + 1);
        // Some applications show their model a link or a resource as its JSON.
        let is_shown_as_json = matches!(part.content(), Content::Resource(_));
        Self {
            message_bytes: json_bytes + data.map_or(0, |data| data.len().div_ceil(3) * 4),
            text_bytes: if is_shown_as_json { json_bytes } else { 0 },
            text_lines: usize::from(is_shown_as_json),
        }
    }

    /// Applications join the blocks with line breaks.
    pub(super) fn of_all(parts: &[Part]) -> Self {
        let mut sum: Self = parts.iter().map(Self::of).sum();
        sum.text_bytes += parts.len().saturating_sub(1);
        sum
    }

    pub(super) fn has_too_much_text(self, limit: Self) -> bool {
        self.text_bytes > limit.text_bytes || self.text_lines > limit.text_lines
    }

    pub(super) fn is_within(self, limit: Self) -> bool {
        self.message_bytes <= limit.message_bytes && !self.has_too_much_text(limit)
    }
}

impl Sum for Extent {
    fn sum<I: Iterator<Item = Self>>(extents: I) -> Self {
        extents.fold(Self::default(), |sum, extent| Self {
            message_bytes: sum.message_bytes + extent.message_bytes,
            text_bytes: sum.text_bytes + extent.text_bytes,
            text_lines: sum.text_lines + extent.text_lines,
        })
    }
}
