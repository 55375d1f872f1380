//! A reply piece by piece, for a model of the host's own.

use serde_json::Value;

use super::{Piece, Reply, ToolCall};
use crate::content::Content;

/// One piece of a [`Reply`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ReplyPiece<'a> {
    /// Some of the answer.
    Text(&'a str),
    /// Some of the reasoning.
    Reasoning(&'a str),
    /// A call.
    Call(&'a ToolCall),
    /// A picture or a sound that the model made.
    Media(&'a Content),
}

impl Reply {
    /// The pieces in the order that they came, each with what [`with_piece_state`](Self::with_piece_state) kept.
    pub fn pieces(&self) -> impl Iterator<Item = (ReplyPiece<'_>, Option<&Value>)> {
        self.items().iter().map(|item| {
            let piece = match &item.piece {
                Piece::Text(text) => ReplyPiece::Text(text),
                Piece::Reasoning(text) => ReplyPiece::Reasoning(text),
                Piece::Call(call) => ReplyPiece::Call(call),
                Piece::Media(part) => ReplyPiece::Media(part.content()),
            };
            (piece, item.state.as_ref())
        })
    }
}
