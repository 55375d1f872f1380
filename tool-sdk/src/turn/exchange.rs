//! The requests of one turn: how each is made and sent, and what is kept of the one that is accepted.

use super::recovery::{Occasion, Sent, lift_one, note_acceptance};
use super::{ModelTurn, summary};
use crate::content::Content;
use crate::error::{Complaint, Error};
use crate::model::{ModelRequest, preamble_load, view_load};
use crate::run::RunContext;
use crate::runtime::{Delivery, Departure, Destination, Forwarded, Recipient, telemetry};
use crate::schema::ToolDefinition;
use crate::transcript::{Learned, Load, Message, Prompt, Reply, Transcript, without_slips};

/// A new summary takes room too, and so may push out more messages.
const SUMMARIES_PER_REQUEST: usize = 2;

pub(super) struct Exchange<'a> {
    turn: &'a ModelTurn<'a>,
    transcript: &'a mut Transcript,
    cx: &'a RunContext,
    tools: Vec<ToolDefinition>,
    preamble: Load,
    has_summariser_failed: bool,
    has_vetted: bool,
}

pub(super) struct Attempt {
    /// What it is held to. The transcript learns them only if it is taken.
    pub terms: Learned,
    pub view: Forwarded,
    request: ModelRequest,
    pub sent: Sent,
}

/// How the endpoint has received a request.
pub(super) enum Received {
    Taken(Reply),
    Refused(Refused),
}

pub(super) struct Refused {
    pub error: Error,
    pub complaint: Complaint,
}

impl<'a> Exchange<'a> {
    pub(super) async fn open(
        turn: &'a ModelTurn<'a>,
        transcript: &'a mut Transcript,
        cx: &'a RunContext,
    ) -> Result<Self, Error> {
        let tools = turn.runtime.definitions(cx).await?;
        let preamble = preamble_load(&turn.instructions, &tools);
        Ok(Self {
            turn,
            transcript,
            cx,
            tools,
            preamble,
            has_summariser_failed: false,
            has_vetted: false,
        })
    }

    pub(super) fn occasion(&self) -> Occasion {
        Occasion {
            preamble: self.preamble,
            length: self.transcript.len(),
            run: self.cx.id(),
        }
    }

    /// What has been learned, less a guess that is due to be tried again.
    pub(super) fn first_terms(&self) -> Learned {
        let mut terms = self.transcript.learned(self.turn.model.name());
        lift_one(&mut terms, self.cx.id());
        terms
    }

    pub(super) async fn prepare(&mut self, terms: Learned) -> Result<Attempt, Error> {
        let mut view = self.forward(&terms).await?;
        for _ in 0..SUMMARIES_PER_REQUEST {
            self.vet(view.departure()).await?;
            if !self.summarise(view.departure()).await? {
                break;
            }
            view = self.forward(&terms).await?;
        }
        let mut request = ModelRequest::new(view.messages())
            .with_instructions(&self.turn.instructions)
            .with_tools(self.tools.clone())
            .answering_calls(matches!(
                without_slips(self.transcript).last(),
                Some(Message::Results(_))
            ));
        if let Some(listener) = self.turn.listener.clone() {
            request = request.with_stream(move |delta| listener(delta));
        }
        let model = self.turn.model;
        let load = self.preamble + view_load(view.messages(), model.capabilities().image_cost());
        // A reply that names no model counts as its own.
        let is_its_reply = |message: &Message| matches!(message, Message::Assistant(reply) if [model.name(), ""].contains(&reply.model()));
        let last_reply = self.transcript.iter().rposition(is_its_reply);
        let sent = Sent::of(
            &request,
            load,
            view.deliveries(),
            last_reply,
            terms.token_percent,
        );
        Ok(Attempt {
            terms,
            view,
            request,
            sent,
        })
    }

