//! The runtime's own tools.

pub(super) mod finder;
mod page_list;
mod pages;
mod ranking;
mod recall;
mod room;
mod search;
mod texts;

pub use recall::Recall;
