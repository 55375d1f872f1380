//! What a model is told of a tool: its definition, a portable schema, and arguments held to that.

#[cfg(feature = "runtime")]
mod arguments;
mod close;
mod definition;
pub(crate) mod docs;
mod files;
mod normalize;
pub(crate) mod order;
mod portable;
mod walk;

pub use definition::ToolDefinition;

pub(crate) use close::of_function;
pub(crate) use files::FileKind;
#[cfg(feature = "mcp")]
pub(crate) use files::mark_usual_files;
#[cfg(feature = "runtime")]
pub(crate) use {
    arguments::Checker,
    definition::{MAX_NAME_LENGTH, is_legal_name, legal_name},
    files::{FileForm, FileSlot},
    walk::{for_each_child, required_names},
};
