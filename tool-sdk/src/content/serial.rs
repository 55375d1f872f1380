//! A number that tells things apart within one process.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Serial(u64);

/// Tells runs apart. A shortage of time or memory stands only for the run that it happened in.
pub(crate) type RunId = Serial;

impl Default for Serial {
    /// One that nothing else has.
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}
