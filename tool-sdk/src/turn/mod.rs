//! One turn of a model: the view, the request, and whatever it takes to get that accepted.

mod describer;
mod exchange;
mod recovery;
mod request;
mod slips;
mod summary;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use crate::error::{Error, ErrorKind};
use crate::model::{Delta, Model};
use crate::run::{Batch, RunContext};
use crate::runtime::{Delivery, ToolRuntime};
use crate::transcript::{Decision, Message, Reply, ToolCall, Transcript};
use exchange::{Exchange, Received};
use slips::Slips;

pub use describer::Describer;

type StreamListener = Arc<dyn Fn(Delta<'_>) + Send + Sync>;

/// Gets a model's next reply for a loop of your own, as an `Agent` does for itself.
///
/// [`ask`](Self::ask) forwards the transcript, sends the request and records what was sent. If the
/// endpoint refuses the request for its size or its images, it tries again with less, and keeps
/// what it has learned in the transcript.
///
/// ```
/// use tool_sdk::{Error, Model, ModelTurn, Prompt, RunContext, Runtime, ToolRuntime, Transcript};
///
/// async fn answer(model: &impl Model, runtime: &Runtime) -> Result<String, Error> {
///     let cx = RunContext::default();
///     let mut transcript = Transcript::from_iter([Prompt::from("Draw a cat.")]);
///     let mut turn = ModelTurn::new(model, runtime).with_instructions("Be brief.");
///     loop {
///         let reply = turn.ask(&mut transcript, &cx).await?;
///         let text = reply.text();
///         transcript.push(reply);
///         if transcript.batch().is_empty() {
///             return Ok(text);
///         }
///         let results = runtime.gather(&transcript.batch(), &cx).await;
///         transcript.push(results);
///     }
/// }
/// ```
///
#[doc = include_str!("../reference/ModelTurn.md")]
#[must_use]
pub struct ModelTurn<'a> {
    model: &'a dyn Model,
    /// In the order that they are tried in.
    fallbacks: VecDeque<&'a dyn Model>,
    runtime: &'a dyn ToolRuntime,
    instructions: String,
    summariser: Option<&'a dyn Model>,
    listener: Option<StreamListener>,
    /// The agent whose metrics count what is left out.
    agent: Option<&'a str>,
    deliveries: Vec<Delivery>,
}

impl<'a> ModelTurn<'a> {
    /// Turns of `model`, with the tools, the forwarding and the hooks of `runtime`.
    pub fn new(model: &'a dyn Model, runtime: &'a dyn ToolRuntime) -> Self {
        Self {
            model,
            fallbacks: VecDeque::new(),
            runtime,
            instructions: String::new(),
            summariser: None,
            listener: None,
            agent: None,
            deliveries: Vec::new(),
        }
    }

