//! Parts that are made for the model: files that a text held as base64, and what converters give.
//!
//! They are added to their prompt or result, so the other stages treat them like any part, and the transcript saves them.

mod convert;
mod lift;

use std::collections::HashMap;
use std::sync::Arc;

pub(super) use convert::convert;
pub(super) use lift::lift;

use crate::content::{Audience, Content, Derivation, Origin, Part};
use crate::transcript::{Measured, Message, Position};

/// What was made of the part at `source`.
pub(super) struct Derived {
    source: Position,
    derivation: Derivation,
    contents: Vec<Content>,
}

/// A prompt or result with its new parts, and how to recognise the one that it replaces.
#[derive(Clone)]
pub(super) struct Amendment {
    pub position: Position,
    pub identity: Arc<Measured>,
    pub message: Message,
}

/// A conversation with what has been derived so far. It is copied only once there is any.
pub(super) struct Amended<'a> {
    original: &'a [Message],
    copy: Option<Vec<Message>>,
    /// By the index of the message, and of the result in it.
    identities: HashMap<(usize, usize), Arc<Measured>>,
}

impl<'a> Amended<'a> {
    pub(super) fn new(original: &'a [Message]) -> Self {
        Self {
            original,
            copy: None,
            identities: HashMap::new(),
        }
    }

    pub(super) fn messages(&self) -> &[Message] {
        self.copy.as_deref().unwrap_or(self.original)
    }

    pub(super) fn add(&mut self, all: Vec<Derived>) {
        let messages = self.copy.get_or_insert_with(|| self.original.to_vec());
        for Derived {
            source,
            derivation,
            contents,
        } in all
        {
            if let Some(holder) = self.original[source.message].holders().nth(source.result) {
                self.identities
                    .insert((source.message, source.result), holder.measured().clone());
            }
            let derived = |content: Content| {
                let mut part = Part::new(content, Audience::Model);
                part.record_mut().origin = Some(Origin {
                    part: source.part,
                    derivation,
                });
                part
            };
            messages[source.message]
                .add_derived(source.result, contents.into_iter().map(derived).collect());
        }
    }

    pub(super) fn amendments(&self) -> Vec<Amendment> {
        let amendment =
            |(&(message, result), identity): (&(usize, usize), &Arc<Measured>)| Amendment {
                position: Position {
                    message,
                    result,
                    part: 0,
                },
                identity: identity.clone(),
                message: self.messages()[message].clone(),
            };
        self.identities.iter().map(amendment).collect()
    }
}
