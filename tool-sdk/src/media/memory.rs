//! Bounds the memory of all work on files in the process, and keeps it within what the process may have.
//!
//! A job starts at once and claims memory as it learns what it needs, so a job that needs none never
//! queues. If a claim cannot be granted, the job gives up its thread, waits its turn and starts again.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::headroom;
use super::turns::{self, Chore};
use crate::content::{AssetId, Unusable};
use crate::sync::{blocking, lock};
use crate::text::Size;

pub(super) const MEBIBYTE: u64 = 1 << 20;
/// Jobs up to this size have a lane of their own, so that an icon never waits for photographs.
pub(super) const LARGEST_SMALL_JOB: u64 = 32 * MEBIBYTE;
/// What the deepest ordinary image takes: four 16-bit channels, their 8-bit copy, and some room.
const MOST_BYTES_PER_PIXEL: u64 = 14;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// Under a limit, a large job leaves this much to small ones and to the rest of the program.
const SPARE_BYTES: u64 = 64 * MEBIBYTE;
/// Under a limit, a job of this size is taken to fit.
const NEGLIGIBLE_BYTES: u64 = 8 * MEBIBYTE;

static SMALL: MemoryLane = MemoryLane::of_mebibytes(96);
static LARGE: MemoryLane = MemoryLane::of_mebibytes(416);

/// A queue for memory. It is served in order, and one permit is one mebibyte.
struct MemoryLane {
    capacity: u32,
    free: Semaphore,
    /// The bytes that its jobs have been granted. They may not have allocated them yet.
    promised: AtomicU64,
}

impl MemoryLane {
    const fn of_mebibytes(capacity: u32) -> Self {
        Self {
            capacity,
            free: Semaphore::const_new(capacity as usize),
            promised: AtomicU64::new(0),
        }
    }

    fn bytes(&self) -> u64 {
        u64::from(self.capacity) * MEBIBYTE
    }
}

/// What a job asks of a lane.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    bytes: u64,
    /// Whether the process has the memory only if no other large job runs.
    is_exclusive: bool,
}

impl Demand {
    /// The lane, and the permits that it takes there. A job past the lane's capacity runs alone too.
    fn place(self) -> (&'static MemoryLane, u32) {
        if self.is_exclusive {
            return (&LARGE, LARGE.capacity);
        }
        let lane = if self.bytes <= LARGEST_SMALL_JOB {
            &SMALL
        } else {
            &LARGE
        };
        (lane, self.bytes.min(lane.bytes()).div_ceil(MEBIBYTE) as u32)
    }
}

/// Why a job stops before its end.
pub(super) enum Halt {
    /// It has to start again once this is granted.
    Waits(Demand),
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
    holding: Mutex<Holding>,
    /// It is cancelled once nobody waits for the job.
    #[cfg_attr(
        not(any(feature = "office", feature = "pdf", feature = "svg")),
        expect(dead_code, reason = "only workers look")
    )]
    pub abandoned: CancellationToken,
}

struct Holding {
    grant: Option<Grant>,
    /// The largest claim that has succeeded since the job last started.
    claimed: u64,
}

struct Grant {
    demand: Demand,
    _permit: SemaphorePermit<'static>,
}

impl Grant {
    fn new(demand: Demand, permit: SemaphorePermit<'static>) -> Self {
        demand
            .place()
            .0
            .promised
            .fetch_add(demand.bytes, Ordering::SeqCst);
        Self {
            demand,
            _permit: permit,
        }
    }

    fn now(demand: Demand) -> Result<Self, Halt> {
        let (lane, permits) = demand.place();
        let permit = lane
            .free
            .try_acquire_many(permits)
            .map_err(|_| Halt::Waits(demand))?;
        Ok(Self::new(demand, permit))
    }

    async fn in_turn(demand: Demand) -> Result<Self, Unusable> {
        let (lane, permits) = demand.place();
        match timeout(LONGEST_WAIT, lane.free.acquire_many(permits)).await {
            Ok(Ok(permit)) => Ok(Self::new(demand, permit)),
            _ => Err(Unusable::Passing(format!(
                "the host was busy with other files for {LONGEST_WAIT:?}"
            ))),
        }
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.demand
            .place()
            .0
            .promised
            .fetch_sub(self.demand.bytes, Ordering::SeqCst);
    }
}

