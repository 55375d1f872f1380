//! The one error type of the library.

#[cfg(feature = "runtime")]
mod complaint;
#[cfg(feature = "runtime")]
mod figures;

use std::fmt;
use std::time::Duration;

#[cfg(feature = "runtime")]
pub(crate) use complaint::Complaint;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Something that the host, rather than the model, has to deal with.
///
/// Match on [`kind`](Self::kind). The message names the cause and the way out, and never holds a
/// key or an image's bytes.
pub struct Error(Box<ErrorFields>);

struct ErrorFields {
    kind: ErrorKind,
    message: String,
    status: Option<u16>,
    request_id: Option<String>,
    retry_after: Option<Duration>,
    source: Option<Cause>,
    #[cfg(feature = "runtime")]
    complaint: Option<Complaint>,
    /// The fields of the request that the refusal objects to, of those that it can do without.
    #[cfg(feature = "runtime")]
    optional_fields: Vec<&'static str>,
    /// Whether no other request may be made in its place.
    #[cfg(feature = "runtime")]
    is_final: bool,
}

/// What went wrong, broadly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A tool, model name, URL or other setting cannot work as given.
    Config,
    /// Bytes are not the expected kind of file or valid base64, or arguments do not fit their schema.
    InvalidContent,
    /// A file, socket or asset store failed.
    Io,
    /// A transcript or asset folder is damaged, or was written by a newer release.
    Format,
    /// The API key is missing, wrong or not allowed to do this.
    Auth,
    /// The provider wants fewer requests.
    RateLimit,
    /// The account is out of credit, so waiting will not help.
    Quota,
    /// The provider is overloaded or failed on its side.
    Overloaded,
    /// The request does not fit the model.
    ContextTooLong,
    /// The provider refused the request because of its images: one is bad, or they are too many or too large.
    ImageRejected,
    /// The provider refused the request for another reason.
    InvalidRequest,
    /// The model or a content filter declined to answer, or the model could give no true typed answer.
    Refusal,
    /// The other side could not be reached, or the connection broke.
    Connection,
    /// The other side was silent for too long.
    Timeout,
    /// The other side's reply could not be understood, or was too large.
    InvalidReply,
    /// The run used all its turns.
    TurnLimit,
    /// Agents delegated to agents too many levels deep.
    DepthLimit,
    /// The run was cancelled.
    Cancelled,
    /// A tool failed with a [fatal](crate::ToolError::fatal) error.
    Tool,
    /// Anything else.
    Other,
    /// Calls are pending. Resume the transcript with a decision for them.
    Paused,
    /// The run and its delegates have used all of `max_total_tokens`.
    TokenLimit,
}

#[cfg(feature = "runtime")]
impl ErrorKind {
    /// For a model or a client. An error's own message may name the host's models, projects and accounts.
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Auth => "its credentials were refused",
            Self::RateLimit => "it has met a rate limit",
            Self::Quota => "its quota is used up",
            Self::Overloaded => "its provider is overloaded",
            Self::ContextTooLong => "the request is too long for its model",
            Self::ImageRejected => "its provider refused an image",
            Self::InvalidRequest => "its provider refused the request",
            Self::Refusal => "its model declined to answer",
            Self::Connection => "its provider could not be reached",
            Self::Timeout => "something took too long",
            Self::InvalidReply => "its model gave no usable reply",
            Self::TurnLimit => "it has used all its turns",
            Self::DepthLimit => "there are too many levels of delegation",
            Self::TokenLimit => "the run has used all its tokens",
            Self::Cancelled => "it was cancelled",
            Self::Paused => "it waits for an approval",
            Self::Tool => "a tool ended its run",
            Self::Config | Self::InvalidContent | Self::Io | Self::Format | Self::Other => {
                "there was an error on the host's side"
            }
        }
    }
}