    /// Sets the system prompt.
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self {
            instructions: instructions.into(),
            ..self
        }
    }

    /// Has `summariser` sum up the turns that leave the view. The summary is saved with the transcript.
    pub fn with_summariser(self, summariser: &'a dyn Model) -> Self {
        Self {
            summariser: Some(summariser),
            ..self
        }
    }

    /// Has `model` take over when the one before it is overloaded, out of quota or cannot be reached,
    /// unless some of the reply has been streamed. It gets a view of its own, and takes the later turns too.
    pub fn with_fallback(mut self, model: &'a dyn Model) -> Self {
        self.fallbacks.push_back(model);
        self
    }

    /// Makes the requests streamed ones. `listener` hears each piece of a reply as it arrives.
    pub fn with_stream(self, listener: impl Fn(Delta<'_>) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(listener)),
            ..self
        }
    }

    #[cfg(feature = "agent")]
    pub(crate) fn of_agent(self, agent: &'a str) -> Self {
        Self {
            agent: Some(agent),
            ..self
        }
    }

    /// The model's next reply, for you to push onto `transcript`. Its tokens are added to the usage of `cx`.
    ///
    /// After an empty reply to a result, or a call that the provider discarded, it pushes that reply
    /// and a [reminder](crate::Prompt::is_reminder) itself, and asks again.
    ///
    /// # Errors
    ///
    /// It fails with the model's error. If no smaller request was accepted either, the error says what was tried, and no file is marked as rejected.
    /// While calls are [pending](Transcript::pending_calls), it fails with [`ErrorKind::Paused`] and sends nothing.
    pub async fn ask(
        &mut self,
        transcript: &mut Transcript,
        cx: &RunContext,
    ) -> Result<Reply, Error> {
        if transcript.is_paused() {
            return Err(if cx.is_cancelled() {
                Error::cancelled()
            } else {
                paused(transcript)
            });
        }
        cx.spending()
            .limit(self.runtime.settings().limits().max_total_tokens());
        let mut slips = Slips::default();
        loop {
            let reply = self.ask_any_model(transcript, cx).await?;
            let Some(reminder) = slips.reminder_for(&reply, transcript)? else {
                return Ok(reply);
            };
            transcript.push(reply);
            transcript.push(reminder);
        }
    }

    async fn ask_any_model(
        &mut self,
        transcript: &mut Transcript,
        cx: &RunContext,
    ) -> Result<Reply, Error> {
        let mut outages: Vec<String> = Vec::new();
        loop {
            let mut deliveries = None;
            // Boxed, or every level of a delegation would have room for it on the stack.
            let exchange = Box::pin(self.exchange(transcript, cx, &mut deliveries));
            let outcome = cx.unless_cancelled(exchange).await;
            if let Some(deliveries) = deliveries {
                self.deliveries = deliveries;
            }
            match outcome {
                Err(error) if error.is_outage() && outages.len() < self.fallbacks.len() => {
                    tracing::warn!(%error, model = self.model.name(), "a fallback takes over");
                    outages.push(error.to_string());
                    self.fallbacks.push_back(self.model);
                    self.model = self.fallbacks.pop_front().unwrap_or(self.model);
                }
                Err(error) if !outages.is_empty() && error.kind() != ErrorKind::TokenLimit => {
                    return Err(error.with_remark(&format!(
                        "It was the fallback after: {}",
                        outages.join("; ")
                    )));
                }
                outcome => return outcome,
            }
        }
    }

    /// The [pending](Transcript::pending_calls) calls again, with `decisions` by their ids. Gather the batch
    /// and push its results, as with any other. One that has no decision stays pending.
    ///
    /// It fails if an id is not pending, as when a decision is sent twice.
    pub async fn resume(
        &mut self,
        transcript: &mut Transcript,
        decisions: impl IntoIterator<Item = (impl Into<String>, Decision)>,
        cx: &RunContext,
    ) -> Result<Batch, Error> {
        let calls = transcript.resumed_calls(
            decisions
                .into_iter()
                .map(|(id, decision)| (id.into(), decision))
                .collect(),
        )?;
        if !calls.is_empty() {
            self.restore_last_view(transcript, cx).await?;
        }
        Ok(transcript.resumed_batch(calls))
    }

    /// Works out what the model saw when it made its last calls, for a transcript of version 2, which does not say.
    async fn restore_last_view(
        &self,
        transcript: &mut Transcript,
        cx: &RunContext,
    ) -> Result<(), Error> {
        if transcript.last_view().is_some() {
            return Ok(());
        }
        let turn = self.of_last_reply(transcript);
        let mut before = transcript.clone();
        before.truncate(
            transcript
                .iter()
                .rposition(|message| matches!(message, Message::Assistant(_)))
                .unwrap_or(0),
        );
        let learned = before.learned(turn.model.name());
        let forwarding = async {
            Exchange::open(&turn, &mut before, cx)
                .await?
                .forward(&learned)
                .await
        };
        let view = cx.unless_cancelled(Box::pin(forwarding)).await?;
        view.record_in(&mut before)?;
        transcript.take_last_view_of(&before);
        Ok(())
    }

    /// The same turn for the model that gave the last reply, which may have been a fallback.
    fn of_last_reply(&self, transcript: &Transcript) -> Self {
        let author = transcript.iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(reply.model()),
            Message::User(_) | Message::Results(_) => None,
        });
        let mut models = std::iter::once(self.model).chain(self.fallbacks.iter().copied());
        let model = models.find(|model| Some(model.name()) == author);
        Self::new(model.unwrap_or(self.model), self.runtime).with_instructions(&self.instructions)
    }

    /// What the model had of each file and long text in the last turn, and why.
    pub fn deliveries(&self) -> &[Delivery] {
        &self.deliveries
    }

    async fn exchange(
        &self,
        transcript: &mut Transcript,
        cx: &RunContext,
        deliveries: &mut Option<Vec<Delivery>>,
    ) -> Result<Reply, Error> {
        let mut exchange = Exchange::open(self, transcript, cx).await?;
        let first = exchange.prepare(exchange.first_terms()).await?;
        *deliveries = Some(exchange.record(&first)?);
        exchange.offload().await;
        let (taken, reply) = match exchange.send(&first).await? {
            Received::Taken(reply) => (first, reply),
            Received::Refused(refused) => {
                let (taken, reply) =
                    Box::pin(recovery::recover(&mut exchange, first, refused)).await?;
                *deliveries = Some(exchange.record(&taken)?);
                (taken, reply)
            }
        };
        exchange.close(taken, &reply);
        Ok(reply)
    }
}

fn paused(transcript: &Transcript) -> Error {
    let pending = transcript.pending_calls();
    if pending.is_empty() {
        let message = "the run was stopped while calls waited for their turn; resume its transcript with no decision";
        return Error::new(ErrorKind::Paused, message);
    }
    let names: Vec<&str> = pending.iter().take(10).map(ToolCall::name).collect();
    let message = format!(
        "the run is paused until a call of `{}` is approved; resume its transcript with a decision for each of its `pending_calls`",
        names.join("`, `")
    );
    Error::new(ErrorKind::Paused, message)
}

impl fmt::Debug for ModelTurn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelTurn")
            .field("model", &self.model.name())
            .finish_non_exhaustive()
    }
}
