//! The stored form of a transcript. Every release must open what any earlier one wrote, so these
//! types change only by gaining optional fields, or together with `VERSION` and a migration.

use std::sync::Arc;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{
    CallStatus, Item, Message, Piece, Reply, StopReason, ToolCall, ToolResult, Transcript, Usage,
};
use crate::content::{AssetId, Blob, Part, ToolResponse, Trace};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a transcript: an object with `version` and `messages`")]
struct Envelope<M> {
    version: u64,
    messages: M,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum SavedMessage {
    User {
        content: Vec<SavedPart>,
    },
    Assistant {
        content: Vec<SavedItem>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        model: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stop_reason: Option<StopReason>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        provider_stop_reason: Option<String>,
        #[serde(default)]
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        state: Option<Value>,
    },
    Tool {
        results: Vec<SavedResult>,
    },
}

#[derive(Serialize, Deserialize)]
struct SavedItem {
    #[serde(flatten)]
    piece: SavedPiece,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum SavedPiece {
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
    },
}

#[derive(Serialize, Deserialize)]
struct SavedResult {
    call_id: String,
    name: String,
    status: CallStatus,
    content: Vec<SavedPart>,
    /// As JSON text, so that its depth does not add to the file's and pass the parser's limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    structured: Option<String>,
    #[serde(default)]
    micros: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    assets: Vec<AssetId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delegated: Option<Vec<SavedMessage>>,
}

#[derive(Serialize, Deserialize)]
struct SavedPart {
    #[serde(flatten)]
    part: Part,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trace: Option<Box<Trace>>,
    /// The bytes of a released image that were still in memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stored_data: Option<Base64>,
}

struct Base64(Blob);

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

fn save_parts(parts: &[Part]) -> Vec<SavedPart> {
    let save = |part: &Part| SavedPart {
        part: part.clone(),
        trace: part.trace.clone(),
        stored_data: part.stored().and_then(|stored| stored.data()).map(Base64),
    };
    parts.iter().map(save).collect()
}

fn load_parts<T: FromIterator<Part>>(parts: Vec<SavedPart>) -> T {
    let load = |SavedPart {
                    mut part,
                    mut trace,
                    stored_data,
                }| {
        if let (Some(stored), Some(Base64(data))) = (
            trace.as_mut().and_then(|trace| trace.stored.as_mut()),
            stored_data,
        ) {
            stored.weak = data.downgrade();
            stored.loaded = Some(data);
        }
        part.trace = trace;
        part
    };
    parts.into_iter().map(load).collect()
}

impl From<&Item> for SavedItem {
    fn from(item: &Item) -> Self {
        let piece = match item.piece.clone() {
            Piece::Text(text) => SavedPiece::Text { text },
            Piece::Reasoning(text) => SavedPiece::Reasoning { text },
            Piece::Call(call) => {
                let [id, name, arguments] =
                    [call.id(), call.name(), call.arguments()].map(str::to_owned);
                SavedPiece::Call {
                    id,
                    name,
                    arguments,
                    cut_off: call.is_cut_off(),
                }
            }
        };
        Self {
            piece,
            state: item.state.clone(),
        }
    }
}

impl From<SavedPiece> for Piece {
    fn from(piece: SavedPiece) -> Self {
        match piece {
            SavedPiece::Text { text } => Self::Text(text),
            SavedPiece::Reasoning { text } => Self::Reasoning(text),
            SavedPiece::Call {
                id,
                name,
                arguments,
                cut_off,
            } => {
                let call = ToolCall::new(id, name, arguments);
                Self::Call(if cut_off { call.cut_off() } else { call })
            }
        }
    }
}

impl From<&ToolResult> for SavedResult {
    fn from(result: &ToolResult) -> Self {
        Self {
            call_id: result.call_id().to_owned(),
            name: result.name().to_owned(),
            status: result.status(),
            content: save_parts(result.response().parts()),
            structured: result.response().structured().map(Value::to_string),
            micros: result.duration().as_micros().try_into().unwrap_or(u64::MAX),
            assets: result.assets().to_vec(),
            delegated: result
                .delegated()
                .map(|transcript| transcript.iter().map(Into::into).collect()),
        }
    }
}

impl From<SavedResult> for ToolResult {
    fn from(saved: SavedResult) -> Self {
        let structured = saved
            .structured
            .and_then(|text| serde_json::from_str(&text).ok());
        let response = load_parts::<ToolResponse>(saved.content).with_structured(structured);
        let mut result = Self::with_status(
            &ToolCall::new(saved.call_id, saved.name, ""),
            saved.status,
            response,
        );
        let fields = Arc::make_mut(&mut result.0);
        fields.duration = Duration::from_micros(saved.micros);
        fields.assets = saved.assets;
        fields.delegated = saved.delegated.map(Transcript::from_iter);
        result
    }
}

impl From<&Message> for SavedMessage {
    fn from(message: &Message) -> Self {
        match message {
            Message::User(prompt) => Self::User {
                content: save_parts(prompt.parts()),
            },
            Message::Assistant(reply) => Self::Assistant {
                content: reply.items().iter().map(Into::into).collect(),
                model: reply.model().to_owned(),
                stop_reason: reply.explicit_stop_reason(),
                provider_stop_reason: reply.provider_stop_reason().map(str::to_owned),
                usage: reply.usage(),
                state: reply.state().cloned(),
            },
            Message::Results(results) => Self::Tool {
                results: results.iter().map(Into::into).collect(),
            },
        }
    }
}

impl From<SavedMessage> for Message {
    fn from(saved: SavedMessage) -> Self {
        match saved {
            SavedMessage::User { content } => Self::User(load_parts(content)),
            SavedMessage::Assistant {
                content,
                model,
                stop_reason,
                provider_stop_reason,
                usage,
                state,
            } => {
                let reply = Reply::default()
                    .with_model(model)
                    .with_usage(usage)
                    .with_provider_stop_reason(provider_stop_reason);
                let reply = content.into_iter().fold(reply, |reply, item| {
                    reply.with_item(item.piece.into(), item.state)
                });
                let reply = stop_reason.into_iter().fold(reply, Reply::with_stop_reason);
                Self::Assistant(state.into_iter().fold(reply, Reply::with_state))
            }
            SavedMessage::Tool { results } => {
                Self::Results(results.into_iter().map(Into::into).collect())
            }
        }
    }
}

impl Serialize for Transcript {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Envelope {
            version: VERSION,
            messages: self
                .iter()
                .map(SavedMessage::from)
                .collect::<Vec<SavedMessage>>(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Transcript {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The messages of a newer version may have any shape, so the version is judged first.
        let Envelope { version, messages } = Envelope::<Option<Value>>::deserialize(deserializer)?;
        if version != VERSION {
            return Err(D::Error::custom(format!(
                "the transcript has format version {version}, and this release reads version {VERSION}; upgrade tool-sdk"
            )));
        }
        let messages: Vec<SavedMessage> = serde_path_to_error::deserialize(
            messages.ok_or_else(|| D::Error::missing_field("messages"))?,
        )
        .map_err(|error| {
            D::Error::custom(crate::text::excerpt(&format!("messages{error}"), 400))
        })?;
        Ok(Self::from_iter(messages))
    }
}
