//! Finds the schemas inside a schema, without mistaking a property's name or a default for a keyword.

use std::collections::HashSet;

use serde_json::{Map, Value};

pub(crate) type JsonObject = Map<String, Value>;

const NAMED: [&str; 6] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];
const NESTED: [&str; 15] = [
    "anyOf",
    "oneOf",
    "allOf",
    "prefixItems",
    "items",
    "additionalItems",
    "additionalProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
];

/// Calls `visit` with each direct subschema and the keyword that holds it.
pub(crate) fn for_each_child(schema: &mut JsonObject, visit: &mut dyn FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match value {
            Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                named.values_mut().for_each(|child| visit(keyword, child))
            }
            _ if !NESTED.contains(&keyword.as_str()) => {}
            Value::Array(listed) => listed.iter_mut().for_each(|child| visit(keyword, child)),
            child => visit(keyword, child),
        }
    }
}

/// Each direct subschema.
pub(super) fn children(schema: &JsonObject) -> impl Iterator<Item = &Value> {
    schema.iter().flat_map(|(keyword, value)| match value {
        Value::Object(named) if NAMED.contains(&keyword.as_str()) => named.values().collect(),
        _ if !NESTED.contains(&keyword.as_str()) => Vec::new(),
        Value::Array(listed) => listed.iter().collect(),
        child => vec![child],
    })
}

/// Whether `test` is true of `node`, or of any schema inside it.
pub(super) fn has_any(node: &Value, test: fn(&JsonObject) -> bool) -> bool {
    node.as_object()
        .is_some_and(|schema| test(schema) || children(schema).any(|child| has_any(child, test)))
}

/// What tells one place in a schema, or in the arguments, from every other.
pub(super) fn address<T>(place: &T) -> usize {
    std::ptr::from_ref(place).addr()
}

pub(crate) fn required_names(schema: &JsonObject) -> HashSet<&str> {
    let names = array(schema, "required").iter();
    names.filter_map(Value::as_str).collect()
}

/// The types that `type` lists; none if it is absent.
pub(super) fn types(schema: &JsonObject) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::String(name)) => vec![name],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn array<'a>(schema: &'a JsonObject, keyword: &str) -> &'a [Value] {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// The first of each value, in order.
pub(super) fn distinct<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
    let mut seen = HashSet::new();
    let firsts = values.into_iter().filter(|value| seen.insert(*value));
    firsts.cloned().collect()
}
