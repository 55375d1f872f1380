//! The prompts and results of a conversation, and the places of their parts.

use super::{Keeper, Load, Measurement, Message, Prompt, ToolResult};
use crate::content::Part;

/// Where a prompt, a reply or one result is. `result` is 0 for the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub message: usize,
    pub result: usize,
}

/// Where a part is. Derived parts count on from the holder's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position {
    pub place: Place,
    pub part: usize,
}

impl Place {
    pub(crate) fn of_message(message: usize) -> Self {
        Self { message, result: 0 }
    }

    pub(crate) fn at(self, part: usize) -> Position {
        Position { place: self, part }
    }

    /// The same place with `count` more messages before it.
    pub(super) fn after(self, count: usize) -> Self {
        Self {
            message: self.message + count,
            ..self
        }
    }
}

impl Position {
    pub(super) fn after(self, count: usize) -> Self {
        self.place.after(count).at(self.part)
    }
}

/// The parts that were made for the model from those of one prompt or result: files that a text
/// held as base64, what converters gave, and what was read out of files.
#[derive(Clone, Default)]
pub(crate) struct Derived {
    /// Each with the index of the part that it was made from.
    pub parts: Vec<(usize, Part)>,
    /// Of the holder's text with these parts.
    pub measurement: Measurement,
}

/// What holds parts: a prompt, or one result.
#[derive(Clone, Copy)]
pub(crate) struct Holder<'a> {
    pub place: Place,
    pub(super) keeper: Keeper,
    owner: Owner<'a>,
    derived: Option<&'a Derived>,
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    Prompt(&'a Prompt),
    Result(&'a ToolResult),
}

/// A part, with the result that holds it unless it is in a prompt.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub position: Position,
    pub result: Option<&'a ToolResult>,
    pub part: &'a Part,
}

impl Message {
    /// The prompt or each result, given that this is the message at `index`. They have no derived parts.
    pub(crate) fn holders(&self, index: usize) -> impl DoubleEndedIterator<Item = Holder<'_>> {
        let (prompt, results): (Option<&Prompt>, &[ToolResult]) = match self {
            Self::User(prompt) => (Some(prompt), &[]),
            Self::Assistant(_) => (None, &[]),
            Self::Results(results) => (None, results),
        };
        let prompt = prompt.map(|prompt| (0, Owner::Prompt(prompt)));
        let results = results.iter().map(Owner::Result).enumerate();
        prompt
            .into_iter()
            .chain(results)
            .map(move |(result, owner)| Holder {
                place: Place {
                    message: index,
                    result,
                },
                keeper: Keeper::Host,
                owner,
                derived: None,
            })
    }
}

/// Every prompt and result, in order and without derived parts.
pub(crate) fn holders(messages: &[Message]) -> impl Iterator<Item = Holder<'_>> {
    let numbered = messages.iter().enumerate();
    numbered.flat_map(|(index, message)| message.holders(index))
}

/// Every part of every prompt and result, in order.
pub(crate) fn parts(messages: &[Message]) -> impl Iterator<Item = Located<'_>> {
    holders(messages).flat_map(Holder::located)
}

impl<'a> Holder<'a> {
    pub(super) fn within(self, keeper: Keeper, derived: Option<&'a Derived>) -> Self {
        Self {
            keeper,
            derived,
            ..self
        }
    }

    pub(crate) fn own_parts(self) -> &'a [Part] {
        match self.owner {
            Owner::Prompt(prompt) => prompt.parts(),
            Owner::Result(result) => result.response().parts(),
        }
    }

    pub(crate) fn derived_parts(self) -> &'a [(usize, Part)] {
        self.derived.map_or(&[], |derived| &derived.parts)
    }

    /// Its own parts, and then those that were made of them.
    pub(crate) fn parts(self) -> impl Iterator<Item = &'a Part> {
        let derived = self.derived_parts().iter().map(|(_, part)| part);
        self.own_parts().iter().chain(derived)
    }

    pub(crate) fn located(self) -> impl Iterator<Item = Located<'a>> {
        self.parts().enumerate().map(move |(index, part)| Located {
            position: self.place.at(index),
            result: self.result(),
            part,
        })
    }

    /// What was made of the part at `index`.
    pub(crate) fn derived_from(self, index: usize) -> impl Iterator<Item = &'a Part> {
        let derived = self.derived_parts().iter();
        derived
            .filter(move |(source, _)| *source == index)
            .map(|(_, part)| part)
    }

    /// The part at `index` and those that it was made from, the host's own first. Sorting by this
    /// puts each derived part where its source is.
    pub(crate) fn lineage(self, index: usize) -> Vec<usize> {
        let source = |index: &usize| {
            let (source, _) = self
                .derived_parts()
                .get(index.checked_sub(self.own_parts().len())?)?;
            // A saved transcript may have been edited, so only a source that comes earlier is believed.
            Some(*source).filter(|source| source < index)
        };
        let mut lineage: Vec<usize> = std::iter::successors(Some(index), source).collect();
        lineage.reverse();
        lineage
    }

    pub(crate) fn result(self) -> Option<&'a ToolResult> {
        match self.owner {
            Owner::Prompt(_) => None,
            Owner::Result(result) => Some(result),
        }
    }

    pub(super) fn measurement(self) -> &'a Measurement {
        match (self.derived, self.owner) {
            (Some(derived), _) => &derived.measurement,
            (None, Owner::Prompt(prompt)) => &prompt.0.measurement,
            (None, Owner::Result(result)) => &result.0.measurement,
        }
    }

    /// What it adds to a request when it is empty.
    pub(crate) fn wrapping(self) -> Load {
        match self.owner {
            Owner::Prompt(_) => Load::MESSAGE,
            Owner::Result(result) => {
                Load::MESSAGE + Load::of_text(result.call_id()) + Load::of_text(result.name())
            }
        }
    }
}
