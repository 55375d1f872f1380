//! A linked file on its way to the client, written a piece at a time.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::content::{Blob, MimeType};

/// A multiple of three, so that the pieces' base64 can be joined.
const PIECE_BYTES: usize = 3 << 16;

pub(super) struct LinkedFile {
    pub data: Blob,
    /// Where the file starts in `data`.
    pub start: usize,
    pub mime_type: MimeType,
    /// Whether it goes as text, and not as base64.
    pub is_text: bool,
}

/// All who read one file at once share it. It is `None` if there is no such file.
pub(super) type Loaded = OnceCell<Option<Arc<LinkedFile>>>;

pub(super) struct Download {
    pub file: Arc<LinkedFile>,
    /// It keeps the file open to other readers.
    pub _loaded: Arc<Loaded>,
}

impl LinkedFile {
    pub(super) fn new(data: Blob, start: usize, mime_type: MimeType) -> Self {
        let is_textual =
            mime_type.as_str().starts_with("text/") || mime_type.as_str().ends_with("json");
        Self {
            is_text: is_textual && std::str::from_utf8(&data[start..]).is_ok(),
            data,
            start,
            mime_type,
        }
    }

    fn field(&self) -> &'static str {
        if self.is_text { "text" } else { "blob" }
    }

    /// The piece that starts at byte `at` of the data, as it stands in a JSON string, and where the next starts.
    fn piece(&self, at: usize) -> Option<(Vec<u8>, usize)> {
        let rest = self.data.get(at..).filter(|rest| !rest.is_empty())?;
        let bytes = &rest[..rest.len().min(PIECE_BYTES)];
        if !self.is_text {
            return Some((BASE64_STANDARD.encode(bytes).into_bytes(), at + bytes.len()));
        }
        // The last character may be cut in two.
        let text = bytes.utf8_chunks().next()?.valid();
        let quoted = serde_json::to_vec(text).ok()?;
        Some((quoted[1..quoted.len() - 1].to_vec(), at + text.len()))
    }
}

impl Download {
    /// The contents for `resources/read`, with an empty string where the file goes.
    pub(super) fn empty_contents(&self, uri: &str) -> Value {
        json!({"uri": uri, "mimeType": self.file.mime_type, self.file.field(): ""})
    }

    /// The `answer` that has the [empty contents](Self::empty_contents), with the file in their place.
    pub(super) fn fill(self, mut answer: Vec<u8>) -> impl Iterator<Item = Vec<u8>> + Send + use<> {
        // Inside a string these quotes would be escaped, so only the field itself can match.
        let field = format!("\"{}\":\"\"", self.file.field());
        let gap = memchr::memmem::find(&answer, field.as_bytes()).map(|at| at + field.len() - 1);
        let end = answer.split_off(gap.unwrap_or(answer.len()));
        let mut at = gap.map(|_| self.file.start);
        let pieces = std::iter::from_fn(move || {
            let download = &self;
            let (piece, next) = download.file.piece(at?)?;
            at = Some(next);
            Some(piece)
        });
        std::iter::once(answer).chain(pieces).chain([end])
    }
}