impl Error {
    /// An error from your own model, hook, store or runtime.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorFields {
            kind,
            message: message.into(),
            status: None,
            request_id: None,
            retry_after: None,
            source: None,
            #[cfg(feature = "runtime")]
            complaint: None,
            #[cfg(feature = "runtime")]
            optional_fields: Vec::new(),
            #[cfg(feature = "runtime")]
            is_final: false,
        }))
    }

    /// Adds the underlying cause.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Cause>) -> Self {
        self.0.source = Some(source.into());
        self
    }

    /// Sets the HTTP status that a provider answered with.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Sets the provider's id for the request.
    #[must_use]
    pub fn with_request_id(mut self, id: impl Into<String>) -> Self {
        self.0.request_id = Some(id.into());
        self
    }

    /// Sets how long the provider asked us to wait.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status, if a provider answered with one.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// The provider's id for the request, which its support will ask for.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// How long the provider asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }
}

#[cfg(feature = "runtime")]
impl Error {
    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the run was cancelled")
    }

    pub(crate) fn with_complaint(mut self, complaint: Complaint) -> Self {
        self.0.complaint = Some(complaint);
        self
    }

    pub(crate) fn with_optional_fields(mut self, fields: Vec<&'static str>) -> Self {
        self.0.optional_fields = fields;
        self
    }

    #[cfg(feature = "providers")]
    pub(crate) fn optional_fields(&self) -> &[&'static str] {
        &self.0.optional_fields
    }

    /// What was wrong with the request; `None` if the error is not about its content.
    pub(crate) fn complaint(&self) -> Option<Complaint> {
        // A model of the host's own gives only a kind and a message.
        let read = || {
            self.0
                .complaint
                .unwrap_or_else(|| Complaint::read(self.status(), "", &self.0.message))
        };
        match self.kind() {
            _ if self.0.is_final => None,
            ErrorKind::ContextTooLong => match read() {
                size @ (Complaint::TooManyTokens { .. } | Complaint::TooManyBytes { .. }) => {
                    Some(size)
                }
                _ => Some(Complaint::of_tokens(&self.0.message)),
            },
            ErrorKind::ImageRejected => match read() {
                Complaint::Unexplained => Some(Complaint::BadImage),
                explained => Some(explained),
            },
            ErrorKind::InvalidRequest => Some(read()),
            _ => None,
        }
    }

    /// For a hook's error, and for one that came after text had been streamed.
    pub(crate) fn into_final(mut self) -> Self {
        self.0.is_final = true;
        self
    }

    pub(crate) fn is_final(&self) -> bool {
        self.0.is_final
    }

    /// Whether another model might well answer the same request.
    pub(crate) fn is_outage(&self) -> bool {
        use ErrorKind::{Connection, Overloaded, Quota, RateLimit, Timeout};
        !self.0.is_final
            && matches!(
                self.kind(),
                Connection | Overloaded | Quota | RateLimit | Timeout
            )
    }

    /// Adds a sentence to the message.
    pub(crate) fn with_remark(mut self, remark: &str) -> Self {
        if !self.0.message.ends_with(['.', '!', '?']) {
            self.0.message.push('.');
        }
        self.0.message += &format!(" {remark}");
        self
    }

    /// Fills in what HTTP told us, keeping what is already known.
    pub(crate) fn with_http(
        mut self,
        status: Option<u16>,
        request_id: Option<&str>,
        retry_after: Option<Duration>,
    ) -> Self {
        self.0.status = self.0.status.or(status);
        self.0.request_id = self.0.request_id.take().or(request_id.map(str::to_owned));
        self.0.retry_after = self.0.retry_after.or(retry_after);
        self
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    #[cfg(feature = "providers")]
    pub(crate) fn without_secret(mut self, secret: &str) -> Self {
        self.0.message = self.0.message.replace(secret, "[key]");
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.request_id()
            .map_or(Ok(()), |id| write!(f, " (request {id})"))
    }
}

/// `main` prints errors with `Debug`, so this reads as a sentence too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)?;
        self.0
            .source
            .as_ref()
            .map_or(Ok(()), |source| write!(f, "; caused by: {source}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
