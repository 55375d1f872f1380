//! Our JSON in the form that rmcp and MCP's usual clients take.

use rmcp::ErrorData;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::schema::ToolDefinition;
use crate::schema::order::{ORDER, Ordered};
use crate::text::excerpt;

/// Before revision 2026-07-28, structured content has to be an object.
pub(super) fn needs_wrapper(schema: &Value) -> bool {
    schema["type"] != "object"
}

pub(super) fn declaration(definition: &ToolDefinition) -> Value {
    let mut declaration = definition.listing();
    if let Some(mut schema) = definition
        .output_schema()
        .filter(|schema| needs_wrapper(schema))
        .cloned()
    {
        let definitions = schema
            .as_object_mut()
            .and_then(|schema| schema.remove("$defs"));
        declaration["outputSchema"] =
            json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
        if let Some(definitions) = definitions {
            declaration["outputSchema"]["$defs"] = definitions;
        }
    }
    declaration
}

/// rmcp holds a schema as a sorted map, so its order is restored in the bytes of the message.
pub(super) fn in_order(message: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(message, ORDER.as_bytes())?;
    serde_json::to_vec(&Ordered(&serde_json::from_slice(message).ok()?)).ok()
}

/// Our types already have MCP's shape in JSON, which changes less often than rmcp's types do.
pub(super) fn convert<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(excerpt(&error.to_string(), 500), None))
}
