//! The conversation: prompts, replies, calls and results.

mod call;
mod history;
mod prompt;
mod reply;
mod result;
mod saved;

pub use call::ToolCall;
pub use history::Transcript;
pub use prompt::Prompt;
pub use reply::{Reply, StopReason, Usage};
pub use result::{CallStatus, ToolResult};

pub(crate) use reply::{Item, Piece};

use crate::content::Part;

/// One step of a conversation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// What the user said.
    User(Prompt),
    /// What the model said, with its calls.
    Assistant(Reply),
    /// The answers to the calls of the reply before.
    Results(Vec<ToolResult>),
}

/// Where a part is in a conversation. `result` is 0 in a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub message: usize,
    pub result: usize,
    pub part: usize,
}

/// A part, with the result that holds it unless it is in a prompt.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub position: Position,
    pub result: Option<&'a ToolResult>,
    pub part: &'a Part,
}

/// Every part of every prompt and result, in order.
pub(crate) fn parts(messages: &[Message]) -> impl Iterator<Item = Located<'_>> {
    messages.iter().enumerate().flat_map(|(message, content)| {
        let (prompt, results): (Option<&Prompt>, &[ToolResult]) = match content {
            Message::User(prompt) => (Some(prompt), &[]),
            Message::Assistant(_) => (None, &[]),
            Message::Results(results) => (None, results),
        };
        let groups = prompt.map(|prompt| (None, prompt.parts())).into_iter();
        let groups = groups.chain(
            results
                .iter()
                .map(|result| (Some(result), result.response().parts())),
        );
        groups
            .enumerate()
            .flat_map(move |(index, (result, parts))| {
                let locate = move |(at, part)| Located {
                    position: Position {
                        message,
                        result: index,
                        part: at,
                    },
                    result,
                    part,
                };
                parts.iter().enumerate().map(locate)
            })
    })
}

impl From<Prompt> for Message {
    fn from(prompt: Prompt) -> Self {
        Self::User(prompt)
    }
}

impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self::Assistant(reply)
    }
}

impl From<Vec<ToolResult>> for Message {
    fn from(results: Vec<ToolResult>) -> Self {
        Self::Results(results)
    }
}
