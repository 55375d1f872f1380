//! Rewrites a schema into one plain spelling. Models are shown it, and arguments are repaired
//! and explained by it. It may take a few values that the original does not, as `oneOf` becomes `anyOf`.

use std::collections::{BTreeMap, HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::order::ORDER;
use super::walk::{JsonObject, array, distinct, for_each_child, required_names, types};

/// Types that share types can double in size at each level. Past any of these, references stay.
const MAX_INLINED_NODES: usize = 5_000;
const MAX_INLINED_BYTES: usize = 2 << 20;
const MAX_INLINED_DEPTH: usize = 24;
const ANNOTATIONS: [&str; 5] = ["description", "title", "default", "examples", "deprecated"];

pub(crate) fn normalize(schema: &Value) -> Value {
    let mut inliner = Inliner {
        root: schema,
        open: vec!["#".to_owned()],
        kept: HashMap::new(),
        names: HashSet::new(),
        undefined: BTreeMap::new(),
        is_defining: false,
        nodes: 0,
        inlined_bytes: 0,
    };
    let mut normal = schema.clone();
    inliner.visit(&mut normal);

    inliner.open.clear();
    inliner.is_defining = true;
    let mut definitions = JsonObject::new();
    while let Some((reference, name)) = inliner.undefined.pop_first() {
        let mut definition = inliner.target(&reference).cloned().unwrap_or_default();
        inliner.visit(&mut definition);
        definitions.insert(name, definition);
    }
    if !definitions.is_empty()
        && let Some(root) = normal.as_object_mut()
    {
        root.insert("$defs".to_owned(), definitions.into());
    }
    normal
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references being expanded: meeting one again means that the type is recursive.
    open: Vec<String>,
    /// The references that stay, with their names under `$defs`.
    kept: HashMap<String, String>,
    names: HashSet<String>,
    /// Those of `kept` whose definitions are still to be written.
    undefined: BTreeMap<String, String>,
    /// Inside `$defs`, a reference that stays anywhere is not expanded again.
    is_defining: bool,
    nodes: usize,
    inlined_bytes: usize,
}

impl<'a> Inliner<'a> {
    fn target(&self, reference: &str) -> Option<&'a Value> {
        let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8();
        self.root.pointer(&pointer.ok()?)
    }

    fn visit(&mut self, node: &mut Value) {
        if *node == true {
            *node = json!({});
        }
        let Some(schema) = node.as_object_mut() else {
            return;
        };
        self.nodes += 1;
        for keyword in [
            "$schema",
            "$id",
            "$comment",
            "$defs",
            "definitions",
            "title",
        ] {
            schema.remove(keyword);
        }
        modernize(schema);
        for_each_child(schema, &mut |keyword, child| {
            if !(child.is_boolean()
                && (keyword.starts_with("additional") || keyword.starts_with("unevaluated")))
            {
                self.visit(child);
            }
        });
        self.resolve(schema);
        simplify(schema);
    }

    fn resolve(&mut self, schema: &mut JsonObject) {
        let Some(reference) = schema
            .get("$ref")
            .and_then(Value::as_str)
            .map(str::to_owned)
        else {
            return;
        };
        let Some(target) = self.target(&reference) else {
            // Providers refuse a reference that they cannot follow.
            schema.remove("$ref");
            return;
        };
        if self.must_keep(&reference) {
            let name = self.keep(reference);
            schema.insert("$ref".to_owned(), format!("#/$defs/{name}").into());
            return;
        }
        self.inlined_bytes += target.to_string().len();
        let mut target = target.clone();
        self.open.push(reference);
        self.visit(&mut target);
        self.open.pop();
        schema.remove("$ref");
        merge(schema, target);
    }

    fn must_keep(&self, reference: &String) -> bool {
        self.open.contains(reference)
            || (self.is_defining && self.kept.contains_key(reference))
            || self.nodes > MAX_INLINED_NODES
            || self.inlined_bytes > MAX_INLINED_BYTES
            || self.open.len() > MAX_INLINED_DEPTH
    }

    /// The name under `$defs` of a reference that stays.
    fn keep(&mut self, reference: String) -> String {
        if let Some(name) = self.kept.get(&reference) {
            return name.clone();
        }
        let mut name = match reference.rsplit('/').next().unwrap_or_default() {
            "#" => "Root".to_owned(),
            last => last.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
        };
        while !self.names.insert(name.clone()) {
            name += &format!("_{}", self.names.len());
        }
        self.undefined.insert(reference.clone(), name.clone());
        self.kept.insert(reference, name.clone());
        name
    }
}

/// Respells draft 4, draft 7 and OpenAPI habits as draft 2020-12.
fn modernize(schema: &mut JsonObject) {
    if schema.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            if let Some(value) = schema.remove(old) {
                schema.insert(new.to_owned(), value);
            }
        }
    }
    for (exclusive, inclusive) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if schema.get(exclusive).is_some_and(Value::is_boolean)
            && schema.remove(exclusive) == Some(true.into())
            && let Some(bound) = schema.remove(inclusive)
        {
            schema.insert(exclusive.to_owned(), bound);
        }
    }
    if schema
        .get("required")
        .is_some_and(|required| required.as_array().is_none_or(Vec::is_empty))
    {
        schema.remove("required");
    }
    if schema.remove("nullable") == Some(true.into()) {
        allow_null(schema);
    }
    if let Some(value) = schema.remove("const") {
        schema.insert("enum".to_owned(), json!([value]));
    }
    if !schema.contains_key("anyOf")
        && let Some(branches) = schema.remove("oneOf")
    {
        schema.insert("anyOf".to_owned(), branches);
    }
    if types(schema)
        .iter()
        .any(|name| matches!(*name, "integer" | "number"))
    {
        schema.remove("format");
    }
}

