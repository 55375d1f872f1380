//! What a model is told of a tool: its definition, a portable schema, and arguments held to that.

#[cfg(feature = "runtime")]
mod arguments;
mod close;
mod definition;
mod normalize;
mod portable;
mod walk;

pub use definition::ToolDefinition;

#[cfg(feature = "runtime")]
pub(crate) use arguments::Checker;
pub(crate) use close::of_function;
#[cfg(feature = "runtime")]
pub(crate) use definition::{MAX_NAME_LENGTH, is_legal_name, legal_name};

#[cfg(feature = "runtime")]
pub(crate) use walk::{for_each_child, required_names};
