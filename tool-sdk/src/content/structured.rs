//! Whether a result's text already says what its structured value does.

use std::collections::HashSet;

use serde_json::Value;

use crate::text::without_files;

pub(super) fn is_held_by(value: &Value, texts: &[&str]) -> bool {
    // Servers wrap a value that is not an object in one with a single field.
    let unwrapped = value
        .as_object()
        .filter(|fields| fields.len() == 1)
        .and_then(|fields| fields.values().next());
    let is_same = |text: &&str| {
        unwrapped.and_then(Value::as_str) == Some(text)
            || serde_json::from_str::<Value>(text)
                .is_ok_and(|read| read == *value || Some(&read) == unwrapped)
    };
    if texts.iter().any(is_same) {
        return true;
    }
    let known: HashSet<&str> = texts.iter().flat_map(|text| words(text)).collect();
    has_only(value, &known)
}

/// Keys, booleans and nulls are left aside, as prose says those in its own words.
fn has_only(value: &Value, known: &HashSet<&str>) -> bool {
    match value {
        Value::Null | Value::Bool(_) => true,
        Value::Number(number) => words(&number.to_string()).all(|word| known.contains(word)),
        // A copy of an image is of no use as text.
        Value::String(text) => {
            without_files(text).len() * 10 < text.len()
                || words(text).all(|word| known.contains(word))
        }
        Value::Array(items) => items.iter().all(|item| has_only(item, known)),
        Value::Object(fields) => fields.values().all(|field| has_only(field, known)),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}
