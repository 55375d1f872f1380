//! Asset stores as a user might write them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use tool_sdk::{Asset, AssetId, AssetStore, Error, ErrorKind, async_trait};

/// Keeps copies, as a database would, of assets up to a size. It has only the required methods.
pub struct Table {
    largest: usize,
    rows: Mutex<HashMap<AssetId, Vec<u8>>>,
    puts: AtomicUsize,
}

impl Table {
    pub fn taking(largest: usize) -> Self {
        Self {
            largest,
            rows: Mutex::default(),
            puts: AtomicUsize::new(0),
        }
    }

    pub fn puts(&self) -> usize {
        self.puts.load(Ordering::SeqCst)
    }

    pub fn has(&self, id: AssetId) -> bool {
        self.rows.lock().unwrap().contains_key(&id)
    }
}

#[async_trait]
impl AssetStore for Table {
    async fn put(&self, asset: &Asset) -> Result<(), Error> {
        self.puts.fetch_add(1, Ordering::SeqCst);
        if asset.data().len() > self.largest {
            return Err(Error::new(ErrorKind::Io, "too large for a row"));
        }
        self.rows
            .lock()
            .unwrap()
            .insert(asset.id(), asset.data().to_vec());
        Ok(())
    }

    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
        Ok(self.rows.lock().unwrap().get(&id).cloned().map(Asset::new))
    }
}
