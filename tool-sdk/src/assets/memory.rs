//! The default store.

use std::fmt;
use std::sync::Mutex;

use async_trait::async_trait;

use super::{Asset, AssetStore, Retention};
use crate::content::AssetId;
use crate::error::{Error, ErrorKind};
use crate::shelf::Shelf;
use crate::sync::lock;
use crate::text::Size;

pub(super) const DEFAULT_CAPACITY: usize = 256 << 20;
/// About what keeping a record and the file that it is about takes, besides their bytes. A server may keep millions.
const AROUND_RECORD: usize = 1024;

/// Keeps assets in memory, 256 MiB by default. Past that the oldest go.
pub struct MemoryStore {
    capacity: usize,
    shelf: Mutex<Shelf<AssetId, Asset>>,
}

impl MemoryStore {
    /// A store that holds up to `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            shelf: Mutex::new(Shelf::new(capacity)),
        }
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new(DEFAULT_CAPACITY)
    }
}

#[async_trait]
impl AssetStore for MemoryStore {
    fn retention(&self) -> Retention {
        Retention::InMemory(self.capacity)
    }

    async fn put(&self, asset: &Asset) -> Result<(), Error> {
        let size = asset.data().len();
        if size > self.capacity {
            let message = format!(
                "an asset of {} does not fit a memory store of {}; enlarge it, or use a folder",
                Size(size),
                Size(self.capacity)
            );
            return Err(Error::new(ErrorKind::Io, message));
        }
        let weight = if asset.is_record() {
            (size + AROUND_RECORD).min(self.capacity)
        } else {
            size
        };
        lock(&self.shelf).put(asset.id(), asset.clone(), weight);
        Ok(())
    }

    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
        // A new `Asset`, so that what its user derives from the bytes does not stay in here.
        Ok(lock(&self.shelf)
            .get(&id)
            .map(|asset| Asset::under(id, asset.data())))
    }

    async fn delete(&self, id: AssetId) -> Result<(), Error> {
        lock(&self.shelf).remove(&id);
        Ok(())
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "MemoryStore({} of {})",
            Size(lock(&self.shelf).bytes()),
            Size(self.capacity)
        )
    }
}
