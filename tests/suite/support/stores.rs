//! Asset stores as a user might write them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use tool_sdk::{Asset, AssetId, AssetStore, Error, ErrorKind, Retention, async_trait};

/// Keeps copies, as a database would, of assets up to a size. It cannot delete.
pub struct Table {
    largest: usize,
    retention: Retention,
    rows: Mutex<HashMap<AssetId, Vec<u8>>>,
    puts: AtomicUsize,
}

impl Table {
    pub fn taking(largest: usize) -> Self {
        Self {
            largest,
            retention: tool_sdk::MemoryStore::default().retention(),
            rows: Mutex::default(),
            puts: AtomicUsize::new(0),
        }
    }

    pub fn durable(self) -> Self {
        Self {
            retention: Retention::Durable,
            ..self
        }
    }

    pub fn puts(&self) -> usize {
        self.puts.load(Ordering::SeqCst)
    }

    pub fn has(&self, data: &[u8]) -> bool {
        self.rows.lock().unwrap().values().any(|row| row == data)
    }
}

#[async_trait]
impl AssetStore for Table {
    fn retention(&self) -> Retention {
        self.retention
    }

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
