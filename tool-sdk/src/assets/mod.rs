//! Stores for the files that have left a transcript, and the ways to a conversation's files by their ids.

mod access;
mod folder;
mod grants;
mod inventory;
mod lookup;
mod memory;
#[cfg(feature = "s3")]
mod s3;

use std::sync::Arc;

use async_trait::async_trait;

use crate::content::{AssetId, Blob};
use crate::error::{Error, ErrorKind};

pub(crate) use access::{DEFAULT_STORE_TIMEOUT, StoreAccess};
pub(crate) use grants::{LINK_START, ResultRoom, Use, UserFiles};
pub(crate) use lookup::{Files, Listed};

pub use folder::FolderStore;
pub use memory::MemoryStore;
#[cfg(feature = "s3")]
pub use s3::{S3Store, S3StoreBuilder};

/// Bytes with the id that a store keeps them under. Their type is read from the bytes, so a store keeps nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asset {
    key: AssetId,
    data: Blob,
}

impl Asset {
    /// Hashes `data`.
    pub fn new(data: impl Into<Blob>) -> Self {
        let data: Blob = data.into();
        Self::under(data.id(), &data)
    }

    pub(crate) fn under(key: AssetId, data: &Blob) -> Self {
        Self {
            key,
            data: data.bare(),
        }
    }

    /// The id to keep it under, which need not be the hash of the bytes: each conversation has its own copy of a file.
    pub fn id(&self) -> AssetId {
        self.key
    }

    /// The bytes.
    pub fn data(&self) -> &Blob {
        &self.data
    }

    /// Takes what a store read under `id`, unless it has been damaged since it was written.
    fn verified(id: AssetId, bytes: Vec<u8>) -> Result<Self, Error> {
        let damaged = || {
            Error::new(
                ErrorKind::Format,
                format!(
                    "asset {id} does not match its id; store it again, or restore it from a backup"
                ),
            )
        };
        let asset = Self::under(id, &bytes.into());
        (asset.is_record() || id.is_key_of(asset.data.id()))
            .then_some(asset)
            .ok_or_else(damaged)
    }

    fn is_record(&self) -> bool {
        self.data.starts_with(record_heading(self.key).as_bytes())
    }
}

/// A record is found by what it is about and not by its content, so its first line is its key.
fn record_heading(key: AssetId) -> String {
    format!("tool-sdk record {key}\n")
}

/// Keeps the files that have left a model's view, so that a transcript need not.
///
/// A store may be shared by any number of runs and processes. It makes no access checks: the
/// runtime only asks for ids that belong to the conversation.
///
/// Unless its [`retention`](Self::retention) is durable, a transcript keeps its own files up to the store's capacity, and is saved with them. Past that the oldest
/// move to the store, but never those that the caller is still to get. If the store fails, a file stays in the transcript, a warning is logged, and the store is tried once
/// more each turn. A delegate's files go to the store of the agent above it. Our stores mend a damaged file when the same bytes are stored again.
#[async_trait]
pub trait AssetStore: Send + Sync {
    /// Keeps `asset`. Putting the same one again does no harm.
    async fn put(&self, asset: &Asset) -> Result<(), Error>;

    /// The asset with this id, or `None` if the store does not have it.
    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error>;

    /// Removes the asset with this id. It is no error if the store does not have it.
    ///
    /// [`Transcript::delete_files`](crate::Transcript::delete_files) needs it. By default it fails.
    async fn delete(&self, id: AssetId) -> Result<(), Error> {
        Err(Error::config(format!(
            "this asset store cannot delete {id}; implement `AssetStore::delete` for it"
        )))
    }

    /// How long the store keeps what it is given. Unless a store says that it is
    /// [`Durable`](Retention::Durable), it is taken for one like the default [`MemoryStore`].
    fn retention(&self) -> Retention {
        Retention::InMemory(memory::DEFAULT_CAPACITY)
    }
}

/// How long an [`AssetStore`] keeps its assets, which decides what a transcript has to keep itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retention {
    /// They outlive the process, so a transcript only refers to them.
    Durable,
    /// The store keeps at most this many bytes, until the process ends. Each transcript therefore
    /// holds and saves its own files up to the same size, and hands the store only the oldest.
    InMemory(usize),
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

            async fn delete(&self, id: AssetId) -> Result<(), Error> {
                (**self).delete(id).await
            }

            fn retention(&self) -> Retention {
                (**self).retention()
            }
        }
    )*};
}

forward_store!(Arc<T>, Box<T>, &T);
