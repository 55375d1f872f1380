//! A tool's report of how far it has come.

use std::fmt;

use crate::content::Image;

/// How far a call has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    call_id: String,
    done: f64,
    total: Option<f64>,
    message: Option<String>,
    preview: Option<Image>,
}

impl Progress {
    /// `done` units of work are finished. It should grow with each report.
    pub fn new(done: impl Into<f64>) -> Self {
        Self {
            call_id: String::new(),
            done: done.into(),
            total: None,
            message: None,
            preview: None,
        }
    }

    /// Sets how many units there are in all.
    #[must_use]
    pub fn with_total(mut self, total: impl Into<f64>) -> Self {
        self.total = Some(total.into());
        self
    }

    /// Says what is happening.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// Adds a picture of the work so far, for whoever watches the run. It is subject to the policy
    /// for the caller, and goes to no model, transcript, hook or MCP client.
    #[must_use]
    pub fn with_preview(mut self, preview: Image) -> Self {
        self.preview = Some(preview);
        self
    }

    /// The picture of the work so far.
    pub fn preview(&self) -> Option<&Image> {
        self.preview.as_ref()
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn keep_preview_if(&mut self, is_allowed: impl FnOnce(&Image) -> bool) {
        self.preview = self.preview.take().filter(is_allowed);
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn redact(&mut self, redact: impl FnOnce(&str) -> Option<String>) {
        self.message = self.message().and_then(redact).or(self.message.take());
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn of_call(self, call_id: &str) -> Self {
        Self {
            call_id: call_id.to_owned(),
            ..self
        }
    }

    /// The id that the model gave the call that reported this.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The units finished.
    pub fn done(&self) -> f64 {
        self.done
    }

    /// The units in all, if known.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// What is happening.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.done)?;
        self.total.map_or(Ok(()), |total| write!(f, "/{total}"))?;
        self.message()
            .map_or(Ok(()), |message| write!(f, " {message}"))
    }
}
