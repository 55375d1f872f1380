//! Bounds the memory of all work on pixels in the process.
//!
//! A job starts at once and claims memory as it learns what it needs, so a job that needs none never
//! queues. If a claim cannot be granted, the job gives up its thread, waits its turn and starts again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracing::Instrument;

use crate::content::Unusable;
use crate::sync::{blocking, lock};
use crate::text::Size;

pub(super) const MEBIBYTE: u64 = 1 << 20;
/// Jobs up to this size have a lane of their own, so that an icon never waits for photographs.
const LARGEST_SMALL_JOB: u64 = 32 * MEBIBYTE;
/// What the deepest ordinary image takes: four 16-bit channels, their 8-bit copy, and some room.
const MOST_BYTES_PER_PIXEL: u64 = 14;
const LONGEST_WAIT: Duration = Duration::from_secs(300);

static SMALL: MemoryLane = MemoryLane::of_mebibytes(96);
static LARGE: MemoryLane = MemoryLane::of_mebibytes(416);

/// A queue for memory. It is served in order, and one permit is one mebibyte.
struct MemoryLane {
    capacity: u32,
    free: Semaphore,
}

impl MemoryLane {
    const fn of_mebibytes(capacity: u32) -> Self {
        Self {
            capacity,
            free: Semaphore::const_new(capacity as usize),
        }
    }

    fn bytes(&self) -> u64 {
        u64::from(self.capacity) * MEBIBYTE
    }

    /// The lane for a claim, and the permits that it takes. One past the capacity runs alone.
    fn of(bytes: u64) -> (&'static Self, u32) {
        let lane = if bytes <= LARGEST_SMALL_JOB {
            &SMALL
        } else {
            &LARGE
        };
        (lane, bytes.min(lane.bytes()).div_ceil(MEBIBYTE) as u32)
    }
}

/// Why a job stops before its end.
pub(super) enum Halt {
    /// It has to start again once it has this many bytes.
    Waits(u64),
    Fails(Unusable),
}

impl From<Unusable> for Halt {
    fn from(cause: Unusable) -> Self {
        Self::Fails(cause)
    }
}

impl From<String> for Halt {
    fn from(cause: String) -> Self {
        Self::Fails(Unusable::Lasting(cause))
    }
}

/// What one job may use, until it is dropped.
pub(super) struct Memory {
    ceiling: u64,
    grant: Mutex<Option<Grant>>,
}

struct Grant {
    bytes: u64,
    _permit: SemaphorePermit<'static>,
}

impl Memory {
    /// Makes sure that the job may hold `bytes` in all. `subject` says what needs them, for a note.
    pub(super) fn claim(&self, bytes: u64, subject: impl Fn() -> String) -> Result<(), Halt> {
        let size = |bytes: u64| Size(bytes.try_into().unwrap_or(usize::MAX));
        if bytes > self.ceiling {
            let (subject, bytes, ceiling) = (subject(), size(bytes), size(self.ceiling));
            return Err(format!(
                "{subject} would take about {bytes} of memory, and the limit is {ceiling}; make it smaller or simpler"
            )
            .into());
        }
        let mut grant = lock(&self.grant);
        if grant.as_ref().is_none_or(|grant| grant.bytes < bytes) {
            *grant = None;
            let (lane, permits) = MemoryLane::of(bytes);
            let permit = lane
                .free
                .try_acquire_many(permits)
                .map_err(|_| Halt::Waits(bytes))?;
            *grant = Some(Grant {
                bytes,
                _permit: permit,
            });
        }
        Ok(())
    }
}

/// Runs `job` off the async threads, as often as it takes for its claims to be granted.
pub(super) async fn within_bounds<T: Send + 'static>(
    max_source_pixels: u64,
    job: impl Fn(&Arc<Memory>) -> Result<T, Halt> + Clone + Send + 'static,
) -> Result<T, Unusable> {
    let ceiling = max_source_pixels
        .saturating_mul(MOST_BYTES_PER_PIXEL)
        .max(LARGE.bytes());
    let work = run_until_granted(ceiling, job);
    if Handle::try_current().is_err() {
        return work.await;
    }
    // In a task of its own, or a run that nobody polls would hold up the queue for everyone.
    let mut task = JoinSet::new();
    task.spawn(work.in_current_span());
    match task.join_next().await {
        Some(Ok(outcome)) => outcome,
        _ => Err(Unusable::Passing("the host is shutting down".to_owned())),
    }
}

async fn run_until_granted<T: Send + 'static>(
    ceiling: u64,
    job: impl Fn(&Arc<Memory>) -> Result<T, Halt> + Clone + Send + 'static,
) -> Result<T, Unusable> {
    let mut grant = None;
    loop {
        let memory = Arc::new(Memory {
            ceiling,
            grant: Mutex::new(grant),
        });
        let job = job.clone();
        match blocking(move || job(&memory)).await {
            Ok(output) => return Ok(output),
            Err(Halt::Fails(cause)) => return Err(cause),
            Err(Halt::Waits(bytes)) => grant = Some(wait_for(bytes).await?),
        }
    }
}

async fn wait_for(bytes: u64) -> Result<Grant, Unusable> {
    let (lane, permits) = MemoryLane::of(bytes);
    match timeout(LONGEST_WAIT, lane.free.acquire_many(permits)).await {
        Ok(Ok(permit)) => Ok(Grant {
            bytes,
            _permit: permit,
        }),
        _ => Err(Unusable::Passing(format!(
            "the host was busy with other images for {LONGEST_WAIT:?}"
        ))),
    }
}
