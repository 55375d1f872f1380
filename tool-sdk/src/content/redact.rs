//! Puts every text of a response through the host's redaction.

use serde_json::Value;

use super::structured::is_held_by;
use super::{Blob, Content, File, Part, Resource, ToolResponse};
use crate::literals::rewritten;

/// Gives the new text, or `None` if it stays as it is.
type Redact<'a> = &'a dyn Fn(&str) -> Option<String>;

impl ToolResponse {
    pub(crate) fn redact(&mut self, redact: Redact<'_>) {
        for part in self.parts_in_place() {
            redact_resource(part, redact);
        }
        self.redact_messages(redact);
    }

    /// Only its text parts and its structured value.
    pub(crate) fn redact_messages(&mut self, redact: Redact<'_>) {
        let mut has_changed = false;
        for part in self.parts_in_place() {
            if let Some(new) = part.text().and_then(|text| redacted_text(text, redact)) {
                (*part.content_mut(), has_changed) = (Content::Text(new), true);
            }
        }
        let Some(mut value) = self.structured_in_place().take() else {
            return;
        };
        redact_value(&mut value, redact);
        let value = match redact(&value.to_string()) {
            Some(new) => serde_json::from_str(&new).ok(),
            None => Some(value),
        };
        // In another form, the value may still say what was taken out of the text.
        let texts: Vec<&str> = self.parts().iter().filter_map(Part::text).collect();
        let value = value.filter(|value| !has_changed || is_held_by(value, &texts));
        *self.structured_in_place() = value;
    }
}

impl File {
    /// `None` if it is not a text, or stays as it is.
    pub(crate) fn redacted(&self, redact: Redact<'_>) -> Option<Blob> {
        let text = redacted_text(&self.text()?, redact)?;
        // The new text is UTF-8, and the mark overrules any other encoding that its type declares.
        let declares_another = self
            .mime_type
            .charset()
            .is_some_and(|name| !name.eq_ignore_ascii_case("utf-8"));
        let mark = if declares_another { "\u{feff}" } else { "" };
        Some(format!("{mark}{text}").into())
    }
}

fn redacted_text(text: &str, redact: Redact<'_>) -> Option<String> {
    // In JSON, a secret with a quote or a line break is spelled with escapes.
    let may_have_escapes = text.starts_with(['{', '[', '"']) && text.contains('\\');
    let in_strings = may_have_escapes.then(|| {
        rewritten(text, |literal| {
            let string: String = serde_json::from_str(literal).ok()?;
            Some(Value::from(redact(&string)?).to_string())
        })
    });
    let in_strings = in_strings.filter(|new| new != text);
    redact(in_strings.as_deref().unwrap_or(text)).or(in_strings)
}

fn redact_text(text: &mut String, redact: Redact<'_>) {
    if let Some(new) = redacted_text(text, redact) {
        *text = new;
    }
}

fn redact_resource(part: &mut Part, redact: Redact<'_>) {
    match &mut part.content {
        Content::File(file) => redact_text(&mut file.name, redact),
        Content::Resource(Resource(fields)) => {
            let optional = [&mut fields.name, &mut fields.description, &mut fields.text];
            for text in optional.into_iter().flatten().chain([&mut fields.uri]) {
                redact_text(text, redact);
            }
        }
        _ => return,
    }
    let file = part.labelled_data().and_then(|_| part.file());
    if let Some(new) = file.and_then(|file| file.redacted(redact))
        && let Some(data) = part.data_mut()
    {
        *data = new;
    }
}

fn redact_value(value: &mut Value, redact: Redact<'_>) {
    match value {
        Value::String(text) => redact_text(text, redact),
        Value::Number(number) => {
            if let Some(new) = redact(&number.to_string()) {
                *value = new.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(item, redact)),
        Value::Object(fields) => {
            for (mut key, mut field) in std::mem::take(fields) {
                redact_text(&mut key, redact);
                redact_value(&mut field, redact);
                fields.insert(key, field);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}
