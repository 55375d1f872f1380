//! Reads a reply's JSON without rounding the numbers in a call's arguments.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::literals::{has_float, is_past_exact};

/// Where the APIs that send arguments as an object put it. Each format also takes them as text there.
const ARGUMENTS: [&str; 4] = ["args", "arguments", "input", "parameters"];

pub(super) fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let parsed = serde_json::from_slice(bytes)?;
    if has_float(&parsed, is_past_exact) {
        return with_arguments_as_text(serde_json::from_slice(bytes)?);
    }
    Ok(parsed)
}

fn with_arguments_as_text(json: &RawValue) -> serde_json::Result<Value> {
    let field = |(key, value): (String, &RawValue)| {
        let is_arguments = ARGUMENTS.contains(&key.as_str()) && value.get().starts_with('{');
        let value = if is_arguments {
            value.get().into()
        } else {
            with_arguments_as_text(value)?
        };
        Ok((key, value))
    };
    match json.get() {
        text if text.starts_with('{') => serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?
            .into_iter()
            .map(field)
            .collect(),
        text if text.starts_with('[') => serde_json::from_str::<Vec<&RawValue>>(text)?
            .into_iter()
            .map(with_arguments_as_text)
            .collect(),
        text => serde_json::from_str(text),
    }
}
