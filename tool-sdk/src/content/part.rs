//! One piece of a response or a prompt.

use std::fmt;

use super::{Blob, Image, MimeType, Resource};
#[cfg(feature = "runtime")]
use super::{Departed, Kept, Media, Record, StandIn, Stored};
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
    /// Encoded sound. It reaches the caller; the model gets a note.
    Audio {
        /// The bytes of the audio file, not base64.
        data: Blob,
        /// Its media type.
        mime_type: MimeType,
    },
    /// A document, embedded or linked. The model gets its text, its image, or a note.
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
    content: Content,
    audience: Audience,
    #[cfg(feature = "runtime")]
    record: Option<Box<Record>>,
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

    pub(crate) fn text(&self) -> Option<&str> {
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
                resource
                    .data()
                    .filter(|data| is_labelled || Image::from_bytes((*data).clone()).is_ok())
            }
            _ => None,
        }
    }

    pub(crate) fn image(&self) -> Option<Image> {
        Image::from_bytes(self.image_data()?.clone()).ok()
    }
}

#[cfg(feature = "runtime")]
impl Part {
    pub(crate) fn record(&self) -> &Record {
        static BLANK: Record = Record {
            stand_in: None,
            seen: None,
            has_left_view: false,
            rejection: None,
            region_of: None,
        };
        self.record.as_deref().unwrap_or(&BLANK)
    }

    pub(crate) fn record_mut(&mut self) -> &mut Record {
        self.record.get_or_insert_default()
    }

    /// `None` for a part that neither is media nor stands where media was.
    pub(crate) fn media(&self) -> Option<Media<'_>> {
        if let Some(data) = self.image_data() {
            return Some(Media::Live(data));
        }
        let stand_in = self.record().stand_in.as_ref()?;
        if self.text() != Some(&stand_in.text) {
            return None;
        }
        Some(match &stand_in.stands_for {
            Departed::Stored(stored) => Media::Stored(stored),
            Departed::Refused { cause } => Media::Refused(cause),
        })
    }

    pub(crate) fn is_media(&self) -> bool {
        self.media().is_some()
    }

    pub(crate) fn stored(&self) -> Option<&Stored> {
        match self.media()? {
            Media::Stored(stored) => Some(stored),
            Media::Live(_) | Media::Refused(_) => None,
        }
    }

    pub(crate) fn stored_mut(&mut self) -> Option<&mut Stored> {
        match &mut self.record.as_mut()?.stand_in.as_mut()?.stands_for {
            Departed::Stored(stored) => Some(stored),
            Departed::Refused { .. } => None,
        }
    }

    /// The id of the part's media, unless it was never taken in.
    pub(crate) fn media_id(&self) -> Option<super::AssetId> {
        match self.media()? {
            Media::Live(data) => Some(data.id()),
            Media::Stored(stored) => Some(stored.id),
            Media::Refused(_) => None,
        }
    }

    /// The media's type, and that with its size in a few words. Bytes that are no image go by their label.
    pub(crate) fn describe_media(&self) -> Option<(MimeType, String)> {
        let data = match self.media()? {
            Media::Live(data) => data,
            Media::Stored(stored) => {
                return Some((stored.mime_type.clone(), stored.summary.clone()));
            }
            Media::Refused(_) => return None,
        };
        if let Ok(image) = Image::from_bytes(data.clone()) {
            return Some((image.mime_type().clone(), image.summary()));
        }
        let label = match &self.content {
            Content::Image { mime_type, .. } | Content::Audio { mime_type, .. } => mime_type,
            Content::Resource(resource) => resource.mime_type()?,
            Content::Text(_) => return None,
        };
        Some((label.clone(), format!("{label}, {}", Size(data.len()))))
    }

    pub(crate) fn replace_media(&mut self, text: String, stands_for: Departed) {
        self.content = Content::Text(text.clone());
        self.record_mut().stand_in = Some(StandIn { text, stands_for });
    }

    /// Turns live media into stored media. `keep` gets the bytes without their base64 and fitted forms.
    pub(crate) fn release(&mut self, keep: impl FnOnce(Blob) -> Kept) {
        let Some(data) = self.image_data() else {
            return;
        };
        let Some((mime_type, summary)) = self.describe_media() else {
            return;
        };
        let id = data.id();
        let text = format!("[image: {summary}, stored as {id}]");
        let kept = keep(data.bare());
        self.replace_media(
            text,
            Departed::Stored(Stored {
                id,
                mime_type,
                summary,
                kept,
            }),
        );
    }

    /// The bytes of an image, a sound or an embedded file.
    pub(crate) fn file_mut(&mut self) -> Option<&mut Blob> {
        match &mut self.content {
            Content::Image { data, .. } | Content::Audio { data, .. } => Some(data),
            Content::Resource(resource) => resource.0.data.as_mut(),
            Content::Text(_) => None,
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
