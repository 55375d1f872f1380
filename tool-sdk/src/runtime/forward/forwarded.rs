//! What forwarding hands back: the view, and an account of it.

use std::collections::HashSet;
use std::fmt;

use crate::content::{AssetId, Blob, Content, Outcome, Part, Rejection, Seen, ToolResponse};
use crate::error::Error;
use crate::media::image::SentImage;
use crate::text::excerpt;
use crate::transcript::{self, Located, Message, Position, ToolResult, Transcript};

/// One destination's view of a conversation, with every change and omission and its reason.
///
/// A model's view is in [`messages`](Self::messages), and a caller's or an observer's in
/// [`response`](Self::response). The other of the two is empty.
#[derive(Clone, Debug, Default)]
pub struct Forwarded {
    messages: Vec<Message>,
    response: ToolResponse,
    deliveries: Vec<Delivery>,
}

/// What became of one image, or of one result's long text. `Display` says it in a line.
#[derive(Clone)]
pub struct Delivery {
    pub(crate) position: Position,
    call_id: Option<String>,
    pub(super) id: Option<AssetId>,
    pub(super) summary: String,
    pub(super) outcome: Outcome,
    pub(super) reason: String,
    pub(super) sent: Vec<SentImage>,
    pub(super) tokens: u32,
    /// Whether an earlier view has already reported this.
    pub(super) is_old_news: bool,
    pub(super) record: Option<Seen>,
    pub(super) relief: Option<Relief>,
}

/// How the transcript can hold an image in less memory.
#[derive(Clone, Debug)]
pub(super) enum Relief {
    /// The store has it, and the model no longer needs it.
    Release,
    /// An identical image's bytes can serve.
    Share(Blob),
}

impl Forwarded {
    /// A view for a model, from a runtime of your own.
    pub fn from_messages(messages: Vec<Message>) -> Self {
        Self {
            messages,
            ..Self::default()
        }
    }

    /// A view for a caller or an observer, from a runtime of your own.
    pub fn from_response(response: ToolResponse) -> Self {
        Self {
            response,
            ..Self::default()
        }
    }

    pub(super) fn with_deliveries(self, deliveries: Vec<Delivery>) -> Self {
        Self { deliveries, ..self }
    }

    /// What a model gets: only text and fitted images, in an order that its provider takes.
    /// Empty for the other destinations, which get [`response`](Self::response).
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The model's view, for a wrapping runtime to change.
    pub fn messages_mut(&mut self) -> &mut Vec<Message> {
        &mut self.messages
    }

    /// What a caller or an observer gets. Empty for a model, which gets [`messages`](Self::messages).
    pub fn response(&self) -> &ToolResponse {
        &self.response
    }

    /// The caller's or observer's view, for a wrapping runtime to change.
    pub fn response_mut(&mut self) -> &mut ToolResponse {
        &mut self.response
    }

    /// One entry for each image and each cut text, in the order of the conversation.
    pub fn deliveries(&self) -> &[Delivery] {
        &self.deliveries
    }

    /// For a model's view: notes how each image was sent in the transcript that the view was made
    /// from, and lets go of the bytes of those that have left the view for the asset store.
    ///
    /// Later views are the same either way, but without this a long run keeps every image in memory.
    pub fn record_in(&self, transcript: &mut Transcript) {
        for delivery in self
            .deliveries
            .iter()
            .filter(|delivery| delivery.record.is_some() || delivery.relief.is_some())
        {
            let Some(part) = delivery
                .find_in(transcript)
                .and_then(|at| transcript.part_mut(at))
            else {
                continue;
            };
            part.trace_mut().evicted |= delivery.outcome == Outcome::Evicted;
            if let Some(seen) = &delivery.record {
                part.trace_mut().seen = Some(seen.clone());
            }
            match (&delivery.relief, part.content_mut()) {
                (Some(Relief::Release), _) => part.release(),
                (Some(Relief::Share(shared)), Content::Image { data, .. }) => {
                    *data = shared.clone()
                }
                _ => {}
            }
        }
    }

