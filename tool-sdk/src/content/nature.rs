//! What some bytes are, by their own signature.

use super::{Blob, Image, MimeType, mime, sniff, sniff_text};

#[derive(Clone)]
pub(crate) enum Nature {
    /// With the kind of text that it looks like.
    Text(MimeType),
    Typed(MimeType),
    Unknown,
}

impl Nature {
    pub(super) fn of(data: &Blob) -> Self {
        if let Ok(image) = Image::from_bytes(data.clone()) {
            return Self::Typed(image.mime_type().clone());
        }
        let text = || Self::Text(sniff_text::kind(data));
        // Text may start with what is another format's signature. A PDF may be all ASCII.
        if !sniff::is_pdf(data) && sniff_text::is_clean(data) {
            return text();
        }
        match sniff::file(data) {
            Some(found) => Self::Typed(found),
            None if sniff_text::is_nearly_clean(data) => text(),
            None => Self::Unknown,
        }
    }

    /// The type of such bytes, given the `label` that came with them and the `extension` of their name.
    pub(super) fn mime_type(&self, label: Option<&MimeType>, extension: Option<&str>) -> MimeType {
        let label = label.filter(|label| **label != mime::UNKNOWN).cloned();
        let named = || MimeType::of_text_named(extension?);
        match self {
            // Many formats share these containers, so a label says more than their signature.
            Self::Typed(found) if *found == mime::ZIP || *found == mime::OLE => {
                label.unwrap_or(found.clone())
            }
            Self::Typed(found) => found.clone(),
            Self::Text(found) => label.or_else(named).unwrap_or(found.clone()),
            Self::Unknown => label.unwrap_or(MimeType::known(mime::UNKNOWN)),
        }
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }
}
