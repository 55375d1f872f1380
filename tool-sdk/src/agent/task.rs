//! What an agent is asked to do.

use crate::run::RunContext;
use crate::transcript::{Prompt, Transcript};

/// A prompt, with the conversation that it continues and the context that it runs in.
#[derive(Debug)]
#[must_use]
pub struct Task<'a> {
    pub(super) prompt: Option<Prompt>,
    pub(super) transcript: Option<&'a mut Transcript>,
    pub(super) context: Option<RunContext>,
}

impl<'a> Task<'a> {
    /// A task that starts a new conversation.
    pub fn new(prompt: impl Into<Prompt>) -> Self {
        Self {
            prompt: Some(prompt.into()),
            transcript: None,
            context: None,
        }
    }

    /// Picks up where a failed or cancelled run stopped, with no new prompt. No tool is run again,
    /// and a transcript that ends in an answer gives that answer.
    pub fn resume(transcript: &'a mut Transcript) -> Self {
        Self {
            prompt: None,
            transcript: Some(transcript),
            context: None,
        }
    }

    /// Continues `transcript`, which grows as the run goes. Even if the run's future is dropped,
    /// it is left with every call answered, and a call that had finished keeps its result.
    pub fn with_transcript(self, transcript: &'a mut Transcript) -> Self {
        Self {
            transcript: Some(transcript),
            ..self
        }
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
