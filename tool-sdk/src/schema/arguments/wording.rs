//! Words for places in the arguments, for what was given, and for what was expected.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

use super::forms::{Choice, SchemaForm};
use crate::schema::validator::InvalidCause;
use crate::schema::walk::{JsonObject, types};
use crate::text::{excerpt, nearest, shortened};

const LONGEST_PATH: usize = 300;
const LONGEST_LIST: usize = 1000;
/// How many of an object's keys are compared with a missing one.
const MOST_KEYS_COMPARED: usize = 100;

/// A place in the arguments, such as `shapes[0].size`.
pub(super) enum Path<'p> {
    Root,
    Key(&'p Path<'p>, &'p str),
    Index(&'p Path<'p>, usize),
}

impl Path<'_> {
    fn whole(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Key(Self::Root, key) => excerpt(key, 60),
            Self::Key(parent, key) => parent.whole() + "." + &excerpt(key, 60),
            Self::Index(parent, index) => parent.whole() + &format!("[{index}]"),
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Root = self {
            return f.write_str("arguments");
        }
        let whole = self.whole();
        match whole.char_indices().nth_back(LONGEST_PATH) {
            Some((start, _)) => write!(f, "…{}", &whole[start..]),
            None => f.write_str(&whole),
        }
    }
}

pub(super) fn describe(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("an array of {}", items.len()),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) => format!("the string {:?}", excerpt(text, 60)),
        other => other.to_string(),
    }
}

/// For a value that is not what was `expected`. `names` are the strings that would have done.
pub(super) fn mismatch<'a>(
    expected: &str,
    value: &Value,
    names: impl Iterator<Item = &'a str>,
) -> String {
    let hint = value.as_str().and_then(|text| nearest(text, names));
    let hint = hint
        .map(|name| format!("; did you mean {name:?}?"))
        .unwrap_or_default();
    format!("expected {expected}, got {}{hint}", describe(value))
}

/// For arguments in which no single place is at fault.
pub(super) fn refusal(refusal: InvalidCause) -> &'static str {
    match refusal {
        InvalidCause::BrokenRule => "they do not satisfy the tool's schema",
        InvalidCause::SeveralAlternatives => {
            "a value fits several alternatives of the schema, and may fit only one; give the keys of one alone"
        }
        InvalidCause::TooDeep => "they are nested too deeply to be checked against this schema",
    }
}

pub(super) fn unknown_key(key: &str, form: &SchemaForm<'_>) -> String {
    let known = || form.properties.keys().copied();
    match nearest(key, known()) {
        Some(name) => format!("unknown key; did you mean `{name}`?"),
        None if form.properties.is_empty() => "unknown key; no keys are taken here".to_owned(),
        None => format!(
            "unknown key; the keys are {}",
            list(known().map(str::to_owned), ", ")
        ),
    }
}

pub(super) fn missing_keys<'a>(
    fields: &JsonObject,
    form: &SchemaForm<'a>,
) -> impl Iterator<Item = &'a str> {
    form.required
        .iter()
        .copied()
        .filter(|name| !fields.contains_key(*name))
}

/// The unknown key that is most likely a misspelling of the missing `name`.
pub(super) fn given_instead<'v>(
    name: &str,
    fields: &'v JsonObject,
    form: &SchemaForm<'_>,
) -> Option<&'v str> {
    let keys = fields.keys().take(MOST_KEYS_COMPARED).map(String::as_str);
    nearest(
        name,
        keys.filter(|key| key.len() <= LONGEST_PATH && !form.properties.contains_key(*key)),
    )
}

pub(super) fn expected(choice: &Choice<'_>) -> String {
    if choice.forms.is_empty() {
        return "nothing here".to_owned();
    }
    list(choice.forms.iter().map(expected_form), ", or ")
}

pub(super) fn one_of<'a>(values: impl ExactSizeIterator<Item = &'a Value>) -> String {
    let lead = if values.len() == 1 { "" } else { "one of " };
    format!("{lead}{}", list(values.map(Value::to_string), ", "))
}

fn expected_form(form: &SchemaForm<'_>) -> String {
    if let Some(Value::Array(values)) = form.all("enum").next() {
        return one_of(values.iter());
    }
    if !form.required.is_empty() {
        let key = |name: &&str| match form.tags.iter().find(|(tagged, _)| tagged == name) {
            Some((_, tag)) => format!("{name}={tag}"),
            None => (*name).to_owned(),
        };
        return format!(
            "an object with {}",
            list(form.required.iter().map(key), " and ")
        );
    }
    let mut lists = form.schemas.iter().map(|schema| types(schema));
    match lists.find(|names| !names.is_empty()) {
        Some(names) => list(names.into_iter().map(with_article), " or "),
        None => "a value".to_owned(),
    }
}

fn with_article(name: &str) -> String {
    match name {
        "null" => "null".to_owned(),
        "integer" | "array" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    }
}

/// Each different item once, as far as there is room.
fn list(items: impl Iterator<Item = String>, separator: &str) -> String {
    let mut seen = HashSet::new();
    let mut text = String::new();
    for item in items.filter(|item| seen.insert(item.clone())) {
        if !text.is_empty() {
            text += separator;
        }
        text += &item;
        if text.chars().count() > LONGEST_LIST {
            break;
        }
    }
    shortened(&text, LONGEST_LIST)
}
