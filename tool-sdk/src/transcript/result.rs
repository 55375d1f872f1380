//! The answer to one call.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Awaits, Measurement, Pause, Reach, ToolCall, Transcript, Withheld};
use crate::content::{AssetId, Audience, Part, ToolError, ToolResponse};
use crate::opaque::Opaque;

/// The answer to one call, whether or not the tool ran. Cloning is cheap.
#[derive(Clone)]
pub struct ToolResult(pub(super) Arc<ResultFields>);

#[derive(Clone)]
pub(super) struct ResultFields {
    /// Only its ids and its name count here.
    pub call: ToolCall,
    pub status: CallStatus,
    pub response: ToolResponse,
    pub duration: Duration,
    /// The files that the tool has given to `ToolContext::store`.
    pub stored: Vec<Part>,
    pub withheld: Withheld,
    /// Whether its content is left out because a hook did not finish with it. It is not saved.
    pub is_unreviewed: bool,
    pub delegated: Option<Opaque<Transcript>>,
    pub error: Option<Arc<ToolError>>,
    pub measurement: Measurement,
    /// Set exactly if the status is `Pending`.
    pub pause: Option<Pause>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool answered.
    Ok,
    /// The tool returned an error.
    Failed,
    /// No tool has that name.
    UnknownTool,
    /// The arguments were cut off, or did not satisfy the schema.
    InvalidArguments,
    /// A hook refused the call.
    Denied,
    /// The tool or a hook panicked.
    Panicked,
    /// The tool took too long.
    TimedOut,
    /// The run was cancelled or abandoned first.
    Cancelled,
    /// It was [deferred](crate::Decision::Defer), or waits for a call that was. Its real result will take this one's place.
    Pending,
}

impl CallStatus {
    /// The name used in metrics and saved transcripts.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::UnknownTool => "unknown_tool",
            Self::InvalidArguments => "invalid_arguments",
            Self::Denied => "denied",
            Self::Panicked => "panicked",
            Self::TimedOut => "timed_out",
            Self::Cancelled => "cancelled",
            Self::Pending => "pending",
        }
    }
}

impl ToolResult {
    /// Answers `call` with what a tool returned.
    pub fn new(call: &ToolCall, returned: Result<ToolResponse, ToolError>) -> Self {
        match returned {
            Ok(response) => Self::from_status(call, CallStatus::Ok, response),
            Err(error) if error.is_about_arguments() => {
                Self::failure(call, CallStatus::InvalidArguments, error)
            }
            Err(error) => Self::failure(call, CallStatus::Failed, error),
        }
    }

    /// Answers `call` in any way, as a runtime of your own has to. With [`CallStatus::Pending`], it defers the call.
    pub fn from_status(call: &ToolCall, status: CallStatus, response: ToolResponse) -> Self {
        Self(Arc::new(ResultFields {
            call: call.clone(),
            status,
            response,
            duration: Duration::ZERO,
            stored: Vec::new(),
            withheld: Withheld::default(),
            is_unreviewed: false,
            delegated: None,
            error: None,
            measurement: Measurement::default(),
            pause: (status == CallStatus::Pending)
                .then(|| Pause::of(call, call.arguments().to_owned(), Awaits::Decision)),
        }))
    }

    pub(crate) fn failure(call: &ToolCall, status: CallStatus, error: ToolError) -> Self {
        let mut result = Self::from_status(call, status, error.to_response());
        // The content is in the response now, where it can be released.
        result.fields().error = Some(Arc::new(error.with_response(ToolResponse::default())));
        result
    }

    /// What stands for a call until it is resumed. `so_far` is what a delegate has made.
    pub(crate) fn pending(call: &ToolCall, pause: Pause, so_far: ToolResponse) -> Self {
        let mut result = Self::from_status(call, CallStatus::Pending, so_far);
        result.fields().pause = Some(pause);
        result
    }

    pub(crate) fn pause(&self) -> Option<&Pause> {
        self.0.pause.as_ref()
    }

    /// The answer to a call that nothing else answered.
    pub(crate) fn interrupted(call: &ToolCall) -> Self {
        Self::failure(
            call,
            CallStatus::Cancelled,
            "The call was cancelled before it finished. It may or may not have taken effect."
                .into(),
        )
    }

    /// The answer to a call whose tool is known not to have run.
    pub(crate) fn never_started(call: &ToolCall) -> Self {
        let message = "The call was cancelled before it started.";
        Self::failure(call, CallStatus::Cancelled, message.into())
    }

    pub(crate) fn stopped_before_review(&self) -> Self {
        self.unreviewed("the run was stopped before the host had reviewed it")
    }

