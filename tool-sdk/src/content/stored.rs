//! A file without its bytes.

use std::fmt;

use serde::Serialize;

use super::{AssetId, Blob, Content, File, Kind, MimeType, Resource};

/// A file whose bytes are in an asset store. `Display` describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredFile {
    pub(crate) id: AssetId,
    /// What the store has it under. A transcript of version 1 or 2 has the id itself here.
    pub(crate) key: AssetId,
    pub(crate) name: String,
    pub(crate) mime_type: MimeType,
    pub(crate) summary: String,
    /// Of the resource that held it, so that the caller can have it as it was.
    pub(crate) uri: Option<String>,
}

impl StoredFile {
    /// The content that `data` was before it was stored.
    pub(crate) fn restored(&self, data: Blob) -> Content {
        let mime_type = self.mime_type.clone();
        if let Some(uri) = &self.uri {
            return Resource::from_bytes(uri, data)
                .with_mime_type(mime_type)
                .into();
        }
        match Kind::of(&mime_type) {
            Kind::Image if self.name.is_empty() => Content::Image { data, mime_type },
            Kind::Sound if self.name.is_empty() => Content::Audio { data, mime_type },
            _ => File::of_type(&self.name, data, mime_type).into(),
        }
    }
}

impl fmt::Display for StoredFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = Kind::of(&self.mime_type).noun();
        write!(f, "[{noun}: {}, stored as {}]", self.summary, self.id)
    }
}

/// What is known of a file without loading it. `Display` gives its name, type and size.
///
/// With serde it is an object with `id`, `name` and `mimeType`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    pub(super) id: AssetId,
    pub(super) name: String,
    pub(super) mime_type: MimeType,
    #[serde(skip)]
    pub(super) summary: String,
    #[serde(skip)]
    pub(crate) is_for_caller: bool,
}

impl FileInfo {
    /// The hash of its bytes. A model is shown the first eight digits.
    pub fn id(&self) -> AssetId {
        self.id
    }

    /// The name, which may be empty. Do not use it as a path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type.
    pub fn mime_type(&self) -> &MimeType {
        &self.mime_type
    }

    /// Whether the person who has the conversation may see it. In [`Transcript::files`](crate::Transcript::files)
    /// it is false for a file that is [for the model only](crate::Audience::Model), was withheld, or stayed with a delegate.
    pub fn is_for_caller(&self) -> bool {
        self.is_for_caller
    }
}

impl fmt::Display for FileInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)
    }
}
