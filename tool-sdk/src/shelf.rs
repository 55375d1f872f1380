//! A map that keeps to a number of bytes, by letting go of what was put in longest ago.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

pub(crate) struct Shelf<K, V> {
    capacity: usize,
    /// Each with its age and its size.
    entries: HashMap<K, (V, u64, usize)>,
    by_age: BTreeMap<u64, K>,
    bytes: usize,
    clock: u64,
}

impl<K: Clone + Eq + Hash, V> Shelf<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            entries: HashMap::new(),
            by_age: BTreeMap::new(),
            bytes: 0,
            clock: 0,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|(value, ..)| value)
    }

    /// A value that is larger than the whole shelf is not kept.
    pub(crate) fn put(&mut self, key: K, value: V, size: usize) {
        if size > self.capacity {
            return;
        }
        self.remove(&key);
        self.clock += 1;
        self.bytes += size;
        self.by_age.insert(self.clock, key.clone());
        self.entries.insert(key, (value, self.clock, size));
        while self.bytes > self.capacity
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.remove(&oldest);
        }
    }

    pub(crate) fn remove(&mut self, key: &K) {
        if let Some((_, age, size)) = self.entries.remove(key) {
            self.by_age.remove(&age);
            self.bytes -= size;
        }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        self.entries.keys()
    }
}
