//! CPU time and heap use of this process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use cpu_time::ProcessTime;

use crate::Outcome;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
/// Counting would slow the side that allocates more, so it is off while CPU time is taken.
static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static ALLOCATED: AtomicIsize = AtomicIsize::new(0);
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

fn count(change: isize) {
    if IS_COUNTING.load(Relaxed) {
        ALLOCATED.fetch_add(change.max(0), Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(change, Relaxed) + change, Relaxed);
    }
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

/// The megabytes that `work` allocates in all, and holds at its peak.
pub async fn heap<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<(f64, f64)> {
    [&ALLOCATED, &LIVE, &PEAK]
        .iter()
        .for_each(|counter| counter.store(0, Relaxed));
    IS_COUNTING.store(true, Relaxed);
    let outcome = work.await;
    IS_COUNTING.store(false, Relaxed);
    outcome.map(|_| {
        (
            ALLOCATED.load(Relaxed) as f64 / 1e6,
            PEAK.load(Relaxed) as f64 / 1e6,
        )
    })
}

/// The least CPU time of several runs, in milliseconds, over all threads and the kernel.
#[derive(Clone, Copy)]
pub struct Least(pub f64);

impl Least {
    pub const NONE: Self = Self(f64::INFINITY);

    pub async fn of<T>(&mut self, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        let start = ProcessTime::now();
        let output = work.await?;
        self.0 = self.0.min(start.elapsed().as_secs_f64() * 1e3);
        Ok(output)
    }
}

pub fn same_work<T: PartialEq + std::fmt::Debug>(ours: T, theirs: T) -> Outcome {
    if ours == theirs {
        Ok(())
    } else {
        Err(format!("the work differs: {ours:?} against {theirs:?}").into())
    }
}

/// The default limits, but for a pixel. The library finds what it has made of a file again by the
/// file and these limits, so a run that is repeated under new ones does all its work again.
pub fn fresh_limits() -> tool_sdk::Limits {
    static RUNS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    let limits = tool_sdk::Limits::default();
    let pixels =
        limits.max_source_pixels() + RUNS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    limits.with_max_source_pixels(pixels)
}
