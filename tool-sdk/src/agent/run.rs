//! What a run leaves.

use std::fmt;

use crate::content::{Audience, Audio, Document, File, Image, Part, ToolResponse};
use crate::error::{Error, ErrorKind};
use crate::runtime::{Delivery, Forwarded};
use crate::transcript::{StopReason, Transcript, Usage};

/// The outcome of a run.
#[derive(Clone)]
pub struct Run(pub(super) Box<RunFields>);

#[derive(Clone)]
pub(super) struct RunFields {
    pub transcript: Transcript,
    pub for_caller: Forwarded,
    pub model_deliveries: Vec<Delivery>,
    pub usage: Usage,
    pub stop_reason: Option<StopReason>,
}

impl Run {
    /// The model's final answer.
    pub fn text(&self) -> String {
        self.response()
            .parts()
            .iter()
            .filter(|part| part.audience() == Audience::Both)
            .filter_map(Part::text)
            .collect()
    }

    /// The newest images that the run's tools returned or its model generated, byte for byte and oldest first.
    pub fn images(&self) -> Vec<Image> {
        self.response().images()
    }

    /// The newest documents that the run's tools returned, byte for byte and oldest first.
    pub fn documents(&self) -> Vec<Document> {
        self.response().documents()
    }

    /// The newest sounds that the run's tools returned, byte for byte and oldest first.
    pub fn audio(&self) -> Vec<Audio> {
        self.response().audio()
    }

    /// The newest files of every kind that the run's tools returned, byte for byte: the images, and then the others.
    pub fn files(&self) -> Vec<File> {
        self.response().files()
    }

    /// All that the caller gets: the final text, the images, then any documents, sounds, resources and text for the caller only.
    pub fn response(&self) -> &ToolResponse {
        self.0.for_caller.response()
    }

    /// The whole conversation, with any that this run continued.
    pub fn transcript(&self) -> &Transcript {
        &self.0.transcript
    }

    /// The whole conversation, without the rest of the run.
    pub fn into_transcript(self) -> Transcript {
        self.0.transcript
    }

    /// The tokens that this run used, with those of the agents that it delegated to.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    /// Why the model last stopped; `None` if this run got no reply. [`StopReason::Length`] means
    /// that the answer is incomplete.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.0.stop_reason
    }

    /// What the model had of each file and long text in the last request, and why.
    pub fn model_deliveries(&self) -> &[Delivery] {
        &self.0.model_deliveries
    }

    /// Which of the run's images and other files are in [`response`](Self::response), and why the others are not.
    pub fn caller_deliveries(&self) -> &[Delivery] {
        self.0.for_caller.deliveries()
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("response", self.response())
            .field("usage", &self.usage())
            .finish_non_exhaustive()
    }
}

/// A run that failed, was cancelled or has paused, with all that it had done.
///
/// Every call in its transcript is answered, so [`Task::resume`](crate::Task::resume) can continue it.
pub struct RunError {
    pub(super) error: Error,
    pub(super) run: Run,
}

impl RunError {
    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.error.kind()
    }

    /// What went wrong.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The transcript, images and usage up to the failure.
    pub fn run(&self) -> &Run {
        &self.run
    }
}

impl From<RunError> for Error {
    fn from(failed: RunError) -> Self {
        failed.error
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl std::error::Error for RunError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}
