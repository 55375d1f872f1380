//! What forwarding hands back: the view, and an account of it.

use std::fmt;

use super::delivery::Delivery;
use super::offered::sightings_of_results;
use super::remember::{Departure, ViewRecord};
use crate::content::{SentImage, ToolResponse};
use crate::error::Error;
use crate::transcript::{LastView, Marks, Message, Transcript};

/// One destination's view of a conversation, with every change and omission and its reason.
///
/// A model's view is in [`messages`](Self::messages), and a caller's or an observer's in
/// [`response`](Self::response). The other of the two is empty.
#[derive(Clone, Default)]
pub struct Forwarded {
    messages: Vec<Message>,
    response: ToolResponse,
    deliveries: Vec<Delivery>,
    /// Only the stock runtime's view for a model has one.
    record: Option<Box<ViewRecord>>,
    is_edited: bool,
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
        record: ViewRecord,
    ) -> Self {
        Self {
            messages,
            deliveries,
            record: Some(Box::new(record)),
            ..Self::default()
        }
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

    /// The model's view, for a wrapping runtime to change. A text or a file that you take out is out of reach of
    /// the summariser, of `recall` and of tools' parameters too, until a later view has it.
    pub fn messages_mut(&mut self) -> &mut Vec<Message> {
        self.is_edited = true;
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

    /// Notes in `transcript` that this is what the model gets. Its next calls then map their clicks by this view,
    /// and the next view starts from it. A view that is not recorded changes nothing.
    ///
    /// [`ModelTurn`](crate::ModelTurn) calls it for you. It fails if the view was made from another transcript.
    pub fn record_in(&self, transcript: &mut Transcript) -> Result<(), Error> {
        self.record_hidden_in(transcript)?;
        let Some(record) = &self.record else {
            let images = self
                .deliveries
                .iter()
                .flat_map(Delivery::sent)
                .cloned()
                .collect();
            let view = LastView {
                length: transcript.len(),
                images,
                ..LastView::default()
            };
            transcript.record(&Marks::default(), view);
            return Ok(());
        };
        let view = LastView {
            images: record.images_not_hidden_in(transcript),
            ..record.view.clone()
        };
        transcript.record(&record.marks, view);
        transcript.share(&record.repeats);
        Ok(())
    }

    /// Notes only what a wrapping runtime has taken out.
    pub(crate) fn record_hidden_in(&self, transcript: &mut Transcript) -> Result<(), Error> {
        let Some(record) = &self.record else {
            let sightings = sightings_of_results(&self.messages, transcript);
            transcript.note_hidden(sightings);
            return Ok(());
        };
        if record.edition != transcript.edition() || record.view.length > transcript.len() {
            return Err(Error::config(
                "the view was made from another transcript; in `forward`, pass on the transcript that you were given, and change the view that comes back with `messages_mut`",
            ));
        }
        let marks = transcript.marks();
        if self.is_edited || !marks.hidden_texts.is_empty() || !marks.hidden_files.is_empty() {
            transcript.note_hidden(
                record
                    .offers
                    .sightings(self.is_edited.then_some(&self.messages)),
            );
        }
        Ok(())
    }

    /// Whether it is a model's view that the stock runtime has fitted.
    #[cfg(feature = "mcp-server")]
    pub(crate) fn is_fitted(&self) -> bool {
        self.record.is_some()
    }

    pub(crate) fn departure(&self) -> Departure {
        self.record
            .as_ref()
            .map(|record| record.departure)
            .unwrap_or_default()
    }
}

impl ViewRecord {
    fn images_not_hidden_in(&self, transcript: &Transcript) -> Vec<SentImage> {
        let images = self.image_sources.iter().zip(&self.view.images);
        let shown = images.filter(|(source, _)| !transcript.marks().hidden_files.contains(source));
        shown.map(|(_, image)| image.clone()).collect()
    }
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
