//! A tool's failure.

use std::fmt;

use super::ToolResponse;
use crate::error::Cause;
use crate::text::{without_files, without_payloads};
use crate::urls::without_url_secrets;

/// Why a call failed. The model reads the message and can try again; the run goes on.
///
/// `?` converts any error, and `.into()` any string. The model reads only the top message: the
/// causes below it stay with the host, and so do the query and the password of any URL. To make that conversion possible, `ToolError` does not
/// itself implement [`std::error::Error`].
///
/// ```
/// use tool_sdk::ToolError;
///
/// let error = ToolError::from("db.internal:5432 refused the login").masked("The catalogue is unavailable.");
/// assert_eq!(error.to_string(), "The catalogue is unavailable.");
/// assert!(error.source().to_string().contains("db.internal"));
/// ```
pub struct ToolError(Box<ToolErrorFields>);

struct ToolErrorFields {
    source: Cause,
    mask: Option<String>,
    response: ToolResponse,
    is_fatal: bool,
    is_about_arguments: bool,
}

impl ToolError {
    /// Shows the model `message` instead, exactly as it is, and keeps the real error for the host.
    #[must_use]
    pub fn masked(mut self, message: impl Into<String>) -> Self {
        self.0.mask = Some(message.into());
        self
    }

    /// Ends the agent's run once this batch of calls is answered.
    #[must_use]
    pub fn fatal(mut self) -> Self {
        self.0.is_fatal = true;
        self
    }

    /// Adds content after the message, such as a screenshot of the failure.
    #[must_use]
    pub fn with_response(mut self, response: impl Into<ToolResponse>) -> Self {
        self.0.response = response.into();
        self
    }

    /// Marks arguments that the schema or the parameter's type refuses.
    pub(crate) fn about_arguments(mut self) -> Self {
        self.0.is_about_arguments = true;
        self
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn is_about_arguments(&self) -> bool {
        self.0.is_about_arguments
    }

    /// What follows the message.
    #[cfg(feature = "runtime")]
    pub(crate) fn attached(&self) -> &ToolResponse {
        &self.0.response
    }

    fn message(&self) -> String {
        match &self.0.mask {
            Some(mask) => mask.clone(),
            // It quotes only the model's own arguments, and the schema's patterns.
            None if self.0.is_about_arguments => self.0.source.to_string(),
            None => without_url_secrets(&self.0.source.to_string()),
        }
    }

    /// Whether the error ends the run.
    pub fn is_fatal(&self) -> bool {
        self.0.is_fatal
    }

    /// The error that this one was made from, unmasked.
    pub fn source(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.0.source
    }

    /// What the model gets: the message, then the attached content.
    pub fn to_response(&self) -> ToolResponse {
        let message = Some(without_files(&self.message()).into_owned())
            .filter(|message| !message.trim().is_empty());
        message
            .map(Into::into)
            .into_iter()
            .chain(self.0.response.parts().iter().cloned())
            .collect()
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(Box::new(ToolErrorFields {
            source: error.into(),
            mask: None,
            response: ToolResponse::default(),
            is_fatal: false,
            is_about_arguments: false,
        }))
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_payloads(&self.message()))
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let top: &dyn std::error::Error = &*self.0.source;
        let causes =
            std::iter::successors(Some(top), |error| error.source()).map(ToString::to_string);
        let chain: Vec<String> = self.0.mask.iter().cloned().chain(causes).collect();
        write!(
            f,
            "ToolError({:?})",
            without_payloads(&without_url_secrets(&chain.join(": ")))
        )
    }
}
