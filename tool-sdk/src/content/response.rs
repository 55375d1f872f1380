//! A tool's answer.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Image, Part};
use crate::text::without_files;

/// What a tool returns: text, images and other parts, in order.
///
/// `Display` is safe for logs: it describes media without printing it.
/// With serde, a response is written as an MCP tool result.
///
/// ```
/// use tool_sdk::{Audience, Image, Part, ToolResponse};
///
/// let dot = Image::from_base64("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")?;
/// let response = ToolResponse::builder()
///     .text("A red dot:")
///     .image(dot)
///     .part(Part::new("Drawn in 2 ms.", Audience::Caller))
///     .build();
/// assert_eq!(response.to_string(), "A red dot:\n[image: image/gif, 1x1, 35 B]\nDrawn in 2 ms.");
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResponse {
    #[serde(rename = "content")]
    parts: Vec<Part>,
    #[serde(
        rename = "structuredContent",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    structured: Option<Value>,
}

/// Builds a [`ToolResponse`] part by part.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ToolResponseBuilder(ToolResponse);

impl ToolResponse {
    /// Starts an empty response.
    pub fn builder() -> ToolResponseBuilder {
        ToolResponseBuilder::default()
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The parts, to change them.
    pub fn parts_mut(&mut self) -> &mut Vec<Part> {
        // The value would keep what a redaction removes. Where it is all there is, it lives on as text.
        self.parts.extend(self.structured_as_text().map(Part::from));
        self.structured = None;
        &mut self.parts
    }

    /// The text parts, joined by line breaks.
    pub fn text(&self) -> String {
        self.parts
            .iter()
            .filter_map(Part::text)
            .collect::<Vec<&str>>()
            .join("\n")
    }

    /// The parts that are images.
    pub fn images(&self) -> Vec<Image> {
        self.parts.iter().filter_map(Part::image).collect()
    }

    /// The value of a [`Json`](crate::Json) return, or an MCP result's `structuredContent`.
    /// [`parts_mut`](Self::parts_mut) discards it, after adding it as text if there is none.
    pub fn structured(&self) -> Option<&Value> {
        self.structured.as_ref()
    }

    /// A structured value stands in for text only where there is none, as it usually repeats it,
    /// and so would also give away text that is for the caller only.
    pub(crate) fn structured_as_text(&self) -> Option<String> {
        let value = self
            .structured()
            .filter(|value| value.as_object().is_none_or(|fields| !fields.is_empty()))?;
        let texts = self.parts.iter();
        #[cfg(feature = "runtime")]
        let texts = texts.filter(|part| !part.is_media());
        // Some servers copy their images into it.
        texts
            .filter_map(Part::text)
            .all(|text| text.trim().is_empty())
            .then(|| without_files(&value.to_string()).into_owned())
    }

    pub(crate) fn with_structured(mut self, value: Option<Value>) -> Self {
        self.structured = value;
        self
    }

    /// The parts, for changes that leave the meaning as it is.
    #[cfg(feature = "runtime")]
    pub(crate) fn parts_in_place(&mut self) -> &mut [Part] {
        &mut self.parts
    }
}

impl ToolResponseBuilder {
    /// Adds text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.part(text.into())
    }

    /// Adds an image.
    pub fn image(self, image: Image) -> Self {
        self.part(image)
    }

    /// Adds any [`Content`](crate::Content), or a [`Part`] with its audience.
    pub fn part(mut self, part: impl Into<Part>) -> Self {
        self.0.parts.push(part.into());
        self
    }

    /// Finishes the response.
    pub fn build(self) -> ToolResponse {
        self.0
    }
}

impl<P: Into<Part>> FromIterator<P> for ToolResponse {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> Self {
        Self {
            parts: parts.into_iter().map(Into::into).collect(),
            structured: None,
        }
    }
}

impl<P: Into<Part>> From<P> for ToolResponse {
    fn from(part: P) -> Self {
        Self {
            parts: vec![part.into()],
            structured: None,
        }
    }
}

impl fmt::Display for ToolResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.parts.iter().enumerate() {
            write!(
                f,
                "{}{}",
                if index == 0 { "" } else { "\n" },
                part.content()
            )?;
        }
        Ok(())
    }
}

impl fmt::Debug for ToolResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ToolResponse").field(&self.parts).finish()
    }
}
