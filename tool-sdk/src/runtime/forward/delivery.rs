//! The account of one file, one long text, or the messages that left the view.

use std::fmt;

use crate::content::{AssetId, Image, Kind, Outcome, Part, Region, SentImage};
use crate::text::Size;
use crate::transcript::ToolResult;

/// What became of one image, document, sound or other file, of one long text, or of the old messages that have left the model's
/// view. `Display` says it in a line.
#[derive(Clone)]
pub struct Delivery {
    pub(super) subject: Subject,
    /// The index of its message, if the stock runtime made it.
    pub(super) message: Option<usize>,
    call_id: Option<String>,
    tool: Option<String>,
    pub(super) id: Option<AssetId>,
    pub(super) summary: String,
    pub(super) outcome: Outcome,
    pub(super) reason: String,
    pub(super) sent: Vec<SentImage>,
    /// The pictures themselves, one for each of `sent`.
    pub(super) images: Vec<Image>,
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
        let (subject, summary) = match part.text() {
            Some(text) => (Subject::Text, Size(text.len()).to_string()),
            None => (Subject::Media(part.kind()), part.media_summary()),
        };
        Self {
            id: part.media_id(),
            summary,
            ..Self::new(subject, None, Some(result), outcome, reason.into())
        }
    }

    /// Says that the model got this `picture` of the whole image, whose upright size is `original`.
    /// A tool then finds it among its [`images_in_view`](crate::ToolContext::images_in_view).
    #[must_use]
    pub fn with_picture(mut self, picture: Image, original: (u32, u32)) -> Self {
        if let Some(original_id) = self.id {
            self.sent.push(SentImage {
                original_id,
                tool: self.tool.clone(),
                size: picture.dimensions().unwrap_or(original),
                region: Region::whole(original),
                zoom: None,
            });
            self.images.push(picture);
        }
        self
    }

    pub(super) fn new(
        subject: Subject,
        message: Option<usize>,
        result: Option<&ToolResult>,
        outcome: Outcome,
        reason: String,
    ) -> Self {
        Self {
            subject,
            message,
            tool: result.map(|result| result.name().to_owned()),
            call_id: result.map(|result| result.call_id().to_owned()),
            id: None,
            summary: String::new(),
            outcome,
            reason,
            sent: Vec::new(),
            images: Vec::new(),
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
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// For each of those, where it lies in the original.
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

    /// Its name, type and size in a few words; empty if it was never taken in.
    #[cfg(feature = "mcp-server")]
    pub(crate) fn summary(&self) -> &str {
        &self.summary
    }

    /// Whether the model got the PDF or the sound itself.
    pub(crate) fn is_sent_file(&self) -> bool {
        self.is_sent_file
    }

    /// Whether it came after the message at `index`, or may have.
    pub(crate) fn is_after(&self, index: Option<usize>) -> bool {
        self.message.is_none() || self.message > index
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
