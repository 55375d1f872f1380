//! The requests of one turn: how each is made and sent, and what is kept of the one that is accepted.

use super::{ModelTurn, files, lesson, summary};
use crate::content::{Content, Image};
use crate::error::{Complaint, Error};
use crate::model::{ModelRequest, preamble_load, view_load};
use crate::run::{Blame, Brief, RunContext};
use crate::runtime::{Delivery, Destination, Forwarded, telemetry};
use crate::schema::ToolDefinition;
use crate::text::excerpt;
use crate::transcript::{
    Learned, Load, Message, Prompt, Reply, Summary, Transcript, without_slips,
};

/// A new summary takes room too, and so may push out more messages.
const SUMMARIES_PER_REQUEST: usize = 2;

pub(super) struct Exchange<'a> {
    turn: &'a ModelTurn<'a>,
    transcript: &'a mut Transcript,
    cx: &'a RunContext,
    tools: Vec<ToolDefinition>,
    pub preamble: Load,
    summary: Option<Summary>,
    has_summariser_failed: bool,
    /// Each request after the first, in words.
    pub tried: Vec<String>,
    /// The size of the first request, if it was refused without a cause.
    pub unexplained: Option<Load>,
}

/// What a request is held to. They are only a guess until it is accepted.
#[derive(Clone)]
pub(super) struct Terms {
    pub learned: Learned,
    pub blame: Option<Blame>,
}

pub(super) struct Attempt {
    pub terms: Terms,
    pub view: Forwarded,
    pub request: ModelRequest,
    /// Of the whole request.
    pub load: Load,
}

pub(super) enum Answer {
    Accepted(Accepted),
    Refused(Refused),
}

pub(super) struct Accepted {
    pub attempt: Attempt,
    reply: Reply,
}

pub(super) struct Refused {
    pub attempt: Attempt,
    pub error: Error,
    pub complaint: Complaint,
}

impl Refused {
    /// What the endpoint said, short enough for a note.
    pub(super) fn words(&self) -> String {
        excerpt(&self.error.to_string(), 300)
    }

    /// The same words are read differently once a request has no files.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.complaint == other.complaint || self.words() == other.words()
    }
}

impl<'a> Exchange<'a> {
    pub(super) async fn open(
        turn: &'a ModelTurn<'a>,
        transcript: &'a mut Transcript,
        cx: &'a RunContext,
    ) -> Result<Self, Error> {
        transcript.turn_to(turn.model.name());
        let tools = turn.runtime.definitions(cx).await?;
        let preamble = preamble_load(&turn.instructions, &tools);
        Ok(Self {
            turn,
            transcript,
            cx,
            tools,
            preamble,
            summary: None,
            has_summariser_failed: false,
            tried: Vec::new(),
            unexplained: None,
        })
    }

    pub(super) fn known_terms(&self) -> Terms {
        Terms {
            learned: self.transcript.learned(self.turn.model.name()),
            blame: None,
        }
    }

