//! What an agent is asked to do.

use std::borrow::BorrowMut;
use std::fmt;

use crate::run::RunContext;
use crate::transcript::{Decision, Prompt, Transcript};

/// A prompt, with the conversation that it continues and the context that it runs in.
#[must_use]
pub struct Task<'a> {
    pub(super) prompt: Option<Prompt>,
    pub(super) conversation: Conversation<'a>,
    pub(super) decisions: Vec<(String, Decision)>,
    pub(super) context: Option<RunContext>,
}

pub(super) enum Conversation<'a> {
    Borrowed(&'a mut Transcript),
    Owned(Box<dyn BorrowMut<Transcript> + Send + Sync>),
}

impl Conversation<'_> {
    pub(super) fn transcript(&mut self) -> &mut Transcript {
        match self {
            Self::Borrowed(transcript) => transcript,
            Self::Owned(owner) => (**owner).borrow_mut(),
        }
    }
}

impl<'a> Task<'a> {
    /// A task that starts a new conversation.
    pub fn new(prompt: impl Into<Prompt>) -> Self {
        Self {
            prompt: Some(prompt.into()),
            ..Self::resume_owned(Transcript::default())
        }
    }

    /// Picks up where a failed, cancelled or paused run stopped, with no new prompt. No tool is run
    /// again, and a transcript that ends in an answer gives that answer.
    pub fn resume(transcript: &'a mut Transcript) -> Self {
        Self::continuing(Conversation::Borrowed(transcript))
    }

    /// The same as [`resume`](Self::resume), for a transcript that the run [owns](Self::with_owned_transcript).
    pub fn resume_owned(transcript: impl BorrowMut<Transcript> + Send + Sync + 'static) -> Self {
        Self::continuing(Conversation::Owned(Box::new(transcript)))
    }

    fn continuing(conversation: Conversation<'a>) -> Self {
        Self {
            prompt: None,
            conversation,
            decisions: Vec::new(),
            context: None,
        }
    }

    /// Continues `transcript`, which grows as the run goes. Even if the run's future is dropped,
    /// it is left with every call answered, and a call that had finished keeps its result.
    pub fn with_transcript(self, transcript: &'a mut Transcript) -> Self {
        Self {
            conversation: Conversation::Borrowed(transcript),
            ..self
        }
    }

    /// Continues a transcript that the run owns, so that its stream can outlive a web handler.
    ///
    /// It may be a [`Transcript`], or a type of yours that holds one. That is dropped before the
    /// stream's last event, or with the stream, so its `Drop` is the place to save the conversation.
    pub fn with_owned_transcript(
        self,
        transcript: impl BorrowMut<Transcript> + Send + Sync + 'static,
    ) -> Self {
        Self {
            conversation: Conversation::Owned(Box::new(transcript)),
            ..self
        }
    }

    /// Decides the [pending call](Transcript::pending_calls) with this id. The run pauses again if
    /// any other is left undecided, unless the task has a prompt, which answers those as not run.
    pub fn with_decision(mut self, id: impl Into<String>, decision: Decision) -> Self {
        self.decisions.push((id.into(), decision));
        self
    }

    /// Gives the run values, hooks and a way to cancel it. Any number of runs may share one context.
    pub fn with_context(self, context: &RunContext) -> Self {
        Self {
            context: Some(context.clone()),
            ..self
        }
    }
}

impl<P: Into<Prompt>> From<P> for Task<'_> {
    fn from(prompt: P) -> Self {
        Self::new(prompt)
    }
}

impl fmt::Debug for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("prompt", &self.prompt)
            .field("decisions", &self.decisions)
            .finish_non_exhaustive()
    }
}
