//! Bytes with a name and a type. `Image`, `Document` and `Audio` are checked forms of it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Blob, MimeType, disk};
use crate::error::Error;
use crate::text::{Size, excerpt};

/// Any bytes, with a name and a type. It is treated as the image, document, sound or text that it is.
///
/// Cloning is cheap.
///
/// ```
/// use tool_sdk::File;
///
/// let table = File::from_bytes("sales.csv", "month,total\nMay,12\n");
/// assert_eq!(table.to_string(), "[file: sales.csv, text/plain, 19 B]");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    pub(super) name: String,
    pub(super) mime_type: MimeType,
    pub(super) data: Blob,
}

impl File {
    /// Takes any bytes. Their type is read from them, and not from the name.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Blob>) -> Self {
        Self::labelled(name, bytes.into(), None)
    }

    /// Reads a file, blocking the thread while it does. It gets the file's name, without its folder.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        disk::read(path, |bytes| Ok(Self::from_bytes(name, bytes)))
    }

    /// `label` is the type that somebody gave the bytes. It counts where they have no telling signature.
    pub(crate) fn labelled(name: impl Into<String>, data: Blob, label: Option<&MimeType>) -> Self {
        let mime_type = data.nature().mime_type(label);
        Self::of_type(name, data, mime_type)
    }

    pub(crate) fn of_type(name: impl Into<String>, data: Blob, mime_type: MimeType) -> Self {
        Self {
            name: name.into(),
            mime_type,
            data,
        }
    }

    /// Writes the bytes to a new file `STEM-N.EXT` in `folder`, as [`Image::save_in`](crate::Image::save_in) does.
    pub fn save_in(&self, folder: impl AsRef<Path>, stem: &str) -> Result<PathBuf, Error> {
        disk::save_in(folder.as_ref(), stem, &self.mime_type, &self.data)
    }

    /// The name, which may be empty. A tool or a server chose it, so do not use it as a path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type.
    pub fn mime_type(&self) -> &MimeType {
        &self.mime_type
    }

    /// The bytes.
    pub fn data(&self) -> &Blob {
        &self.data
    }

    /// Name, type and size in a few words.
    pub(crate) fn summary(&self) -> String {
        let facts = format!("{}, {}", self.mime_type, Size(self.data.len()));
        with_name(&self.name, facts)
    }
}

/// `facts` about a file, after its `name` if it has one.
pub(super) fn with_name(name: &str, facts: String) -> String {
    if name.is_empty() {
        return facts;
    }
    format!("{}, {facts}", excerpt(name, 100))
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[file: {}]", self.summary())
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
