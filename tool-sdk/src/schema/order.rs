//! The order of a schema's properties.
//!
//! A model writes arguments in the order that it reads them, so a verdict must not come before its
//! reasoning. serde_json sorts keys unless a feature is on, which would change the host's own JSON.
//! So a schema carries its order as a keyword, which [`Ordered`] follows and leaves out.

use std::cell::Cell;
use std::collections::HashSet;

use schemars::Schema;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::nulls::KEEPS_NULL;
use super::walk::{JsonObject, array, for_each_child};

/// Beside `properties`, it lists their names.
pub(crate) const ORDER: &str = "x-tool-sdk-order";
/// In a property, it counts the fields that came before.
const POSITION: &str = "x-tool-sdk-position";

thread_local! {
    /// `None` outside `numbering`, so that a schema that the user generates stays as it was.
    static FIELDS_SEEN: Cell<Option<u64>> = const { Cell::new(None) };
}

/// The macros put this transform on each field, and schemars applies them in the author's order.
pub fn number_field(field: &mut Schema) {
    if let Some(count) = FIELDS_SEEN.get() {
        FIELDS_SEEN.set(Some(count + 1));
        field.insert(POSITION.to_owned(), count.into());
    }
}

/// The macros put this transform on each `Option<Option<T>>`.
pub fn keep_null(field: &mut Schema) {
    if FIELDS_SEEN.get().is_some() {
        field.insert(KEEPS_NULL.to_owned(), true.into());
    }
}

/// The schema that `generate` makes, with the order of its fields.
pub(crate) fn numbering(generate: impl FnOnce() -> Value) -> Value {
    let outer = FIELDS_SEEN.replace(Some(0));
    let mut schema = generate();
    FIELDS_SEEN.set(outer);
    list_positions(&mut schema);
    schema
}

fn list_positions(node: &mut Value) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    schema.remove(POSITION);
    let properties = schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let mut numbered: Vec<(u64, &str)> = properties
        .filter_map(|(name, property)| Some((property.get(POSITION)?.as_u64()?, name.as_str())))
        .collect();
    numbered.sort_unstable();
    if !numbered.is_empty() {
        let names: Value = numbered.into_iter().map(|(_, name)| name).collect();
        schema.insert(ORDER.to_owned(), names);
    }
    for_each_child(schema, &mut |_, child| list_positions(child));
}

/// The names of the properties, in the order that a model is to read them.
///
/// Without a stated order, that of `required` is the only trace of the author's. A required name
/// that the stated order lacks is a variant's tag, which belongs first.
pub(crate) fn property_names(schema: &JsonObject) -> Vec<&str> {
    let Some(properties) = schema.get("properties").and_then(Value::as_object) else {
        return Vec::new();
    };
    let all = properties.keys().map(String::as_str);
    if !schema.contains_key(ORDER) && !properties.keys().is_sorted() {
        return all.collect();
    }
    let listed = |keyword: &str| array(schema, keyword).iter().filter_map(Value::as_str);
    let stated: HashSet<&str> = listed(ORDER).collect();
    let mut seen = HashSet::new();
    listed("required")
        .filter(|name| !stated.contains(name))
        .chain(listed(ORDER))
        .chain(all)
        .filter(|name| properties.contains_key(*name) && seen.insert(*name))
        .collect()
}

/// Writes down the order of each object in `node`, so that it outlasts changes to `required`.
pub(super) fn state(node: &mut Value) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    let names: Vec<&str> = property_names(schema);
    if names.len() > 1 {
        let names = Value::from(names);
        schema.insert(ORDER.to_owned(), names);
    } else {
        schema.remove(ORDER);
    }
    for_each_child(schema, &mut |_, child| state(child));
}

pub(super) fn without_order(schema: &Value) -> Value {
    fn remove(node: &mut Value) {
        if let Some(schema) = node.as_object_mut() {
            schema.remove(ORDER);
            for_each_child(schema, &mut |_, child| remove(child));
        }
    }
    let mut schema = schema.clone();
    remove(&mut schema);
    schema
}

/// Writes any JSON, with the schemas inside it in their stated order.
pub(crate) struct Ordered<'a>(pub &'a Value);

struct OrderedProperties<'a>(&'a JsonObject);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = match self.0 {
            Value::Object(fields) => fields,
            Value::Array(items) => return serializer.collect_seq(items.iter().map(Ordered)),
            scalar => return scalar.serialize(serializer),
        };
        let has_order = fields.contains_key(ORDER);
        let mut map = serializer.serialize_map(Some(fields.len() - usize::from(has_order)))?;
        for (key, value) in fields {
            match key.as_str() {
                ORDER => {}
                "properties" if has_order => {
                    map.serialize_entry(key, &OrderedProperties(fields))?
                }
                _ => map.serialize_entry(key, &Ordered(value))?,
            }
        }
        map.end()
    }
}

impl Serialize for OrderedProperties<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = |name| (name, Ordered(&self.0["properties"][name]));
        serializer.collect_map(property_names(self.0).into_iter().map(entry))
    }
}