fn simplify(schema: &mut JsonObject) {
    if let Some(Value::Array(parts)) = schema.remove("allOf") {
        parts.into_iter().for_each(|part| merge(schema, part));
    }
    fold_enum_branches(schema);

    // `anyOf: [T, null]` becomes T with a second type, so that problems are reported inside T.
    let is_null = |branch: &Value| branch["type"] == "null";
    let is_plain = |branch: &Value| branch["type"].is_string() && branch.get("anyOf").is_none();
    match array(schema, "anyOf") {
        [only] => {
            let only = only.clone();
            schema.remove("anyOf");
            merge(schema, only);
        }
        [value, null] | [null, value] if is_null(null) && is_plain(value) => {
            let mut value = value.as_object().cloned().unwrap_or_default();
            allow_null(&mut value);
            schema.remove("anyOf");
            merge(schema, value.into());
        }
        _ => {}
    }

    remove_repeated_required(schema);
}

/// Done once after all merging, as doing it for each part would take quadratic time.
fn remove_repeated_required(schema: &mut JsonObject) {
    if let Some(Value::Array(names)) = schema.get_mut("required") {
        *names = distinct(&*names);
    }
}

pub(super) fn optional_properties(schema: &mut JsonObject) -> Vec<&mut JsonObject> {
    let names = schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(JsonObject::keys);
    let required = required_names(schema);
    let is_optional: Vec<bool> = names
        .map(|name| !required.contains(name.as_str()))
        .collect();
    let properties = schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(JsonObject::values_mut);
    properties
        .zip(is_optional)
        .filter(|(_, is_optional)| *is_optional)
        .filter_map(|(property, _)| property.as_object_mut())
        .collect()
}

/// Documented variants arrive as one branch each. Models do better with one `enum`.
fn fold_enum_branches(schema: &mut JsonObject) {
    let is_strings = |branch: &Value| {
        branch["type"] == "string"
            && branch["enum"].is_array()
            && branch.as_object().is_some_and(|keys| {
                keys.keys()
                    .all(|key| matches!(key.as_str(), "type" | "enum" | "description"))
            })
    };
    let branches = array(schema, "anyOf");
    if branches.len() < 2 || !branches.iter().all(is_strings) {
        return;
    }
    let mut values = Vec::new();
    let mut lines = Vec::new();
    for branch in branches.iter().filter_map(Value::as_object) {
        let names: Vec<&str> = array(branch, "enum")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        lines.extend(
            branch
                .get("description")
                .and_then(Value::as_str)
                .map(|text| format!("- {}: {text}", names.join(", "))),
        );
        values.extend(array(branch, "enum"));
    }
    let values = distinct(values);
    schema.remove("anyOf");
    let mut folded = json!({"type": "string", "enum": values});
    if !lines.is_empty() {
        folded["description"] = lines.join("\n").into();
    }
    merge(schema, folded);
}

/// Makes `schema` demand all that `other` demands, flatly where the two don't disagree.
fn merge(schema: &mut JsonObject, other: Value) {
    let conflicts = |other: &JsonObject| {
        other.iter().any(
            |(keyword, theirs)| match (keyword.as_str(), schema.get(keyword)) {
                (_, None) | ("required" | "minimum" | "maximum" | ORDER, _) => false,
                ("properties", Some(ours)) => theirs
                    .as_object()
                    .into_iter()
                    .flatten()
                    .any(|(name, property)| ours.get(name).is_some_and(|own| own != property)),
                (keyword, Some(ours)) => ours != theirs && !ANNOTATIONS.contains(&keyword),
            },
        )
    };
    let other = match other {
        Value::Object(other) if !conflicts(&other) => other,
        other => {
            if let Value::Array(parts) = schema.entry("allOf").or_insert(json!([])) {
                parts.push(other);
            }
            return;
        }
    };
    for (keyword, theirs) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), theirs) {
            (_, None, theirs) => drop(schema.insert(keyword, theirs)),
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => ours.extend(theirs),
            ("required" | ORDER, Some(Value::Array(ours)), Value::Array(theirs)) => {
                ours.extend(theirs)
            }
            ("description", Some(Value::String(ours)), Value::String(theirs))
                if *ours != theirs =>
            {
                *ours += &format!("\n{theirs}")
            }
            ("minimum", Some(ours), theirs) if theirs.as_f64() > ours.as_f64() => *ours = theirs,
            ("maximum", Some(ours), theirs) if theirs.as_f64() < ours.as_f64() => *ours = theirs,
            _ => {}
        }
    }
}

fn allow_null(schema: &mut JsonObject) {
    let mut names: Vec<Value> = types(schema).into_iter().map(Value::from).collect();
    if !names.is_empty() {
        names.push("null".into());
        schema.insert("type".to_owned(), distinct(&names).into());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
}

pub(super) fn forbid_null(schema: &mut JsonObject) {
    let others: Vec<Value> = types(schema)
        .into_iter()
        .filter(|name| *name != "null")
        .map(Value::from)
        .collect();
    match others.as_slice() {
        [] => {}
        [only] => drop(schema.insert("type".to_owned(), only.clone())),
        _ => drop(schema.insert("type".to_owned(), others.into())),
    }
    for keyword in ["enum", "anyOf"] {
        let is_other = |item: &Value| {
            if keyword == "enum" {
                !item.is_null()
            } else {
                item["type"] != "null"
            }
        };
        if let Some(Value::Array(items)) = schema.get_mut(keyword)
            && items.iter().any(is_other)
        {
            items.retain(is_other);
        }
    }
    if let [only] = array(schema, "anyOf") {
        let only = only.clone();
        schema.remove("anyOf");
        merge(schema, only);
        remove_repeated_required(schema);
    }
}
