//! Marks that the budget leaves on messages, so that the next view starts from them and not from
//! the first message. They change only what a model is shown.

use std::sync::Arc;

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

/// On a prompt or a reply: the messages before it have left the view, except for the first prompt.
#[derive(Clone, Debug)]
pub(crate) struct ViewStart {
    pub made_in: Window,
    /// Whether the last prompt before this message stays too.
    pub keeps_prompt: bool,
    pub summary: Option<Arc<str>>,
    /// How many messages just before this one the summary does not cover. Counted from here, it
    /// stays true when the host removes earlier ones.
    pub unsummarised: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    pub text: Arc<str>,
    /// How many of the conversation's first messages it covers.
    pub covers: usize,
}

/// On a prompt or a result: the model gets only this many bytes of its text, which may be none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TextCap {
    pub bytes: usize,
    pub made_in: Window,
}
