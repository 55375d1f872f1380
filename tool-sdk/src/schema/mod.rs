//! What a model is told of a tool: its definition, a portable schema, and arguments held to that.

mod arguments;
mod close;
mod definition;
pub(crate) mod docs;
mod files;
mod normalize;
mod nulls;
pub(crate) mod order;
mod portable;
mod validator;
mod walk;

pub use definition::ToolDefinition;

pub(crate) use arguments::Checker;
pub(crate) use files::FileKind;
#[cfg(feature = "mcp")]
pub(crate) use files::mark_usual_files;
#[cfg(feature = "runtime")]
pub(crate) use {
    definition::{MAX_NAME_LENGTH, is_legal_name, legal_name},
    files::{FileForm, FileSlot},
    nulls::names_null,
    walk::{JsonObject, for_each_child, required_names},
};
