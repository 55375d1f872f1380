//! Lowers the portable schema to what an API takes. What is lost moves into descriptions, and the
//! runtime enforces it all the same.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::items_of;
use crate::error::Error;
use crate::schema::order::{ORDER, Ordered, property_names};
use crate::schema::{JsonObject, ToolDefinition, for_each_child, names_null, required_names};

const STRUCTURE: [&str; 8] = [
    ORDER,
    "type",
    "description",
    "enum",
    "items",
    "anyOf",
    "properties",
    "required",
];
const FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

/// No endpoint is known to refuse these outside its strict mode.
const HARMLESS: [&str; 12] = [
    "allOf",
    "prefixItems",
    "default",
    "examples",
    "deprecated",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "uniqueItems",
];
/// llama.cpp writes out each repeat in its grammar, and refuses a few thousand.
const MOST_REPEATS: u64 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ProviderDialect {
    /// The portable schema, less what OpenAI or a server that makes a grammar of it may refuse.
    Portable,
    /// The same, less the parameters whose names Anthropic refuses.
    Anthropic,
    AnthropicStrict,
    OpenAiStrict,
    Gemini,
    /// It silently discards every keyword beyond the bare structure.
    Ollama,
}

impl ProviderDialect {
    pub(super) fn lower(self, tool: &ToolDefinition) -> Result<Value, Error> {
        let mut schema = tool.ordered_parameters().clone();
        let not_strict = |cause: String| {
            Error::config(format!(
                "the tool `{}` cannot be strict: {cause}; change it, or use `with_strict_tools_where_possible`",
                tool.name()
            ))
        };
        let refused = if matches!(self, Self::Anthropic | Self::AnthropicStrict) {
            odd_names(&schema)
        } else {
            Vec::new()
        };
        if let Some(name) = refused.first() {
            if self == Self::AnthropicStrict {
                return Err(not_strict(format!(
                    "Anthropic refuses the parameter name `{name}`"
                )));
            }
            describe_in_words(&mut schema, &refused);
        }
        self.visit(&mut schema, "", 0).map_err(not_strict)?;
        Ok(schema)
    }

    fn takes(self, keyword: &str, value: &Value) -> bool {
        let is_shared = matches!(keyword, "$ref" | "$defs" | "additionalProperties");
        STRUCTURE.contains(&keyword)
            || match (self, keyword) {
                (Self::Portable | Self::Anthropic | Self::OpenAiStrict, "pattern") => {
                    value.as_str().is_some_and(is_plain_pattern)
                }
                (
                    Self::Portable | Self::Anthropic,
                    "minLength" | "maxLength" | "minItems" | "maxItems",
                ) => value.as_u64() <= Some(MOST_REPEATS),
                (Self::Portable | Self::Anthropic, _) => is_shared || HARMLESS.contains(&keyword),
                (Self::Ollama, _) => keyword == "$defs",
                (Self::AnthropicStrict | Self::OpenAiStrict, "format") => {
                    FORMATS.iter().any(|format| value == format)
                }
                (Self::AnthropicStrict, "minItems") => value.as_u64() <= Some(1),
                (Self::AnthropicStrict, _) => is_shared || keyword == "default",
                (Self::OpenAiStrict, "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf") => {
                    true
                }
                (Self::Gemini, "format" | "prefixItems") => true,
                (Self::OpenAiStrict | Self::Gemini, _) => {
                    is_shared || matches!(keyword, "minimum" | "maximum" | "minItems" | "maxItems")
                }
            }
    }

    fn visit(self, node: &mut Value, path: &str, depth: usize) -> Result<(), String> {
        let Some(schema) = node.as_object_mut() else {
            return Ok(());
        };
        let is_strict = matches!(self, Self::AnthropicStrict | Self::OpenAiStrict);
        if is_strict {
            self.close(schema, depth).map_err(|cause| {
                if path.is_empty() {
                    format!("its input {cause}")
                } else {
                    format!("`{}` {cause}", &path[1..])
                }
            })?;
        }

        let lost: Vec<String> = schema
            .iter()
            .filter(|(keyword, value)| !self.takes(keyword, value))
            .map(|(keyword, _)| keyword.clone())
            .collect();
        let lost: Vec<String> = lost
            .iter()
            .filter_map(|keyword| schema.remove_entry(keyword))
            .filter(|(keyword, value)| *value != false && !keyword.starts_with("x-"))
            .map(|(keyword, value)| format!("{keyword}: {}", json!(Ordered(&value))))
            .collect();
        if !lost.is_empty() {
            let own = schema
                .get("description")
                .and_then(Value::as_str)
                .map(|text| format!("{text} "))
                .unwrap_or_default();
            schema.insert(
                "description".to_owned(),
                format!("{own}({})", lost.join(", ")).into(),
            );
        }
        // These APIs take nothing beside a reference.
        if !matches!(self, Self::Portable | Self::Anthropic)
            && schema.len() > 1
            && let Some(reference) = schema.remove("$ref")
        {
            schema.insert("anyOf".to_owned(), json!([{"$ref": reference}]));
        }

        let mut outcome = Ok(());
        for_each_child(schema, &mut |keyword, child| {
            if keyword != "properties" && outcome.is_ok() {
                outcome = self.visit(child, path, depth);
            }
        });
        outcome?;
        let names: Vec<String> = property_names(schema)
            .into_iter()
            .map(str::to_owned)
            .collect();
        let required = owned_required_names(schema);
        for name in &names {
            let property = &mut schema["properties"][name];
            // OpenAI's strict mode has the model write every key, and null for one that it leaves out.
            let is_optional = self == Self::OpenAiStrict && !required.contains(name);
            let has_own_null = is_optional && names_null(property);
            if has_own_null && property.get("default").is_none() {
                return Err(format!(
                    "`{}` tells null from a missing key",
                    &format!("{path}.{name}")[1..]
                ));
            }
            self.visit(property, &format!("{path}.{name}"), depth + 1)?;
            if is_optional && !has_own_null {
                *property = json!({"anyOf": [property.take(), {"type": "null"}]});
            }
        }
        if self == Self::OpenAiStrict && schema.contains_key("properties") {
            schema.insert("required".to_owned(), names.into());
        } else if self == Self::Gemini && names.len() > 1 {
            // Gemini reads a schema into a map that has no order.
            schema.insert("propertyOrdering".to_owned(), names.into());
        }
        Ok(())
    }

