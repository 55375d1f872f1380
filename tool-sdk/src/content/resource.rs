//! A document that a result embeds or links to.

use std::fmt;

use super::{Blob, MimeType};
use crate::text::{Size, excerpt};

/// A document named by a URI, as MCP knows them: embedded text, embedded bytes, or only a link.
///
/// The library never fetches the URI. A model that recalls a link is answered by [the tool that returned it](crate::Tool::read_link).
#[derive(Clone, PartialEq)]
pub struct Resource(pub(super) Box<ResourceFields>);

#[derive(Clone, Default, PartialEq)]
pub(super) struct ResourceFields {
    pub uri: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub mime_type: Option<MimeType>,
    pub text: Option<String>,
    pub data: Option<Blob>,
}

impl Resource {
    /// A document that comes with its text.
    pub fn from_text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Box::new(ResourceFields {
            uri: uri.into(),
            text: Some(text.into()),
            ..ResourceFields::default()
        }))
    }

    /// A document that comes with its bytes.
    pub fn from_bytes(uri: impl Into<String>, data: impl Into<Blob>) -> Self {
        Self(Box::new(ResourceFields {
            uri: uri.into(),
            data: Some(data.into()),
            ..ResourceFields::default()
        }))
    }

    /// A pointer to a document that the caller may fetch.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(Box::new(ResourceFields {
            uri: uri.into(),
            name: Some(name.into()),
            ..ResourceFields::default()
        }))
    }

    /// Sets the media type.
    #[must_use]
    pub fn with_mime_type(mut self, mime_type: impl Into<MimeType>) -> Self {
        self.0.mime_type = Some(mime_type.into());
        self
    }

    /// Where the document lives.
    pub fn uri(&self) -> &str {
        &self.0.uri
    }

    /// The name of a link.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// What a link from an MCP server says it leads to.
    pub fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    /// The declared media type.
    pub fn mime_type(&self) -> Option<&MimeType> {
        self.0.mime_type.as_ref()
    }

    /// The embedded text.
    pub fn text(&self) -> Option<&str> {
        self.0.text.as_deref()
    }

    /// The embedded bytes.
    pub fn data(&self) -> Option<&Blob> {
        self.0.data.as_ref()
    }
}

impl Resource {
    #[cfg(feature = "mcp-server")]
    pub(crate) fn with_description(mut self, description: &str) -> Self {
        self.0.description = Some(description.to_owned());
        self
    }

    /// The resource in a line, without its content. `quote` shortens a field to a number of characters.
    pub(crate) fn heading(&self, quote: impl Fn(&str, usize) -> String) -> String {
        let size = self
            .text()
            .map(str::len)
            .or(self.data().map(|data| data.len()));
        let kind = if size.is_some() { "resource" } else { "link" };
        let mut facts = vec![quote(self.uri(), 2000)];
        let labels = [
            self.name(),
            self.description(),
            self.mime_type().map(MimeType::as_str),
        ];
        facts.extend(labels.into_iter().flatten().map(|label| quote(label, 500)));
        facts.extend(size.map(|size| Size(size).to_string()));
        // Brackets stay, as a link has to be copied exactly.
        let facts = facts.join(", ").replace(char::is_control, " ");
        format!("[{kind}: {facts}]")
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading(excerpt))
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
