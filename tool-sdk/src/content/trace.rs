//! What a transcript remembers about an image besides its bytes.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Blob, Content, Image, MimeType, Part, WeakBlob};
use crate::error::{Error, ErrorKind};

/// Names bytes by their content: the first 128 bits of their BLAKE3 hash, as 32 hex digits.
///
/// Parsing takes nothing else, so an id is always safe as a file name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AssetId(u128);

impl AssetId {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut digest = [0; 16];
        blake3::Hasher::new()
            .update(bytes)
            .finalize_xof()
            .fill(&mut digest);
        Self(u128::from_be_bytes(digest))
    }
}

impl FromStr for AssetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_hex = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        u128::from_str_radix(text, 16)
            .ok()
            .filter(|_| is_hex)
            .map(Self)
            .ok_or_else(|| {
                let text = crate::text::excerpt(text, 60);
                Error::new(
                    ErrorKind::InvalidContent,
                    format!("{text:?} is not an asset id; an id is 32 hex digits"),
                )
            })
    }
}

impl TryFrom<String> for AssetId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<AssetId> for String {
    fn from(id: AssetId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for AssetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for AssetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What forwarding did with an image, or with text that was too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Delivered byte for byte.
    Unchanged,
    /// Delivered after being converted, turned, flattened or shrunk.
    Fitted,
    /// Delivered as several overlapping tiles.
    Tiled,
    /// The same image is delivered elsewhere.
    Repeated,
    /// Left out to keep within the budget.
    Evicted,
    /// Left out because of its audience or the policy, or because the model has no vision.
    Withheld,
    /// Left out because it is damaged, past a limit, in a format that we cannot decode, or lost.
    Unreadable,
    /// Left out because the provider refused it.
    Rejected,
    /// Text that was delivered without its middle.
    Cut,
}

impl Outcome {
    /// The name used in metrics and saved transcripts.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Fitted => "fitted",
            Self::Tiled => "tiled",
            Self::Repeated => "repeated",
            Self::Evicted => "evicted",
            Self::Withheld => "withheld",
            Self::Unreadable => "unreadable",
            Self::Rejected => "rejected",
            Self::Cut => "cut",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The limits that an image is fitted to. The same bytes and target always give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub side: u32,
    pub short_side: u32,
    pub patch: u32,
    pub patches: u32,
    pub bytes: usize,
    /// For all the tiles of one image together.
    pub total_bytes: usize,
    pub tiles: usize,
    pub source_pixels: u64,
    /// It has no bearing on the pixels, so it is not saved.
    #[serde(skip, default = "Target::default_svg_timeout")]
    pub svg_timeout: Duration,
}

impl Target {
    pub(crate) fn default_svg_timeout() -> Duration {
        Duration::from_secs(30)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trace {
    /// How the model first got the image, or that it got only some of the result's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    /// Set once the bytes have left the transcript. The part's content is then a placeholder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored: Option<Stored>,
    /// Whether the image has left the model's view.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub evicted: bool,
    /// Why the image was not taken in. The part's content is then a note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    /// What the provider said when it would not take the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Rejection>,
    /// Set on a region that `recall` cut out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region_of: Option<RegionOf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rejection {
    pub id: AssetId,
    pub model: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RegionOf {
    pub id: AssetId,
    pub region: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Region {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub outcome: Outcome,
    pub reason: String,
    pub tokens: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub id: AssetId,
    pub mime_type: MimeType,
    pub summary: String,
    #[serde(skip)]
    pub weak: WeakBlob,
    /// Holds the bytes of a loaded transcript, which no store of this process may have.
    #[serde(skip)]
    pub loaded: Option<Blob>,
}

impl Stored {
    pub(crate) fn data(&self) -> Option<Blob> {
        self.loaded
            .as_ref()
            .map(Blob::bare)
            .or_else(|| self.weak.upgrade())
    }
}

impl Part {
    pub(crate) fn trace_mut(&mut self) -> &mut Trace {
        self.trace.get_or_insert_default()
    }

    pub(crate) fn stored(&self) -> Option<&Stored> {
        self.trace.as_ref()?.stored.as_ref()
    }

    /// Whether the part is an image, or stands where one was.
    pub(crate) fn is_or_was_image(&self) -> bool {
        self.image_data().is_some()
            || self
                .trace
                .as_ref()
                .is_some_and(|trace| trace.stored.is_some() || trace.refused.is_some())
    }

    /// Lets go of the image's bytes, leaving what is needed to find them in a store.
    pub(crate) fn release(&mut self) {
        let Some(image) = self.image() else { return };
        let stored = Stored::of(&image);
        *self.content_mut() = Content::Text(format!(
            "[image: {}, stored as {}]",
            stored.summary, stored.id
        ));
        self.trace_mut().stored = Some(stored);
    }
}

impl Stored {
    pub(crate) fn of(image: &Image) -> Self {
        let data = image.data();
        Self {
            id: data.id(),
            mime_type: image.mime_type().clone(),
            summary: image.summary(),
            weak: data.downgrade(),
            loaded: None,
        }
    }
}
