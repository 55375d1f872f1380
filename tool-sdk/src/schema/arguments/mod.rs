//! Takes the text of a call's arguments to a value that satisfies the schema, or to a list of problems.

#[cfg(feature = "runtime")]
mod file_places;
mod forms;
mod problems;
mod repair;
mod rules;
mod spelling;
mod variant;
mod wording;

use serde_json::{Value, json};

use super::validator::{InvalidCause, Validator};
use super::walk::{JsonObject, has_any};
use crate::literals::{self, has_float, is_past_exact};
use crate::text::{Size, without_bom};
#[cfg(feature = "runtime")]
use file_places::FilePlace;
use forms::FormFinder;

/// Reading this much takes about a millisecond.
#[cfg(feature = "runtime")]
const LONGEST_CHEAP_TEXT: usize = 64 << 10;
/// How many layers of string a model may have wrapped around its arguments.
const MAX_ENCODINGS: usize = 3;

/// As deep as serde_json reads.
const DEEPEST: usize = 127;
const TOO_DEEP: &str = "They are nested 128 levels deep or more. Send a flatter value.";

pub(crate) struct Checker {
    /// In the normal form, which repair and the list of problems go by.
    schema: Value,
    /// Arguments have to satisfy each.
    validators: Vec<Validator>,
    /// Whether `dryRun` could pass as an extra key where `dry_run` was meant.
    has_open_objects: bool,
}

impl Checker {
    /// Compiles the `enforced` schemas, of which `normal` is the plain spelling.
    pub(super) fn new(normal: &Value, enforced: &[Value]) -> Result<Self, String> {
        if !normal.is_object() || normal.get("type").is_some_and(|kind| kind != "object") {
            return Err("its parameters must be a schema with `\"type\": \"object\"`".to_owned());
        }
        let validators: Result<Vec<Validator>, String> =
            enforced.iter().map(Validator::new).collect();
        Ok(Self {
            schema: normal.clone(),
            validators: validators
                .map_err(|cause| format!("its parameters are not a valid JSON schema: {cause}"))?,
            has_open_objects: has_any(normal, is_open_object),
        })
    }

    /// Whether reading `text` could hold up a thread. For a recursive type even a short text can,
    /// as serde tries every variant of an untagged enum at every level.
    #[cfg(feature = "runtime")]
    pub(crate) fn is_costly(&self, text: &str) -> bool {
        text.len() > LONGEST_CHEAP_TEXT || self.schema.get("$defs").is_some()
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
        if is_deeper_than(&arguments, DEEPEST) {
            return Err(TOO_DEEP.to_owned());
        }
        // JSON Schema takes 2.0 for an integer, but serde does not.
        if !self.has_open_objects
            && self.judge(&arguments).is_ok()
            && !has_float(&arguments, |float| float.fract() == 0.0)
        {
            return Ok(arguments);
        }
        let mut reader = FormFinder::new(&self.schema);
        repair::repair(&mut arguments, &mut reader);
        let verdict = self.judge(&arguments);
        // It also takes a huge float for an integer, though that has been rounded on its way here.
        if verdict.is_ok() && !has_float(&arguments, is_past_exact) {
            return Ok(arguments);
        }
        let problems = match (problems::list(&arguments, reader), verdict) {
            (Some(problems), _) => problems,
            (None, Ok(())) => return Ok(arguments),
            (None, Err(refusal)) => format!("- arguments: {}", wording::refusal(refusal)),
        };
        Err(format!("Correct these and call again:\n{problems}"))
    }

    fn judge(&self, arguments: &Value) -> Result<(), InvalidCause> {
        self.validators
            .iter()
            .try_for_each(|validator| validator.judge(arguments))
    }

    /// Calls `visit` with each string in `arguments` that stands for a file.
    #[cfg(feature = "runtime")]
    pub(crate) fn for_each_file(
        &self,
        arguments: &mut Value,
        mut visit: impl FnMut(FilePlace<'_>),
    ) {
        file_places::for_each(&self.schema, arguments, &mut visit);
    }
}

fn parse(text: &str, encodings: usize) -> Result<Value, String> {
    let text = literals::unfenced(without_bom(text).trim());
    if text.is_empty() {
        return Ok(json!({}));
    }
    let parsed: serde_json::Result<Value> = serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&literals::with_controls_escaped(text)));
    if let Ok(value) = &parsed
        && let Some(number) = literals::rounded_integer(text, value)
    {
        return Err(literals::too_long(number));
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
        // serde_json has no kind of error for this, only the words.
        Err(error) if error.to_string().starts_with("recursion limit") => Err(TOO_DEEP.to_owned()),
        Err(error) => Err(format!(
            "They are not valid JSON: {error}. Send one JSON object."
        )),
    }
}

fn is_open_object(schema: &JsonObject) -> bool {
    let keys = schema.get("properties").and_then(Value::as_object);
    keys.is_some_and(|keys| !keys.is_empty()) && !schema.contains_key("additionalProperties")
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let is_too_deep = |member: &Value| is_deeper_than(member, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(is_too_deep),
        Value::Object(fields) => levels == 0 || fields.values().any(is_too_deep),
        _ => false,
    }
}
