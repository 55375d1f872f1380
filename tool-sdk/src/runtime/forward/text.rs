//! What a model gets of the parts that are not images.

use std::borrow::Cow;

use super::notes;
use crate::content::{Audience, Blob, Content, Part};
use crate::text::floor_boundary;
use crate::transcript::{Message, Piece, ToolResult};

/// The text that stands for `part`; `None` if it is blank, an image, or not for the model.
pub(super) fn of(part: &Part) -> Option<Cow<'_, str>> {
    if part.audience() == Audience::Caller || part.is_or_was_image() {
        return None;
    }
    let text: Cow<'_, str> = match part.content() {
        Content::Text(text) => text.into(),
        Content::Resource(resource) => {
            let embedded = resource
                .data()
                .and_then(|data| std::str::from_utf8(data).ok())
                .filter(|text| !text.contains('\0'));
            match (resource.text().or(embedded), resource.data()) {
                (Some(text), _) => format!("{resource}\n{text}").into(),
                (None, Some(_)) => format!("{resource} Its content cannot be shown to you.").into(),
                (None, None) => resource.to_string().into(),
            }
        }
        other => format!("{other} Its content cannot be shown to you.").into(),
    };
    Some(text).filter(|text| !text.trim().is_empty())
}

/// Whether the model gets `part` exactly as it is.
pub(super) fn is_plain(part: &Part) -> bool {
    matches!(of(part), Some(Cow::Borrowed(_)))
}

/// About how many bytes the text of `message` adds to a request.
pub(super) fn weight(message: &Message, max_result_bytes: usize, overhead: usize) -> usize {
    let length = |parts: &[Part]| {
        parts
            .iter()
            .filter_map(of)
            .map(|text| text.len())
            .sum::<usize>()
    };
    let (bytes, pieces) = match message {
        Message::User(prompt) => (length(prompt.parts()), prompt.parts().len()),
        Message::Results(results) => results.iter().map(|result| result.response().parts()).fold(
            (0, 0),
            |(bytes, pieces), parts| {
                (
                    bytes + length(parts).min(max_result_bytes),
                    pieces + parts.len() + 1,
                )
            },
        ),
        Message::Assistant(reply) => {
            let lengths = reply.items().iter().map(|item| match &item.piece {
                Piece::Text(text) | Piece::Reasoning(text) => text.len(),
                Piece::Call(call) => call.arguments().len(),
            });
            (lengths.sum(), reply.items().len())
        }
    };
    // JSON's escapes lengthen ordinary text by up to about an eighth.
    bytes + bytes / 8 + pieces * overhead
}

/// Removes the middle of one result's text as its parts go by, leaving images where they are.
pub(super) struct Cutter<'a> {
    /// All the parts, joined by line breaks. Offsets count in this.
    pub whole: &'a Blob,
    pub gap: std::ops::Range<usize>,
    offset: usize,
    has_recall: bool,
}

impl<'a> Cutter<'a> {
    /// `None` if the text is within `max_bytes`.
    pub(super) fn new(result: &'a ToolResult, max_bytes: usize, has_recall: bool) -> Option<Self> {
        let texts = || {
            result
                .response()
                .parts()
                .iter()
                .filter_map(of)
                .chain(result.response().structured_as_text().map(Cow::Owned))
        };
        if texts().map(|text| text.len()).sum::<usize>() <= max_bytes {
            return None;
        }
        let whole = result.whole_text(|| texts().collect::<Vec<Cow<'_, str>>>().join("\n"));
        let is_boundary = |at: &usize| whole.get(*at).is_none_or(|byte| byte & 0xC0 != 0x80);
        let head = (0..=max_bytes * 2 / 3).rev().find(is_boundary)?;
        let tail = (whole.len() - max_bytes / 3..).find(is_boundary)?;
        Some(Self {
            whole,
            gap: head..tail,
            offset: 0,
            has_recall,
        })
    }

    /// What remains of the next part's text.
    pub(super) fn next(&mut self, text: &str) -> String {
        let start = self.offset;
        self.offset += text.len() + 1;
        let local = |at: usize| floor_boundary(text, at.saturating_sub(start));
        let mut kept = text[..local(self.gap.start)].to_owned();
        if (start..self.offset).contains(&self.gap.start) {
            kept += &notes::cut(
                self.whole.id(),
                self.gap.start,
                self.gap.end,
                self.whole.len(),
                self.has_recall,
            );
        }
        kept + &text[local(self.gap.end)..]
    }
}
