//! Opens the files that results link to, for the user who made the call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use serde::Deserialize;

use super::download::{Download, LinkedFile, Loaded};
use crate::assets::{LINK_START, StoreAccess, Use};
use crate::content::{AssetId, MimeType};
use crate::error::Error;
use crate::sync::{blocking, lock};

/// The files that are being read, by their user and their id.
#[derive(Default)]
pub(super) struct OpenLinks(Mutex<HashMap<(String, AssetId), Weak<Loaded>>>);

impl OpenLinks {
    /// Another user's link is like one that does not exist.
    pub(super) async fn open(
        &self,
        uri: &str,
        user: &str,
        store: &StoreAccess<'_>,
    ) -> Result<Option<Download>, Error> {
        let Some(id) = uri.strip_prefix(LINK_START).and_then(|id| id.parse().ok()) else {
            return Ok(None);
        };
        let loaded = self.share(user, id);
        let file = loaded
            .get_or_try_init(|| load(id, user, store))
            .await?
            .clone();
        Ok(file.map(|file| Download {
            file,
            _loaded: loaded,
        }))
    }

    fn share(&self, user: &str, id: AssetId) -> Arc<Loaded> {
        let mut open = lock(&self.0);
        open.retain(|_, loaded| loaded.strong_count() > 0);
        let entry = open.entry((user.to_owned(), id)).or_default();
        let loaded = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&loaded);
        loaded
    }
}

async fn load(
    id: AssetId,
    user: &str,
    store: &StoreAccess<'_>,
) -> Result<Option<Arc<LinkedFile>>, Error> {
    let Some(granted) = store.granted(user, id, Use::ByLink).await? else {
        return Ok(load_format_1(id, user, store).await?.map(Arc::new));
    };
    let Some(file) = granted.load(store).await? else {
        return Ok(None);
    };
    let open = move || LinkedFile::new(file.data().clone(), 0, file.mime_type().clone());
    Ok(Some(Arc::new(blocking(open).await)))
}

/// A link of format 1 names an asset that holds this as a line, and then the file.
#[derive(Deserialize)]
struct LinkHeading {
    format: String,
    /// A hash of the user's name.
    owner: String,
    mime_type: MimeType,
}

async fn load_format_1(
    id: AssetId,
    user: &str,
    store: &StoreAccess<'_>,
) -> Result<Option<LinkedFile>, Error> {
    let Some(asset) = store.get(id).await? else {
        return Ok(None);
    };
    let owner = blake3::hash(user.as_bytes()).to_hex();
    let open = move || {
        let end = memchr::memchr(b'\n', asset.data())?;
        let heading: LinkHeading = serde_json::from_slice(&asset.data()[..end]).ok()?;
        let is_theirs = heading.format == "tool-sdk link 1" && heading.owner == *owner;
        is_theirs.then(|| LinkedFile::new(asset.data().clone(), end + 1, heading.mime_type))
    };
    Ok(blocking(open).await)
}
