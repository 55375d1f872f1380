//! Whether a result's structured value is sent. It goes whole or not at all.

use serde_json::Value;

use super::Outlet;
use crate::content::{Audience, Part, ToolResponse};
use crate::literals::{parse_exactly, rounded_integer};
use crate::mcp::server::outgoing::needs_wrapper;

/// What is kept for the blocks beside a value that would otherwise fill the message.
pub(super) const LEAST_FOR_BLOCKS: usize = 200_000;

pub(super) enum Structured {
    None,
    /// With the length of its JSON.
    Optional(Value, usize),
    /// The tool's output schema promises it.
    Promised(Value, usize),
    /// It was promised and cannot be sent, which this note says.
    Owed(String),
}

impl Structured {
    pub(super) fn of(response: &ToolResponse, schema: Option<&Value>, outlet: &Outlet<'_>) -> Self {
        let most_bytes =
            outlet.hard_cap() - LEAST_FOR_BLOCKS.min(outlet.limits.max_message_bytes());
        let Some(schema) = schema else {
            // An application may show its model the value in the place of the blocks.
            let is_all_there_is = || {
                response
                    .parts()
                    .iter()
                    .all(|part| part.text().is_some() && part.audience() != Audience::Caller)
            };
            let value = response
                .structured()
                .filter(|_| outlet.wants_originals || is_all_there_is());
            return match value.map(|value| measured(value.clone(), !value.is_object())) {
                Some((value, bytes)) if bytes <= most_bytes => Self::Optional(value, bytes),
                _ => Self::None,
            };
        };
        let texts = || {
            response
                .parts()
                .iter()
                .filter(|part| part.audience() != Audience::Caller)
                .filter_map(Part::text)
        };
        // A hook that edits the text discards the value, but a client holds us to the schema.
        let value = response
            .structured()
            .cloned()
            .or_else(|| texts().find_map(parse_exactly));
        let is_rounded = |text: &str| {
            serde_json::from_str(text).is_ok_and(|value| rounded_integer(text, &value).is_some())
        };
        let cause = match value.map(|value| measured(value, needs_wrapper(schema))) {
            Some((value, bytes)) if bytes <= most_bytes => return Self::Promised(value, bytes),
            Some(_) => " It is too large for one message.",
            None if texts().any(is_rounded) => {
                " It has an integer that is too long to be kept exactly there, and the text has every digit."
            }
            None => "",
        };
        Self::Owed(format!(
            "[The tool ran, but its result could not be sent as the structured content that it promises.{cause}]"
        ))
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Optional(_, bytes) | Self::Promised(_, bytes) => *bytes,
            Self::None | Self::Owed(_) => 0,
        }
    }

    pub(super) fn apology(&self) -> Option<&str> {
        match self {
            Self::Owed(note) => Some(note),
            _ => None,
        }
    }

    /// Given a value, some applications discard the blocks, and with them the images.
    pub(super) fn into_value(self, has_images: bool) -> Option<Value> {
        match self {
            Self::Promised(value, _) => Some(value),
            Self::Optional(value, _) if !has_images => Some(value),
            _ => None,
        }
    }
}

fn measured(value: Value, is_wrapped: bool) -> (Value, usize) {
    let value = if is_wrapped {
        Value::from_iter([("result", value)])
    } else {
        value
    };
    let bytes = value.to_string().len();
    (value, bytes)
}
