//! Media types.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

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
        match self.as_str() {
            "image/png" => "png",
            "image/jpeg" => "jpg",
            "image/gif" => "gif",
            "image/webp" => "webp",
            "image/svg+xml" => "svg",
            "image/bmp" => "bmp",
            "image/tiff" => "tiff",
            "image/x-icon" => "ico",
            "image/avif" => "avif",
            "image/heic" => "heic",
            "application/pdf" => "pdf",
            "application/msword" => "doc",
            "application/epub+zip" => "epub",
            "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
            "application/vnd.openxmlformats-officedocument.presentationml.presentation" => "pptx",
            "application/vnd.oasis.opendocument.text" => "odt",
            "application/vnd.oasis.opendocument.spreadsheet" => "ods",
            "application/vnd.oasis.opendocument.presentation" => "odp",
            "audio/wav" => "wav",
            "audio/mpeg" => "mp3",
            "audio/mp4" => "m4a",
            "audio/aac" => "aac",
            "audio/ogg" => "ogg",
            "audio/flac" => "flac",
            "audio/aiff" => "aiff",
            "audio/webm" | "video/webm" => "webm",
            "video/mp4" => "mp4",
            _ => "bin",
        }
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
        f.write_str(&crate::text::excerpt(&self.0, 100))
    }
}

impl fmt::Debug for MimeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}