    /// How the call ended, without anything that the host might have wanted to redact.
    pub(crate) fn unreviewed(&self, cause: &str) -> Self {
        let left_out =
            |outcome: &str| ToolResponse::from(format!("{outcome} is left out, because {cause}."));
        let response = match self.status() {
            CallStatus::Ok => left_out("The tool ran and succeeded. Its output"),
            CallStatus::Failed => left_out("The tool ran and failed. Its error"),
            CallStatus::UnknownTool | CallStatus::InvalidArguments | CallStatus::Denied => {
                left_out("The call was refused, and no tool ran. The reason")
            }
            // Without its delegate's transcript it could never be resumed.
            CallStatus::Pending => return self.with_response(ToolResponse::default()),
            // These hold only our own fixed words.
            CallStatus::Panicked | CallStatus::TimedOut | CallStatus::Cancelled => {
                self.response().clone()
            }
        };
        let mut result = self.with_response(response);
        let fields = result.fields();
        fields.is_unreviewed = true;
        fields.delegated = None;
        // They stay on record, for nobody, so that they can be deleted with the conversation's other files.
        fields.stored.retain(|file| file.stored().is_some());
        for file in &mut fields.stored {
            fields
                .withheld
                .extend(file.file_id().map(|id| (id, Reach::NONE)));
            *file = Part::new(file.content().clone(), Audience::Caller);
        }
        result
    }

    pub(super) fn fields(&mut self) -> &mut ResultFields {
        Arc::make_mut(&mut self.0)
    }

    /// The id of the call.
    pub fn call_id(&self) -> &str {
        self.0.call.id()
    }

    /// The name of the tool that was called.
    pub fn name(&self) -> &str {
        self.0.call.name()
    }

    /// How the call ended.
    pub fn status(&self) -> CallStatus {
        self.0.status
    }

    /// Whether the call ended in anything but an answer.
    pub fn is_error(&self) -> bool {
        self.status() != CallStatus::Ok
    }

    /// The content. For an error, that is the message and whatever was attached to it.
    /// A pending call has only what its delegate has made so far.
    pub fn response(&self) -> &ToolResponse {
        &self.0.response
    }

    /// The content, to redact or replace it.
    pub fn response_mut(&mut self) -> &mut ToolResponse {
        let fields = self.fields();
        fields.measurement = Measurement::default();
        &mut fields.response
    }

    /// The error with its causes or panic text, which the model never sees. It is not saved with the transcript.
    pub fn error(&self) -> Option<&ToolError> {
        self.0.error.as_deref()
    }

    /// How long the call took, with any wait for approval.
    pub fn duration(&self) -> Duration {
        self.0.duration
    }

    /// The conversation of the agent that served this call, if one did.
    pub fn delegated(&self) -> Option<&Transcript> {
        self.0.delegated.as_deref()
    }

    /// The files that the tool has given to `ToolContext::store`.
    pub(crate) fn stored(&self) -> &[Part] {
        &self.0.stored
    }

    pub(crate) fn stored_ids(&self) -> impl Iterator<Item = AssetId> {
        self.stored().iter().filter_map(Part::file_id)
    }

    pub(crate) fn withheld(&self) -> &Withheld {
        &self.0.withheld
    }

    pub(crate) fn withhold(&mut self, files: Withheld) {
        self.fields().withheld = files;
    }

    pub(crate) fn is_unreviewed(&self) -> bool {
        self.0.is_unreviewed
    }

    pub(crate) fn finish(
        &mut self,
        call: &ToolCall,
        duration: Duration,
        stored: Vec<Part>,
        delegated: Option<Transcript>,
    ) {
        let fields = self.fields();
        fields.duration = duration;
        fields.stored = stored;
        fields.delegated = delegated.map(Opaque::from);
        fields.call = call.clone();
    }

    /// Adds a line of our own, and keeps the structured value.
    pub(crate) fn add_note(&mut self, note: String) {
        self.response_mut().parts_in_place().push(note.into());
    }

    pub(crate) fn parts_in_place(&mut self) -> &mut [Part] {
        self.fields().response.parts_in_place()
    }

    /// The same outcome with other content, and with nothing that the call has stored or delegated.
    #[cfg(feature = "mcp-server")]
    pub(crate) fn bare_with(&self, response: ToolResponse) -> Self {
        Self::from_status(&self.0.call, self.status(), response)
    }

    /// The same answer with other content. Unlike changing a clone, it does not copy the old content first.
    pub(crate) fn with_response(&self, response: ToolResponse) -> Self {
        Self(Arc::new(ResultFields {
            call: self.0.call.clone(),
            status: self.0.status,
            response,
            duration: self.0.duration,
            stored: self.0.stored.clone(),
            withheld: self.0.withheld.clone(),
            is_unreviewed: self.0.is_unreviewed,
            delegated: self.0.delegated.clone(),
            error: self.0.error.clone(),
            pause: self.0.pause.clone(),
            measurement: Measurement::default(),
        }))
    }
}

impl PartialEq for ToolResult {
    fn eq(&self, other: &Self) -> bool {
        (self.call_id(), self.name(), self.status(), self.response())
            == (
                other.call_id(),
                other.name(),
                other.status(),
                other.response(),
            )
    }
}

impl fmt::Debug for ToolResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut result = f.debug_struct("ToolResult");
        result
            .field("call_id", &self.call_id())
            .field("name", &self.name())
            .field("status", &self.status());
        result
            .field("response", self.response())
            .finish_non_exhaustive()
    }
}
