//! The stored form of a transcript. Every release must open what any earlier one wrote.
//!
//! Version 1 holds a file's bytes in each part that has them. Version 2 holds them once, in `files`.
//! Version 3 adds `state`, a key for each stored file, and derived parts in a list of their own.
//! One set of types reads all three.

mod earlier;
mod format;
mod read;
mod state;
mod write;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::Transcript;
use crate::text::excerpt;

const VERSION: u64 = 3;

/// A newer version may have any shape, so the version is judged before the rest is read.
#[derive(Deserialize)]
#[serde(expecting = "a transcript: an object with `version` and `messages`")]
struct Envelope {
    version: u64,
    messages: Option<Value>,
    state: Option<Value>,
    /// In version 2.
    learned: Option<Value>,
    files: Option<Value>,
}

impl Serialize for Transcript {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write::transcript(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Transcript {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        open(Envelope::deserialize(deserializer)?)
            .map_err(|cause| D::Error::custom(excerpt(&cause, 400)))
    }
}

fn open(envelope: Envelope) -> Result<Transcript, String> {
    let version = envelope.version;
    if !(1..=VERSION).contains(&version) {
        return Err(format!(
            "the transcript has format version {version}, and this release reads up to version {VERSION}; upgrade tool-sdk"
        ));
    }
    let messages = envelope.messages.ok_or("missing field `messages`")?;
    let saved = format::SavedTranscript {
        version,
        messages: field("messages", messages)?,
        state: optional("state", envelope.state)?,
        files: optional("files", envelope.files)?,
    };
    let mut transcript = read::transcript(saved)?;
    earlier::restore_learned(optional("learned", envelope.learned)?, &mut transcript);
    Ok(transcript)
}

fn optional<T: DeserializeOwned + Default>(name: &str, value: Option<Value>) -> Result<T, String> {
    match value {
        Some(value) => field(&format!("{name}."), value),
        None => Ok(T::default()),
    }
}

fn field<T: DeserializeOwned>(name: &str, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{name}{error}"))
}
