//! Which reasoning goes back to the model.
//!
//! Claude refuses a thinking block once anything before it has changed, and it is served in every format and
//! under any name. So each reply records a fingerprint of the request that it answered, and its reasoning goes
//! back only while that holds. That covers evictions, and equally a changed tool list, prompt, limit or wording of a note.

use blake3::Hasher;

use super::body::{Block, blocks, generated};
use super::{Strictness, Wire};
use crate::content::Part;
use crate::model::ModelRequest;
use crate::transcript::{Message, Piece, Reply};

pub(super) const KEY: &str = "prefix";
/// Set on a reply to a request that had to do without all earlier thinking.
pub(super) const FRESH_START: &str = "fresh_start";

/// The fingerprint of all of `request`.
pub(super) fn of(wire: &Wire, request: &ModelRequest) -> String {
    let mut print = Fingerprint::new(wire, request);
    request
        .messages()
        .iter()
        .for_each(|message| print.add(message));
    print.current()
}

/// Each message, and whether it is a reply whose reasoning goes back.
pub(super) fn messages<'a>(
    wire: &'a Wire,
    request: &'a ModelRequest,
) -> impl Iterator<Item = (&'a Message, bool)> {
    let first_valid = first_valid(wire, request);
    request
        .messages()
        .iter()
        .enumerate()
        .map(move |(index, message)| {
            (
                message,
                index >= first_valid && own_reply(wire, message).is_some(),
            )
        })
}

fn own_reply<'a>(wire: &Wire, message: &'a Message) -> Option<&'a Reply> {
    match message {
        Message::Assistant(reply) if wire.wrote(reply) => Some(reply),
        _ => None,
    }
}

/// The index of the first message whose reasoning may go back. The oldest blocks may be left out
/// but not middle ones, so everything up to the last stale block goes.
fn first_valid(wire: &Wire, request: &ModelRequest) -> usize {
    let messages = request.messages();
    if request.omits_reasoning() {
        return messages.len();
    }
    let state = |message| own_reply(wire, message)?.state();
    let recorded = |message| state(message)?[KEY].as_str();
    let is_fresh_start = |message| state(message).is_some_and(|state| state[FRESH_START] == true);
    let mut first = messages.iter().rposition(is_fresh_start).unwrap_or(0);
    // These refuse a call that comes without its reasoning.
    let is_always_needed = wire.habits.keeps_its_reasoning || wire.habits.signs_calls;
    if is_always_needed || messages.iter().all(|message| recorded(message).is_none()) {
        return first;
    }
    let mut print = Fingerprint::new(wire, request);
    for (index, message) in messages.iter().enumerate() {
        if recorded(message).is_some_and(|recorded| recorded != print.current()) {
            first = first.max(index + 1);
        }
        print.add(message);
    }
    first
}

struct Fingerprint<'a>(Hasher, &'a Wire);

impl<'a> Fingerprint<'a> {
    fn new(wire: &'a Wire, request: &ModelRequest) -> Self {
        let mut print = Self(Hasher::new(), wire);
        let system = wire
            .extra_fields
            .get("system")
            .map(ToString::to_string)
            .unwrap_or_default();
        print.write(&[
            request.instructions().unwrap_or_default(),
            &system,
            if wire.strictness != Strictness::Off {
                "strict"
            } else {
                ""
            },
        ]);
        for tool in request.tools() {
            print.write(&[tool.name(), tool.description(), &tool.parameters_json()]);
        }
        print
    }

    fn write(&mut self, texts: &[&str]) {
        for text in texts {
            self.0
                .update(&(text.len() as u64).to_le_bytes())
                .update(text.as_bytes());
        }
    }

    fn add_parts(&mut self, parts: &[Part]) {
        for block in blocks(parts, &self.1.capabilities) {
            match block {
                Block::Text(text) => self.write(&["text", &text]),
                Block::Image(_, data) => self.write(&["image", &data.id().to_string()]),
                Block::File(_, _, data) | Block::Audio(_, data) => {
                    self.write(&["file", &data.id().to_string()])
                }
            }
        }
    }

    fn add(&mut self, message: &Message) {
        match message {
            Message::User(prompt) => {
                self.write(&["user"]);
                self.add_parts(prompt.parts());
            }
            Message::Assistant(reply) => {
                for item in reply.items() {
                    match &item.piece {
                        Piece::Text(text) => self.write(&["assistant", text]),
                        Piece::Call(call) => {
                            self.write(&["call", call.id(), call.name(), call.arguments()])
                        }
                        Piece::Media(part) => self.write(&["assistant", &generated(part)]),
                        Piece::Reasoning(_) => {}
                    }
                }
            }
            Message::Results(results) => {
                for result in results {
                    self.write(&[
                        if result.is_error() { "error" } else { "result" },
                        result.call_id(),
                    ]);
                    self.add_parts(result.response().parts());
                }
            }
        }
    }

    fn current(&self) -> String {
        self.0.finalize().to_hex()[..32].to_owned()
    }
}
