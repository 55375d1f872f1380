//! A document whose type was read from its bytes.

use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Blob, Content, MimeType, Resource, file, sniff};
use crate::error::{Error, ErrorKind};
use crate::text::{Size, excerpt};

/// A resource needs a URI, and a path would tell the model and MCP clients of the host's folders.
pub(super) const SCHEME: &str = "attachment:";
pub(crate) const UNNAMED: &str = "attachment:/";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// A PDF, or a file of an office program such as DOCX, XLSX or ODT.
///
/// Its type comes from its bytes. A model gets a PDF as the file or as its pages (feature `pdf`), and
/// the other formats through a converter. Two documents are equal if their bytes are, and cloning is cheap.
///
/// ```
/// use tool_sdk::Document;
///
/// let invoice = Document::from_bytes(b"%PDF-1.7 ...")?.with_name("invoice.pdf");
/// assert_eq!(invoice.to_string(), "[document: invoice.pdf, application/pdf, 12 B]");
/// assert!(Document::from_bytes("<html>Please log in.</html>").is_err());
/// # Ok::<(), tool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Document {
    data: Blob,
    mime_type: MimeType,
    name: Option<String>,
}

impl Document {
    /// Takes the bytes of a document. Fails if they are not one, saying what they look like.
    pub fn from_bytes(bytes: impl Into<Blob>) -> Result<Self, Error> {
        let data: Blob = bytes.into();
        let Some(mime_type) = sniff::document(&data) else {
            let message = format!(
                "the data is not a PDF or an office document: {}; give text as a string, and any other file as a `Resource`",
                sniff::impression(&data)
            );
            return Err(Error::new(ErrorKind::InvalidContent, message));
        };
        Ok(Self {
            data,
            mime_type,
            name: None,
        })
    }

    /// Takes base64 in any spelling that [`Blob::from_base64`] reads.
    pub fn from_base64(text: &str) -> Result<Self, Error> {
        let (_, name) = labels_in(text);
        Ok(Self::from_bytes(Blob::from_base64(text)?)?.with_name(name.unwrap_or_default()))
    }

    /// Reads a file, blocking the thread while it does. The document gets the file's name, without its folder.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(file::read(path, Self::from_bytes)?.with_name(name))
    }

    /// Sets the name that the model and the caller see, such as `invoice.pdf`.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()).filter(|name| !name.is_empty()),
            ..self
        }
    }

    /// Writes the document to a new file `STEM-N.EXT` in `folder`, as [`Image::save_in`](crate::Image::save_in) does.
    pub fn save_in(&self, folder: impl AsRef<Path>, stem: &str) -> Result<PathBuf, Error> {
        file::save_in(folder.as_ref(), stem, &self.mime_type, &self.data)
    }

    /// The bytes of the file.
    pub fn data(&self) -> &Blob {
        &self.data
    }

    /// The type that the bytes really have.
    pub fn mime_type(&self) -> &MimeType {
        &self.mime_type
    }

    /// The name, if it has one. A tool or a server chose it, so do not use it as a path.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(super) fn in_resource(resource: &Resource) -> Option<Self> {
        let data = resource.data()?.clone();
        Some(Self {
            mime_type: sniff::document(&data)?,
            data,
            name: name_in(resource.uri()),
        })
    }
}

/// The last segment of `uri`, unless that is empty.
pub(crate) fn name_in(uri: &str) -> Option<String> {
    let path = uri.split(['?', '#']).next()?;
    let name = path
        .rsplit(['/', ':'])
        .next()
        .filter(|name| !name.is_empty())?;
    Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
}

/// A `data:` URL, which carries a file's name as forms in browsers do.
#[cfg(feature = "runtime")]
pub(crate) fn data_url(data: &Blob, mime_type: &MimeType, name: Option<&str>) -> String {
    let name = name.map(|name| format!(";name={}", utf8_percent_encode(name, ESCAPED)));
    let header = format!(
        "data:{}{};base64,",
        mime_type.as_str(),
        name.unwrap_or_default()
    );
    header + &data.encode_base64()
}

/// The type and the file's name that a `data:` URL states.
pub(crate) fn labels_in(url: &str) -> (Option<&str>, Option<String>) {
    let Some((header, _)) = url
        .trim_start()
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(','))
    else {
        return (None, None);
    };
    let mut fields = header.split(';');
    let mime_type = fields.next().filter(|name| name.contains('/'));
    (
        mime_type,
        fields.find_map(|field| name_in(field.strip_prefix("name=")?)),
    )
}

pub(crate) fn attachment_uri(name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{SCHEME}{}", utf8_percent_encode(name, ESCAPED)),
        None => UNNAMED.to_owned(),
    }
}

impl From<Document> for Content {
    fn from(document: Document) -> Self {
        Resource::from_bytes(attachment_uri(document.name()), document.data)
            .with_mime_type(document.mime_type)
            .into()
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Eq for Document {}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[document: ")?;
        if let Some(name) = self.name() {
            write!(f, "{}, ", excerpt(name, 100))?;
        }
        write!(f, "{}, {}]", self.mime_type, Size(self.data.len()))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
