//! The types that are written to disk. They change only by gaining optional fields, or together
//! with the version. The few that are borrowed from elsewhere are public, and so fixed already.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::content::{self, AssetId, Blob, MimeType, Outcome};
use crate::transcript::{CallStatus, StopReason, Usage};

#[derive(Serialize)]
pub(super) struct Transcript {
    pub version: u64,
    pub messages: Vec<Message>,
    /// By the model's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub learned: BTreeMap<String, Learned>,
    /// By asset id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Base64>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(super) enum Message {
    User {
        content: Vec<Part>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text_cap: Option<TextCap>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        view_start: Option<ViewStart>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        reminder: bool,
    },
    Assistant(Reply),
    Tool {
        results: Vec<ToolResult>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub content: Vec<Item>,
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
    pub view_start: Option<ViewStart>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Item {
    #[serde(flatten)]
    pub piece: Piece,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Piece {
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
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        cut_off: bool,
        /// Only for a call that has no result yet.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unique_id: Option<String>,
    },
    Media {
        part: Box<Part>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub status: CallStatus,
    pub content: Vec<Part>,
    /// As JSON text, so that its depth does not add to the file's and pass the parser's limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structured: Option<String>,
    #[serde(default)]
    pub micros: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assets: Vec<AssetId>,
    /// For the id of each file that some caller may not have: how many callers, from the nearest one up, may.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub withheld: BTreeMap<String, usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegated: Option<Vec<Message>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_cap: Option<TextCap>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pause {
    pub arguments: String,
    pub awaits: Awaits,
    /// Release 0.1.1 did not write it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unique_id: Option<String>,
    /// The arguments that the host has changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub changed: BTreeSet<String>,
    /// What the paused delegate has learned, by the model's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub learned: BTreeMap<String, Learned>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Awaits {
    Decision,
    Delegate,
    Turn,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    /// In MCP's shape. Where `file` is set, its own bytes are empty.
    #[serde(flatten)]
    pub content: content::Part,
    /// The entry of `files` that has the bytes of this part, or of the stored media that it stands for.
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
    pub seen: Option<Seen>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<Stored>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub evicted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Rejection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region_of: Option<RegionOf>,
    /// The index of the part that a converter made this one of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub converted_from: Option<usize>,
    /// The index of the text that this part was taken out of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifted_from: Option<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub outcome: Outcome,
    pub reason: String,
    pub tokens: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The failure was the host's, so a later run tries again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pages: Option<ShownPages>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct ShownPages {
    pub count: usize,
    pub drawn: Vec<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Target {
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
pub(super) struct Stored {
    pub id: AssetId,
    pub mime_type: MimeType,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// Whether the part's `file` is a spare copy of what a store in memory was given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spare: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Rejection {
    pub id: AssetId,
    pub model: String,
    pub message: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct RegionOf {
    pub id: AssetId,
    pub region: Region,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Region {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// A limit that is missing is no limit.
#[derive(Serialize, Deserialize)]
pub(super) struct Window {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TextCap {
    pub bytes: usize,
    pub made_in: Window,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ViewStart {
    pub made_in: Window,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_prompt: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    pub unsummarised: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Learned {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vision: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub documents: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audio: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_files: Vec<(AssetId, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_images: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_image_side: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_image_bytes: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_request_bytes: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<usize>,
    pub token_percent: std::num::NonZeroUsize,
    pub most_tokens_taken: usize,
    pub most_bytes_taken: usize,
    pub most_images_taken: usize,
    pub guesses: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_rejected_image: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_rejected_sound: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubted: Option<RequestSize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RequestSize {
    pub tokens: usize,
    pub bytes: usize,
    pub images: usize,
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
