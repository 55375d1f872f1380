//! One step of a conversation.

use std::sync::Arc;

use super::{Holder, Prompt, Reply, ToolResult};
use crate::content::Part;

/// One step of a conversation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// What the user said.
    User(Prompt),
    /// What the model said, with its calls.
    Assistant(Reply),
    /// The answers to the calls of the reply before.
    Results(Vec<ToolResult>),
}

impl Message {
    /// The parts of a prompt, or of each result in turn. A reply has [pieces](Reply::pieces) instead.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.holders(0).flat_map(Holder::own_parts)
    }

    pub(crate) fn is_from_user(&self) -> bool {
        matches!(self, Self::User(prompt) if !prompt.is_reminder())
    }

    /// The parts of the prompt or of the result at `index`, for changes that leave their text as it is.
    pub(super) fn parts_in_place(&mut self, index: usize) -> Option<&mut [Part]> {
        match self {
            Self::User(prompt) => Some(&mut Arc::make_mut(&mut prompt.0).parts),
            Self::Results(results) => Some(results.get_mut(index)?.parts_in_place()),
            Self::Assistant(_) => None,
        }
    }

    /// The results, if it is a batch of them.
    pub(crate) fn results(&self) -> &[ToolResult] {
        match self {
            Self::Results(results) => results,
            Self::User(_) | Self::Assistant(_) => &[],
        }
    }
}

/// `messages` without the replies at their end that would not do, and the reminders that followed them.
pub(crate) fn without_slips(mut messages: &[Message]) -> &[Message] {
    while let [earlier @ .., Message::Assistant(_), Message::User(prompt)] = messages
        && prompt.is_reminder()
    {
        messages = earlier;
    }
    messages
}

impl From<Prompt> for Message {
    fn from(prompt: Prompt) -> Self {
        Self::User(prompt)
    }
}

impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self::Assistant(reply)
    }
}

impl From<Vec<ToolResult>> for Message {
    fn from(results: Vec<ToolResult>) -> Self {
        Self::Results(results)
    }
}
