//! The runtime's own tools.

pub(super) mod finder;
mod pages;
mod ranking;
mod recall;
mod room;
mod search;

pub use recall::Recall;
