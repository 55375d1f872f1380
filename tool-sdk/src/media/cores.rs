//! Shares one file's tiles or pages among the processor's cores.

use std::iter::Enumerate;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex};
use std::thread;

use crate::sync::lock;

/// One file should not take over a large server.
const MOST_THREADS: usize = 4;

/// How many threads are worth having for this many tiles or pages.
pub(super) fn threads_for(items: usize) -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    CORES.min(MOST_THREADS).min(items).max(1)
}

/// Items that several threads take in turn, so that a slow one holds up no other.
pub(super) struct Queue<I>(Mutex<Enumerate<I>>);

impl<I: Iterator> Queue<I> {
    pub(super) fn new(items: I) -> Self {
        Self(Mutex::new(items.enumerate()))
    }

    /// The next item that no thread has had, with its index.
    pub(super) fn take(&self) -> Option<(usize, I::Item)> {
        lock(&self.0).next()
    }
}

/// What `work` makes of each item, in their order. One thread can make the next item while the others work.
pub(super) fn map<T, U: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    // This thread works too, so it does no harm if a helper cannot start.
    let helper_count = threads_for(items.len()) - 1;
    let queue = Queue::new(items);
    let share = || -> Vec<(usize, U)> {
        std::iter::from_fn(|| queue.take())
            .map(|(index, item)| (index, work(item)))
            .collect()
    };
    let mut outputs = thread::scope(|scope| {
        let helpers: Vec<_> = (0..helper_count)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, share).ok())
            .collect();
        let mut outputs = share();
        for helper in helpers {
            outputs.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        outputs
    });
    outputs.sort_by_key(|(index, _)| *index);
    outputs.into_iter().map(|(_, output)| output).collect()
}