impl Memory {
    /// Makes sure that the job may hold `bytes` in all. `subject` says what needs them, for a note.
    pub(super) fn claim(&self, bytes: u64, subject: impl Fn() -> String) -> Result<(), Halt> {
        let refusal = |what_there_is: &str, most: u64| {
            let size = |bytes: u64| Size(bytes.try_into().unwrap_or(usize::MAX));
            format!(
                "{} would take about {} of memory, and {what_there_is} {}; make it smaller or simpler",
                subject(),
                size(bytes),
                size(most)
            )
        };
        if bytes > self.ceiling {
            return Err(refusal("the limit is", self.ceiling).into());
        }
        let mut holding = lock(&self.holding);
        if bytes <= holding.claimed {
            return Ok(());
        }
        let held = holding.grant.as_ref().map(|grant| grant.demand);
        let mut demand = held.unwrap_or(Demand {
            bytes,
            is_exclusive: false,
        });
        if held.is_none() || demand.bytes < bytes {
            (demand.bytes, holding.grant) = (bytes, None);
            holding.grant = Some(Grant::now(demand)?);
        }
        // It is asked after the grant, so that of two jobs that start together, at least one sees the other.
        if let Some(room) = room_for(bytes) {
            let [small, large] = [&SMALL, &LARGE].map(|lane| lane.promised.load(Ordering::SeqCst));
            let of_others = (small + large).saturating_sub(demand.bytes);
            let is_in_spare = bytes <= LARGEST_SMALL_JOB && small <= SPARE_BYTES && bytes <= room;
            if bytes + of_others > room && !is_in_spare && !demand.is_exclusive {
                holding.grant = None;
                return Err(Halt::Waits(Demand {
                    bytes,
                    is_exclusive: true,
                }));
            }
            if bytes > room {
                return Err(Unusable::Passing(refusal("the host can spare", room)).into());
            }
        }
        holding.claimed = bytes;
        Ok(())
    }
}

/// How much the process can spare for a job of this size; `None` if that need not be asked.
pub(super) fn room_for(bytes: u64) -> Option<u64> {
    let spare = if bytes > LARGEST_SMALL_JOB {
        SPARE_BYTES
    } else {
        NEGLIGIBLE_BYTES
    };
    let room = (bytes > NEGLIGIBLE_BYTES).then(headroom::bytes)??;
    Some(room.saturating_sub(spare))
}

/// Runs `job` off the async threads, as often as it takes for its claims to be granted.
pub(super) async fn within_bounds<T: Send + 'static>(
    max_source_pixels: u64,
    job: impl Fn(&Arc<Memory>) -> Result<T, Halt> + Clone + Send + 'static,
) -> Result<T, Unusable> {
    detached(run_until_granted(max_source_pixels, job)).await
}

/// The same, once no other job does this `chore` on the `file`.
#[cfg_attr(
    not(any(feature = "office", feature = "pdf")),
    expect(dead_code, reason = "pictures need no turn")
)]
pub(super) async fn in_its_turn<T: Send + 'static>(
    (file, chore): (AssetId, Chore),
    max_source_pixels: u64,
    job: impl Fn(&Arc<Memory>) -> Result<T, Halt> + Clone + Send + 'static,
) -> Result<T, Unusable> {
    detached(async move {
        let _turn = turns::wait(file, chore).await;
        run_until_granted(max_source_pixels, job).await
    })
    .await
}

/// In a task of its own, or a run that nobody polls would hold up the queue for everyone.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T, Unusable>> + Send + 'static,
) -> Result<T, Unusable> {
    if Handle::try_current().is_err() {
        return work.await;
    }
    let mut task = JoinSet::new();
    task.spawn(work.in_current_span());
    match task.join_next().await {
        Some(Ok(outcome)) => outcome,
        _ => Err(Unusable::Passing("the host is shutting down".to_owned())),
    }
}

async fn run_until_granted<T: Send + 'static>(
    max_source_pixels: u64,
    job: impl Fn(&Arc<Memory>) -> Result<T, Halt> + Clone + Send + 'static,
) -> Result<T, Unusable> {
    let ceiling = max_source_pixels
        .saturating_mul(MOST_BYTES_PER_PIXEL)
        .max(LARGE.bytes());
    let abandoned = CancellationToken::new();
    let _abandon_if_dropped = abandoned.clone().drop_guard();
    let mut grant = None;
    loop {
        let memory = Arc::new(Memory {
            ceiling,
            holding: Mutex::new(Holding { grant, claimed: 0 }),
            abandoned: abandoned.clone(),
        });
        let job = job.clone();
        match blocking(move || job(&memory)).await {
            Ok(output) => return Ok(output),
            Err(Halt::Fails(cause)) => return Err(cause),
            Err(Halt::Waits(demand)) => grant = Some(Grant::in_turn(demand).await?),
        }
    }
}
