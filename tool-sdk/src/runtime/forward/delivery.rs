//! The account of one file, one long text, or the messages that left the view.

use std::fmt;

use crate::content::{AssetId, Kind, Outcome, Part};
use crate::media::image::SentImage;
use crate::text::Size;
use crate::transcript::{Position, ToolResult};

/// What became of one image, document, sound or other file, of one long text, or of the old messages that have left the model's
/// view. `Display` says it in a line.
#[derive(Clone)]
pub struct Delivery {
    pub(super) subject: Subject,
    pub(super) position: Position,
    call_id: Option<String>,
    pub(super) id: Option<AssetId>,
    pub(super) summary: String,
    pub(super) outcome: Outcome,
    pub(super) reason: String,
    pub(super) sent: Vec<SentImage>,
    pub(super) is_sent_file: bool,
    pub(super) tokens: u32,
    /// Whether an earlier view has reported the same, so that it is not counted twice.
    pub(super) was_reported: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Media(Kind),
    Text,
    EarlierMessages,
}

impl Delivery {
    /// The account of one part of `result`, for a runtime of your own. Give it to [`Forwarded::with_deliveries`](crate::Forwarded::with_deliveries).
    pub fn of_part(
        result: &ToolResult,
        part: &Part,
        outcome: Outcome,
        reason: impl Into<String>,
    ) -> Self {
        let position = Position {
            message: 0,
            result: 0,
            part: 0,
        };
        let (subject, summary) = match part.text() {
            Some(text) => (Subject::Text, Size(text.len()).to_string()),
            None => (Subject::Media(part.kind()), part.media_summary()),
        };
        Self {
            id: part.media_id(),
            summary,
            ..Self::new(subject, position, Some(result), outcome, reason.into())
        }
    }

    pub(super) fn new(
        subject: Subject,
        position: Position,
        result: Option<&ToolResult>,
        outcome: Outcome,
        reason: String,
    ) -> Self {
        Self {
            subject,
            position,
            call_id: result.map(|result| result.call_id().to_owned()),
            id: None,
            summary: String::new(),
            outcome,
            reason,
            sent: Vec::new(),
            is_sent_file: false,
            tokens: 0,
            was_reported: false,
        }
    }

    /// The call whose result held it; `None` if the user attached it, and for old messages.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The id of the original; `None` if it was left out before its id was needed.
    pub fn id(&self) -> Option<AssetId> {
        self.id
    }

    /// What was done.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Why, or how. Empty for a file that went unchanged.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The pictures that the model got of it: one, several tiles, a document's pages, or none.
    pub fn sent(&self) -> &[SentImage] {
        &self.sent
    }

    /// The estimated cost, in each request, of what the model got of a file.
    pub fn tokens(&self) -> u32 {
        self.tokens
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        match self.subject {
            Subject::Media(kind) => Some(kind),
            Subject::Text | Subject::EarlierMessages => None,
        }
    }

    /// Whether it is media that was left out.
    pub(crate) fn is_dropped(&self) -> bool {
        self.kind().is_some()
            && matches!(
                self.outcome,
                Outcome::Evicted | Outcome::Withheld | Outcome::Unreadable | Outcome::Rejected
            )
    }

    pub(crate) fn is_new_drop(&self) -> bool {
        self.is_dropped() && !self.was_reported
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            if self.summary.is_empty() {
                "an image"
            } else {
                &self.summary
            },
            self.outcome
        )?;
        if !self.reason.is_empty() {
            write!(f, " ({})", self.reason)?;
        }
        if self.tokens > 0 {
            write!(f, ", about {} tokens", self.tokens)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Delivery({:?}, {self})", self.call_id)
    }
}
