//! A tool's report of how far it has come.

use std::fmt;

/// How far a call has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    call_id: String,
    done: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl Progress {
    /// `done` units of work are finished. It should grow with each report.
    pub fn new(done: impl Into<f64>) -> Self {
        Self {
            call_id: String::new(),
            done: done.into(),
            total: None,
            message: None,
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

    #[cfg(feature = "runtime")]
    pub(crate) fn of_call(self, call_id: &str) -> Self {
        Self {
            call_id: call_id.to_owned(),
            ..self
        }
    }

    /// The call that reported this.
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
