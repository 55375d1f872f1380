//! Parts reasoning from the answer, where a server leaves it in the text as `<think>...</think>`.

use super::assembly::DraftKind;

pub(super) const OPEN: &str = "<think>";
pub(super) const CLOSE: &str = "</think>";

#[derive(Default)]
pub(super) struct ThinkTags {
    place: ThinkingPhase,
    /// What may yet turn out to be a tag.
    held: String,
    /// The white space after the closing tag; `None` if there was no such tag.
    gap: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ThinkingPhase {
    #[default]
    Start,
    Thinking,
    AfterThinking,
    Answer,
}

impl ThinkTags {
    /// Under this key a reply's state has the gap, so that the text can go back as it came.
    pub(super) const KEY: &str = "after_think_tag";

    /// The pieces that are now certain. `text` may end anywhere, also inside a tag.
    pub(super) fn push(&mut self, text: &str) -> Vec<(DraftKind, String)> {
        let mut pieces = Vec::new();
        self.held += text;
        if self.place == ThinkingPhase::Start {
            match self.held.trim_start() {
                start if start.starts_with(OPEN) => {
                    self.held = start[OPEN.len()..].to_owned();
                    self.place = ThinkingPhase::Thinking;
                }
                start if OPEN.starts_with(start) => {}
                _ => self.place = ThinkingPhase::Answer,
            }
        }
        if self.place == ThinkingPhase::Thinking {
            let begun = |length: &usize| self.held.ends_with(&CLOSE[..*length]);
            let certain = self.held.len() - (0..CLOSE.len()).rfind(begun).unwrap_or(0);
            let end = self.held.find(CLOSE);
            pieces.push((
                DraftKind::Reasoning,
                self.held.drain(..end.unwrap_or(certain)).collect(),
            ));
            if end.is_some() {
                self.held.drain(..CLOSE.len());
                self.place = ThinkingPhase::AfterThinking;
            }
        }
        if self.place == ThinkingPhase::AfterThinking {
            let blank = self.held.len() - self.held.trim_start().len();
            self.gap
                .get_or_insert_default()
                .extend(self.held.drain(..blank));
            if !self.held.is_empty() {
                self.place = ThinkingPhase::Answer;
            }
        }
        if self.place == ThinkingPhase::Answer {
            pieces.push(self.flush());
        }
        pieces
    }

    /// What is held back, for when no more can come.
    pub(super) fn flush(&mut self) -> (DraftKind, String) {
        let kind = if self.place == ThinkingPhase::Thinking {
            DraftKind::Reasoning
        } else {
            DraftKind::Text
        };
        (kind, std::mem::take(&mut self.held))
    }

    pub(super) fn gap(&self) -> Option<&str> {
        self.gap.as_deref()
    }
}
