//! Portable schemas, and arguments held to them.

#[cfg(feature = "runtime")]
mod check;
mod close;
mod normalize;
mod portable;
#[cfg(feature = "runtime")]
mod problems;
#[cfg(feature = "runtime")]
mod repair;
mod walk;

#[cfg(feature = "runtime")]
pub(crate) use check::Checker;
pub(crate) use close::close_objects;
pub(crate) use normalize::normalize;
pub(crate) use portable::portable;
#[cfg(feature = "runtime")]
pub(crate) use walk::{for_each_child, is_required};