    /// Forbids unknown keys, or says what strict mode cannot describe.
    fn close(self, schema: &mut JsonObject, depth: usize) -> Result<(), &'static str> {
        let has = |keyword: &str| schema.contains_key(keyword);
        let is_object = has("properties")
            || schema
                .get("type")
                .is_some_and(|kind| kind == "object" || items_of(kind).contains(&"object".into()));
        let has_free_keys = !has("properties")
            || has("patternProperties")
            || schema
                .get("additionalProperties")
                .is_some_and(|extra| *extra != false);
        if has("allOf") || (is_object && (has("anyOf") || has("$ref"))) {
            return Err("mixes its own fields with a union");
        }
        if is_object && has_free_keys {
            return Err("is a map with free keys");
        }
        if !(has("type") || has("enum") || has("anyOf") || has("$ref")) {
            return Err("takes any JSON value");
        }
        if has("$ref") && self == Self::AnthropicStrict {
            return Err("is recursive");
        }
        if is_object && depth >= 10 {
            return Err("is nested more than 10 levels deep");
        }
        if is_object {
            schema.insert("additionalProperties".to_owned(), false.into());
        }
        Ok(())
    }
}

/// Whether every endpoint's engine reads it: llama.cpp wants both anchors, and each lacks some escapes and kinds of group.
fn is_plain_pattern(pattern: &str) -> bool {
    let inner = pattern
        .strip_prefix('^')
        .and_then(|rest| rest.strip_suffix('$'));
    let has_long_count = |inner: &str| {
        inner
            .split(['{', ',', '}'])
            .any(|count| count.parse::<u64>().is_ok_and(|count| count > MOST_REPEATS))
    };
    inner.is_some_and(|inner| {
        inner.is_ascii()
            && !inner.replace("\\.", "").contains(['\\', '$'])
            && !inner.replace("[^", "").contains('^')
            && !["(?", "*?", "+?", "??", "}?"]
                .iter()
                .any(|odd| inner.contains(odd))
            && !has_long_count(inner)
    })
}

fn owned_required_names(schema: &JsonObject) -> HashSet<String> {
    required_names(schema)
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// The parameters, such as `filter[id]`, over which Anthropic would refuse every request.
fn odd_names(schema: &Value) -> Vec<String> {
    let is_plain = |name: &str| {
        (1..=64).contains(&name.len())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(JsonObject::keys)
        .filter(|name| !is_plain(name))
        .cloned()
        .collect()
}

/// Moves these parameters into the description, and lets the model pass them all the same.
fn describe_in_words(root: &mut Value, names: &[String]) {
    let Some(schema) = root.as_object_mut() else {
        return;
    };
    let mut words: Vec<String> = schema
        .get("description")
        .and_then(Value::as_str)
        .map(str::to_owned)
        .into_iter()
        .collect();
    let mut required = owned_required_names(schema);
    for name in names {
        let need = if required.remove(name) {
            "required"
        } else {
            "optional"
        };
        let property = schema["properties"]
            .as_object_mut()
            .and_then(|all| all.remove(name))
            .unwrap_or_default();
        let property = json!(Ordered(&property));
        words.push(format!(
            "It also takes the {need} parameter {}: {property}.",
            json!(name)
        ));
    }
    if let Some(Value::Array(listed)) = schema.get_mut("required") {
        listed.retain(|name| name.as_str().is_some_and(|name| required.contains(name)));
    }
    schema.remove("additionalProperties");
    schema.insert("description".to_owned(), words.join(" ").into());
}

/// How many properties in `schema` are optional, and how many are unions.
pub(super) fn count_optional_and_unions(node: &mut Value) -> (usize, usize) {
    let Some(schema) = node.as_object_mut() else {
        return (0, 0);
    };
    let properties = || {
        schema
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
    };
    let required = required_names(schema);
    let mut counts = (
        properties()
            .filter(|(name, _)| !required.contains(name.as_str()))
            .count(),
        properties()
            .filter(|(_, property)| property["anyOf"].is_array() || property["type"].is_array())
            .count(),
    );
    for_each_child(schema, &mut |_, child| {
        let (optional, unions) = count_optional_and_unions(child);
        counts = (counts.0 + optional, counts.1 + unions);
    });
    counts
}
