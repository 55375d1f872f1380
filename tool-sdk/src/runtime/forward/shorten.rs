//! Shortens a reply that would fill the request by itself, so that the results of its calls can stay.

use serde_json::{Map, Value};

use crate::text::{Size, floor_boundary};
use crate::transcript::{Load, Piece, Reply, ToolCall};

/// The note for a cut is about as long.
const SHORTEST_VALUE: usize = 100;
const MOST_ARGUMENTS: usize = 20;

/// `None` if `reply` can go as it is. It depends on nothing else in the conversation, so later requests keep the same start.
pub(super) fn shortened(reply: &Reply, room: Load) -> Option<Reply> {
    if reply.load().fits(room.share(3, 4)) || reply.each_call().next().is_none() {
        return None;
    }
    // At a byte to a token, any text fits its share.
    let share = room.share(1, 4 * reply.items().len());
    let max_bytes = share.tokens.min(share.bytes);
    let pieces = reply.items().iter().filter_map(|item| match &item.piece {
        Piece::Text(text) => Some(Piece::Text(cut(text, max_bytes))),
        Piece::Call(call) => Some(Piece::Call(shorter_call(call, max_bytes))),
        Piece::Media(part) => Some(Piece::Media(part.clone())),
        Piece::Reasoning(_) => None,
    });
    // Signatures would no longer fit, so it goes as another model's reply does.
    Some(pieces.fold(Reply::default(), |reply, piece| {
        reply.with_item(piece, None)
    }))
}

fn shorter_call(call: &ToolCall, max_bytes: usize) -> ToolCall {
    if call.arguments().len() <= max_bytes {
        return call.clone();
    }
    let all: Map<String, Value> =
        serde_json::from_str(call.replayable_arguments()).unwrap_or_default();
    let (count, each) = (all.len(), max_bytes / all.len().clamp(1, MOST_ARGUMENTS));
    let shorter = |(name, value): (String, Value)| {
        let value = match value {
            Value::String(text) => cut(&text, each).into(),
            other if other.to_string().len() > each.max(SHORTEST_VALUE) => {
                cut(&other.to_string(), each).into()
            }
            other => other,
        };
        (cut(&name, 0), value)
    };
    let mut shown: Map<String, Value> = all.into_iter().take(MOST_ARGUMENTS).map(shorter).collect();
    if count > MOST_ARGUMENTS {
        let note = format!(
            "[{} more arguments were sent, and are left out here to save room.]",
            count - MOST_ARGUMENTS
        );
        shown.insert("...".to_owned(), note.into());
    }
    call.rewritten(call.name(), Value::from(shown).to_string())
}

fn cut(text: &str, max_bytes: usize) -> String {
    let end = floor_boundary(text, max_bytes.max(SHORTEST_VALUE));
    match text.len() - end {
        0 => text.to_owned(),
        rest => format!(
            "{}[… {} more was sent, and is left out here to save room.]",
            &text[..end],
            Size(rest)
        ),
    }
}
