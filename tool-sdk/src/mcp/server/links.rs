//! Files that a client fetches apart from a result, which only the user who made the call can read.
//!
//! A link names an asset that holds a line about its owner, and then the file. Replicas thus need no
//! secret in common. It holds a copy and no reference, so one that a user forges leads only to what they wrote.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::assets::{Asset, StoreAccess};
use crate::content::{Blob, Content, Part, Resource};
use crate::error::Error;
use crate::run::{RunContext, Settings};
use crate::sync::blocking;

const SCHEME: &str = "tool-sdk://file/";
const FORMAT: &str = "tool-sdk link 1";

#[derive(Serialize, Deserialize)]
struct LinkHeading {
    format: String,
    /// A hash of the user's name.
    owner: String,
    mime_type: String,
}

/// The links of one user.
pub(super) struct Links<'a> {
    store: StoreAccess<'a>,
    user: &'a str,
}

impl<'a> Links<'a> {
    pub(super) fn new(user: &'a str, settings: &'a Settings, cx: &'a RunContext) -> Self {
        Self {
            store: settings.store_for(cx),
            user,
        }
    }

    fn owner(&self) -> String {
        blake3::hash(self.user.as_bytes()).to_hex().to_string()
    }

    /// Keeps the file of `part` where this user's later calls find it by its id, and gives the label that says so.
    pub(super) async fn keep(&self, part: &Part) -> Option<String> {
        let (file, info) = part.file().zip(part.file_info())?;
        let key = info.id().key_for(self.user.as_bytes());
        if let Err(error) = self.store.put(&Asset::under(key, file.data())).await {
            tracing::warn!(%error, "a file for an MCP client could not be stored, so it has no id");
            return None;
        }
        Some(format!("[{} {} ({info}):]", part.kind().title(), info.id()))
    }

    /// A link to the file or the text of `part`, or a note if there can be none.
    pub(super) async fn offer(&self, name: &str, part: &Part) -> Content {
        let missing = || {
            Content::from(format!(
                "[There is no link to {name}: it could not be stored.]"
            ))
        };
        let Some(data) = part.bytes() else {
            return missing();
        };
        let declared = match part.content() {
            Content::Resource(file) => file.mime_type().cloned(),
            Content::File(file) => Some(file.mime_type().clone()),
            _ => None,
        };
        let owner = self.owner();
        let seal = move || {
            let mime_type = declared.unwrap_or_else(|| data.nature().mime_type(None));
            let heading = LinkHeading {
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
        if let Err(error) = self.store.put(&asset).await {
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
        let Some(sealed) = self.store.get(id).await? else {
            return Ok(None);
        };
        let (uri, owner) = (uri.to_owned(), self.owner());
        let open = move || {
            let sealed = sealed.data();
            let end = memchr::memchr(b'\n', sealed)?;
            let heading: LinkHeading = serde_json::from_slice(&sealed[..end]).ok()?;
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
