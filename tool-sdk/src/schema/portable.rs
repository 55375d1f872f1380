//! Turns a normalised schema into the one that models are shown, which every provider takes.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::nulls;
use super::order::{self, ORDER, property_names};
use super::walk::{JsonObject, array, distinct, for_each_child, required_names, types};

pub(crate) fn portable(normal: &Value) -> Value {
    let mut schema = normal.clone();
    visit(&mut schema);
    if let Some(root) = schema.as_object_mut() {
        flatten_unions(root);
        root.entry("type").or_insert("object".into());
        root.entry("properties").or_insert(json!({}));
    }
    order::state(&mut schema);
    schema
}

fn visit(node: &mut Value) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    nulls::hide_where_absent(schema);
    for_each_child(schema, &mut |_, child| visit(child));
    // OpenAI refuses an array without `items`.
    if types(schema).contains(&"array") && !schema.contains_key("items") {
        let members = distinct(array(schema, "prefixItems"));
        let is_whole_tuple = schema.get("maxItems").and_then(Value::as_u64)
            == Some(array(schema, "prefixItems").len() as u64);
        let items = if is_whole_tuple && !members.is_empty() {
            any_of(members)
        } else {
            json!({})
        };
        schema.insert("items".to_owned(), items);
    }
}

/// Providers want one object at the root. It gets every branch's properties, and requires those
/// that all branches require. The union itself is still what arguments are checked against.
fn flatten_unions(schema: &mut JsonObject) {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = schema.remove(keyword) else {
            continue;
        };
        let mut branches: Vec<JsonObject> = branches
            .into_iter()
            .filter_map(|branch| branch.as_object().cloned())
            .collect();
        branches.iter_mut().for_each(flatten_unions);

        let mut required = array(schema, "required").to_vec();
        let mut names: Vec<Value> = property_names(schema)
            .into_iter()
            .map(Value::from)
            .collect();
        for key in keys_of(&branches) {
            names.push(key.name.into());
            if key.requiring == branches.len() || (keyword == "allOf" && key.requiring > 0) {
                required.push(key.name.into());
            }
            if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
                properties
                    .entry(key.name)
                    .or_insert_with(|| any_of(distinct(key.schemas)));
            }
        }
        schema.insert(ORDER.to_owned(), names.into());
        if !required.is_empty() {
            schema.insert("required".to_owned(), distinct(&required).into());
        }
        if keyword != "allOf" {
            let forms: Vec<String> = branches.iter().map(describe_form).collect();
            let own = schema
                .get("description")
                .and_then(Value::as_str)
                .map(|text| format!("{text}\n"))
                .unwrap_or_default();
            schema.insert(
                "description".to_owned(),
                format!("{own}Give one of these sets:\n{}", forms.join("\n")).into(),
            );
        }
    }
}

/// A property of some of a union's branches.
struct Key<'a> {
    name: &'a str,
    schemas: Vec<&'a Value>,
    /// How many branches require it.
    requiring: usize,
}

/// In the order that they first appear.
fn keys_of(branches: &[JsonObject]) -> Vec<Key<'_>> {
    let mut keys: Vec<Key<'_>> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::new();
    let properties = branches.iter().flat_map(|branch| {
        let names = property_names(branch).into_iter();
        names.map(move |name| (name, &branch["properties"][name]))
    });
    for (name, schema) in properties {
        let place = *places.entry(name).or_insert(keys.len());
        if place == keys.len() {
            keys.push(Key {
                name,
                schemas: Vec::new(),
                requiring: 0,
            });
        }
        keys[place].schemas.push(schema);
    }
    for name in branches.iter().flat_map(required_names) {
        if let Some(place) = places.get(name) {
            keys[*place].requiring += 1;
        }
    }
    keys
}

/// One schema that takes what any of `forms` takes. The tags of an enum's variants become one `enum`.
fn any_of(mut forms: Vec<Value>) -> Value {
    if forms.len() == 1 {
        return forms.remove(0);
    }
    if !forms
        .iter()
        .all(|form| form["type"] == "string" && form["enum"].is_array())
    {
        return json!({"anyOf": forms});
    }
    let values = distinct(
        forms
            .iter()
            .filter_map(|form| form["enum"].as_array())
            .flatten(),
    );
    json!({"type": "string", "enum": values})
}

fn describe_form(branch: &JsonObject) -> String {
    let keys = array(branch, "required")
        .iter()
        .filter_map(Value::as_str)
        .map(|name| {
            match branch
                .get("properties")
                .and_then(|properties| properties[name]["enum"].as_array())
                .map(Vec::as_slice)
            {
                Some([tag]) => format!("{name}={tag}"),
                _ => name.to_owned(),
            }
        });
    let optional = branch
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(JsonObject::keys);
    let required = required_names(branch);
    let optional = optional
        .filter(|name| !required.contains(name.as_str()))
        .map(|name| format!("{name} (optional)"));
    let description = branch
        .get("description")
        .and_then(Value::as_str)
        .map(|text| format!(": {text}"))
        .unwrap_or_default();
    format!(
        "- {}{description}",
        keys.chain(optional).collect::<Vec<String>>().join(", ")
    )
}
