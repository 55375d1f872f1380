//! One turn of a model: the view, the request, and whatever it takes to get that accepted.

mod blame;
mod describer;
mod exchange;
mod files;
mod lesson;
mod recovery;
mod resend;
mod summary;

use std::fmt;
use std::sync::Arc;

use crate::error::Error;
use crate::model::{Delta, Model};
use crate::run::RunContext;
use crate::runtime::{Delivery, ToolRuntime};
use crate::transcript::{Reply, Transcript};
use exchange::{Answer, Exchange};

pub use describer::Describer;

type Listener = Arc<dyn Fn(Delta<'_>) + Send + Sync>;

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
///         transcript.push(reply.clone());
///         if reply.calls().is_empty() {
///             return Ok(reply.text());
///         }
///         transcript.push(runtime.gather(&reply.calls(), &cx).await);
///     }
/// }
/// ```
#[must_use]
pub struct ModelTurn<'a> {
    model: &'a dyn Model,
    runtime: &'a dyn ToolRuntime,
    instructions: String,
    summariser: Option<&'a dyn Model>,
    listener: Option<Listener>,
    /// The agent whose metrics count what is left out.
    agent: Option<&'a str>,
    deliveries: Vec<Delivery>,
}

impl<'a> ModelTurn<'a> {
    /// Turns of `model`, with the tools and the forwarding of `runtime`.
    pub fn new(model: &'a dyn Model, runtime: &'a dyn ToolRuntime) -> Self {
        Self {
            model,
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
    /// If no smaller request is accepted either, the error says what was tried, and nothing is blamed.
    pub async fn ask(
        &mut self,
        transcript: &mut Transcript,
        cx: &RunContext,
    ) -> Result<Reply, Error> {
        let mut deliveries = None;
        // Boxed, or every level of a delegation would have room for it on the stack.
        let exchange = Box::pin(self.exchange(transcript, cx, &mut deliveries));
        let outcome = cx.unless_cancelled(exchange).await;
        if let Some(deliveries) = deliveries {
            self.deliveries = deliveries;
        }
        outcome
    }

    /// What the model had of each image and long text in the last turn, and why.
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
        let first = exchange.prepare(exchange.known_terms()).await?;
        *deliveries = Some(exchange.record(&first));
        let accepted = match exchange.send(first).await? {
            Answer::Accepted(accepted) => accepted,
            Answer::Refused(refused) => {
                let accepted = Box::pin(recovery::recover(&mut exchange, refused)).await?;
                *deliveries = Some(exchange.record(&accepted.attempt));
                accepted
            }
        };
        Ok(exchange.close(accepted))
    }
}

impl fmt::Debug for ModelTurn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelTurn")
            .field("model", &self.model.name())
            .finish_non_exhaustive()
    }
}
