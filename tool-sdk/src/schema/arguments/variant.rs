//! Which variants of a union a value may have been meant as, judged without looking inside its fields.

use serde_json::Value;

use super::forms::{Choice, SchemaForm};
use super::wording::{given_instead, missing_keys};
use crate::schema::walk::JsonObject;

pub(super) enum Meant<'a, 'c> {
    /// One or more forms. If there are several, its type and keys suit them all.
    AnyOf(Vec<&'c SchemaForm<'a>>),
    /// Its tag is absent, or is none of these.
    BadTag {
        name: &'a str,
        options: Vec<&'a Value>,
    },
    /// Its keys are as far from one of these forms as from another.
    Unclear(Vec<&'c SchemaForm<'a>>),
    /// No form takes its type.
    Nothing,
}

pub(super) fn meant<'a, 'c>(value: &Value, choice: &'c Choice<'a>) -> Meant<'a, 'c> {
    let forms: Vec<&SchemaForm<'a>> = choice
        .forms
        .iter()
        .filter(|form| form.admits(value))
        .collect();
    match value {
        _ if forms.is_empty() => Meant::Nothing,
        Value::Object(fields) if forms.len() > 1 => by_keys(fields, &forms),
        _ => Meant::AnyOf(forms),
    }
}

fn by_keys<'a, 'c>(fields: &JsonObject, forms: &[&'c SchemaForm<'a>]) -> Meant<'a, 'c> {
    let mut closest: Vec<&SchemaForm<'a>> = Vec::new();
    let mut fewest = usize::MAX;
    for form in forms
        .iter()
        .filter(|form| wrong_tag(fields, form).is_none())
    {
        let count = wrong_keys(fields, form);
        if count < fewest {
            closest.clear();
            fewest = count;
        }
        if count == fewest {
            closest.push(form);
        }
    }
    let bad_tag = match closest.as_slice() {
        [] => forms.iter().find_map(|form| wrong_tag(fields, form)),
        [_] => return Meant::AnyOf(closest),
        _ if fewest == 0 => return Meant::AnyOf(closest),
        [first, ..] => missing_keys(fields, first)
            .find(|name| closest.iter().all(|form| tag(form, name).is_some())),
    };
    match bad_tag {
        Some(name) => Meant::BadTag {
            name,
            options: forms.iter().filter_map(|form| tag(form, name)).collect(),
        },
        None => Meant::Unclear(closest),
    }
}

/// The one form that lacks a key which `value` seems to have misspelt.
pub(super) fn misspelt<'a, 'c>(
    value: &Value,
    forms: &[&'c SchemaForm<'a>],
) -> Option<&'c SchemaForm<'a>> {
    let fields = value.as_object()?;
    let mut near = forms.iter().filter(|form| {
        missing_keys(fields, form).any(|name| given_instead(name, fields, form).is_some())
    });
    let first = near.next()?;
    near.next().is_none().then_some(first)
}

fn tag<'a>(form: &SchemaForm<'a>, name: &str) -> Option<&'a Value> {
    let (_, tag) = form.tags.iter().find(|(known, _)| *known == name)?;
    Some(tag)
}

fn wrong_tag<'a>(fields: &JsonObject, form: &SchemaForm<'a>) -> Option<&'a str> {
    let is_wrong =
        |(name, tag): &&(&str, &Value)| fields.get(*name).is_some_and(|given| given != *tag);
    form.tags.iter().find(is_wrong).map(|(name, _)| *name)
}

/// How many keys are missing or unknown.
fn wrong_keys(fields: &JsonObject, form: &SchemaForm<'_>) -> usize {
    let missing = missing_keys(fields, form).count();
    if !form.is_closed() || form.all("patternProperties").next().is_some() {
        return missing;
    }
    let known = form
        .properties
        .keys()
        .filter(|name| fields.contains_key(**name));
    missing + fields.len() - known.count()
}