    pub(super) async fn forward(&self, terms: &Learned) -> Result<Forwarded, Error> {
        let recipient =
            Recipient::on_trial(self.turn.model, terms.clone(), self.preamble, self.cx.id());
        self.turn
            .runtime
            .forward(self.transcript, Destination::Model(&recipient), self.cx)
            .await
    }

    /// Shows a wrapping runtime the text that leaves without ever having been in a view, as it may want some kept from the model.
    async fn vet(&mut self, departure: Departure) -> Result<(), Error> {
        if !departure.has_unseen_text || self.has_vetted {
            return Ok(());
        }
        self.has_vetted = true;
        let recipient = Recipient::outline(self.turn.model.name());
        let whole = self
            .turn
            .runtime
            .forward(self.transcript, Destination::Model(&recipient), self.cx)
            .await?;
        whole.record_hidden_in(self.transcript)
    }

    /// Says whether there is a new summary. A summariser that fails does not end the run, but a hook's error does.
    async fn summarise(&mut self, departure: Departure) -> Result<bool, Error> {
        let Some(summariser) = self.turn.summariser.filter(|_| !self.has_summariser_failed) else {
            return Ok(false);
        };
        if !summary::is_due(self.transcript, departure) {
            return Ok(false);
        }
        let before = self.transcript.summaries().last().cloned();
        match summary::write(self.turn, summariser, departure, self.transcript, self.cx).await {
            Ok(()) => {}
            Err(error) if error.is_final() => return Err(error),
            Err(error) => {
                tracing::warn!(%error, "the summariser failed, so messages leave the view without a summary for now");
                self.has_summariser_failed = true;
            }
        }
        Ok(self.transcript.summaries().last() != before.as_ref())
    }

    /// Notes in the transcript what `attempt` sends.
    pub(super) fn record(&mut self, attempt: &Attempt) -> Result<Vec<Delivery>, Error> {
        attempt.view.record_in(self.transcript)?;
        if let Some(agent) = self.turn.agent {
            telemetry::count_drops(agent, "model", &attempt.view);
        }
        Ok(attempt.view.deliveries().to_vec())
    }

    pub(super) async fn offload(&mut self) {
        self.transcript
            .offload(self.turn.runtime.settings(), self.cx)
            .await;
    }

    /// An error that is not about the request's content is passed on as it is.
    pub(super) async fn send(&self, attempt: &Attempt) -> Result<Received, Error> {
        match self.turn.whole_reply(&attempt.request, self.cx).await {
            Ok(reply) => Ok(Received::Taken(reply)),
            Err(error) => match error.complaint() {
                Some(complaint) => Ok(Received::Refused(Refused { error, complaint })),
                None => Err(error),
            },
        }
    }

    /// Whether the endpoint takes `media` in a small request of their own.
    pub(super) async fn takes_alone(&self, media: Vec<Content>) -> Result<bool, Error> {
        let question = Prompt::from("Answer with the one word OK.");
        let prompt = media.into_iter().fold(question, Prompt::with);
        // Some endpoints refuse any request that is not streamed, or that lacks certain instructions.
        let mut request =
            ModelRequest::new(&[prompt.into()]).with_instructions(&self.turn.instructions);
        if self.turn.listener.is_some() {
            request = request.with_stream(|_| {});
        }
        match self.turn.request(&request, self.cx).await {
            Ok(_) => Ok(true),
            Err(error) if error.complaint().is_some() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Keeps what the request that was taken has shown.
    pub(super) fn close(self, taken: Attempt, reply: &Reply) {
        let model = self.turn.model.name();
        let (known, mut learned) = (self.transcript.learned(model), taken.terms);
        note_acceptance(&mut learned, &taken.sent, reply.usage());
        if learned.rules().any(|rule| !known.has(rule)) {
            let (limits, files_left_out) = (learned.describe(), learned.blamed().count());
            tracing::warn!(
                model,
                limits,
                files_left_out,
                "the endpoint took a smaller request, and the conversation keeps to it for now"
            );
        }
        self.transcript.set_learned(model, learned);
    }
}
