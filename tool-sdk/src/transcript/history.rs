//! A whole conversation.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use super::{Learned, Message, Position, TextCap, ViewStart};
use crate::content::{Part, Rejection};
use crate::error::{Error, ErrorKind};
use crate::files::{self, decode_text};
use crate::text::excerpt;

/// The messages of a conversation, as the user, the model and the tools gave them.
///
/// It can be saved and continued, with any model. Saving writes each file once. An image that has
/// left the model's view is only referred to if a [durable](crate::Retention::Durable) store has it.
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
pub struct Transcript {
    pub(super) messages: Vec<Message>,
    /// By the model's name.
    pub(super) learned: BTreeMap<String, Learned>,
    /// The model that all rejections are known to be from, which spares looking through them each turn.
    rejections_by: Option<String>,
    /// The bytes of the spare copies that were made since they were last added up; `None` if they never were.
    pub(super) uncounted_spares: Option<usize>,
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
            self.messages.push(message);
        }
    }

    /// Keeps only the first `length` messages, as for asking something again. If that removes the
    /// results of some calls, the model is told that they have none.
    pub fn truncate(&mut self, length: usize) {
        self.messages.truncate(length);
    }

    /// Writes the transcript as JSON, blocking the thread. The file is replaced whole or not at all.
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

    /// Lets the model of this [name](crate::Model::name) have the images that other models have
    /// refused. [`ModelTurn`](crate::ModelTurn) calls it for you.
    pub fn forget_rejections_by_others(&mut self, model: &str) {
        self.forget_rejections(|rejected_by| rejected_by != model);
        self.rejections_by = Some(model.to_owned());
    }

    /// Forgets the limits that endpoints have shown and the images that they have refused, as
    /// after a server was given a larger window.
    pub fn forget_learned_limits(&mut self) {
        self.learned.clear();
        self.forget_rejections(|_| true);
    }

    fn forget_rejections(&mut self, is_stale: impl Fn(&str) -> bool) {
        self.change_parts(
            |part| {
                part.record()
                    .rejection
                    .as_ref()
                    .is_some_and(|rejection| is_stale(&rejection.model))
            },
            |part| {
                let record = part.record_mut();
                record.rejection = None;
                record.seen = None;
            },
        );
    }

    /// Readies the conversation for a request to `model`.
    pub(crate) fn turn_to(&mut self, model: &str) {
        if self.rejections_by.as_deref() != Some(model) {
            self.forget_rejections_by_others(model);
        }
    }

    pub(crate) fn reject(&mut self, position: Position, rejection: Rejection) {
        self.rejections_by
            .take_if(|model| *model != rejection.model);
        if let Some(part) = self.part_mut(position) {
            part.record_mut().rejection = Some(rejection);
        }
    }

    pub(crate) fn learned(&self, model: &str) -> Learned {
        self.learned.get(model).cloned().unwrap_or_default()
    }

    pub(crate) fn set_learned(&mut self, model: &str, learned: Learned) {
        self.learned.insert(model.to_owned(), learned);
    }

    /// For changes that leave the text as it is, since what was measured of it is kept.
    pub(crate) fn part_mut(&mut self, position: Position) -> Option<&mut Part> {
        let parts = match self.messages.get_mut(position.message)? {
            Message::User(prompt) => &mut Arc::make_mut(&mut prompt.0).parts,
            Message::Results(results) => results.get_mut(position.result)?.parts_in_place(),
            Message::Assistant(_) => return None,
        };
        parts.get_mut(position.part)
    }

    /// Puts the prompt of `amended`, or its result at `index`, in the place of the one at `position`.
    pub(crate) fn adopt(&mut self, position: Position, amended: &Message, index: usize) {
        match (self.messages.get_mut(position.message), amended) {
            (Some(Message::User(prompt)), Message::User(amended)) => *prompt = amended.clone(),
            (Some(Message::Results(results)), Message::Results(amended)) => {
                if let Some((result, amended)) =
                    results.get_mut(position.result).zip(amended.get(index))
                {
                    *result = amended.clone();
                }
            }
            _ => {}
        }
    }

    /// Caps the text of the prompt or result that `position` is in.
    pub(crate) fn cap_text(&mut self, position: Position, cap: TextCap) {
        match self.messages.get_mut(position.message) {
            Some(Message::User(prompt)) => Arc::make_mut(&mut prompt.0).text.cap = Some(cap),
            Some(Message::Results(results)) => {
                if let Some(result) = results.get_mut(position.result) {
                    result.fields().text.cap = Some(cap);
                }
            }
            Some(Message::Assistant(_)) | None => {}
        }
    }

    pub(crate) fn start_view_at(&mut self, index: usize, mark: ViewStart) {
        if let Some(message) = self.messages.get_mut(index) {
            message.set_view_start(mark);
        }
    }

    /// Looks first, since changing a shared message copies it.
    pub(crate) fn change_parts(
        &mut self,
        is_wanted: impl Fn(&Part) -> bool,
        change: impl Fn(&mut Part),
    ) {
        let wanted = super::parts(self).filter(|at| is_wanted(at.part));
        let positions: Vec<Position> = wanted.map(|at| at.position).collect();
        for position in positions {
            if let Some(part) = self.part_mut(position) {
                change(part);
            }
        }
    }
}

impl Deref for Transcript {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.messages
    }
}

impl<M: Into<Message>> FromIterator<M> for Transcript {
    fn from_iter<I: IntoIterator<Item = M>>(messages: I) -> Self {
        Self {
            messages: messages.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }
}

impl PartialEq for Transcript {
    fn eq(&self, other: &Self) -> bool {
        self.messages == other.messages
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transcript").field(&self.messages).finish()
    }
}
