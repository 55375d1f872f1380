//! Messages as one text, for a model that recalls or summarises them.

use super::{Holder, Message, Piece, Place, Reply, Transcript};
use crate::content::{Audience, Part};
use crate::text::floor_boundary;

const LEFT_OUT: &str = "(The host has left this out.)";

impl Transcript {
    /// All that the model could have seen of the message at `index`, less its reasoning.
    ///
    /// A result or a call that is longer than `max_bytes` loses its end.
    pub(crate) fn read_out(&self, index: usize, max_bytes: usize) -> String {
        let mut out = String::new();
        if let Message::Assistant(reply) = &self[index] {
            if self
                .marks()
                .hidden_texts
                .contains(&Place::of_message(index))
            {
                return format!("Assistant: {LEFT_OUT}\n");
            }
            read_reply(reply, max_bytes, &mut out);
        }
        for holder in self.holders_at(index) {
            self.read_holder(holder, max_bytes, &mut out);
        }
        out
    }

    fn read_holder(&self, holder: Holder<'_>, max_bytes: usize, out: &mut String) {
        let marks = self.marks();
        let text = if marks.hidden_texts.contains(&holder.place) {
            LEFT_OUT.to_owned()
        } else {
            holder.whole_text()
        };
        match holder.result() {
            None => *out += &format!("User: {text}\n"),
            Some(result) => {
                let kind = if result.is_error() { "Error" } else { "Result" };
                *out += &format!("{kind} of {}: ", result.name());
                push_line(out, &text, max_bytes);
            }
        }
        for at in holder.located() {
            if at.part.audience() != Audience::Caller && !marks.hidden_files.contains(&at.position)
            {
                push_media(out, at.part);
            }
        }
    }
}

fn read_reply(reply: &Reply, max_bytes: usize, out: &mut String) {
    for item in reply.items() {
        match &item.piece {
            Piece::Text(text) => *out += &format!("Assistant: {text}\n"),
            Piece::Call(call) => {
                *out += &format!("Assistant calls {} with ", call.name());
                push_line(out, call.arguments(), max_bytes);
            }
            Piece::Media(part) => push_media(out, part),
            Piece::Reasoning(_) => {}
        }
    }
}

fn push_media(out: &mut String, part: &Part) {
    if let Some(id) = part.media_id() {
        let title = part.kind().title();
        *out += &format!("[{title} {} ({})]\n", id.short(), part.media_summary());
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
