//! Media types.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) const DOC: &str = "application/msword";
pub(crate) const DOCX: &str =
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
pub(crate) const HTML: &str = "text/html";
pub(crate) const MAIL: &str = "message/rfc822";
pub(crate) const NOTEBOOK: &str = "application/x-ipynb+json";
/// The container of the old office formats, which also holds the new ones when they are locked.
pub(crate) const OLE: &str = "application/x-ole-storage";
pub(crate) const OUTLOOK: &str = "application/vnd.ms-outlook";
pub(crate) const PLAIN: &str = "text/plain";
pub(crate) const PPT: &str = "application/vnd.ms-powerpoint";
pub(crate) const PPTX: &str =
    "application/vnd.openxmlformats-officedocument.presentationml.presentation";
pub(crate) const UNKNOWN: &str = "application/octet-stream";
pub(crate) const XLS: &str = "application/vnd.ms-excel";
pub(crate) const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub(crate) const ZIP: &str = "application/zip";

const TEXT_EXTENSIONS: &[(&str, &str)] = &[
    (PLAIN, "txt"),
    (HTML, "html"),
    (HTML, "htm"),
    (MAIL, "eml"),
    (NOTEBOOK, "ipynb"),
    ("application/json", "json"),
    ("application/rtf", "rtf"),
    ("application/xml", "xml"),
    ("application/yaml", "yaml"),
    ("application/yaml", "yml"),
    ("text/calendar", "ics"),
    ("text/csv", "csv"),
    ("text/markdown", "md"),
    ("text/tab-separated-values", "tsv"),
    ("text/vcard", "vcf"),
];

const OTHER_EXTENSIONS: &[(&str, &str)] = &[
    ("image/png", "png"),
    ("image/jpeg", "jpg"),
    ("image/gif", "gif"),
    ("image/webp", "webp"),
    ("image/svg+xml", "svg"),
    ("image/bmp", "bmp"),
    ("image/tiff", "tiff"),
    ("image/x-icon", "ico"),
    ("image/avif", "avif"),
    ("image/heic", "heic"),
    ("application/pdf", "pdf"),
    (DOC, "doc"),
    (DOCX, "docx"),
    (OUTLOOK, "msg"),
    (PPT, "ppt"),
    (PPTX, "pptx"),
    (XLS, "xls"),
    (XLSX, "xlsx"),
    (ZIP, "zip"),
    ("application/epub+zip", "epub"),
    ("application/gzip", "gz"),
    ("application/vnd.oasis.opendocument.text", "odt"),
    ("application/vnd.oasis.opendocument.spreadsheet", "ods"),
    ("application/vnd.oasis.opendocument.presentation", "odp"),
    ("audio/wav", "wav"),
    ("audio/mpeg", "mp3"),
    ("audio/mp4", "m4a"),
    ("audio/aac", "aac"),
    ("audio/ogg", "ogg"),
    ("audio/flac", "flac"),
    ("audio/aiff", "aiff"),
    ("audio/webm", "webm"),
    ("video/webm", "webm"),
    ("video/mp4", "mp4"),
    ("video/quicktime", "mov"),
];

/// A media type in its one usual spelling: `IMAGE/JPG` becomes `image/jpeg`.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct MimeType(Cow<'static, str>);

impl MimeType {
    /// `image/png`
    pub const PNG: Self = Self::known("image/png");
    /// `image/jpeg`
    pub const JPEG: Self = Self::known("image/jpeg");
    /// `image/gif`
    pub const GIF: Self = Self::known("image/gif");
    /// `image/webp`
    pub const WEBP: Self = Self::known("image/webp");
    /// `image/svg+xml`
    pub const SVG: Self = Self::known("image/svg+xml");
    /// `application/pdf`
    pub const PDF: Self = Self::known("application/pdf");
    /// `audio/wav`
    pub const WAV: Self = Self::known("audio/wav");
    /// `audio/mpeg`
    pub const MP3: Self = Self::known("audio/mpeg");

    pub(crate) const fn known(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// The type as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The usual file extension, without a dot; `bin` for a type that we don't know.
    pub fn extension(&self) -> &'static str {
        let mut known = TEXT_EXTENSIONS.iter().chain(OTHER_EXTENSIONS);
        let found = known.find(|(name, _)| *name == self.essence());
        found.map_or("bin", |(_, extension)| extension)
    }

    /// The type without its parameters.
    pub(crate) fn essence(&self) -> &str {
        self.0.split(';').next().unwrap_or_default()
    }

    /// The encoding that its parameters declare.
    pub(crate) fn charset(&self) -> Option<&str> {
        let mut parameters = self.0.split(';').filter_map(|field| field.split_once('='));
        let (_, value) = parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case("charset"))?;
        let is_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.:".contains(letter);
        Some(value.trim().trim_matches('"')).filter(|value| value.chars().all(is_name))
    }

    /// Whether files of this type are text.
    #[cfg(feature = "runtime")]
    pub(crate) fn is_text(&self) -> bool {
        let essence = self.essence();
        essence.starts_with("text/") || TEXT_EXTENSIONS.iter().any(|(name, _)| *name == essence)
    }

    /// The kind of text that a file with this `extension` holds.
    pub(super) fn of_text_named(extension: &str) -> Option<Self> {
        let is_it = |(_, known): &&(&str, &str)| known.eq_ignore_ascii_case(extension);
        TEXT_EXTENSIONS
            .iter()
            .find(is_it)
            .map(|(name, _)| Self::known(name))
    }
}

impl From<&str> for MimeType {
    fn from(name: &str) -> Self {
        // Parameters, such as an audio codec, keep their case.
        let (essence, parameters) = name.split_at(name.find(';').unwrap_or(name.len()));
        match essence.trim().to_ascii_lowercase().as_str() {
            "image/jpg" | "image/pjpeg" => Self::JPEG,
            "image/x-png" => Self::PNG,
            "image/svg" => Self::SVG,
            "image/x-ms-bmp" => Self::known("image/bmp"),
            "image/tif" => Self::known("image/tiff"),
            "image/vnd.microsoft.icon" => Self::known("image/x-icon"),
            image if image.starts_with("image/") => Self(image.to_owned().into()),
            other => Self(format!("{other}{parameters}").into()),
        }
    }
}

impl From<String> for MimeType {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl PartialEq<&str> for MimeType {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl PartialEq<str> for MimeType {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl fmt::Display for MimeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A swapped argument must not turn the type into a way to print the payload.
        f.write_str(&crate::text::for_label(&crate::text::excerpt(&self.0, 100)))
    }
}

impl fmt::Debug for MimeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}
