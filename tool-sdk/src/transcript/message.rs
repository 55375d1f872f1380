//! One step of a conversation, and the ways to find a part in it.

use std::sync::Arc;

use super::{Load, Prompt, Reply, TextRecord, ToolResult, ViewStart};
use crate::content::{Part, own_parts};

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
        self.holders().flat_map(|holder| own_parts(holder.parts()))
    }

    pub(crate) fn is_from_user(&self) -> bool {
        matches!(self, Self::User(prompt) if !prompt.is_reminder())
    }

    /// The prompt, or each result.
    pub(crate) fn holders(&self) -> impl Iterator<Item = Holder<'_>> {
        let (prompt, results): (Option<&Prompt>, &[ToolResult]) = match self {
            Self::User(prompt) => (Some(prompt), &[]),
            Self::Assistant(_) => (None, &[]),
            Self::Results(results) => (None, results),
        };
        prompt
            .map(Holder::Prompt)
            .into_iter()
            .chain(results.iter().map(Holder::Result))
    }

    pub(crate) fn view_start(&self) -> Option<&ViewStart> {
        match self {
            Self::User(prompt) => prompt.0.view_start.as_deref(),
            Self::Assistant(reply) => reply.view_start(),
            Self::Results(_) => None,
        }
    }

    /// Results keep no mark, as a view never starts with them.
    pub(crate) fn set_view_start(&mut self, mark: ViewStart) {
        match self {
            Self::User(prompt) => Arc::make_mut(&mut prompt.0).view_start = Some(Box::new(mark)),
            Self::Assistant(reply) => reply.set_view_start(mark),
            Self::Results(_) => {}
        }
    }

    /// Adds parts that forwarding has made to the prompt, or to the result at `index`.
    pub(crate) fn add_derived(&mut self, index: usize, derived: Vec<Part>) {
        let (parts, text) = match self {
            Self::User(prompt) => {
                let fields = Arc::make_mut(&mut prompt.0);
                (&mut fields.parts, &mut fields.text)
            }
            Self::Results(results) if index < results.len() => {
                let fields = results[index].fields();
                (fields.response.parts_in_place(), &mut fields.text)
            }
            Self::Results(_) | Self::Assistant(_) => return,
        };
        parts.extend(derived);
        *text = TextRecord::default();
    }

    /// Whether one is an unchanged clone of the other, which takes no comparing of content.
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::User(ours), Self::User(theirs)) => Arc::ptr_eq(&ours.0, &theirs.0),
            (Self::Assistant(ours), Self::Assistant(theirs)) => ours.is_clone_of(theirs),
            (Self::Results(ours), Self::Results(theirs)) => {
                ours.len() == theirs.len()
                    && ours
                        .iter()
                        .zip(theirs)
                        .all(|(ours, theirs)| Arc::ptr_eq(&ours.0, &theirs.0))
            }
            _ => false,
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

/// What holds parts: a prompt, or one result.
#[derive(Clone, Copy)]
pub(crate) enum Holder<'a> {
    Prompt(&'a Prompt),
    Result(&'a ToolResult),
}

impl<'a> Holder<'a> {
    /// Its own parts, and then those that forwarding has made of them.
    pub(crate) fn parts(self) -> &'a [Part] {
        match self {
            Self::Prompt(prompt) => &prompt.0.parts,
            Self::Result(result) => result.response().all_parts(),
        }
    }

    /// What was made of the part at `index`.
    pub(crate) fn derived_from(self, index: usize) -> impl Iterator<Item = &'a Part> {
        let derived = &self.parts()[own_parts(self.parts()).len()..];
        derived.iter().filter(move |part| {
            part.record()
                .origin
                .is_some_and(|origin| origin.part == index)
        })
    }

    /// The part at `index` and those that it was made from, the host's own first. Sorting by this
    /// puts each derived part where its source is.
    pub(crate) fn lineage(self, index: usize) -> Vec<usize> {
        // A saved transcript may have been edited, so only a source that comes earlier is believed.
        let source = |index: &usize| {
            Some(self.parts().get(*index)?.record().origin?.part).filter(|source| source < index)
        };
        let mut lineage: Vec<usize> = std::iter::successors(Some(index), source).collect();
        lineage.reverse();
        lineage
    }

    pub(crate) fn result(self) -> Option<&'a ToolResult> {
        match self {
            Self::Prompt(_) => None,
            Self::Result(result) => Some(result),
        }
    }

    pub(crate) fn text_record(self) -> &'a TextRecord {
        match self {
            Self::Prompt(prompt) => &prompt.0.text,
            Self::Result(result) => &result.0.text,
        }
    }

    /// What it adds to a request when it is empty.
    pub(crate) fn wrapping(self) -> Load {
        match self {
            Self::Prompt(_) => Load::MESSAGE,
            Self::Result(result) => {
                Load::MESSAGE + Load::of_text(result.call_id()) + Load::of_text(result.name())
            }
        }
    }
}

/// Where a part is in a conversation. `result` is 0 in a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub message: usize,
    pub result: usize,
    pub part: usize,
}

/// A part, with the result that holds it unless it is in a prompt.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub position: Position,
    pub result: Option<&'a ToolResult>,
    pub part: &'a Part,
}

/// Every part of every prompt and result, in order.
pub(crate) fn parts(messages: &[Message]) -> impl Iterator<Item = Located<'_>> {
    messages.iter().enumerate().flat_map(|(message, content)| {
        content
            .holders()
            .enumerate()
            .flat_map(move |(result, holder)| {
                holder
                    .parts()
                    .iter()
                    .enumerate()
                    .map(move |(index, part)| Located {
                        position: Position {
                            message,
                            result,
                            part: index,
                        },
                        result: holder.result(),
                        part,
                    })
            })
    })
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
