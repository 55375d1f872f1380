//! What a user says.

use std::sync::Arc;

use crate::content::Part;

/// A user's message: text, images or both. Its images are fitted and budgeted like any tool's.
///
/// ```
/// use tool_sdk::{Image, Prompt};
///
/// let dot = Image::from_rgb(1, 1, &[255, 0, 0])?;
/// let prompt = Prompt::from("What colour is this?").with(dot);
/// assert_eq!(prompt.parts().len(), 2);
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt(Arc<Vec<Part>>);

impl Prompt {
    /// Adds text, an image or another part.
    #[must_use]
    pub fn with(mut self, part: impl Into<Part>) -> Self {
        self.parts_mut().push(part.into());
        self
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub(crate) fn parts_mut(&mut self) -> &mut Vec<Part> {
        Arc::make_mut(&mut self.0)
    }
}

impl<P: Into<Part>> From<P> for Prompt {
    fn from(part: P) -> Self {
        Self(Arc::new(vec![part.into()]))
    }
}

impl<P: Into<Part>> FromIterator<P> for Prompt {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> Self {
        Self(Arc::new(parts.into_iter().map(Into::into).collect()))
    }
}
