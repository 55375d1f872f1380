//! Takes the text of a call's arguments to a value that satisfies the schema, or to a list of problems.

mod file_places;
mod forms;
mod literals;
mod problems;
mod repair;
mod rules;
mod spelling;
mod variant;
mod wording;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::for_each_child;
use crate::text::{Size, shortened, without_bom};
use file_places::FilePlace;
use forms::Reader;

/// Reading this much takes about a millisecond.
const LONGEST_CHEAP_TEXT: usize = 64 << 10;
/// How many layers of string a model may have wrapped around its arguments.
const MAX_ENCODINGS: usize = 3;

pub(crate) struct Checker {
    schema: Value,
    validator: Validator,
    /// Whether `dryRun` could pass as an extra key where `dry_run` was meant.
    has_open_objects: bool,
    is_recursive: bool,
}

impl Checker {
    /// Compiles a normalised schema. Nothing is fetched: a remote `$ref` is an error.
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        if !schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object") {
            return Err("its parameters must be a schema with `\"type\": \"object\"`".to_owned());
        }
        match rules::compile(schema) {
            Ok(validator) => Ok(Self {
                schema: schema.clone(),
                validator,
                has_open_objects: has_open_objects(&mut schema.clone()),
                is_recursive: schema.get("$defs").is_some(),
            }),
            Err(error) => Err(format!(
                "its parameters are not a valid JSON schema at `{}`: {error}",
                error.instance_path()
            )),
        }
    }

    /// Whether reading `text` could hold up a thread. For a recursive type even a short text can,
    /// as serde tries every variant of an untagged enum at every level.
    pub(crate) fn is_costly(&self, text: &str) -> bool {
        text.len() > LONGEST_CHEAP_TEXT || self.is_recursive
    }

    pub(crate) fn read(&self, text: &str, max_bytes: usize) -> Result<Value, String> {
        if text.len() > max_bytes {
            return Err(format!(
                "They are {}, and the limit is {}. Send less in one call.",
                Size(text.len()),
                Size(max_bytes)
            ));
        }
        self.check(parse(text, MAX_ENCODINGS)?)
    }

    pub(crate) fn check(&self, mut arguments: Value) -> Result<Value, String> {
        if !arguments.is_object() {
            return Err(format!(
                "They must be a JSON object, not {}.",
                wording::describe(&arguments)
            ));
        }
        // JSON Schema takes 2.0 for an integer, but serde does not.
        if self.validator.is_valid(&arguments)
            && !has_float(&arguments, |float| float.fract() == 0.0)
            && !self.has_open_objects
        {
            return Ok(arguments);
        }
        let mut reader = Reader::new(&self.schema);
        repair::repair(&mut arguments, &mut reader);
        let is_valid = self.validator.is_valid(&arguments);
        // The validator also takes a huge float for an integer, though it has been rounded on its way here.
        if is_valid && !has_float(&arguments, is_past_exact) {
            return Ok(arguments);
        }
        let problems = match problems::list(&arguments, reader) {
            Some(problems) => problems,
            None if is_valid => return Ok(arguments),
            None => "- arguments: they do not satisfy the tool's schema".to_owned(),
        };
        Err(format!("Correct these and call again:\n{problems}"))
    }

    /// Calls `visit` with each string in `arguments` that stands for a file.
    pub(crate) fn for_each_file(
        &self,
        arguments: &mut Value,
        mut visit: impl FnMut(FilePlace<'_>),
    ) {
        file_places::for_each(&self.schema, arguments, &mut visit);
    }
}

fn parse(text: &str, encodings: usize) -> Result<Value, String> {
    let text = unfenced(without_bom(text).trim());
    if text.is_empty() {
        return Ok(json!({}));
    }
    let mut parsed: serde_json::Result<Value> = serde_json::from_str(text);
    if parsed
        .as_ref()
        .is_err_and(|error| error.to_string().starts_with("control character"))
    {
        parsed = serde_json::from_str(&literals::with_controls_escaped(text));
    }
    if parsed
        .as_ref()
        .is_ok_and(|value| has_float(value, is_past_exact))
        && let Some(number) = literals::rounded_integer(text)
    {
        return Err(format!(
            "The number {} is too long to be kept exactly. Send it as a string, or with an exponent if it may be rounded.",
            shortened(number, 60)
        ));
    }
    match parsed {
        Ok(Value::Null) => Ok(json!({})),
        Ok(Value::String(inner)) if encodings > 0 => {
            Ok(parse(&inner, encodings - 1).unwrap_or(Value::String(inner)))
        }
        Ok(value) => Ok(value),
        Err(error) if error.is_eof() => Err(
            "They are cut off before the end of the JSON. Send the whole call again.".to_owned(),
        ),
        Err(error) if error.to_string().starts_with("recursion limit") => {
            Err("They are nested 128 levels deep or more. Send a flatter value.".to_owned())
        }
        Err(error) => Err(format!(
            "They are not valid JSON: {error}. Send one JSON object."
        )),
    }
}

fn unfenced(text: &str) -> &str {
    let inner = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    inner.map_or(text, |inner| {
        inner
            .trim_start_matches(|c: char| c.is_ascii_alphabetic())
            .trim()
    })
}

fn has_open_objects(node: &mut Value) -> bool {
    let Some(schema) = node.as_object_mut() else {
        return false;
    };
    let has_keys = schema
        .get("properties")
        .and_then(Value::as_object)
        .is_some_and(|keys| !keys.is_empty());
    let mut is_open = has_keys && !schema.contains_key("additionalProperties");
    for_each_child(schema, &mut |_, child| is_open |= has_open_objects(child));
    is_open
}

fn has_float(value: &Value, test: fn(f64) -> bool) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(test),
        Value::Array(items) => items.iter().any(|item| has_float(item, test)),
        Value::Object(fields) => fields.values().any(|field| has_float(field, test)),
        _ => false,
    }
}

fn is_past_exact(float: f64) -> bool {
    float.abs() >= repair::EXACT_FLOATS
}
