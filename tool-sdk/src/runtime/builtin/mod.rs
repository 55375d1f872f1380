//! The runtime's own tools.

pub(super) mod finder;
mod pages;
mod ranking;
pub(super) mod recall;
mod search;
