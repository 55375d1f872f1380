//! Whether null and a missing key are the same to a tool.
//!
//! They are where the key's default is null. A model is then shown a plain type, which every provider
//! takes. Anywhere else that a schema admits null, it means something of its own and is shown.

use serde_json::Value;

use super::normalize::{forbid_null, optional_properties};
use super::walk::{JsonObject, for_each_child};
#[cfg(feature = "runtime")]
use super::walk::{array, types};

/// The macros put it on an `Option<Option<T>>`, whose schema is otherwise that of an `Option<T>`.
pub(super) const KEEPS_NULL: &str = "x-tool-sdk-keeps-null";

/// In a schema of Rust types, writes down that a missing `Option` is null.
pub(super) fn state_defaults(node: &mut Value) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    for property in optional_properties(schema) {
        if property.contains_key(KEEPS_NULL) {
            remove_null_default(property);
        } else {
            property.entry("default").or_insert(Value::Null);
        }
    }
    schema.remove(KEEPS_NULL);
    for_each_child(schema, &mut |_, child| state_defaults(child));
}

/// Takes null out of each optional property where leaving the key out says the same.
pub(super) fn hide_where_absent(schema: &mut JsonObject) {
    for property in optional_properties(schema) {
        if remove_null_default(property) {
            forbid_null(property);
        }
    }
    remove_null_default(schema);
}

/// Says whether there was one.
fn remove_null_default(schema: &mut JsonObject) -> bool {
    schema.get("default") == Some(&Value::Null) && schema.remove("default").is_some()
}

/// Whether a normalised schema names null as one of its values.
#[cfg(feature = "runtime")]
pub(crate) fn names_null(node: &Value) -> bool {
    node.as_object().is_some_and(|schema| {
        types(schema).contains(&"null")
            || array(schema, "enum").contains(&Value::Null)
            || array(schema, "anyOf").iter().any(names_null)
    })
}
