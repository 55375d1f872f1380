//! A part as a file: its kind, and where its bytes are.

use super::file::with_name;
use super::{
    AssetId, Audience, Blob, Content, FileInfo, Kind, Length, MimeType, Part, RegionOf, StoredFile,
    spoken,
};
use crate::text::Size;

/// How much a model gets of a text that does not fit. A text file of this size or less is always shown whole.
pub(crate) const GLIMPSE_BYTES: usize = 10_000;

/// How the library came to make a part.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// `recall` cut it out of a file.
    Region(RegionOf),
    /// It is the note for an image that was not taken in, for this cause.
    Refusal(String),
}

/// The state of a part that is or was media.
#[derive(Clone, Copy)]
pub(crate) enum Media<'a> {
    /// The part holds the bytes.
    Live(&'a Blob),
    Stored(&'a StoredFile),
    /// The bytes were never taken in, for this cause.
    Refused(&'a str),
}

impl Part {
    /// The id, name and type of its file, also if that is [stored](Content::Stored). A text part and a link have none.
    pub fn file_info(&self) -> Option<FileInfo> {
        let (id, mime_type, summary) = match self.media_id().zip(self.media_type()) {
            Some((id, mime_type)) => (id, mime_type, self.media_summary()),
            None => {
                let text = self.file()?;
                (self.file_id()?, text.mime_type().clone(), text.summary())
            }
        };
        Some(FileInfo {
            id,
            name: self.file_name(),
            mime_type,
            summary,
            is_for_caller: self.audience() != Audience::Model,
        })
    }

    pub(crate) fn with_origin(mut self, origin: Origin) -> Self {
        self.origin = Some(Box::new(origin));
        self
    }

    pub(crate) fn region_of(&self) -> Option<RegionOf> {
        match self.origin.as_deref()? {
            Origin::Region(source) => Some(*source),
            Origin::Refusal(_) => None,
        }
    }

    /// Its file, or its text as bytes. A link has neither.
    pub(crate) fn bytes(&self) -> Option<Blob> {
        match self.text() {
            Some(text) => Some(text.into()),
            None => Some(self.file()?.data),
        }
    }

    /// The bytes of an image, a sound, or an embedded file. A short text file is left out, as it counts as text.
    pub(crate) fn media_data(&self) -> Option<&Blob> {
        let (data, _) = self.labelled_data()?;
        let has_own_text =
            matches!(&self.content, Content::Resource(resource) if resource.text().is_some());
        if has_own_text || (data.len() <= GLIMPSE_BYTES && self.holds_text_file()) {
            return self.image_data();
        }
        Some(data)
    }

    /// Whether its file is text, of whatever length, here or in the store.
    pub(crate) fn holds_text_file(&self) -> bool {
        match &self.content {
            Content::File(file) => file.data().nature().is_text() && self.image_data().is_none(),
            Content::Resource(resource) => match resource.data() {
                Some(data) => data.nature().is_text() && self.image_data().is_none(),
                None => resource.text().is_some(),
            },
            Content::Stored(file) => file.mime_type.is_text(),
            Content::Text(_) | Content::Image { .. } | Content::Audio { .. } => false,
        }
    }

    /// For a part that is or was media.
    pub(crate) fn kind(&self) -> Kind {
        match &self.content {
            Content::Audio { .. } => Kind::Sound,
            Content::Stored(file) => Kind::of(&file.mime_type),
            // Only images are refused on intake.
            Content::Text(_) => Kind::Image,
            _ if self.image_data().is_some() => Kind::Image,
            _ => match self.media_type().as_ref().map(Kind::of) {
                // It is a format that `Image` does not know, and nobody has called it an image.
                Some(Kind::Image) | None => Kind::Other,
                Some(kind) => kind,
            },
        }
    }

    /// The type of the media. Bytes with no signature that we know go by their label.
    pub(crate) fn media_type(&self) -> Option<MimeType> {
        let found = match self.media()? {
            Media::Live(_) => self.file()?.mime_type,
            Media::Stored(stored) => return Some(stored.mime_type.clone()),
            Media::Refused(_) => return None,
        };
        match &self.content {
            Content::Image { mime_type, .. } if self.image().is_none() => Some(mime_type.clone()),
            Content::Audio { mime_type, .. } if Kind::of(&found) != Kind::Sound => {
                Some(mime_type.clone())
            }
            _ => Some(found),
        }
    }

    /// `None` for a part that neither is media nor stands where media was.
    pub(crate) fn media(&self) -> Option<Media<'_>> {
        match (&self.content, self.origin.as_deref()) {
            (Content::Stored(file), _) => Some(Media::Stored(file)),
            (_, Some(Origin::Refusal(cause))) => Some(Media::Refused(cause)),
            _ => self.media_data().map(Media::Live),
        }
    }

    pub(crate) fn is_media(&self) -> bool {
        self.media().is_some()
    }

    pub(crate) fn stored(&self) -> Option<&StoredFile> {
        match &self.content {
            Content::Stored(file) => Some(file),
            _ => None,
        }
    }

    /// The id of the part's media, unless it was never taken in.
    pub(crate) fn media_id(&self) -> Option<AssetId> {
        match self.media()? {
            Media::Live(data) => Some(data.id()),
            Media::Stored(stored) => Some(stored.id),
            Media::Refused(_) => None,
        }
    }

    /// The id of anything but plain text: media, a text file, or a link, which goes by its URI.
    pub(crate) fn file_id(&self) -> Option<AssetId> {
        match (&self.content, self.labelled_data()) {
            (_, Some((data, _))) => Some(data.id()),
            (Content::Resource(resource), None) => Some(AssetId::of(
                resource.text().unwrap_or(resource.uri()).as_bytes(),
            )),
            _ => self.media_id(),
        }
    }

    /// The media's name, type and size in a few words; empty if it was never taken in.
    pub(crate) fn media_summary(&self) -> String {
        let (data, mime_type) = match (self.media(), self.media_type()) {
            (Some(Media::Live(data)), Some(mime_type)) => (data, mime_type),
            (Some(Media::Stored(stored)), _) => return stored.summary.clone(),
            _ => return String::new(),
        };
        let size = Size(data.len());
        let facts = if let Some(image) = self.image() {
            image.summary()
        } else if self.kind() == Kind::Sound
            && let Length::Known(length) = data.length()
        {
            format!("{mime_type}, {}, {size}", spoken(length))
        } else {
            format!("{mime_type}, {size}")
        };
        with_name(&self.file_name(), facts)
    }

    /// Lets go of the bytes of its file, which a store has under `key`.
    pub(crate) fn refer_to(&mut self, key: AssetId) {
        let Some(FileInfo {
            id,
            name,
            mime_type,
            summary,
            ..
        }) = self.file_info()
        else {
            return;
        };
        let uri = match &self.content {
            Content::Resource(resource) => Some(resource.uri().to_owned()),
            _ => None,
        };
        self.content = Content::Stored(StoredFile {
            id,
            key,
            name,
            mime_type,
            summary,
            uri,
        });
    }

    /// The bytes of an image, a sound or an embedded file.
    pub(crate) fn data_mut(&mut self) -> Option<&mut Blob> {
        match &mut self.content {
            Content::Image { data, .. } | Content::Audio { data, .. } => Some(data),
            Content::File(file) => Some(&mut file.data),
            Content::Resource(resource) => resource.0.data.as_mut(),
            Content::Text(_) | Content::Stored(_) => None,
        }
    }
}
