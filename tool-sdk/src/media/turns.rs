//! Lets one job at a time do the same work on the same file, so that the others find it done or overdue.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use tokio::sync::{Mutex as Line, OwnedMutexGuard};

use crate::content::AssetId;
use crate::sync::lock;

/// A long search must not hold up a page that somebody else wants of the same file, so each has its own line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "pdf"), allow(dead_code, reason = "most are for PDFs"))]
pub(super) enum Chore {
    Reading,
    ReadingAll,
    Drawing,
}

type Lines = HashMap<(AssetId, Chore), Weak<Line<()>>>;

static LINES: LazyLock<Mutex<Lines>> = LazyLock::new(Mutex::default);

/// It is the caller's turn until the guard is dropped.
pub(super) async fn wait(file: AssetId, chore: Chore) -> OwnedMutexGuard<()> {
    let line = {
        let mut lines = lock(&LINES);
        lines.retain(|_, line| line.strong_count() > 0);
        let line = lines
            .get(&(file, chore))
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        lines.insert((file, chore), Arc::downgrade(&line));
        line
    };
    line.lock_owned().await
}
