//! Takes a doc comment to a description, without what only a Rust programmer needs.

use serde_json::Value;

use super::walk::for_each_child;

/// The headings of rustdoc's conventions.
const FOR_PROGRAMMERS: [&str; 5] = ["Errors", "Example", "Examples", "Panics", "Safety"];
/// What may follow the fence of a doc test, where any other word names another language.
const RUST_FENCE_WORDS: [&str; 6] = [
    "",
    "rust",
    "no_run",
    "ignore",
    "should_panic",
    "compile_fail",
];

#[derive(Clone, Copy, PartialEq)]
enum BlockKind {
    Prose,
    Rust,
    OtherCode,
}

/// Joins doc comments without the indentation that they share, as rustdoc does.
pub(crate) fn unindent(docs: &[&str]) -> String {
    let text = docs.join("\n");
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let shared = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(indent)
        .min()
        .unwrap_or(0);
    let lines = text
        .lines()
        .map(|line| line[shared.min(indent(line))..].trim_end());
    lines.collect::<Vec<&str>>().join("\n").trim().to_owned()
}

pub(crate) fn for_model(docs: &str) -> String {
    let mut kept = Vec::new();
    let mut block = BlockKind::Prose;
    // The level of the heading whose section is being left out.
    let mut skipping: Option<usize> = None;
    for line in docs.lines() {
        let text = line.trim();
        if let Some(words) = text.strip_prefix("```") {
            let is_rust = words
                .split(',')
                .all(|word| RUST_FENCE_WORDS.contains(&word.trim()));
            block = match block {
                BlockKind::Prose if is_rust => BlockKind::Rust,
                BlockKind::Prose => BlockKind::OtherCode,
                BlockKind::Rust | BlockKind::OtherCode => BlockKind::Prose,
            };
        } else if block == BlockKind::Rust && (text == "#" || text.starts_with("# ")) {
            continue;
        } else if block == BlockKind::Prose
            && let Some((level, title)) = heading(text)
            && skipping.is_none_or(|skipped| level <= skipped)
        {
            skipping = FOR_PROGRAMMERS.contains(&title).then_some(level);
        }
        if skipping.is_none() {
            kept.push(line);
        }
    }
    let kept = kept.join("\n");
    // An author who wrote nothing else meant it for the model.
    if kept.trim().is_empty() {
        docs
    } else {
        kept.trim_end()
    }
    .to_owned()
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let (marks, title) = line.split_once(' ')?;
    marks
        .bytes()
        .all(|mark| mark == b'#')
        .then_some((marks.len(), title.trim()))
}

/// The same for each description in a schema of Rust types.
pub(super) fn trim_descriptions(node: &mut Value) {
    let Some(schema) = node.as_object_mut() else {
        return;
    };
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = for_model(description);
    }
    for_each_child(schema, &mut |_, child| trim_descriptions(child));
}
