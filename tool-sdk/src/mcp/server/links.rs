//! Files that a client fetches apart from a result, which only the user who made the call can read.
//!
//! A link names an asset that holds a line about its owner, and then the file. Replicas thus need no
//! secret in common. It holds a copy and no reference, so one that a user forges leads only to what they wrote.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::assets::{Asset, AssetStore, StoreAccess};
use crate::content::{AssetId, Blob, Content, MimeType, Nature, Part, Resource};
use crate::error::Error;
use crate::run::{Limits, RunContext};
use crate::sync::blocking;

const SCHEME: &str = "tool-sdk://file/";
const FORMAT: &str = "tool-sdk link 1";

#[derive(Serialize, Deserialize)]
struct Heading {
    format: String,
    /// A hash of the user's name.
    owner: String,
    mime_type: String,
}

/// The links of one user.
pub(super) struct Links<'a> {
    store: Option<Arc<dyn AssetStore>>,
    owner: String,
    cx: &'a RunContext,
}

impl<'a> Links<'a> {
    /// `cx` must have been forwarded for, since only that reaches the store through any wrapper.
    pub(super) fn new(user: &str, cx: &'a RunContext) -> Self {
        let owner = blake3::hash(user.as_bytes()).to_hex().to_string();
        Self {
            store: cx.catalog().store(),
            owner,
            cx,
        }
    }

    fn access(&self) -> Option<StoreAccess<'_>> {
        let timeout = Limits::default().store_timeout();
        Some(StoreAccess::new(
            self.store.as_deref()?,
            timeout,
            self.cx.cancellation(),
        ))
    }

    pub(super) async fn load(&self, id: AssetId) -> Result<Option<Blob>, Error> {
        let Some(store) = self.access() else {
            return Ok(None);
        };
        Ok(store.get(id).await?.map(|asset| asset.data().clone()))
    }

    /// A link to the file or the text of `part`, or a note if there can be none.
    pub(super) async fn offer(&self, name: &str, part: &Part) -> Content {
        let missing = || {
            Content::from(format!(
                "[There is no link to {name}: it could not be stored.]"
            ))
        };
        let (Some(store), Some(data)) = (self.access(), part.bytes()) else {
            return missing();
        };
        let declared = match part.content() {
            Content::Resource(file) => file.mime_type().cloned(),
            _ => None,
        };
        let owner = self.owner.clone();
        let seal = move || {
            let mime_type = declared.unwrap_or_else(|| type_of(&data));
            let heading = Heading {
                format: FORMAT.to_owned(),
                owner,
                mime_type: mime_type.as_str().to_owned(),
            };
            (
                Asset::new([json!(heading).to_string().as_bytes(), b"\n", &data].concat()),
                mime_type,
            )
        };
        let (asset, mime_type) = blocking(seal).await;
        if let Err(error) = store.put(&asset).await {
            tracing::warn!(%error, "a file for an MCP client could not be stored");
            return missing();
        }
        Resource::link(format!("{SCHEME}{}", asset.id()), name)
            .with_mime_type(mime_type)
            .into()
    }

    /// The contents for `resources/read`. Another user's link is like one that does not exist.
    pub(super) async fn read(&self, uri: &str) -> Result<Option<Value>, Error> {
        let Some(id) = uri.strip_prefix(SCHEME).and_then(|id| id.parse().ok()) else {
            return Ok(None);
        };
        let Some(sealed) = self.load(id).await? else {
            return Ok(None);
        };
        let (uri, owner) = (uri.to_owned(), self.owner.clone());
        let open = move || {
            let end = memchr::memchr(b'\n', &sealed)?;
            let heading: Heading = serde_json::from_slice(&sealed[..end]).ok()?;
            if heading.format != FORMAT || heading.owner != owner {
                return None;
            }
            let mut contents = json!({"uri": uri, "mimeType": heading.mime_type});
            let data = &sealed[end + 1..];
            match std::str::from_utf8(data) {
                Ok(text) if is_text(&heading.mime_type) => contents["text"] = text.into(),
                _ => contents["blob"] = Blob::from(data.to_vec()).encode_base64().into(),
            }
            Some(contents)
        };
        Ok(blocking(open).await)
    }
}

fn is_text(mime_type: &str) -> bool {
    mime_type.starts_with("text/") || mime_type.ends_with("json")
}

fn type_of(data: &Blob) -> MimeType {
    match data.nature() {
        Nature::Typed(mime_type) => mime_type.clone(),
        Nature::Text => "text/plain".into(),
        Nature::Unknown => "application/octet-stream".into(),
    }
}
