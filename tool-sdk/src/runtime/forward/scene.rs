//! What every stage of a model's view may read.

use std::time::Duration;

use super::budget::Budget;
use crate::content::{AssetId, File, IdPrefix, RunId, Unusable};
use crate::model::Capabilities;
use crate::run::{RunContext, Settings, redacted};
use crate::sync::Grace;
use crate::transcript::{Learned, Transcript};

#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub transcript: &'a Transcript,
    pub settings: &'a Settings,
    /// Held to what has been learned.
    pub model: &'a Capabilities,
    pub learned: &'a Learned,
    pub budget: &'a Budget,
    pub cx: &'a RunContext,
    pub run: RunId,
    /// The name of the tool that brings things back, if the model has one.
    pub recall: Option<&'static str>,
    /// Whether the view only describes files, and so needs no work on them.
    pub is_outline: bool,
}

impl Scene<'_> {
    pub(super) fn shown_id(self, id: AssetId) -> IdPrefix {
        self.transcript.keeper().shown_id(id)
    }

    /// Whether the endpoint has refused this file as it is.
    pub(super) fn is_refused(self, file: &File) -> bool {
        self.learned
            .blamed()
            .any(|blame| blame.id == file.data().id())
    }

    /// Waits for work that has its own limits on time, unless the run is cancelled.
    pub(super) async fn unless_cancelled<T>(
        self,
        work: impl Future<Output = T>,
        grace: &Grace,
    ) -> Result<T, Unusable> {
        let outcome = grace
            .wait(work, Duration::MAX, self.cx.cancellation())
            .await;
        outcome
            .map_err(|_| Unusable::Passing("the run was cancelled before it was ready".to_owned()))
    }

    /// What the hooks make of a text that was read out of a file; `None` if they leave it as it is.
    pub(super) fn redacted(self, text: &str) -> Option<String> {
        redacted(self.settings.hooks_with(self.cx), text)
    }
}
