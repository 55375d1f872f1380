//! Mends arguments where the schema leaves only one reading. What cannot be mended is left as it
//! is, for the validator to report.

use std::cell::LazyCell;

use serde_json::{Number, Value};

use super::forms::{Choice, FormFinder, SchemaForm, named};
use super::spelling::{Spellings, is_same_name};
use crate::literals::{EXACT_FLOATS, keeps_digits, parse_exactly};
use crate::schema::walk::JsonObject;

/// Bounds the work on strings inside strings.
const MAX_DEPTH: usize = 126;

pub(super) fn repair(arguments: &mut Value, reader: &mut FormFinder<'_>) {
    if let Some(choice) = reader.choice(&[reader.root]) {
        visit(arguments, &choice, reader, 0);
    }
}

fn visit<'a>(value: &mut Value, choice: &Choice<'a>, reader: &mut FormFinder<'a>, depth: usize) {
    if depth >= MAX_DEPTH {
        return;
    }
    if let Some(mended) = mend_scalar(value, choice) {
        *value = mended;
    }
    if !value.is_object() && !value.is_array() {
        return;
    }
    let Some(form) = only_form(value, choice, reader) else {
        return;
    };
    match value {
        Value::Object(fields) => mend_object(fields, form, reader, depth),
        Value::Array(items) => {
            let choices = form.items(reader);
            for (index, item) in items.iter_mut().enumerate() {
                if let Some(choice) = choices.at(index) {
                    visit(item, choice, reader, depth + 1);
                }
            }
        }
        _ => {}
    }
}

/// The one form that `value` can be meant as.
fn only_form<'a, 'c>(
    value: &Value,
    choice: &'c Choice<'a>,
    reader: &mut FormFinder<'a>,
) -> Option<&'c SchemaForm<'a>> {
    let mut forms: Vec<&SchemaForm<'a>> = choice
        .forms
        .iter()
        .filter(|form| form.admits(value))
        .collect();
    if forms.len() > 1
        && let Value::Object(fields) = value
    {
        let spellings = LazyCell::new(|| Spellings::of(fields.keys().map(String::as_str)));
        let given = |name: &str| {
            fields
                .get(name)
                .or_else(|| fields.get(spellings.only_match(name)?))
        };
        forms.retain(|form| is_plausible(form, given, reader));
    }
    match forms.as_slice() {
        [only] => Some(only),
        _ => None,
    }
}

/// Whether an object has the tag and the required keys of this variant, in any case style.
fn is_plausible<'a, 'v>(
    form: &SchemaForm<'a>,
    given: impl Fn(&str) -> Option<&'v Value>,
    reader: &mut FormFinder<'a>,
) -> bool {
    let has_tags = form
        .tags
        .iter()
        .all(|(name, tag)| match (given(name), tag) {
            (Some(Value::String(text)), Value::String(tag)) => is_same_name(text, tag),
            _ => true,
        });
    has_tags
        && form.required.iter().all(|name| {
            let Some(schemas) = form.properties.get(name) else {
                return true;
            };
            given(name).is_some_and(|value| !value.is_null() || takes_null(schemas, reader))
        })
}

fn takes_null<'a>(schemas: &[&'a Value], reader: &mut FormFinder<'a>) -> bool {
    reader
        .choice(schemas)
        .is_none_or(|choice| choice.admits(&Value::Null))
}

fn mend_scalar(value: &Value, choice: &Choice<'_>) -> Option<Value> {
    let is_admitted = |value: &Value| choice.admits(value);
    if is_admitted(value) {
        return None;
    }
    match value {
        // Only an integer has one spelling: 1.50 would become "1.5".
        Value::Number(number) if !number.is_f64() && choice.wants_string() => {
            Some(number.to_string().into()).filter(is_admitted)
        }
        Value::Number(number) => whole(number).filter(is_admitted),
        Value::String(text) => {
            if let Some(name) = choice.name_meant_by(text) {
                return Some(name.into());
            }
            // Where a string is what is meant, "null" or "1" is a wrong string, not another type.
            if choice.wants_string() {
                return None;
            }
            let parsed = value_in(text.trim())?;
            if is_admitted(&parsed) {
                Some(parsed)
            } else {
                whole(parsed.as_number()?).filter(is_admitted)
            }
        }
        _ => None,
    }
}

