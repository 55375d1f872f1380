//! What forwarding hands back: the view, and an account of it.

use std::collections::HashSet;
use std::fmt;

use super::Delivery;
use super::derive::Amendment;
use super::patch::{MediaPlace, Patches};
use crate::content::{AssetId, Outcome, Rejection, ToolResponse};
use crate::error::{Complaint, Error};
use crate::text::excerpt;
use crate::transcript::{Message, Position, Summary, Transcript};

/// One destination's view of a conversation, with every change and omission and its reason.
///
/// A model's view is in [`messages`](Self::messages), and a caller's or an observer's in
/// [`response`](Self::response). The other of the two is empty.
#[derive(Clone, Default)]
pub struct Forwarded {
    messages: Vec<Message>,
    response: ToolResponse,
    deliveries: Vec<Delivery>,
    patches: Option<Box<Patches>>,
    unsummarised: Option<Unsummarised>,
}

/// Messages that are leaving the view, for a summariser.
#[derive(Clone)]
pub(crate) struct Unsummarised {
    /// Of the messages before them.
    pub earlier: Option<Summary>,
    pub messages: Vec<Message>,
    /// What [`Summary::covers`] will be with them.
    pub covers: usize,
    pub max_bytes: usize,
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

    pub(super) fn for_model(
        messages: Vec<Message>,
        deliveries: Vec<Delivery>,
        patches: Patches,
        unsummarised: Option<Unsummarised>,
    ) -> Self {
        Self {
            messages,
            response: ToolResponse::default(),
            deliveries,
            patches: Some(Box::new(patches)),
            unsummarised,
        }
    }

    pub(super) fn with_amendments(mut self, amendments: Vec<Amendment>) -> Self {
        if let Some(patches) = &mut self.patches {
            patches.amendments = amendments;
        }
        self
    }

    /// Sets the account of what was changed or left out, for a runtime of your own.
    #[must_use]
    pub fn with_deliveries(self, deliveries: Vec<Delivery>) -> Self {
        Self { deliveries, ..self }
    }

    /// What a model gets: only text and the media that it takes, in an order that its provider takes.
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

    /// One entry for each image or other file, and for each text that was cut or left out, in the order of the
    /// conversation. The messages that have left a model's view share the first entry.
    pub fn deliveries(&self) -> &[Delivery] {
        &self.deliveries
    }

    /// For a model's view: notes what was sent in the transcript that the view was made from, and
    /// lets go of the images that have left the view for the asset store.
    ///
    /// While the model and the limits stay the same, so do later views. But without this, a long
    /// run keeps every image in memory and reads its whole history for each request.
    /// [`ModelTurn`](crate::ModelTurn) calls it for you.
    pub fn record_in(&self, transcript: &mut Transcript) {
        if let Some(patches) = &self.patches {
            patches.apply(transcript);
        }
    }

    /// After an [`ImageRejected`](crate::ErrorKind::ImageRejected) error, marks images to be left
    /// out of the next view. Returns how many were marked: with none, trying again is no use.
    ///
    /// If the error says that there were too many images or bytes, the older half go. Otherwise
    /// those go that `model` has not accepted before, or else all that were sent. `model` is its
    /// [`name`](crate::Model::name), and a reply that names no model counts as its own.
    ///
    /// [`ModelTurn`](crate::ModelTurn) does better: it finds the image at fault, and remembers limits.
    pub fn mark_rejected(&self, transcript: &mut Transcript, model: &str, error: &Error) -> usize {
        let sent: Vec<AssetId> = self.sent().filter_map(Delivery::id).collect();
        let wants_less = matches!(
            error.complaint(),
            Some(Complaint::TooManyImages { .. } | Complaint::TooManyBytes { .. })
        );
        if wants_less && sent.len() > 1 {
            let older: HashSet<AssetId> = sent[..sent.len() / 2].iter().copied().collect();
            for (position, _) in self.occurrences(&older, transcript) {
                if let Some(part) = transcript.part_mut(position) {
                    part.record_mut().has_left_view = true;
                }
            }
            return older.len();
        }
        let mut suspects: HashSet<AssetId> = self
            .new_to(model, transcript)
            .into_iter()
            .filter_map(Delivery::id)
            .collect();
        if suspects.is_empty() {
            suspects.extend(sent);
        }
        let message = excerpt(&error.to_string(), 300);
        for (position, id) in self.occurrences(&suspects, transcript) {
            transcript.reject(
                position,
                Rejection {
                    id,
                    model: model.to_owned(),
                    message: message.clone(),
                },
            );
        }
        suspects.len()
    }

    pub(crate) fn unsummarised(&self) -> Option<&Unsummarised> {
        self.unsummarised.as_ref()
    }

    /// Whether `transcript` has the message that this view starts with, which is where a summary is kept.
    pub(crate) fn can_mark_start_in(&self, transcript: &Transcript) -> bool {
        self.patches
            .as_ref()
            .is_some_and(|patches| patches.start_in(transcript).is_some())
    }

    /// The images that the model gets.
    pub(crate) fn sent(&self) -> impl Iterator<Item = &Delivery> {
        self.deliveries
            .iter()
            .filter(|delivery| !delivery.sent.is_empty())
    }

    /// The PDFs and sounds that the model gets as files.
    pub(crate) fn sent_files(&self) -> impl Iterator<Item = &Delivery> {
        self.deliveries
            .iter()
            .filter(|delivery| delivery.is_sent_file)
    }

    /// The images that came after the last reply of `model`.
    pub(crate) fn new_to(&self, model: &str, transcript: &Transcript) -> Vec<&Delivery> {
        Self::after_last_reply(self.sent(), model, transcript)
    }

    pub(crate) fn after_last_reply<'a>(
        deliveries: impl Iterator<Item = &'a Delivery>,
        model: &str,
        transcript: &Transcript,
    ) -> Vec<&'a Delivery> {
        let is_its_reply = |message: &Message| matches!(message, Message::Assistant(reply) if [model, ""].contains(&reply.model()));
        let last_reply = transcript.iter().rposition(is_its_reply);
        let is_new = |delivery: &&Delivery| {
            locate(delivery, transcript).is_some_and(|at| Some(at.message) > last_reply)
        };
        deliveries.filter(is_new).collect()
    }

    /// Where `ids` are in view. Repeats count, or one would take the place of the image that goes.
    fn occurrences(
        &self,
        ids: &HashSet<AssetId>,
        transcript: &Transcript,
    ) -> Vec<(Position, AssetId)> {
        let in_view = self
            .deliveries
            .iter()
            .filter(|delivery| !delivery.sent.is_empty() || delivery.outcome == Outcome::Repeated);
        let wanted = in_view
            .filter_map(|delivery| Some((delivery, delivery.id.filter(|id| ids.contains(id))?)));
        wanted
            .filter_map(|(delivery, id)| Some((locate(delivery, transcript)?, id)))
            .collect()
    }
}

fn locate(delivery: &Delivery, transcript: &Transcript) -> Option<Position> {
    let place = MediaPlace {
        position: delivery.position,
        call_id: delivery.call_id().map(str::to_owned),
        id: delivery.id,
    };
    place.find_in(transcript)
}

impl fmt::Debug for Forwarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forwarded")
            .field("messages", &self.messages)
            .field("response", &self.response)
            .field("deliveries", &self.deliveries)
            .finish_non_exhaustive()
    }
}
