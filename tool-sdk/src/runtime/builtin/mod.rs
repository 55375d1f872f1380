//! The runtime's own tools.

mod pages;
pub(super) mod recall;
mod search;
