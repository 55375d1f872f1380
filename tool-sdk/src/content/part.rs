//! One piece of a response or a prompt.

use std::fmt;

#[cfg(feature = "runtime")]
use super::Record;
use super::{Audio, Blob, Document, Image, MimeType, Resource, sniff};
use crate::text::{Size, without_payloads};

/// Text, an image, or another kind of content.
///
/// `Display` and `Debug` describe media without printing it. With serde, content is written in
/// MCP's shape.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// An encoded image. The runtime checks it, and takes the type from the bytes.
    Image {
        /// The bytes of the image file, not base64.
        data: Blob,
        /// Its media type.
        mime_type: MimeType,
    },
    /// Encoded sound. A model that hears gets it, and any other a note.
    Audio {
        /// The bytes of the audio file, not base64.
        data: Blob,
        /// Its media type.
        mime_type: MimeType,
    },
    /// A file, embedded or linked. Embedded bytes are treated as the image, document, sound or text that they are.
    Resource(Resource),
}

/// Who a part is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Audience {
    /// The model and the caller.
    #[default]
    Both,
    /// Only the model that called the tool.
    Model,
    /// Only whoever started the run.
    Caller,
}

/// [`Content`] with its [`Audience`].
#[derive(Clone)]
pub struct Part {
    pub(super) content: Content,
    audience: Audience,
    #[cfg(feature = "runtime")]
    pub(super) record: Option<Box<Record>>,
}

impl Part {
    /// Content for `audience`. `Part::from` makes a part for both.
    pub fn new(content: impl Into<Content>, audience: Audience) -> Self {
        Self {
            content: content.into(),
            audience,
            #[cfg(feature = "runtime")]
            record: None,
        }
    }

    /// What the part holds.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// What the part holds, to change it.
    pub fn content_mut(&mut self) -> &mut Content {
        &mut self.content
    }

    /// Who the part is for.
    pub fn audience(&self) -> Audience {
        self.audience
    }

    /// Its text, if it is a text part.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The bytes that are an image or claim to be one, also inside a resource.
    pub(crate) fn image_data(&self) -> Option<&Blob> {
        match &self.content {
            Content::Image { data, .. } => Some(data),
            Content::Resource(resource) => {
                let is_labelled = resource
                    .mime_type()
                    .is_some_and(|label| label.as_str().starts_with("image/"));
                let is_other = |data: &Blob| {
                    sniff::document(data)
                        .or_else(|| sniff::audio(data))
                        .is_some()
                };
                resource.data().filter(|data| {
                    Image::from_bytes((*data).clone()).is_ok() || (is_labelled && !is_other(data))
                })
            }
            _ => None,
        }
    }

    /// Its image, if it is one or is a resource that holds one.
    pub fn image(&self) -> Option<Image> {
        Image::from_bytes(self.image_data()?.clone()).ok()
    }

    pub(crate) fn document(&self) -> Option<Document> {
        match &self.content {
            Content::Resource(resource) => Document::in_resource(resource),
            _ => None,
        }
    }

    pub(crate) fn audio(&self) -> Option<Audio> {
        match &self.content {
            Content::Audio { data, .. } => Audio::of(data),
            Content::Resource(resource) => Audio::of(resource.data()?),
            _ => None,
        }
    }

    /// Whether forwarding made it, for the model.
    pub(crate) fn is_derived(&self) -> bool {
        #[cfg(feature = "runtime")]
        return self.record().origin.is_some();
        #[cfg(not(feature = "runtime"))]
        return false;
    }
}

/// `parts` without those that forwarding has added for the model.
pub(crate) fn own_parts(parts: &[Part]) -> &[Part] {
    let added = parts
        .iter()
        .rev()
        .take_while(|part| part.is_derived())
        .count();
    &parts[..parts.len() - added]
}

impl<T: Into<Content>> From<T> for Part {
    fn from(content: T) -> Self {
        Self::new(content, Audience::Both)
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.content == other.content && self.audience == other.audience
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.audience {
            Audience::Both => self.content.fmt(f),
            audience => write!(f, "{:?} for {audience:?}", self.content),
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&String> for Content {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        Self::Image {
            data: image.data().clone(),
            mime_type: image.mime_type().clone(),
        }
    }
}

impl From<Resource> for Content {
    fn from(resource: Resource) -> Self {
        Self::Resource(resource)
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(&without_payloads(text)),
            Self::Image { data, mime_type } => match Image::from_bytes(data.clone()) {
                Ok(image) => write!(f, "{image}"),
                Err(_) => write!(f, "[image: {mime_type}, unreadable, {}]", Size(data.len())),
            },
            Self::Audio { data, mime_type } => {
                write!(f, "[audio: {mime_type}, {}]", Size(data.len()))
            }
            Self::Resource(resource) => {
                match Document::in_resource(resource).filter(|_| resource.is_attachment()) {
                    Some(document) => write!(f, "{document}"),
                    None => write!(f, "{resource}"),
                }
            }
        }
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "{:?}", without_payloads(text)),
            other => write!(f, "{other}"),
        }
    }
}
