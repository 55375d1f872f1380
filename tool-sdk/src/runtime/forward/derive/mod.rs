//! Parts that are made for the model: files that a text held as base64, and what converters give.
//!
//! Each function gives the position of a source with what was made of it. The other stages treat that like any part.

mod convert;
mod lift;

pub(super) use convert::convert;
pub(super) use lift::lift;
