//! Forbids unknown keys in a schema made from Rust types. serde would ignore them, and a mistyped
//! optional key would then go unnoticed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::normalize::normalize;
use super::walk::{JsonObject, for_each_child};
use super::{docs, nulls};

/// What the arguments of a `#[tool]` function are held to, given the schema of its parameters.
pub(super) fn of_function(parameters: &Value) -> Value {
    let mut schema = parameters.clone();
    docs::trim_descriptions(&mut schema);
    schema = normalize(&schema);
    nulls::state_defaults(&mut schema);
    let Some(root) = schema.as_object_mut() else {
        return schema;
    };
    root.entry("properties").or_insert(json!({}));
    // Models like to invent a key for a tool that has none, and it does no harm.
    let takes_nothing = root["properties"] == json!({})
        && root
            .keys()
            .all(|keyword| matches!(keyword.as_str(), "type" | "properties"));
    if !takes_nothing {
        close_objects(&mut schema);
    }
    schema
}

fn close_objects(root: &mut Value) {
    // A recursive type may be both a value of its own and the rest of a tagged variant.
    let mut shared: HashSet<String> = HashSet::new();
    loop {
        let known = shared.clone();
        each_object(root, &known, &mut |schema, is_shared| {
            if shares_with_children(schema, is_shared) {
                shared.extend(referred_name(schema).map(str::to_owned));
            }
        });
        if shared.len() == known.len() {
            break;
        }
    }
    each_object(root, &shared, &mut |schema, is_shared| {
        let is_composed = ["anyOf", "allOf", "$ref", "patternProperties"]
            .iter()
            .any(|keyword| schema.contains_key(*keyword));
        if schema.contains_key("properties") && !is_composed && !is_shared {
            schema.entry("additionalProperties").or_insert(false.into());
        }
    });
}

fn referred_name(schema: &JsonObject) -> Option<&str> {
    schema.get("$ref")?.as_str()?.strip_prefix("#/$defs/")
}

fn shares_with_children(schema: &JsonObject, is_shared: bool) -> bool {
    is_shared || schema.contains_key("properties") || schema.contains_key("allOf")
}

/// Calls `visit` with each schema, and whether another one describes other keys of the same object.
fn each_object(
    root: &mut Value,
    shared_definitions: &HashSet<String>,
    visit: &mut dyn FnMut(&mut JsonObject, bool),
) {
    descend(root, false, visit);
    let definitions = root.get_mut("$defs").and_then(Value::as_object_mut);
    for (name, definition) in definitions.into_iter().flatten() {
        descend(definition, shared_definitions.contains(name), visit);
    }
}

fn descend(node: &mut Value, is_shared: bool, visit: &mut dyn FnMut(&mut JsonObject, bool)) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    visit(schema, is_shared);
    let shares = shares_with_children(schema, is_shared);
    for_each_child(schema, &mut |keyword, child| match keyword {
        "anyOf" | "allOf" => descend(child, shares, visit),
        "properties" | "items" | "prefixItems" | "additionalProperties" => {
            descend(child, false, visit);
        }
        _ => {}
    });
}
