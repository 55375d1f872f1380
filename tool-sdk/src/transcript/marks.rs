//! What views have left in a transcript, so that the next one starts from there and not from the
//! first message. Marks change only what a model is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Derived, Place, Position};
use crate::content::{Outcome, RunId, Target};

/// All models share them. Each limit in them names the window that caused it.
#[derive(Clone, Default)]
pub(crate) struct Marks {
    /// By the index of the message.
    pub starts: BTreeMap<usize, ViewStart>,
    pub texts: BTreeMap<Place, TextMark>,
    pub files: BTreeMap<Position, FileMark>,
    pub derived: BTreeMap<Place, Arc<Derived>>,
    /// The prompts, replies and results whose text a wrapping runtime has taken out of the view.
    pub hidden_texts: BTreeSet<Place>,
    /// The same for files.
    pub hidden_files: BTreeSet<Position>,
}

impl Marks {
    pub(crate) fn file(&self, position: Position) -> &FileMark {
        static UNMARKED: FileMark = FileMark {
            seen: None,
            has_left_view: false,
        };
        self.files.get(&position).unwrap_or(&UNMARKED)
    }

    /// The cap on the text at `place` that holds in `window`.
    pub(crate) fn text_cap(&self, place: Place, window: Window) -> Option<TextCap> {
        let cap = self.texts.get(&place)?.cap;
        cap.filter(|cap| window.heeds(cap.made_in))
    }

    /// Takes on `new` marks, which count their messages from the one at `first`.
    pub(super) fn add(&mut self, new: &Self, first: usize) {
        let starts = new.starts.iter();
        self.starts
            .extend(starts.map(|(index, mark)| (first + index, *mark)));
        let texts = new.texts.iter();
        self.texts
            .extend(texts.map(|(place, mark)| (place.after(first), mark.clone())));
        let files = new.files.iter();
        self.files
            .extend(files.map(|(at, mark)| (at.after(first), mark.clone())));
        let derived = new.derived.iter();
        self.derived
            .extend(derived.map(|(place, parts)| (place.after(first), parts.clone())));
    }

    /// Forgets the marks of the message at `index` and of all later ones.
    pub(super) fn truncate(&mut self, index: usize) {
        let place = Place::of_message(index);
        self.starts.split_off(&index);
        self.texts.split_off(&place);
        self.files.split_off(&place.at(0));
        self.derived.split_off(&place);
        self.hidden_texts.split_off(&place);
        self.hidden_files.split_off(&place.at(0));
    }
}

/// The size that requests were held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub tokens: usize,
    pub bytes: usize,
}

impl Window {
    /// A mark holds only in a window no larger than the one that caused it. A larger one shows more again.
    pub(crate) fn heeds(self, made_in: Self) -> bool {
        self.tokens <= made_in.tokens && self.bytes <= made_in.bytes
    }
}

/// For a prompt or a reply: the messages before it have left the view, except for the first prompt.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewStart {
    pub made_in: Window,
    /// Whether the last prompt before this message stays too.
    pub keeps_prompt: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub text: Arc<str>,
    /// How many of the conversation's first messages it covers.
    pub covers: usize,
    /// How many bytes of the next one's readout it covers too.
    pub and_bytes: usize,
    /// The length of the conversation when it was written.
    pub written_at: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TextMark {
    pub cap: Option<TextCap>,
    /// What the model did not get of it, in words, for a report.
    pub cut: Option<String>,
}

/// The model gets only this many bytes of the text, which may be none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TextCap {
    pub bytes: usize,
    pub made_in: Window,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileMark {
    pub seen: Option<Seen>,
    /// No later view shows it, so the transcript can let go of its bytes.
    pub has_left_view: bool,
}

/// How a model last got a file, or why it did not.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    pub outcome: Outcome,
    pub reason: String,
    pub tokens: u32,
    pub target: Option<Target>,
    /// Set if the host was short of time or memory.
    pub failed_in: Option<RunId>,
    pub pages: Option<ShownPages>,
    pub excess: Option<Excess>,
}

impl Seen {
    /// For a file whose text was read out for the model. It has no target, as that text stays whatever the model.
    pub(crate) fn of_reading(outcome: Outcome, reason: &str) -> Self {
        Self {
            outcome,
            reason: reason.to_owned(),
            tokens: 0,
            target: None,
            failed_in: None,
            pages: None,
            excess: None,
        }
    }

    pub(crate) fn is_of_reading(&self) -> bool {
        self.target.is_none()
            && matches!(
                self.outcome,
                Outcome::Unchanged | Outcome::Fitted | Outcome::Cut
            )
    }

    /// Whether the file itself was at fault.
    pub(crate) fn is_unreadable_for_good(&self) -> bool {
        self.outcome == Outcome::Unreadable && self.failed_in.is_none()
    }
}

/// Why a sound was too much for a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Excess {
    /// It did not fit one request.
    Size,
    /// It is longer than this many seconds.
    Length(u32),
}

/// What the model got of a PDF that did not go as a file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ShownPages {
    /// It got the text of this many of the first pages.
    pub count: usize,
    /// The numbers of those whose pictures it got too.
    pub drawn: Vec<usize>,
}
