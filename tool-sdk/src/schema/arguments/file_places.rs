//! Finds the strings in some arguments that stand for files.

use std::fmt::Display;
use std::rc::Rc;

use serde_json::Value;

use super::forms::{Choice, FormFinder, SchemaForm, named};
use super::wording::Path;
use crate::schema::files::{FileForm, FileKind, FileSlot};

pub(crate) struct FilePlace<'a> {
    pub text: &'a mut String,
    pub slot: FileSlot,
    pub path: &'a dyn Display,
}

type Visit<'v> = &'v mut dyn FnMut(FilePlace<'_>);

pub(super) fn for_each(schema: &Value, arguments: &mut Value, visit: Visit<'_>) {
    let mut reader = FormFinder::new(schema);
    let choices = Vec::from_iter(reader.choice(&[schema]));
    descend(arguments, choices, &Path::Root, &mut reader, visit);
}

/// There are several `choices` below an untagged union, where more than one variant may be meant.
fn descend<'a>(
    value: &mut Value,
    mut choices: Vec<Rc<Choice<'a>>>,
    path: &Path<'_>,
    reader: &mut FormFinder<'a>,
    visit: Visit<'_>,
) {
    choices.sort_by_key(Rc::as_ptr);
    choices.dedup_by(|a, b| Rc::ptr_eq(a, b));
    let all = choices.iter().flat_map(|choice| &choice.forms);
    let forms: Vec<&SchemaForm<'a>> = all.filter(|form| could_be(value, form)).collect();
    match value {
        Value::String(text) => {
            if let Some(slot) = slot_of(&forms) {
                visit(FilePlace { text, slot, path });
            }
        }
        Value::Array(items) => {
            let lists: Vec<_> = forms.iter().map(|form| form.items(reader)).collect();
            for (index, item) in items.iter_mut().enumerate() {
                let below = lists
                    .iter()
                    .filter_map(|list| list.at(index).cloned())
                    .collect();
                descend(item, below, &Path::Index(path, index), reader, visit);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let below = forms
                    .iter()
                    .filter_map(|form| of_key(form, key, reader))
                    .collect();
                descend(field, below, &Path::Key(path, key), reader, visit);
            }
        }
        _ => {}
    }
}

fn could_be(value: &Value, form: &SchemaForm<'_>) -> bool {
    let has_its_keys = |fields: &serde_json::Map<String, Value>| {
        form.required.iter().all(|name| fields.contains_key(*name))
            && form
                .tags
                .iter()
                .all(|(name, tag)| fields.get(*name).is_none_or(|given| given == *tag))
    };
    form.admits(value) && value.as_object().is_none_or(has_its_keys)
}

fn of_key<'a>(
    form: &SchemaForm<'a>,
    key: &str,
    reader: &mut FormFinder<'a>,
) -> Option<Rc<Choice<'a>>> {
    if let Some(declared) = form.properties.get(key) {
        return reader.choice(declared);
    }
    // A map with numbers for keys describes its values by a pattern.
    let patterns = form
        .schemas
        .iter()
        .flat_map(|schema| named(schema, "patternProperties"));
    let mut others = patterns
        .map(|(_, schema)| schema)
        .chain(form.all("additionalProperties"));
    reader.choice(&[others.next()?])
}

/// What all of `forms` together make of a string.
fn slot_of(forms: &[&SchemaForm<'_>]) -> Option<FileSlot> {
    let own = |form: &&SchemaForm<'_>| form.schemas.iter().find_map(|schema| FileSlot::of(schema));
    let slots: Vec<FileSlot> = forms.iter().filter_map(own).collect();
    let mut slot = *slots.first()?;
    if slots.iter().any(|other| other.kind != slot.kind) {
        slot.kind = FileKind::Any;
    }
    if slots.len() < forms.len() && slot.form == FileForm::Checked {
        slot.form = FileForm::CheckedOrText;
    }
    Some(slot)
}
