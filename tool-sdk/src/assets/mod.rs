//! Storage by content id, for what has left the model's view.

mod folder;
mod memory;
#[cfg(feature = "s3")]
mod s3;

use std::sync::Arc;

use async_trait::async_trait;

use crate::content::{AssetId, Blob};
use crate::error::{Error, ErrorKind};

pub use folder::FolderStore;
pub use memory::MemoryStore;
#[cfg(feature = "s3")]
pub use s3::{S3Store, S3StoreBuilder};

/// Bytes with their content id. Their type is read from the bytes, so a store keeps nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asset(Blob);

impl Asset {
    /// Hashes `data`.
    pub fn new(data: impl Into<Blob>) -> Self {
        let data: Blob = data.into();
        data.id();
        Self(data.bare())
    }

    /// The content id.
    pub fn id(&self) -> AssetId {
        self.0.id()
    }

    /// The bytes.
    pub fn data(&self) -> &Blob {
        &self.0
    }

    /// Takes what a store read under `id`, unless it has been damaged since it was written.
    fn verified(id: AssetId, bytes: Vec<u8>) -> Result<Self, Error> {
        let damaged = || {
            Error::new(
                ErrorKind::Format,
                format!("asset {id} does not match its id; restore it from a backup, or delete it"),
            )
        };
        Some(Self::new(bytes))
            .filter(|asset| asset.id() == id)
            .ok_or_else(damaged)
    }
}

/// Keeps original images and long text, so that a model can recall them.
///
/// A store may be shared by any number of runs and processes. It makes no access checks: the
/// runtime only asks for ids that belong to the conversation.
#[async_trait]
pub trait AssetStore: Send + Sync {
    /// Keeps `asset`. Putting the same one again does no harm.
    async fn put(&self, asset: &Asset) -> Result<(), Error>;

    /// The asset with this id, or `None` if the store does not have it.
    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error>;
}

macro_rules! forward_store {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<T: AssetStore + ?Sized> AssetStore for $pointer {
            async fn put(&self, asset: &Asset) -> Result<(), Error> {
                (**self).put(asset).await
            }

            async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
                (**self).get(id).await
            }
        }
    )*};
}

forward_store!(Arc<T>, Box<T>, &T);

impl crate::content::Stored {
    /// The bytes of a released image, from memory or else from `store`.
    pub(crate) async fn load(&self, store: &dyn AssetStore) -> Result<Blob, String> {
        if let Some(data) = self.data() {
            return Ok(data);
        }
        match store.get(self.id).await {
            Ok(Some(asset)) => Ok(asset.data().clone()),
            Ok(None) => Err("the asset store no longer has it".to_owned()),
            Err(error) => {
                tracing::warn!(%error, "a stored image could not be read");
                Err("the asset store could not be read".to_owned())
            }
        }
    }
}
