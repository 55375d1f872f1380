//! Forbids unknown keys in a schema made from Rust types. serde would ignore them, and a mistyped
//! optional key would then go unnoticed.

use serde_json::Value;

use super::walk::for_each_child;

pub(crate) fn close_objects(root: &mut Value) {
    // A recursive type may be both a value of its own and the rest of a tagged variant.
    let mut shared_definitions = Vec::new();
    close(&mut root.clone(), false, &mut shared_definitions);
    close(root, false, &mut shared_definitions);
}

/// `is_shared` says that a parent describes other keys of the same object.
fn close(node: &mut Value, is_shared: bool, shared_definitions: &mut Vec<String>) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    let has_properties = schema.contains_key("properties");
    let is_composed = ["anyOf", "allOf", "$ref", "patternProperties"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword));
    if has_properties && !is_composed && !is_shared {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    let shares = is_shared || has_properties || schema.contains_key("allOf");
    let referred = schema
        .get("$ref")
        .and_then(|reference| reference.as_str()?.strip_prefix("#/$defs/"));
    shared_definitions.extend(referred.filter(|_| shares).map(str::to_owned));
    for_each_child(schema, &mut |keyword, child| match keyword {
        "anyOf" | "allOf" => close(child, shares, shared_definitions),
        "properties" | "items" | "prefixItems" | "additionalProperties" => {
            close(child, false, shared_definitions)
        }
        _ => {}
    });
    for (name, definition) in schema
        .get_mut("$defs")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        close(
            definition,
            shared_definitions.contains(name),
            shared_definitions,
        );
    }
}
