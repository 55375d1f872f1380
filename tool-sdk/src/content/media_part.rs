//! A part as media: its kind, where its bytes are, and what is remembered of it.

use super::{
    Blob, Content, Departed, Kept, Kind, Length, Media, MimeType, Nature, Part, Record, Resource,
    StandIn, Stored, UNNAMED, name_in, spoken,
};
use crate::text::{Size, excerpt};

impl Part {
    /// Its file, or its text as bytes. A link has neither.
    pub(crate) fn bytes(&self) -> Option<Blob> {
        match self.content() {
            Content::Text(text) => Some(text.clone().into()),
            Content::Image { data, .. } | Content::Audio { data, .. } => Some(data.clone()),
            Content::Resource(file) => file
                .data()
                .cloned()
                .or_else(|| Some(file.text()?.to_owned().into())),
        }
    }

    pub(crate) fn record(&self) -> &Record {
        static BLANK: Record = Record {
            stand_in: None,
            seen: None,
            has_left_view: false,
            rejection: None,
            region_of: None,
            origin: None,
        };
        self.record.as_deref().unwrap_or(&BLANK)
    }

    pub(crate) fn record_mut(&mut self) -> &mut Record {
        self.record.get_or_insert_default()
    }

    /// The bytes of an image, a sound, or an embedded file that is not text.
    pub(crate) fn media_data(&self) -> Option<&Blob> {
        match &self.content {
            Content::Text(_) => None,
            Content::Image { data, .. } | Content::Audio { data, .. } => Some(data),
            Content::Resource(resource) => {
                let data = resource.data()?;
                let is_file = resource.text().is_none() && !matches!(data.nature(), Nature::Text);
                if is_file {
                    Some(data)
                } else {
                    self.image_data()
                }
            }
        }
    }

    /// For a part that is or was media.
    pub(crate) fn kind(&self) -> Kind {
        match &self.content {
            Content::Image { .. } => Kind::Image,
            Content::Audio { .. } => Kind::Sound,
            Content::Resource(_) if self.image_data().is_some() => Kind::Image,
            // Only images are refused on intake.
            _ => match self.media_type().as_ref().map(Kind::of) {
                // It is a format that `Image` does not know, and nobody has called it an image.
                Some(Kind::Image) if self.stored().is_none() => Kind::Other,
                kind => kind.unwrap_or(Kind::Image),
            },
        }
    }

    /// The type of the media. Bytes with no signature that we know go by their label.
    pub(crate) fn media_type(&self) -> Option<MimeType> {
        let data = match self.media()? {
            Media::Live(data) => data,
            Media::Stored(stored) => return Some(stored.mime_type.clone()),
            Media::Refused(_) => return None,
        };
        let (found, label) = match (&self.content, data.nature()) {
            (Content::Image { mime_type, .. }, _) => (
                self.image().map(|image| image.mime_type().clone()),
                Some(mime_type),
            ),
            (Content::Audio { mime_type, .. }, Nature::Typed(found))
                if Kind::of(found) == Kind::Sound =>
            {
                (Some(found.clone()), Some(mime_type))
            }
            (Content::Audio { mime_type, .. }, _) => (None, Some(mime_type)),
            (Content::Resource(resource), Nature::Typed(found)) if !is_mere_container(found) => {
                (Some(found.clone()), resource.mime_type())
            }
            (Content::Resource(resource), Nature::Typed(found)) => {
                (None, resource.mime_type().or(Some(found)))
            }
            (Content::Resource(resource), _) => (None, resource.mime_type()),
            (Content::Text(_), _) => return None,
        };
        Some(
            found
                .or(label.cloned())
                .unwrap_or(MimeType::known("application/octet-stream")),
        )
    }

    /// `None` for a part that neither is media nor stands where media was.
    pub(crate) fn media(&self) -> Option<Media<'_>> {
        if let Some(data) = self.media_data() {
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

    /// The id of anything but plain text: media, a text file, or a link, which goes by its URI.
    pub(crate) fn file_id(&self) -> Option<super::AssetId> {
        let Content::Resource(resource) = &self.content else {
            return self.media_id();
        };
        let of_text = || super::AssetId::of(resource.text().unwrap_or(resource.uri()).as_bytes());
        Some(resource.data().map_or_else(of_text, Blob::id))
    }

    /// The media's name, type and size in a few words; empty if it was never taken in.
    pub(crate) fn media_summary(&self) -> String {
        let (data, mime_type) = match (self.media(), self.media_type()) {
            (Some(Media::Live(data)), Some(mime_type)) => (data, mime_type),
            (Some(Media::Stored(stored)), _) => return stored.summary.clone(),
            _ => return String::new(),
        };
        if let Some(image) = self.image() {
            return image.summary();
        }
        let mut facts: Vec<String> = Vec::new();
        facts.extend(
            self.file_uri()
                .and_then(name_in)
                .map(|name| excerpt(&name, 100)),
        );
        facts.push(mime_type.to_string());
        if self.kind() == Kind::Sound
            && let Length::Known(length) = data.length()
        {
            facts.push(spoken(length));
        }
        facts.push(Size(data.len()).to_string());
        facts.join(", ")
    }

    /// The URI of the resource that holds or held a file. An image keeps none.
    pub(crate) fn file_uri(&self) -> Option<&str> {
        match &self.content {
            Content::Resource(resource) if self.kind() != Kind::Image => Some(resource.uri()),
            _ => self.stored()?.uri.as_deref(),
        }
    }

    pub(crate) fn replace_media(&mut self, text: String, stands_for: Departed) {
        self.content = Content::Text(text.clone());
        self.record_mut().stand_in = Some(StandIn { text, stands_for });
    }

    /// Turns live media into stored media. `keep` gets the bytes without their base64 and fitted forms.
    pub(crate) fn release(&mut self, keep: impl FnOnce(Blob) -> Kept) {
        let Some((data, mime_type)) = self.media_data().zip(self.media_type()) else {
            return;
        };
        let summary = self.media_summary();
        let uri = self.file_uri().map(str::to_owned);
        let id = data.id();
        let text = format!("[{}: {summary}, stored as {id}]", self.kind().noun());
        let kept = keep(data.bare());
        self.replace_media(
            text,
            Departed::Stored(Stored {
                id,
                mime_type,
                summary,
                uri,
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

/// Many formats are ZIP files inside, so a label says more than that signature.
fn is_mere_container(mime_type: &MimeType) -> bool {
    *mime_type == "application/zip"
}

impl Stored {
    /// The content that `data` was before it was stored, for anything but an image.
    pub(crate) fn restored(&self, data: Blob) -> Content {
        let mime_type = self.mime_type.clone();
        match &self.uri {
            None if Kind::of(&mime_type) == Kind::Sound => Content::Audio { data, mime_type },
            uri => Resource::from_bytes(uri.as_deref().unwrap_or(UNNAMED), data)
                .with_mime_type(mime_type)
                .into(),
        }
    }
}
