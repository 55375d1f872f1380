//! A whole conversation.

use std::ops::Deref;
use std::path::Path;

use super::{Located, Message, Position};
use crate::content::Part;
use crate::error::{Error, ErrorKind};
use crate::files::write_atomically;
use crate::text::excerpt;

/// The messages of a conversation, as the user, the model and the tools gave them.
///
/// It can be saved and continued, with any model. Images that have left the model's view live in
/// the asset store; saving includes every image that is still in memory.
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript(pub(super) Vec<Message>);

impl Transcript {
    /// Appends a [`Prompt`](crate::Prompt), a [`Reply`](crate::Reply) or a batch of results.
    pub fn push(&mut self, message: impl Into<Message>) {
        self.0.push(message.into());
    }

    /// Writes the transcript as JSON, blocking the thread. The file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let written = write_atomically(path, |file| Ok(serde_json::to_writer(file, self)?));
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
        let text = crate::files::decode_text(&bytes)
            .map_err(|cause| failed(ErrorKind::Format, cause.to_owned()))?;
        serde_json::from_str(&text).map_err(|error| failed(ErrorKind::Format, error.to_string()))
    }

    pub(crate) fn at(&self, position: Position) -> Option<Located<'_>> {
        let (result, parts) = match self.get(position.message)? {
            Message::User(prompt) => (None, prompt.parts()),
            Message::Results(results) => results
                .get(position.result)
                .map(|result| (Some(result), result.response().parts()))?,
            Message::Assistant(_) => return None,
        };
        Some(Located {
            position,
            result,
            part: parts.get(position.part)?,
        })
    }

    pub(crate) fn part_mut(&mut self, position: Position) -> Option<&mut Part> {
        match self.0.get_mut(position.message)? {
            Message::User(prompt) => prompt.parts_mut().get_mut(position.part),
            Message::Results(results) => results
                .get_mut(position.result)?
                .parts_in_place()
                .get_mut(position.part),
            Message::Assistant(_) => None,
        }
    }

    #[cfg(feature = "agent")]
    pub(crate) fn replace_last(&mut self, message: impl Into<Message>) {
        self.0.pop();
        self.push(message);
    }

    /// Lets go of every image, so that keeping this transcript for a report costs little memory.
    #[cfg(feature = "agent")]
    pub(crate) fn release_images(&mut self) {
        self.change_parts(|part| part.image_data().is_some(), Part::release);
    }

    /// Lets the model of this [name](crate::Model::name) have the images that other models have
    /// [refused](crate::Forwarded::mark_rejected). A loop of your own calls it on a change of model.
    pub fn forget_rejections_by_others(&mut self, model: &str) {
        let is_stale = |part: &Part| {
            part.trace
                .as_ref()
                .and_then(|trace| trace.rejected.as_ref())
                .is_some_and(|rejection| rejection.model != model)
        };
        self.change_parts(is_stale, |part| {
            (part.trace_mut().rejected, part.trace_mut().seen) = (None, None)
        });
    }

    /// Looks first, since changing a shared message copies it.
    pub(crate) fn change_parts(
        &mut self,
        is_wanted: impl Fn(&Part) -> bool,
        change: impl Fn(&mut Part),
    ) {
        let positions: Vec<Position> = super::parts(self)
            .filter(|at| is_wanted(at.part))
            .map(|at| at.position)
            .collect();
        for position in positions {
            self.part_mut(position).into_iter().for_each(&change);
        }
    }
}

impl Deref for Transcript {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.0
    }
}

impl<M: Into<Message>> FromIterator<M> for Transcript {
    fn from_iter<I: IntoIterator<Item = M>>(messages: I) -> Self {
        Self(messages.into_iter().map(Into::into).collect())
    }
}
