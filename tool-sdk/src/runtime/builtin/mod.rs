//! The runtime's own tools.

pub(super) mod recall;
mod search;
