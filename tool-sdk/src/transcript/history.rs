//! A whole conversation.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use super::{Custody, Holder, Keeper, LastView, Learned, Marks, Message, Summary, ToolResult};
use crate::content::Serial;
use crate::error::{Error, ErrorKind};
use crate::files::{self, decode_text};
use crate::text::excerpt;

/// A conversation: its messages, its files, and what each model was shown and has refused.
///
/// It can be saved and continued, with any model. Saving writes each file once. A file that has
/// left the model's view is only referred to if a [durable](crate::Retention::Durable) store has it. Cloning is cheap.
///
/// ```
/// use tool_sdk::{Prompt, Reply, Transcript};
///
/// let mut transcript = Transcript::default();
/// transcript.push(Prompt::from("Hello?"));
/// transcript.push(Reply::default().with_text("Hello."));
/// let json = tool_sdk::serde_json::to_string(&transcript)?;
/// assert_eq!(tool_sdk::serde_json::from_str::<Transcript>(&json)?, transcript);
/// # Ok::<(), tool_sdk::serde_json::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Transcript(Arc<History>);

#[derive(Clone, Default)]
pub(super) struct History {
    /// It stays the same for as long as messages are only added, so a position means what it meant.
    pub edition: Serial,
    pub messages: Vec<Message>,
    pub marks: Marks,
    /// The oldest first. Earlier ones serve again if the conversation is cut back.
    pub summaries: Vec<Summary>,
    /// By the model's name.
    pub learned: BTreeMap<String, Learned>,
    pub last_view: Option<LastView>,
    pub custody: Custody,
    pub keeper: Keeper,
}

impl Transcript {
    /// Appends a [`Prompt`](crate::Prompt), a [`Reply`](crate::Reply) or a batch of results.
    ///
    /// If calls are [pending](Self::pending_calls), their [resumed](crate::ModelTurn::resume) results
    /// take their places instead, and any other message first answers them as not run.
    pub fn push(&mut self, message: impl Into<Message>) {
        let message = match message.into() {
            Message::Results(results) => self.settle(results).map(Message::Results),
            other => Some(other),
        };
        if let Some(message) = message {
            self.abandon_pending();
            self.edit().messages.push(message);
        }
    }

    /// Keeps only the first `length` messages, as for asking something again. If that removes the
    /// results of some calls, the model is told that they have none.
    pub fn truncate(&mut self, length: usize) {
        if length >= self.len() {
            return;
        }
        let history = self.edit();
        history.edition = Serial::default();
        history.messages.truncate(length);
        history.marks.truncate(length);
        history
            .summaries
            .retain(|summary| summary.covers + usize::from(summary.and_bytes > 0) <= length);
        history.last_view.take_if(|view| view.length > length);
        history.custody = Custody::default();
    }

    /// Writes the transcript as JSON, blocking the thread. The file is replaced whole or not at all.
    /// It keeps its permissions, and a symbolic link is followed.
    ///
    /// # Errors
    ///
    /// It fails with [`ErrorKind::Io`] if the file cannot be written, which leaves the earlier one as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let written = files::save(path, |file| Ok(serde_json::to_writer(file, self)?));
        written.map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot save the transcript to {}: {error}", path.display()),
            )
        })
    }

    /// Reads what [`save`](Self::save) wrote, blocking the thread.
    ///
    /// A transcript names the stored files that its model may recall, so load one only from a place that you trust.
    ///
    /// # Errors
    ///
    /// It fails with [`ErrorKind::Io`] if the file cannot be read, and with [`ErrorKind::Format`] if it is damaged or from a newer release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |kind, cause: String| {
            Error::new(
                kind,
                format!(
                    "cannot load the transcript {}: {}",
                    path.display(),
                    excerpt(&cause, 400)
                ),
            )
        };
        let bytes =
            std::fs::read(path).map_err(|error| failed(ErrorKind::Io, error.to_string()))?;
        let text =
            decode_text(&bytes).map_err(|cause| failed(ErrorKind::Format, cause.to_owned()))?;
        serde_json::from_str(&text).map_err(|error| failed(ErrorKind::Format, error.to_string()))
    }

    /// Forgets the limits that endpoints have shown and the files that they have refused, as
    /// after a server was given a larger window.
    pub fn forget_learned_limits(&mut self) {
        self.edit().learned.clear();
    }

    pub(super) fn history(&self) -> &History {
        &self.0
    }

    /// It copies the lists first if a clone shares them.
    pub(super) fn edit(&mut self) -> &mut History {
        Arc::make_mut(&mut self.0)
    }

    /// The results that the conversation ends with, to replace some.
    pub(super) fn last_batch_mut(&mut self) -> &mut [ToolResult] {
        let index = self.len().saturating_sub(1);
        let history = self.edit();
        history.edition = Serial::default();
        history.marks.truncate(index);
        history.custody.recount_from(index);
        match history.messages.last_mut() {
            Some(Message::Results(results)) => results,
            _ => &mut [],
        }
    }

    /// One call of a conversation that an MCP client keeps, with its result.
    #[cfg(feature = "mcp-server")]
    pub(crate) fn of_served(result: ToolResult) -> Self {
        // The client has the arguments, so they take none of the result's room.
        let call = super::ToolCall::new(result.call_id(), result.name(), "{}");
        Self(Arc::new(History {
            messages: vec![
                super::Reply::default().with_call(call).into(),
                vec![result].into(),
            ],
            keeper: Keeper::Client,
            ..History::default()
        }))
    }

    pub(crate) fn keeper(&self) -> Keeper {
        self.0.keeper
    }

    pub(crate) fn edition(&self) -> Serial {
        self.0.edition
    }

    pub(crate) fn marks(&self) -> &Marks {
        &self.0.marks
    }

    /// The prompt or each result at `index`, with the parts that were made of theirs.
    pub(crate) fn holders_at(&self, index: usize) -> impl DoubleEndedIterator<Item = Holder<'_>> {
        self[index].holders(index).map(|holder| {
            let derived = self.marks().derived.get(&holder.place);
            holder.within(self.keeper(), derived.map(Arc::as_ref))
        })
    }

    pub(crate) fn holders(&self) -> impl DoubleEndedIterator<Item = Holder<'_>> {
        (0..self.len()).flat_map(|index| self.holders_at(index))
    }

    pub(crate) fn summaries(&self) -> &[Summary] {
        &self.0.summaries
    }

    /// One that was written earlier in the same turn is of no more use.
    pub(crate) fn add_summary(&mut self, summary: Summary) {
        let summaries = &mut self.edit().summaries;
        summaries.pop_if(|last| last.written_at == summary.written_at);
        summaries.push(summary);
    }

    pub(crate) fn last_view(&self) -> Option<&LastView> {
        self.0.last_view.as_ref()
    }

    pub(crate) fn learned(&self, model: &str) -> Learned {
        self.0.learned.get(model).cloned().unwrap_or_default()
    }

    pub(crate) fn set_learned(&mut self, model: &str, learned: Learned) {
        self.edit().learned.insert(model.to_owned(), learned);
    }
}

impl Deref for Transcript {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.0.messages
    }
}

impl<M: Into<Message>> FromIterator<M> for Transcript {
    fn from_iter<I: IntoIterator<Item = M>>(messages: I) -> Self {
        Self(Arc::new(History {
            messages: messages.into_iter().map(Into::into).collect(),
            ..History::default()
        }))
    }
}

impl PartialEq for Transcript {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transcript").field(&self.0.messages).finish()
    }
}
