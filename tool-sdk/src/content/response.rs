//! A tool's answer.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Audience, Audio, Content, Document, File, Image, Part};
use crate::text::without_files;

/// What a tool returns: text, images and other parts, in order.
///
/// `Display` is safe for logs: it describes media without printing it.
/// With serde, a response is written as an MCP tool result. Reading also takes `data` for text, `mime_type`,
/// `mediaType`, `data:` URLs, and wrapped, unpadded or URL-safe base64.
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
#[derive(Clone, Default, Serialize, Deserialize)]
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
        self.parts.extend(self.structured_as_part());
        self.structured = None;
        &mut self.parts
    }

    /// The text parts, joined by line breaks.
    pub fn text(&self) -> String {
        self.parts()
            .iter()
            .filter_map(Part::text)
            .collect::<Vec<&str>>()
            .join("\n")
    }

    /// The parts that are images.
    pub fn images(&self) -> Vec<Image> {
        self.parts().iter().filter_map(Part::image).collect()
    }

    /// The parts that are documents.
    pub fn documents(&self) -> Vec<Document> {
        self.parts().iter().filter_map(Part::document).collect()
    }

    /// The parts that are sounds.
    pub fn audio(&self) -> Vec<Audio> {
        self.parts().iter().filter_map(Part::audio).collect()
    }

    /// The parts that hold a file of any kind, the images, documents and sounds too.
    pub fn files(&self) -> Vec<File> {
        self.parts().iter().filter_map(Part::file).collect()
    }

    /// The value of a [`Json`](crate::Json) return, or an MCP result's `structuredContent`.
    /// [`parts_mut`](Self::parts_mut) discards it, after adding it as text if there is none.
    pub fn structured(&self) -> Option<&Value> {
        self.structured.as_ref()
    }

    /// The structured value, where there is no text. It may repeat a text resource or a link, so it goes only where those all go.
    fn structured_as_part(&self) -> Option<Part> {
        if !self.texts().is_empty() {
            return None;
        }
        let has_words_for = |audience: Audience| {
            self.parts().iter().any(|part| {
                part.audience() == audience
                    && matches!(part.content(), Content::Resource(resource) if resource.data().is_none())
            })
        };
        let audience = match (
            has_words_for(Audience::Model),
            has_words_for(Audience::Caller),
        ) {
            (false, false) => Audience::Both,
            (true, false) => Audience::Model,
            (false, true) => Audience::Caller,
            (true, true) => return None,
        };
        Some(Part::new(self.structured_text()?, audience))
    }

    /// The structured value, unless the text already holds it or it could give away what is for the caller only.
    #[cfg(feature = "runtime")]
    pub(crate) fn structured_for_model(&self) -> Option<String> {
        let (value, texts) = (self.structured()?, self.texts());
        if texts.is_empty() {
            let part = self
                .structured_as_part()
                .filter(|part| part.audience() != Audience::Caller)?;
            return part.text().map(str::to_owned);
        }
        let has_secret = || {
            self.parts()
                .iter()
                .any(|part| part.audience() == Audience::Caller)
        };
        let is_needed = !(has_secret() || super::structured::is_held_by(value, &texts));
        is_needed.then(|| self.structured_text()).flatten()
    }

    fn structured_text(&self) -> Option<String> {
        let value = self
            .structured()
            .filter(|value| value.as_object().is_none_or(|fields| !fields.is_empty()))?;
        // Some servers copy their images into it.
        Some(without_files(&value.to_string()).into_owned())
    }

    /// Those that are not blank, and do not stand for media.
    fn texts(&self) -> Vec<&str> {
        let parts = self.parts().iter();
        #[cfg(feature = "runtime")]
        let parts = parts.filter(|part| !part.is_media());
        parts
            .filter_map(Part::text)
            .filter(|text| !text.trim().is_empty())
            .collect()
    }

    pub(crate) fn with_structured(mut self, value: Option<Value>) -> Self {
        self.structured = value;
        self
    }

    /// The parts, for changes that leave the meaning as it is.
    #[cfg(feature = "runtime")]
    pub(crate) fn parts_in_place(&mut self) -> &mut Vec<Part> {
        &mut self.parts
    }

    #[cfg(feature = "runtime")]
    pub(super) fn structured_in_place(&mut self) -> &mut Option<Value> {
        &mut self.structured
    }
}

impl PartialEq for ToolResponse {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts() && self.structured == other.structured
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

    /// Adds a document.
    pub fn document(self, document: Document) -> Self {
        self.part(document)
    }

    /// Adds a sound.
    pub fn audio(self, audio: Audio) -> Self {
        self.part(audio)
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
        for (index, part) in self.parts().iter().enumerate() {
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
        f.debug_tuple("ToolResponse").field(&self.parts()).finish()
    }
}
