//! A request body as a list of shared pieces, so that an image's base64 is never copied or scanned.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use crate::content::{Blob, Content, Kind, MimeType, Part};
use crate::model::Capabilities;
use crate::schema::order::Ordered;
use crate::text::Size;

/// An HTTP `POST`, less its base URL and key.
#[derive(Clone)]
pub struct WireRequest {
    path: String,
    headers: &'static [(&'static str, &'static str)],
    chunks: Vec<Chunk>,
}

#[derive(Clone)]
enum Chunk {
    Json(Blob),
    Base64(Blob),
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Json(json) => json,
            Self::Base64(data) => data.base64().as_bytes(),
        }
    }
}

impl WireRequest {
    /// What follows the base URL, as the provider's SDK understands that: OpenAI's includes `/v1`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The headers that the API needs besides the key.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        std::iter::once(("content-type", "application/json")).chain(self.headers.iter().copied())
    }

    /// The length of the body in bytes.
    pub fn content_length(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.as_ref().len()).sum()
    }

    /// The body as shared pieces. Streaming them avoids copying the images.
    pub fn chunks(&self) -> Vec<impl AsRef<[u8]> + Clone + Send + Sync + use<>> {
        self.chunks.clone()
    }

    /// The body in one buffer.
    pub fn to_vec(&self) -> Vec<u8> {
        self.chunks
            .iter()
            .map(Chunk::as_ref)
            .collect::<Vec<&[u8]>>()
            .concat()
    }
}

impl fmt::Debug for WireRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "WireRequest({}, {})",
            self.path,
            Size(self.content_length())
        )
    }
}

/// A part as the APIs know them.
pub(super) enum Block<'a> {
    Text(Cow<'a, str>),
    Image(&'a MimeType, &'a Blob),
    /// A PDF, or one of the model's `file_types`, with a name for it.
    File(String, MimeType, &'a Blob),
    Audio(&'a MimeType, &'a Blob),
}

/// Forwarding leaves only what the model takes. Anything else that gets here is described, not sent.
pub(super) fn blocks<'a>(
    parts: &'a [Part],
    model: &'a Capabilities,
) -> impl Iterator<Item = Block<'a>> {
    parts
        .iter()
        .map(|part| match (part.content(), part.media_data()) {
            (Content::Text(text), _) => Block::Text(text.into()),
            (Content::Image { data, mime_type }, _) => Block::Image(mime_type, data),
            (Content::Audio { data, mime_type }, _) if model.hears(mime_type) => {
                Block::Audio(mime_type, data)
            }
            (_, Some(data)) if model.documents() && part.kind() == Kind::Pdf => {
                Block::File(file_name(part, &MimeType::PDF), MimeType::PDF, data)
            }
            (Content::File(file), Some(data)) if model.takes(file.mime_type()) => Block::File(
                file_name(part, file.mime_type()),
                file.mime_type().clone(),
                data,
            ),
            (other, _) => Block::Text(other.to_string().into()),
        })
}

/// OpenAI reads a file's type from its name.
fn file_name(part: &Part, mime_type: &MimeType) -> String {
    let ending = format!(".{}", mime_type.extension());
    let is_usable = |name: &String| name.len() <= 200 && name.to_lowercase().ends_with(&ending);
    Some(part.file_name())
        .filter(is_usable)
        .unwrap_or_else(|| format!("document{ending}"))
}

/// What a model reads in place of a picture or a sound that it generated, where its API does not take that back.
pub(super) fn generated(part: &Part) -> String {
    let id = part
        .media_id()
        .map(|id| format!(" {}", id.short()))
        .unwrap_or_default();
    format!(
        "[{}{id} ({}) was generated here, and went to the user.]",
        part.kind().title(),
        part.media_summary()
    )
}

/// The text blocks as one string, if there is nothing else.
pub(super) fn only_text<'a>(parts: &'a [Part], model: &'a Capabilities) -> Option<Cow<'a, str>> {
    let texts = blocks(parts, model).map(|block| {
        if let Block::Text(text) = block {
            Some(text)
        } else {
            None
        }
    });
    let mut texts: Vec<Cow<'_, str>> = texts.collect::<Option<_>>()?;
    if texts.len() == 1 {
        texts.pop()
    } else {
        Some(texts.join("\n").into())
    }
}

/// Writes JSON front to back.
#[derive(Default)]
pub(super) struct Writer {
    chunks: Vec<Chunk>,
    json: Vec<u8>,
}

impl Writer {
    /// Appends text that is already JSON.
    pub(super) fn raw(&mut self, json: &str) -> &mut Self {
        self.json.extend_from_slice(json.as_bytes());
        self
    }

    /// Starts the next item or field, with a comma unless it is the first.
    pub(super) fn next(&mut self) -> &mut Self {
        if matches!(self.json.last(), Some(b'[' | b'{')) {
            self
        } else {
            self.raw(",")
        }
    }

    pub(super) fn string(&mut self, text: &str) -> &mut Self {
        self.serialize(text)
    }

    pub(super) fn value(&mut self, value: &Value) -> &mut Self {
        self.serialize(value)
    }

    /// Adds a field, which is already JSON, to the object that has just been closed.
    pub(super) fn add_to_last_object(&mut self, field: &str) {
        if self.json.pop_if(|last| *last == b'}').is_some() {
            self.next().raw(field).raw("}");
        }
    }

    /// Writes JSON that may hold schemas.
    pub(super) fn ordered(&mut self, value: &Value) -> &mut Self {
        self.serialize(&Ordered(value))
    }

    /// Adds the fields of `state` that are among `names` to the open object.
    pub(super) fn fields(&mut self, state: Option<&Value>, names: &[&str]) -> &mut Self {
        for (name, value) in names
            .iter()
            .filter_map(|name| Some((name, state?.get(name)?)))
            .filter(|(_, value)| !value.is_null())
        {
            self.next().string(name).raw(":").value(value);
        }
        self
    }

    fn serialize(&mut self, value: &(impl serde::Serialize + ?Sized)) -> &mut Self {
        // Neither a string nor a `Value` can fail to be written to memory.
        let _ = serde_json::to_writer(&mut self.json, value);
        self
    }

    /// A string of bare base64.
    pub(super) fn base64(&mut self, data: &Blob) -> &mut Self {
        self.raw("\"").splice(data)
    }

    /// A string that is a `data:` URL.
    pub(super) fn data_url(&mut self, mime_type: &MimeType, data: &Blob) -> &mut Self {
        self.string(&format!("data:{};base64,", mime_type.as_str()));
        self.json.pop();
        self.splice(data)
    }

    /// Ends an open string with the base64 of `data`, which needs no escaping.
    fn splice(&mut self, data: &Blob) -> &mut Self {
        self.chunks.extend([
            Chunk::Json(std::mem::take(&mut self.json).into()),
            Chunk::Base64(data.clone()),
        ]);
        self.raw("\"")
    }

    pub(super) fn finish(
        mut self,
        path: String,
        headers: &'static [(&'static str, &'static str)],
    ) -> WireRequest {
        self.chunks.push(Chunk::Json(self.json.into()));
        WireRequest {
            path,
            headers,
            chunks: self.chunks,
        }
    }
}