    /// After an [`ImageRejected`](crate::ErrorKind::ImageRejected) error, marks the images that
    /// `model` has not accepted before, or else all that were sent. The next view has a note for
    /// each. Returns how many were marked: with none, trying again is no use.
    ///
    /// `model` is its [`name`](crate::Model::name). A reply that names no model counts as its own.
    pub fn mark_rejected(&self, transcript: &mut Transcript, model: &str, error: &Error) -> usize {
        let accepted = transcript
            .iter()
            .rposition(|message| matches!(message, Message::Assistant(reply) if [model, ""].contains(&reply.model())));
        // A repeat would otherwise take the rejected image's place.
        let in_view: Vec<(Position, AssetId, bool)> = self
            .deliveries
            .iter()
            .filter(|delivery| !delivery.sent.is_empty() || delivery.outcome == Outcome::Repeated)
            .filter_map(|delivery| {
                Some((
                    delivery.find_in(transcript)?,
                    delivery.id?,
                    !delivery.sent.is_empty(),
                ))
            })
            .collect();
        let sent_after = |message: Option<usize>| -> HashSet<AssetId> {
            let is_suspect = |at: &Position, was_sent: bool| was_sent && Some(at.message) > message;
            in_view
                .iter()
                .filter(|(at, _, was_sent)| is_suspect(at, *was_sent))
                .map(|(_, id, _)| *id)
                .collect()
        };
        let suspects = Some(sent_after(accepted))
            .filter(|new| !new.is_empty())
            .unwrap_or_else(|| sent_after(None));
        for &(at, id, _) in in_view.iter().filter(|(_, id, _)| suspects.contains(id)) {
            if let Some(trace) = transcript.part_mut(at).map(Part::trace_mut) {
                trace.rejected = Some(Rejection {
                    id,
                    model: model.to_owned(),
                    message: excerpt(&error.to_string(), 300),
                });
                trace.seen = None;
            }
        }
        suspects.len()
    }
}

impl Delivery {
    pub(super) fn new(
        position: Position,
        result: Option<&ToolResult>,
        outcome: Outcome,
        reason: impl Into<String>,
    ) -> Self {
        Self {
            position,
            call_id: result.map(|result| result.call_id().to_owned()),
            id: None,
            summary: String::new(),
            outcome,
            reason: reason.into(),
            sent: Vec::new(),
            tokens: 0,
            is_old_news: false,
            record: None,
            relief: None,
        }
    }

    /// The call whose result held it; `None` if the user attached it.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The id of the original; `None` if it was left out before its id was needed.
    pub fn id(&self) -> Option<AssetId> {
        self.id
    }

    /// What was done.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Why, or how. Empty for an image that went unchanged.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// What the model got of an image: one picture, several tiles, or nothing.
    pub fn sent(&self) -> &[SentImage] {
        &self.sent
    }

    /// The estimated cost of [`sent`](Self::sent) in each request.
    pub fn tokens(&self) -> u32 {
        self.tokens
    }

    /// Where the part is in `transcript`. A wrapping runtime may have forwarded only some of its messages.
    fn find_in(&self, transcript: &Transcript) -> Option<Position> {
        let is_it = |at: &Located<'_>| {
            let has_same_image = || at.part.image_data().map(Blob::id) == self.id;
            at.position.part == self.position.part
                && at.result.map(ToolResult::call_id) == self.call_id()
                && (self.outcome == Outcome::Cut || self.id.is_none() || has_same_image())
        };
        let found = transcript
            .at(self.position)
            .filter(is_it)
            .or_else(|| transcript::parts(transcript).filter(is_it).last());
        found.map(|at| at.position)
    }

    pub(crate) fn is_dropped(&self) -> bool {
        matches!(
            self.outcome,
            Outcome::Evicted | Outcome::Withheld | Outcome::Unreadable | Outcome::Rejected
        )
    }

    #[cfg(any(feature = "agent", feature = "mcp"))]
    pub(crate) fn is_new_drop(&self) -> bool {
        self.is_dropped() && !self.is_old_news
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            if self.summary.is_empty() {
                "an image"
            } else {
                &self.summary
            },
            self.outcome
        )?;
        if !self.reason.is_empty() {
            write!(f, " ({})", self.reason)?;
        }
        if self.tokens > 0 {
            write!(f, ", about {} tokens", self.tokens)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Delivery({:?}, {self})", self.call_id)
    }
}
