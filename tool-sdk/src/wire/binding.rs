//! Claude refuses a thinking block once anything before it has changed. So each reply records a
//! fingerprint of the request that it answered, and its thinking goes back only while that holds.
//! That covers evictions, and equally a changed tool list, prompt, limit or wording of a note.

use blake3::Hasher;

use super::body::{Block, blocks, generated};
use super::{Strictness, Wire};
use crate::content::Part;
use crate::model::ModelRequest;
use crate::transcript::{Message, Piece};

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

/// The index of the first message whose thinking may go back. The oldest blocks may be left out
/// but not middle ones, so everything up to the last stale block goes.
pub(super) fn first_valid(wire: &Wire, request: &ModelRequest) -> usize {
    let recorded = |message: &'_ Message| match message {
        Message::Assistant(reply) if wire.wrote(reply) => {
            reply.state()?[KEY].as_str().map(str::to_owned)
        }
        _ => None,
    };
    if request.omits_reasoning()
        || request
            .messages()
            .iter()
            .all(|message| recorded(message).is_none())
    {
        return request.messages().len();
    }
    let mut print = Fingerprint::new(wire, request);
    let mut first = 0;
    for (index, message) in request.messages().iter().enumerate() {
        if let Message::Assistant(reply) = message
            && reply
                .state()
                .is_some_and(|state| state[FRESH_START] == true)
        {
            first = index;
        }
        if recorded(message).is_some_and(|recorded| recorded != print.current()) {
            first = index + 1;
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
