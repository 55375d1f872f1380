//! Tells the model what a tool ran with, when a hook or a person has changed its call.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::text::excerpt;

/// The arguments in which `after` differs from `before`.
pub(super) fn keys(before: &Value, after: &Value) -> Vec<String> {
    let objects = [before, after].into_iter().filter_map(Value::as_object);
    let all = objects.flat_map(|fields| fields.keys());
    all.filter(|key| before.get(key) != after.get(key))
        .cloned()
        .collect()
}

/// `None` if nothing has `changed`.
pub(super) fn note(changed: &BTreeSet<String>, arguments: &Value) -> Option<String> {
    let describe = |key: &String| match arguments.get(key) {
        Some(value) => format!("`{key}` set to {}", excerpt(&value.to_string(), 2000)),
        None => format!("`{key}` left out"),
    };
    let changes: Vec<String> = changed.iter().map(describe).collect();
    (!changes.is_empty()).then(|| {
        format!(
            "[The host changed this call. It ran with {}.]",
            changes.join(", ")
        )
    })
}
