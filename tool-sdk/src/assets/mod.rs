//! Storage by content id, for what has left the model's view.

mod access;
mod catalog;
mod folder;
mod memory;
#[cfg(feature = "s3")]
mod s3;

use std::sync::Arc;

use async_trait::async_trait;

use crate::content::{AssetId, Blob, Kept, Stored};
use crate::error::{Error, ErrorKind};

pub(crate) use access::StoreAccess;
pub(crate) use catalog::{Catalog, EarlierMessages, Held, Listed, Offer, Stray, load_media};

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
                format!(
                    "asset {id} does not match its id; store it again, or restore it from a backup"
                ),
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
    /// keeps and saves its own newest assets, up to the same size.
    InMemory(usize),
}

impl Retention {
    /// What a transcript keeps of bytes that the store has taken.
    pub(crate) fn kept(self, data: Blob) -> Kept {
        match self {
            Self::Durable => Kept::Nothing,
            Self::InMemory(_) => Kept::SpareCopy(data),
        }
    }

    /// The bytes of stored media, if this store would keep them better than they are kept now.
    pub(crate) fn awaited(self, stored: &Stored) -> Option<&Blob> {
        match &stored.kept {
            Kept::OnlyCopy(data) => Some(data),
            Kept::SpareCopy(data) if self == Self::Durable => Some(data),
            Kept::SpareCopy(_) | Kept::Nothing => None,
        }
    }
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

            fn retention(&self) -> Retention {
                (**self).retention()
            }
        }
    )*};
}

forward_store!(Arc<T>, Box<T>, &T);
