//! What some bytes are, by their own signature.

use super::{Blob, Image, MimeType, sniff};

#[derive(Clone)]
pub(crate) enum Nature {
    Text,
    Typed(MimeType),
    Unknown,
}

impl Nature {
    pub(super) fn of(data: &Blob) -> Self {
        if let Ok(image) = Image::from_bytes(data.clone()) {
            return Self::Typed(image.mime_type().clone());
        }
        #[cfg(feature = "runtime")]
        let text = crate::files::decode_text(data);
        #[cfg(not(feature = "runtime"))]
        let text = std::str::from_utf8(data);
        // Text may start with what is another format's signature. A PDF may be all ASCII.
        if !sniff::is_pdf(data) && text.is_ok_and(|text| !text.contains('\0')) {
            return Self::Text;
        }
        sniff::file(data).map_or(Self::Unknown, Self::Typed)
    }

    /// The type of such bytes, given the `label` that came with them.
    pub(crate) fn mime_type(&self, label: Option<&MimeType>) -> MimeType {
        let label_or = |name| label.cloned().unwrap_or(MimeType::known(name));
        match self {
            // Many formats are ZIP files inside, so a label says more than that signature.
            Self::Typed(found) if *found == "application/zip" => label_or("application/zip"),
            Self::Typed(found) => found.clone(),
            Self::Text => label_or("text/plain"),
            Self::Unknown => label_or("application/octet-stream"),
        }
    }
}
