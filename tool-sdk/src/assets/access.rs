//! A store as the library uses it: no request hangs or panics, and a stalled store is waited for once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Asset, AssetStore};
use crate::content::AssetId;
use crate::error::{Error, ErrorKind};
use crate::sync::{Grace, Interruption};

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
