//! The id of a file or a text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};

/// Names bytes by their content: the first 128 bits of their BLAKE3 hash, as 32 hex digits.
///
/// Parsing takes nothing else, so an id is always safe as a file name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AssetId(u128);

impl AssetId {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut digest = [0; 16];
        blake3::Hasher::new()
            .update(bytes)
            .finalize_xof()
            .fill(&mut digest);
        Self(u128::from_be_bytes(digest))
    }

    /// The digits that a model is shown. It copies them more reliably than all 32.
    pub(crate) fn short(self) -> IdPrefix {
        IdPrefix::of(self, IdPrefix::SHORTEST)
    }

    /// A key for a record about these `subjects`. No file has it, so nobody can plant a record by having a file stored.
    pub(crate) fn of_record(subjects: &[&str]) -> Self {
        Self::of(format!("tool-sdk record {}", serde_json::json!(subjects)).as_bytes())
    }

    /// The key for a copy of this file that no other conversation has, so that it can be deleted alone.
    pub(crate) fn new_key(self) -> Self {
        self.key_for(uuid::Uuid::new_v4().as_bytes())
    }

    /// The key for the copy of this file that belongs to `owner`. Its first half is the id's, by which a store can tell damage.
    pub(crate) fn key_for(self, owner: &[u8]) -> Self {
        let half = self.0 >> 64;
        let Self(owners) = Self::of(&[&half.to_be_bytes(), owner].concat());
        Self(half << 64 | owners >> 64)
    }

    /// Whether it is the id of that `file`, or a key for a copy of it.
    pub(crate) fn is_key_of(self, file: Self) -> bool {
        self.0 >> 64 == file.0 >> 64
    }
}

/// The first digits of an id, as a model is shown them or writes them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct IdPrefix {
    value: u128,
    digits: usize,
}

impl IdPrefix {
    /// Two of a thousand files share this many in one conversation of ten thousand. They are then asked for whole.
    const SHORTEST: usize = 8;
    const WHOLE: usize = 32;

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_hex = (Self::SHORTEST..=Self::WHOLE).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let value = u128::from_str_radix(text, 16).ok().filter(|_| is_hex)?;
        Some(Self {
            value,
            digits: text.len(),
        })
    }

    pub(crate) fn whole(id: AssetId) -> Self {
        Self::of(id, Self::WHOLE)
    }

    fn of(id: AssetId, digits: usize) -> Self {
        Self {
            value: id.0 >> (4 * (Self::WHOLE - digits)),
            digits,
        }
    }

    pub(crate) fn starts(self, id: AssetId) -> bool {
        self == Self::of(id, self.digits)
    }

    pub(crate) fn as_whole(self) -> Option<AssetId> {
        (self.digits == Self::WHOLE).then_some(AssetId(self.value))
    }
}

impl fmt::Display for IdPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:01$x}", self.value, self.digits)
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
