//! Words the validator's findings for a model: each problem by path, with what was expected.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::text::{excerpt, nearest};

/// A huge array of wrong items must not produce a huge answer.
const MAX_LISTED: usize = 50;

pub(super) fn list(validator: &Validator, schema: &Value, arguments: &Value) -> String {
    let mut lines = Vec::new();
    let mut errors = validator.iter_errors(arguments);
    for error in errors.by_ref() {
        explain(&error, schema, arguments, &mut lines);
        if lines.len() >= MAX_LISTED {
            break;
        }
    }
    let more = errors.count() + lines.len().saturating_sub(MAX_LISTED);
    lines.truncate(MAX_LISTED);
    if more > 0 {
        lines.push(format!("- and {more} more"));
    }
    format!("Correct these and call again:\n{}", lines.join("\n"))
}

pub(super) fn describe(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("an array of {}", items.len()),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) => format!("the string {:?}", excerpt(text, 60)),
        other => other.to_string(),
    }
}

fn explain(error: &ValidationError<'_>, root: &Value, arguments: &Value, lines: &mut Vec<String>) {
    let location = error.instance_path().as_str();
    let path = readable_path(location, arguments);
    let child = |key: &str| {
        if path.is_empty() {
            excerpt(key, 60)
        } else {
            format!("{path}.{}", excerpt(key, 60))
        }
    };
    let given = arguments.pointer(location).unwrap_or(&Value::Null);
    let schema = error
        .schema_path()
        .as_str()
        .rsplit_once('/')
        .and_then(|(parent, _)| root.pointer(parent))
        .unwrap_or(&Value::Null);
    let known = || {
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys().map(String::as_str))
    };
    let mut unknown_keys = |keys: &mut dyn Iterator<Item = &String>| {
        for key in keys {
            let advice = match nearest(key, known()) {
                Some(name) => format!("did you mean `{name}`?"),
                None if known().next().is_none() => "no keys are taken here".to_owned(),
                None => format!("the keys are {}", known().collect::<Vec<&str>>().join(", ")),
            };
            lines.push(format!("- {}: unknown key; {advice}", child(key)));
        }
    };
    let problem = match error.kind() {
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            return unknown_keys(&mut unexpected.iter());
        }
        // An object that takes no keys at all is reported as a false schema.
        Kind::FalseSchema
            if error
                .schema_path()
                .as_str()
                .ends_with("/additionalProperties")
                && given.is_object() =>
        {
            return unknown_keys(
                &mut given
                    .as_object()
                    .into_iter()
                    .flat_map(|fields| fields.keys()),
            );
        }
        Kind::Required { property } => {
            let name = property.as_str().unwrap_or_default();
            let strays = given
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys().map(String::as_str));
            let hint = nearest(name, strays.filter(|key| known().all(|name| name != *key)))
                .map(|key| format!(" (`{}` was given instead)", excerpt(key, 60)))
                .unwrap_or_default();
            return lines.push(format!(
                "- {}: missing; expected {}{hint}",
                child(name),
                expected(&schema["properties"][name])
            ));
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // The variant that was meant is the one whose type and tag are right.
            let is_wrong_variant = |inner: &ValidationError<'_>| match inner.kind() {
                Kind::Type { .. } => inner.instance_path().as_str() == location,
                Kind::Enum { options } => {
                    inner.instance_path().as_str() == location
                        || options.as_array().is_some_and(|tags| tags.len() == 1)
                }
                _ => false,
            };
            let mut meant: Vec<&Vec<ValidationError<'_>>> = context
                .iter()
                .filter(|branch| !branch.iter().any(is_wrong_variant))
                .collect();
            meant.sort_by_key(|branch| branch.len());
            if let Some((best, others)) = meant.split_first()
                && others.iter().all(|other| other.len() > best.len())
            {
                return best
                    .iter()
                    .for_each(|inner| explain(inner, root, arguments, lines));
            }
            format!("expected {}, got {}", expected(schema), describe(given))
        }
        Kind::Type { .. } if schema.get("enum").is_some() => return,
        Kind::Type { .. } | Kind::Enum { .. } => {
            let options = schema["enum"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let hint = given
                .as_str()
                .and_then(|text| nearest(text, options))
                .map(|name| format!("; did you mean {name:?}?"));
            format!(
                "expected {}, got {}{}",
                expected(schema),
                describe(given),
                hint.unwrap_or_default()
            )
        }
        _ => excerpt(&error.masked_with(describe(given)).to_string(), 400),
    };
    lines.push(format!(
        "- {}: {problem}",
        if path.is_empty() { "arguments" } else { &path }
    ));
}

fn expected(schema: &Value) -> String {
    let list = |items: &[Value], word: &dyn Fn(&Value) -> String, separator: &str| {
        items
            .iter()
            .map(word)
            .collect::<Vec<String>>()
            .join(separator)
    };
    let text = match (
        &schema["enum"],
        &schema["anyOf"],
        &schema["type"],
        &schema["required"],
    ) {
        (Value::Array(values), ..) if values.len() == 1 => values[0].to_string(),
        (Value::Array(values), ..) => format!("one of {}", list(values, &Value::to_string, ", ")),
        (_, Value::Array(branches), ..) => list(branches, &expected, ", or "),
        (.., Value::Array(required)) => {
            let key = |name: &Value| {
                let name = name.as_str().unwrap_or_default();
                match schema["properties"][name]["enum"]
                    .as_array()
                    .map(Vec::as_slice)
                {
                    Some([tag]) => format!("{name}={tag}"),
                    _ => name.to_owned(),
                }
            };
            format!("an object with {}", list(required, &key, " and "))
        }
        (_, _, Value::Array(names), _) => list(names, &with_article, " or "),
        (_, _, name, _) => with_article(name),
    };
    excerpt(&text, 1000)
}

fn with_article(name: &Value) -> String {
    match name.as_str() {
        Some("null") => "null".to_owned(),
        Some(name @ ("integer" | "array" | "object")) => format!("an {name}"),
        Some(name) => format!("a {name}"),
        None => "a value".to_owned(),
    }
}

/// `/shapes/0/size` becomes `shapes[0].size`.
fn readable_path(pointer: &str, arguments: &Value) -> String {
    let mut path = String::new();
    let mut node = arguments;
    for segment in pointer.split('/').skip(1) {
        let key = segment.replace("~1", "/").replace("~0", "~");
        if let (Value::Array(_), Ok(index)) = (node, key.parse::<usize>()) {
            path += &format!("[{index}]");
            node = &node[index];
        } else {
            path += &format!(
                "{}{}",
                if path.is_empty() { "" } else { "." },
                excerpt(&key, 60)
            );
            node = &node[&key];
        }
    }
    path
}
