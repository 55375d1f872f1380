//! The default store.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Mutex;

use async_trait::async_trait;

use super::{Asset, AssetStore, Retention};
use crate::content::AssetId;
use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::text::Size;

pub(super) const DEFAULT_CAPACITY: usize = 256 << 20;

/// Keeps assets in memory, 256 MiB by default. Past that the oldest go.
pub struct MemoryStore {
    capacity: usize,
    shelf: Mutex<Shelf>,
}

#[derive(Default)]
struct Shelf {
    by_age: BTreeMap<u64, Asset>,
    ages: HashMap<AssetId, u64>,
    bytes: usize,
    clock: u64,
}

impl MemoryStore {
    /// A store that holds up to `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            shelf: Mutex::default(),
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
        let shelf = &mut *lock(&self.shelf);
        shelf.clock += 1;

        let earlier = shelf
            .ages
            .insert(asset.id(), shelf.clock)
            .and_then(|age| shelf.by_age.remove(&age));
        shelf.bytes += if earlier.is_some() { 0 } else { size };
        shelf
            .by_age
            .insert(shelf.clock, earlier.unwrap_or_else(|| asset.clone()));
        while shelf.bytes > self.capacity
            && let Some((_, oldest)) = shelf.by_age.pop_first()
        {
            shelf.ages.remove(&oldest.id());
            shelf.bytes -= oldest.data().len();
        }
        Ok(())
    }

    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
        let shelf = lock(&self.shelf);
        // A new `Asset`, so that what its user derives from the bytes does not stay in here.
        Ok(shelf
            .ages
            .get(&id)
            .and_then(|age| shelf.by_age.get(age))
            .map(|asset| Asset::new(asset.data().clone())))
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "MemoryStore({} of {})",
            Size(lock(&self.shelf).bytes),
            Size(self.capacity)
        )
    }
}
