//! Bytes with a name and a type. `Image`, `Document` and `Audio` are checked forms of it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Blob, MimeType, disk, labels_in};
use crate::error::Error;
use crate::text::{Size, shown_name};

/// Any bytes, with a name and a type. It is treated as the image, document, sound or text that it is.
///
/// A prompt may hold one, and a tool may take one by its id or return one. Tools and the caller get the exact
/// bytes, while the model gets what can be read out of them, or the start and the end of that. Cloning is cheap.
///
/// ```
/// use tool_sdk::{File, tool};
///
/// /// Counts the lines of a table.
/// #[tool]
/// fn count_lines(table: &File) -> usize {
///     table.data().split_inclusive(|byte| *byte == b'\n').count()
/// }
///
/// let table = File::from_bytes("sales.csv", "month,total\nMay,12\n");
/// assert_eq!(table.to_string(), "[file: sales.csv, text/csv, 19 B]");
/// assert_eq!(count_lines(&table), 2);
/// ```
///
#[doc = include_str!("../reference/File.md")]
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    pub(super) name: String,
    pub(super) mime_type: MimeType,
    pub(super) data: Blob,
}

impl File {
    /// Takes any bytes. Their type is read from them. The name only tells one kind of text from another, such as CSV.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Blob>) -> Self {
        Self::labelled(name, bytes.into(), None)
    }

    /// Reads a file, blocking the thread while it does. It gets the file's name, without its folder.
    ///
    /// # Errors
    ///
    /// It fails if the file cannot be read, or is not a regular file.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        disk::read(path, |bytes| Ok(Self::from_bytes(name, bytes)))
    }

    /// Takes base64, or a `data:` URL with the type and the name that it states.
    pub(crate) fn from_base64(text: &str) -> Result<Self, Error> {
        let (label, name) = labels_in(text);
        Ok(Self::labelled(
            name.unwrap_or_default(),
            Blob::from_base64(text)?,
            label.as_ref(),
        ))
    }

    /// `label` is the type that somebody gave the bytes. It counts where they have no telling signature.
    pub(crate) fn labelled(name: impl Into<String>, data: Blob, label: Option<&MimeType>) -> Self {
        let name: String = name.into();
        let mime_type = data.nature().mime_type(label, extension_in(&name));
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
    /// The extension is that of its type or, where the type says little, the letters and digits that end its name.
    pub fn save_in(&self, folder: impl AsRef<Path>, stem: &str) -> Result<PathBuf, Error> {
        let extension = match self.mime_type.extension() {
            vague @ ("bin" | "txt" | "zip") => extension_in(&self.name).unwrap_or(vague),
            usual => usual,
        };
        disk::save_in(folder.as_ref(), stem, extension, &self.data)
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
    format!("{}, {facts}", shown_name(name))
}

fn extension_in(name: &str) -> Option<&str> {
    let (_, extension) = name.rsplit_once('.')?;
    let is_plain = extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_plain && (1..=8).contains(&extension.len())).then_some(extension)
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
