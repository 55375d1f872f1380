//! Messages as one text, for a model that recalls or summarises them.

use super::{Holder, Message, Piece};
use crate::content::{Audience, Part};
use crate::text::floor_boundary;

/// All that the model could have seen of `messages`, less its reasoning. Adding messages only adds to the end.
///
/// A result or a call that is longer than `max_bytes` loses its end.
pub(crate) fn read_out(messages: &[Message], max_bytes: usize) -> String {
    let mut out = String::new();
    for message in messages {
        if let Message::Assistant(reply) = message {
            for item in reply.items() {
                match &item.piece {
                    Piece::Text(text) => out += &format!("Assistant: {text}\n"),
                    Piece::Call(call) => {
                        out += &format!("Assistant calls {} with ", call.name());
                        push_line(&mut out, call.arguments(), max_bytes);
                    }
                    Piece::Media(part) => push_media(&mut out, part),
                    Piece::Reasoning(_) => {}
                }
            }
        }
        for holder in message.holders() {
            read_holder(holder, max_bytes, &mut out);
        }
    }
    out
}

fn read_holder(holder: Holder<'_>, max_bytes: usize, out: &mut String) {
    match holder {
        Holder::Prompt(_) => *out += &format!("User: {}\n", holder.whole_text()),
        Holder::Result(result) => {
            let kind = if result.is_error() { "Error" } else { "Result" };
            *out += &format!("{kind} of {}: ", result.name());
            push_line(out, &holder.whole_text(), max_bytes);
        }
    }
    for part in holder
        .parts()
        .iter()
        .filter(|part| part.audience() != Audience::Caller)
    {
        push_media(out, part);
    }
}

fn push_media(out: &mut String, part: &Part) {
    if let Some(id) = part.media_id() {
        *out += &format!(
            "[{} {id} ({})]\n",
            part.kind().title(),
            part.media_summary()
        );
    }
}

fn push_line(out: &mut String, text: &str, max_bytes: usize) {
    *out += &text[..floor_boundary(text, max_bytes)];
    *out += if text.len() > max_bytes {
        "…\n"
    } else {
        "\n"
    };
}
