//! The types that are written to disk. They change only by gaining optional fields, or together
//! with the version. The few that are borrowed from elsewhere are public, and so fixed already.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::earlier::{EarlierLearned, EarlierRejection};
use super::state::SavedState;
use crate::content::{self, AssetId, Blob, MimeType, Outcome, Region, RegionOf, Target};
use crate::transcript::{CallStatus, StopReason, Usage};

#[derive(Serialize)]
pub(super) struct SavedTranscript {
    pub version: u64,
    pub messages: Vec<SavedMessage>,
    #[serde(skip_serializing_if = "is_default")]
    pub state: SavedState,
    /// By asset id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Base64>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What is known of one prompt's, reply's or result's text.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedTextMarks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_cap: Option<SavedTextCap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: bool,
}

/// A part that was made for the model from the one with the index `source`.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedDerived {
    pub source: usize,
    #[serde(flatten)]
    pub part: SavedPart,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(super) enum SavedMessage {
    User {
        content: Vec<SavedPart>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        derived: Vec<SavedDerived>,
        #[serde(flatten)]
        text: SavedTextMarks,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        view_start: Option<SavedViewStart>,
        #[serde(default, skip_serializing_if = "is_default")]
        reminder: bool,
    },
    Assistant(SavedReply),
    Tool {
        results: Vec<SavedToolResult>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedReply {
    pub content: Vec<SavedItem>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<StopReason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_stop_reason: Option<String>,
    #[serde(default)]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_start: Option<SavedViewStart>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedItem {
    #[serde(flatten)]
    pub piece: SavedPiece,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum SavedPiece {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Call {
        id: String,
        name: String,
        arguments: String,
        #[serde(default, skip_serializing_if = "is_default")]
        cut_off: bool,
        /// Only for a call that has no result yet.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unique_id: Option<String>,
    },
    Media {
        part: Box<SavedPart>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedToolResult {
    pub call_id: String,
    pub name: String,
    pub status: CallStatus,
    pub content: Vec<SavedPart>,
    /// As JSON text, so that its depth does not add to the file's and pass the parser's limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structured: Option<String>,
    #[serde(default)]
    pub micros: u64,
    /// What the tool gave to `ToolContext::store`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stored: Vec<SavedPart>,
    /// In versions 1 and 2, the ids of those files.
    #[serde(default, skip_serializing)]
    pub assets: Vec<AssetId>,
    /// For the id of each file that some caller may not have: how many callers, from the nearest one up, may.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub withheld: BTreeMap<String, usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegated: Option<Vec<SavedMessage>>,
    /// It stands beside the messages, as each level of nesting counts towards the parser's limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delegated_state: SavedState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<SavedPause>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<SavedDerived>,
    #[serde(flatten)]
    pub text: SavedTextMarks,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedPause {
    pub arguments: String,
    pub awaits: SavedAwaits,
    /// Release 0.1.1 did not write it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unique_id: Option<String>,
    /// The arguments that the host has changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub changed: BTreeSet<String>,
    /// In version 2, what the paused delegate has learned, by the model's name.
    #[serde(default, skip_serializing)]
    pub learned: BTreeMap<String, EarlierLearned>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut_off: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedAwaits {
    Decision,
    Delegate,
    Turn,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedPart {
    /// In MCP's shape. Where `file` is set, its own bytes are empty.
    #[serde(flatten)]
    pub content: content::Part,
    /// The entry of `files` that has the bytes of this part. In version 2, a stored file may have one too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<AssetId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
    /// In version 1, the bytes of stored media.
    #[serde(default, skip_serializing)]
    pub stored_data: Option<Base64>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Trace {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<SavedSeen>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<SavedStoredFile>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub evicted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: bool,
    /// In versions 1 and 2.
    #[serde(default, skip_serializing)]
    pub rejected: Option<EarlierRejection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region_of: Option<SavedRegionOf>,
    /// In version 2, the index of the part that this one was made from.
    #[serde(default, skip_serializing, alias = "lifted_from")]
    pub converted_from: Option<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedSeen {
    pub outcome: Outcome,
    pub reason: String,
    pub tokens: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<SavedTarget>,
    /// The failure was the host's, so a later run tries again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pages: Option<SavedShownPages>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excess: Option<SavedExcess>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedExcess {
    Size,
    Seconds(u32),
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedShownPages {
    pub count: usize,
    pub drawn: Vec<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedTarget {
    pub side: u32,
    pub short_side: u32,
    pub patch: u32,
    pub patches: u32,
    pub bytes: usize,
    pub total_bytes: usize,
    pub tiles: usize,
    pub source_pixels: u64,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedStoredFile {
    pub id: AssetId,
    pub mime_type: MimeType,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// What the store has it under, if not its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<AssetId>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedRegionOf {
    pub id: AssetId,
    pub region: SavedRegion,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedRegion {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// A limit that is missing is no limit.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedWindow {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedTextCap {
    pub bytes: usize,
    pub made_in: SavedWindow,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedViewStart {
    pub made_in: SavedWindow,
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_prompt: bool,
    /// In version 2, the summary, and how many messages just before this one it does not cover.
    #[serde(default, skip_serializing)]
    pub summary: Option<String>,
    #[serde(default, skip_serializing)]
    pub unsummarised: usize,
}

pub(super) struct Base64(pub Blob);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.encode_base64())
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Blob::from_base64(&String::deserialize(deserializer)?)
            .map(Self)
            .map_err(D::Error::custom)
    }
}

impl From<Target> for SavedTarget {
    fn from(target: Target) -> Self {
        let Target {
            side,
            short_side,
            patch,
            patches,
            bytes,
            total_bytes,
            tiles,
            source_pixels,
            ..
        } = target;
        Self {
            side,
            short_side,
            patch,
            patches,
            bytes,
            total_bytes,
            tiles,
            source_pixels,
        }
    }
}

impl From<SavedTarget> for Target {
    fn from(saved: SavedTarget) -> Self {
        let SavedTarget {
            side,
            short_side,
            patch,
            patches,
            bytes,
            total_bytes,
            tiles,
            source_pixels,
        } = saved;
        Self {
            side,
            short_side,
            patch,
            patches,
            bytes,
            total_bytes,
            tiles,
            source_pixels,
            // It has no bearing on the pixels, so it is not saved.
            svg_timeout: Self::DEFAULT_SVG_TIMEOUT,
        }
    }
}

impl From<Region> for SavedRegion {
    fn from(
        Region {
            x,
            y,
            width,
            height,
        }: Region,
    ) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

impl From<SavedRegion> for Region {
    fn from(
        SavedRegion {
            x,
            y,
            width,
            height,
        }: SavedRegion,
    ) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

impl From<RegionOf> for SavedRegionOf {
    fn from(RegionOf { id, region }: RegionOf) -> Self {
        Self {
            id,
            region: region.into(),
        }
    }
}

impl From<SavedRegionOf> for RegionOf {
    fn from(SavedRegionOf { id, region }: SavedRegionOf) -> Self {
        Self {
            id,
            region: region.into(),
        }
    }
}
