//! Portable schemas, and arguments held to them.

#[cfg(feature = "runtime")]
mod check;
mod normalize;
mod portable;
#[cfg(feature = "runtime")]
mod problems;
#[cfg(feature = "runtime")]
mod repair;
mod walk;

#[cfg(feature = "runtime")]
pub(crate) use check::Checker;
pub(crate) use normalize::{close_objects, normalize};
pub(crate) use portable::portable;
#[cfg(feature = "runtime")]
pub(crate) use walk::{for_each_child, is_required};
