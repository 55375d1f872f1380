//! A document whose type was read from its bytes.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Blob, Content, File, MimeType, disk, labels_in, sniff};
use crate::error::{Error, ErrorKind};

/// A PDF, or a file of an office program such as DOCX, XLSX or ODT.
///
/// Its type comes from its bytes. A model gets a PDF as the file or as its pages (feature `pdf`), and
/// Word, Excel and PowerPoint as text and pictures (feature `office`). Two documents are equal if their bytes are, and cloning is cheap.
///
/// ```
/// use tool_sdk::Document;
///
/// let invoice = Document::from_bytes(b"%PDF-1.7 ...")?.with_name("invoice.pdf");
/// assert_eq!(invoice.to_string(), "[document: invoice.pdf, application/pdf, 12 B]");
/// assert!(Document::from_bytes("<html>Please log in.</html>").is_err());
/// # Ok::<(), tool_sdk::Error>(())
/// ```
///
#[doc = include_str!("../reference/Document.md")]
#[derive(Clone)]
pub struct Document(File);

impl Document {
    /// Takes the bytes of a document.
    ///
    /// # Errors
    ///
    /// It fails if they are not a document, and says what they look like.
    pub fn from_bytes(bytes: impl Into<Blob>) -> Result<Self, Error> {
        let data: Blob = bytes.into();
        let Some(mime_type) = sniff::document(&data) else {
            let message = format!(
                "the data is not a PDF or an office document: {}; give text as a string, and any other file as a `File`",
                sniff::impression(&data)
            );
            return Err(Error::new(ErrorKind::InvalidContent, message));
        };
        Ok(Self(File::of_type("", data, mime_type)))
    }

    /// Takes base64 in any spelling that [`Blob::from_base64`] reads.
    pub fn from_base64(text: &str) -> Result<Self, Error> {
        let (_, name) = labels_in(text);
        Ok(Self::from_bytes(Blob::from_base64(text)?)?.with_name(name.unwrap_or_default()))
    }

    /// Reads a file, blocking the thread while it does. The document gets the file's name, without its folder.
    ///
    /// # Errors
    ///
    /// It fails if the file cannot be read, or is not a document.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(disk::read(path, Self::from_bytes)?.with_name(name))
    }

    /// Sets the name that the model and the caller see, such as `invoice.pdf`.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self(File {
            name: name.into(),
            ..self.0
        })
    }

    /// Writes the document to a new file `STEM-N.EXT` in `folder`, as [`Image::save_in`](crate::Image::save_in) does.
    pub fn save_in(&self, folder: impl AsRef<Path>, stem: &str) -> Result<PathBuf, Error> {
        self.0.save_in(folder, stem)
    }

    /// The bytes of the file.
    pub fn data(&self) -> &Blob {
        self.0.data()
    }

    /// The type that the bytes really have.
    pub fn mime_type(&self) -> &MimeType {
        self.0.mime_type()
    }

    /// The name, if it has one. A tool or a server chose it, so do not use it as a path.
    pub fn name(&self) -> Option<&str> {
        Some(self.0.name()).filter(|name| !name.is_empty())
    }

    pub(super) fn of(data: &Blob, name: String) -> Option<Self> {
        Some(Self(File::of_type(
            name,
            data.clone(),
            sniff::document(data)?,
        )))
    }
}

impl From<Document> for Content {
    fn from(document: Document) -> Self {
        Self::File(document.0)
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        self.data() == other.data()
    }
}

impl Eq for Document {}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[document: {}]", self.0.summary())
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