    /// The images of `attempt` that this model has not taken before.
    pub(super) fn new_images<'b>(&self, attempt: &'b Attempt) -> Vec<&'b Delivery> {
        attempt.view.new_to(self.turn.model.name(), self.transcript)
    }

    /// The same for PDFs and sounds that go as files.
    pub(super) fn new_files<'b>(&self, attempt: &'b Attempt) -> Vec<&'b Delivery> {
        Forwarded::after_last_reply(
            attempt.view.sent_files(),
            self.turn.model.name(),
            self.transcript,
        )
    }

    pub(super) async fn prepare(&mut self, terms: Terms) -> Result<Attempt, Error> {
        let mut view = self.forward(self.transcript, &terms).await?;
        for _ in 0..SUMMARIES_PER_REQUEST {
            if !self.summarise(&view).await? {
                break;
            }
            view = self.forward(self.transcript, &terms).await?;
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
        let load =
            self.preamble + view_load(view.messages(), self.turn.model.capabilities().image_cost());
        Ok(Attempt {
            terms,
            view,
            request,
            load,
        })
    }

    pub(super) async fn view_before_last_reply(&self) -> Result<(), Error> {
        let is_reply = |message: &Message| matches!(message, Message::Assistant(_));
        let end = self.transcript.iter().rposition(is_reply).unwrap_or(0);
        self.forward(&self.transcript[..end], &self.known_terms())
            .await
            .map(drop)
    }

    async fn forward(&self, messages: &[Message], terms: &Terms) -> Result<Forwarded, Error> {
        let model = self.turn.model;
        let cx = self.cx.briefed(Brief {
            model: model.name().to_owned(),
            preamble: self.preamble,
            has_tools_for_files: self.tools.iter().any(ToolDefinition::needs_file_ids),
            learned: terms.learned.clone(),
            blame: terms.blame.clone(),
            has_summariser: self.turn.summariser.is_some() && !self.has_summariser_failed,
            summary: self.summary.clone(),
        });
        let capabilities = lesson::narrow(model.capabilities(), &terms.learned);
        self.turn
            .runtime
            .forward(messages, Destination::Model(&capabilities), &cx)
            .await
    }

    /// Says whether there is a new summary. A summariser that fails does not end the run, but a hook's error does.
    async fn summarise(&mut self, view: &Forwarded) -> Result<bool, Error> {
        let Some((summariser, leaving)) = self.turn.summariser.zip(view.unsummarised()) else {
            return Ok(false);
        };
        if !view.can_mark_start_in(self.transcript) {
            tracing::warn!(
                "a wrapping runtime has rebuilt the messages, so a summary could not be kept and none is made"
            );
            return Ok(false);
        }
        match summary::write(self.turn, summariser, leaving, self.transcript, self.cx).await {
            Ok(summary) => self.summary = Some(summary),
            Err(error) if error.is_final() => return Err(error),
            Err(error) => {
                tracing::warn!(%error, "the summariser failed, so messages leave the view without a summary for now");
                self.has_summariser_failed = true;
            }
        }
        Ok(!self.has_summariser_failed)
    }

    /// Notes in the transcript what `attempt` sends.
    pub(super) fn record(&mut self, attempt: &Attempt) -> Vec<Delivery> {
        attempt.view.record_in(self.transcript);
        if let Some(agent) = self.turn.agent {
            telemetry::count_drops(agent, "model", &attempt.view);
        }
        attempt.view.deliveries().to_vec()
    }

    /// An error that is not about the request's content is passed on as it is.
    pub(super) async fn send(&self, attempt: Attempt) -> Result<Answer, Error> {
        match self.turn.whole_reply(&attempt.request, self.cx).await {
            Ok(reply) => Ok(Answer::Accepted(Accepted { attempt, reply })),
            Err(error) => match error.complaint() {
                Some(complaint) => Ok(Answer::Refused(Refused {
                    attempt,
                    error,
                    complaint,
                })),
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

    pub(super) async fn takes_a_plain_picture(&self) -> Result<bool, Error> {
        const SIDE: u32 = 64;
        let grey = Image::from_rgb(SIDE, SIDE, &[128; (SIDE * SIDE * 3) as usize])?;
        self.takes_alone(vec![grey.into()]).await
    }

    /// Keeps what the accepted request has shown.
    pub(super) fn close(self, accepted: Accepted) -> Reply {
        let Accepted { attempt, reply } = accepted;
        let model = self.turn.model.name();
        let mut learned = attempt.terms.learned;
        let known = self.transcript.learned(model);
        // One refusal without a cause may be a passing fault, so its limit is kept only if it recurs.
        let may_have_passed = self.tried.len() == 1
            && self.unexplained.is_some()
            && attempt.terms.blame.is_none()
            && learned.has_vision != Some(false)
            && !files::has_stepped_down(&known, &learned)
            && known.doubted.is_none();
        if may_have_passed {
            learned = Learned {
                doubted: self.unexplained,
                ..known
            };
        }
        let blame = attempt.terms.blame.unwrap_or_default();
        learned.has_rejected_image |= !blame.images.is_empty();
        learned.has_rejected_sound |= !blame.sounds.is_empty();
        files::from_acceptance(&mut learned, attempt.view.sent_files());
        lesson::from_acceptance(&mut learned, attempt.load, reply.usage());
        if !self.tried.is_empty() && !may_have_passed {
            let limits = learned.describe();
            tracing::warn!(
                model,
                limits,
                rejected_images = blame.images.len(),
                rejected_sounds = blame.sounds.len(),
                "the endpoint took a smaller request, and the conversation keeps to it"
            );
        }
        self.transcript.set_learned(model, learned);
        reply
    }
}
