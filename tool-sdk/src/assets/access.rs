//! A store as the library uses it: no request hangs or panics, and a stalled store is waited for once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::{Asset, AssetStore, record_heading};
use crate::content::{AssetId, Blob, Media, StoredFile};
use crate::error::{Error, ErrorKind};
use crate::sync::{Grace, Interruption, blocking};

pub(crate) const DEFAULT_STORE_TIMEOUT: Duration = Duration::from_secs(60);

/// The requests of one job, such as a view or a report.
pub(crate) struct StoreAccess<'a> {
    store: &'a dyn AssetStore,
    timeout: Duration,
    cancellation: &'a CancellationToken,
    grace: Grace,
    has_stalled: AtomicBool,
}

impl<'a> StoreAccess<'a> {
    pub(crate) fn new(
        store: &'a dyn AssetStore,
        timeout: Duration,
        cancellation: &'a CancellationToken,
    ) -> Self {
        Self {
            store,
            timeout,
            cancellation,
            grace: Grace::default(),
            has_stalled: AtomicBool::new(false),
        }
    }

    pub(crate) async fn put(&self, asset: &Asset) -> Result<(), Error> {
        self.ask(async { self.store.put(asset).await }).await
    }

    pub(crate) async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
        self.ask(async { self.store.get(id).await }).await
    }

    pub(crate) async fn delete(&self, id: AssetId) -> Result<(), Error> {
        self.ask(async { self.store.delete(id).await }).await
    }

    /// Keeps `value` under a `key` that [`AssetId::of_record`] gave.
    #[cfg(feature = "mcp-server")]
    pub(crate) async fn put_record(
        &self,
        key: AssetId,
        value: &(impl serde::Serialize + Sync),
    ) -> Result<(), Error> {
        let mut bytes = record_heading(key).into_bytes();
        serde_json::to_writer(&mut bytes, value).map_err(|error| {
            Error::new(ErrorKind::Format, format!("cannot write a record: {error}"))
        })?;
        self.put(&Asset::under(key, &bytes.into())).await
    }

    pub(crate) async fn record<T: DeserializeOwned>(
        &self,
        key: AssetId,
    ) -> Result<Option<T>, Error> {
        let Some(asset) = self.get(key).await? else {
            return Ok(None);
        };
        let json = asset.data().strip_prefix(record_heading(key).as_bytes());
        serde_json::from_slice(json.unwrap_or_default()).map_err(|error| {
            Error::new(
                ErrorKind::Format,
                format!("the record {key} is damaged: {error}"),
            )
        })
    }

    /// The bytes of the file with this `id`, which the store has under `key`.
    pub(crate) async fn load(&self, id: AssetId, key: AssetId) -> Result<Option<Blob>, Error> {
        let Some(asset) = self.get(key).await? else {
            return Ok(None);
        };
        let data = asset.data().clone();
        // A key has only half of the id.
        let is_it = move || (data.id() == id).then_some(data);
        Ok(if asset.data().has_id() {
            is_it()
        } else {
            blocking(is_it).await
        })
    }

    /// The bytes of a part's media, from the part or else from the store; or why there are none.
    pub(crate) async fn load_media(&self, media: Media<'_>) -> Result<Blob, String> {
        let StoredFile { id, key, .. } = match media {
            Media::Live(data) => return Ok(data.clone()),
            Media::Refused(cause) => return Err(cause.to_owned()),
            Media::Stored(stored) => stored,
        };
        match self.load(*id, *key).await {
            Ok(Some(data)) => Ok(data),
            Ok(None) => Err("the asset store no longer has it".to_owned()),
            Err(error) => {
                tracing::warn!(%error, "a stored file could not be read");
                Err("the asset store could not be read".to_owned())
            }
        }
    }

    async fn ask<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        if self.has_stalled.load(Ordering::Relaxed) {
            return Err(self.too_slow());
        }
        match self
            .grace
            .wait(request, self.timeout, self.cancellation)
            .await
        {
            Ok(answer) => answer,
            Err(Interruption::Cancelled) => Err(Error::cancelled()),
            Err(Interruption::TimedOut(_)) => {
                self.has_stalled.store(true, Ordering::Relaxed);
                Err(self.too_slow())
            }
            Err(Interruption::Panicked(text)) => {
                Err(Error::new(ErrorKind::Io, "the asset store panicked").with_source(text))
            }
        }
    }

    fn too_slow(&self) -> Error {
        let message = format!(
            "the asset store did not answer within {:?}; try again, or raise `store_timeout`",
            self.timeout
        );
        Error::new(ErrorKind::Timeout, message)
    }
}
