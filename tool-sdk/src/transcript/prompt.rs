//! What a user says.

use std::fmt;
use std::sync::Arc;

use super::Measurement;
use crate::content::Part;

/// A user's message: text, images, documents and sound. Its media is fitted and budgeted like any tool's.
///
/// ```
/// use tool_sdk::{Image, Prompt};
///
/// let dot = Image::from_rgb(1, 1, &[255, 0, 0])?;
/// let prompt = Prompt::from("What colour is this?").with(dot);
/// assert_eq!(prompt.parts().len(), 2);
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Prompt(pub(super) Arc<PromptFields>);

#[derive(Clone, Default)]
pub(super) struct PromptFields {
    pub parts: Vec<Part>,
    pub measurement: Measurement,
    pub carries_results: bool,
    pub is_reminder: bool,
}

impl Prompt {
    /// Adds text, an image or another part.
    #[must_use]
    pub fn with(mut self, part: impl Into<Part>) -> Self {
        let fields = Arc::make_mut(&mut self.0);
        fields.parts.push(part.into());
        fields.measurement = Measurement::default();
        self
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0.parts
    }

    /// Whether the loop wrote it and the user did not, to ask the model again for an answer. Leave it out of a chat's display.
    pub fn is_reminder(&self) -> bool {
        self.0.is_reminder
    }

    pub(crate) fn reminder(text: String) -> Self {
        Self(Arc::new(PromptFields {
            parts: vec![text.into()],
            is_reminder: true,
            ..PromptFields::default()
        }))
    }

    /// A message in the user's role that forwarding made for what a tool returned.
    pub(crate) fn carrying_results(parts: Vec<Part>) -> Self {
        Self(Arc::new(PromptFields {
            parts,
            carries_results: true,
            ..PromptFields::default()
        }))
    }

    pub(crate) fn carries_results(&self) -> bool {
        self.0.carries_results
    }
}

impl<P: Into<Part>> From<P> for Prompt {
    fn from(part: P) -> Self {
        Self::from_iter([part])
    }
}

impl<P: Into<Part>> FromIterator<P> for Prompt {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> Self {
        let parts = parts.into_iter().map(Into::into).collect();
        Self(Arc::new(PromptFields {
            parts,
            ..PromptFields::default()
        }))
    }
}

impl PartialEq for Prompt {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prompt").field(&self.parts()).finish()
    }
}
