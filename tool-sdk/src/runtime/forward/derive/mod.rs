//! Parts that are made for the model: files that a text held as base64, what converters give, and what is read out of files.
//!
//! The other stages treat them like any part.

mod convert;
mod glimpse;
mod lift;
mod open;

pub(super) use convert::convert;
pub(super) use lift::lift;
pub(super) use open::open;

use crate::content::Content;
use crate::transcript::{FileMark, Position};

/// What was made of one part.
pub(super) struct Derivation {
    pub source: Position,
    pub contents: Vec<Content>,
    /// For a file that no later view needs, as these contents stand for it.
    pub mark: Option<FileMark>,
}

impl Derivation {
    fn new(source: Position, contents: Vec<Content>) -> Self {
        Self {
            source,
            contents,
            mark: None,
        }
    }
}
