//! One piece of a response or a prompt.

use std::fmt;

use super::{Audio, Blob, Document, File, Image, MimeType, Nature, Resource, name_in};
#[cfg(feature = "runtime")]
use super::{Origin, StoredFile};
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
    /// A resource with a URI, embedded or linked. Embedded bytes are treated as the image, document, sound or text that they are.
    Resource(Resource),
    /// A document or any other named file.
    File(File),
    /// A file whose bytes have moved from a transcript to the asset store. [`Part::file_info`] says
    /// what it is, and [`Transcript::load_file`](crate::Transcript::load_file) gets it.
    #[cfg(feature = "runtime")]
    Stored(StoredFile),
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
    pub(super) origin: Option<Box<Origin>>,
}

impl Part {
    /// Content for `audience`. `Part::from` makes a part for both.
    pub fn new(content: impl Into<Content>, audience: Audience) -> Self {
        Self {
            content: content.into(),
            audience,
            #[cfg(feature = "runtime")]
            origin: None,
        }
    }

    /// What the part holds.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// What the part holds, to change it.
    pub fn content_mut(&mut self) -> &mut Content {
        // The note for a refused image is the host's own text from here on.
        #[cfg(feature = "runtime")]
        self.origin
            .take_if(|origin| matches!(**origin, Origin::Refusal(_)));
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

    /// The bytes that it holds, with the type that came with them.
    pub(crate) fn labelled_data(&self) -> Option<(&Blob, Option<&MimeType>)> {
        match &self.content {
            Content::Image { data, mime_type } | Content::Audio { data, mime_type } => {
                Some((data, Some(mime_type)))
            }
            Content::File(file) => Some((file.data(), Some(file.mime_type()))),
            Content::Resource(resource) => Some((resource.data()?, resource.mime_type())),
            _ => None,
        }
    }

    /// Empty if it has none.
    pub(crate) fn file_name(&self) -> String {
        match &self.content {
            Content::File(file) => file.name().to_owned(),
            Content::Resource(resource) => name_in(resource.uri()).unwrap_or_default(),
            #[cfg(feature = "runtime")]
            Content::Stored(file) => file.name.clone(),
            _ => String::new(),
        }
    }

    /// The bytes that are an image or claim to be one.
    pub(crate) fn image_data(&self) -> Option<&Blob> {
        let (data, label) = self.labelled_data()?;
        let is_image = match &self.content {
            Content::Image { .. } => true,
            Content::Audio { .. } => false,
            _ => {
                let is_labelled = label.is_some_and(|label| label.as_str().starts_with("image/"));
                let is_other = || matches!(data.nature(), Nature::Typed(_));
                Image::from_bytes(data.clone()).is_ok() || (is_labelled && !is_other())
            }
        };
        is_image.then_some(data)
    }

    /// Its file, of whatever kind. A text part, a link and a stored file have none.
    pub fn file(&self) -> Option<File> {
        if let Content::Resource(resource) = &self.content
            && let Some(text) = resource.text()
        {
            return Some(File::labelled(
                self.file_name(),
                text.into(),
                resource.mime_type(),
            ));
        }
        let (data, label) = self.labelled_data()?;
        Some(File::labelled(self.file_name(), data.clone(), label))
    }

    /// Its file, if that is an image.
    pub fn image(&self) -> Option<Image> {
        Image::from_bytes(self.image_data()?.clone()).ok()
    }

    /// Its file, if that is a document.
    pub fn document(&self) -> Option<Document> {
        match &self.content {
            Content::Image { .. } | Content::Audio { .. } => None,
            _ => Document::of(self.labelled_data()?.0, self.file_name()),
        }
    }

    /// Its file, if that is a sound.
    pub fn audio(&self) -> Option<Audio> {
        match &self.content {
            Content::Image { .. } => None,
            _ => Audio::of(self.labelled_data()?.0),
        }
    }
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

impl From<File> for Content {
    fn from(file: File) -> Self {
        Self::File(file)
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
            Self::Resource(resource) => write!(f, "{resource}"),
            Self::File(file) => match Document::of(file.data(), file.name().to_owned()) {
                Some(document) => write!(f, "{document}"),
                None => write!(f, "{file}"),
            },
            #[cfg(feature = "runtime")]
            Self::Stored(file) => write!(f, "{file}"),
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
