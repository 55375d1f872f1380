//! Puts every text of a response through the host's redaction.

use serde_json::Value;

use super::{Content, Part, Resource, ToolResponse};
use crate::files::decode_text;

/// Gives the new text, or `None` if it stays as it is.
type Redact<'a> = &'a dyn Fn(&str) -> Option<String>;

impl ToolResponse {
    pub(crate) fn redact(&mut self, redact: Redact<'_>) {
        for part in self.parts_in_place() {
            redact_part(part, redact);
        }
        if let Some(value) = self.structured_in_place() {
            redact_value(value, redact);
        }
    }
}

fn redact_text(text: &mut String, redact: Redact<'_>) {
    if let Some(new) = redact(text) {
        *text = new;
    }
}

fn redact_part(part: &mut Part, redact: Redact<'_>) {
    let is_media = part.is_media();
    match part.content_mut() {
        Content::Text(text) => redact_text(text, redact),
        Content::Resource(Resource(fields)) => {
            let optional = [&mut fields.name, &mut fields.description, &mut fields.text];
            for text in optional.into_iter().flatten().chain([&mut fields.uri]) {
                redact_text(text, redact);
            }
            if !is_media
                && let Some(data) = &mut fields.data
                && let Some(new) = decode_text(data).ok().and_then(|text| redact(&text))
            {
                *data = new.into();
            }
        }
        Content::Image { .. } | Content::Audio { .. } => {}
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