fn whole(number: &Number) -> Option<Value> {
    let float = number
        .as_f64()
        .filter(|float| float.fract() == 0.0 && float.abs() < EXACT_FLOATS)?;
    Some((float as i64).into())
}

fn value_in(text: &str) -> Option<Value> {
    if let Some(flag) = [true, false]
        .into_iter()
        .find(|flag| text.eq_ignore_ascii_case(&flag.to_string()))
    {
        return Some(flag.into());
    }
    parse_exactly(text).filter(|parsed| {
        parsed
            .as_number()
            .is_none_or(|number| keeps_digits(text, number))
    })
}

fn mend_object<'a>(
    fields: &mut JsonObject,
    form: &SchemaForm<'a>,
    reader: &mut FormFinder<'a>,
    depth: usize,
) {
    let extras: Vec<&Value> = form
        .all("additionalProperties")
        .filter(|extra| **extra != false)
        .collect();
    let patterns = form
        .schemas
        .iter()
        .flat_map(|schema| named(schema, "patternProperties"));
    let patterns: Vec<&Value> = patterns.map(|(_, schema)| schema).collect();
    // In a map, any key is meant as it is written.
    let is_map = !extras.is_empty() || !patterns.is_empty();
    if !is_map {
        mend_keys(fields, form);
    }

    let is_closed = form.is_closed();
    let undeclared: &[&Value] = match patterns.len() {
        0 => &extras,
        1 if is_closed => &patterns,
        _ => &[],
    };
    fields.retain(|key, value| {
        let declared = form.properties.get(key.as_str());
        if let Some(choice) = reader.choice(declared.map_or(undeclared, Vec::as_slice)) {
            visit(value, &choice, reader, depth + 1);
        }
        if !value.is_null() || form.requires(key) {
            return true;
        }
        // Strict modes send null for every key that they leave out, those of other variants included.
        match declared {
            Some(schemas) => takes_null(schemas, reader),
            None => is_map || !is_closed,
        }
    });
    fill_in_defaults(fields, form, reader);
}

/// Zod lists a key that has a default as required, and its server then does without it.
fn fill_in_defaults<'a>(
    fields: &mut JsonObject,
    form: &SchemaForm<'a>,
    reader: &mut FormFinder<'a>,
) {
    for (name, default) in &form.required_defaults {
        if reader.default_bytes_left == 0 {
            return;
        }
        let is_absent = fields
            .get(*name)
            .is_none_or(|given| given.is_null() && !takes_null(&form.properties[name], reader));
        if is_absent {
            let bytes = name.len() + default.to_string().len();
            reader.default_bytes_left = reader.default_bytes_left.saturating_sub(bytes);
            fields.insert((*name).to_owned(), (*default).clone());
        }
    }
}

/// Renames each unknown key that is the only other spelling of an absent one.
fn mend_keys(fields: &mut JsonObject, form: &SchemaForm<'_>) {
    let misspelt: Vec<(String, &str)> = fields
        .keys()
        .filter(|key| !form.properties.contains_key(key.as_str()))
        .filter_map(|key| Some((key.clone(), form.key_meant_by(key)?)))
        .collect();
    let spellings = Spellings::of(misspelt.iter().map(|(key, _)| key.as_str()));
    for (key, name) in &misspelt {
        if !fields.contains_key(*name)
            && spellings.only_match(name).is_some()
            && let Some(value) = fields.remove(key)
        {
            fields.insert((*name).to_owned(), value);
        }
    }
}
