//! Waits for code that is not ours, which may hang or panic.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Fuse;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

const GRACE: Duration = Duration::from_secs(2);

/// Why work did not finish.
pub(crate) enum Interruption {
    Cancelled,
    TimedOut(Duration),
    /// The text may hold secrets, so it is only for the host.
    Panicked(String),
}

/// Runs `work` until it ends, panics or is stopped. Work that can finish at once always does.
pub(crate) async fn guarded<T>(
    work: impl Future<Output = T>,
    stop: impl Future<Output = Interruption>,
) -> Result<T, Interruption> {
    let mut work = pin!(work.fuse());
    let outcome = tokio::select! {
        biased;
        outcome = AssertUnwindSafe(work.as_mut()).catch_unwind() => {
            outcome.map_err(|panic| Interruption::Panicked(panic_text(&*panic)))
        }
        interruption = stop => Err(interruption),
    };
    // Unfinished work may panic as it is dropped.
    let _ = catch_unwind(AssertUnwindSafe(|| work.set(Fuse::terminated())));
    outcome
}

/// A short time after a cancellation, for keeping what was done. All the waits that use one share it.
#[derive(Default)]
pub(crate) struct Grace {
    end: OnceLock<Instant>,
}

impl Grace {
    /// Runs `work` for at most `limit`, and only until this grace is over once it is cancelled.
    pub(crate) async fn wait<T>(
        &self,
        work: impl Future<Output = T>,
        limit: Duration,
        cancellation: &CancellationToken,
    ) -> Result<T, Interruption> {
        let is_over = async {
            cancellation.cancelled().await;
            let end = self.end.get_or_init(|| Instant::now() + GRACE);
            sleep_until(*end).await;
        };
        let stop = async {
            tokio::select! {
                () = is_over => Interruption::Cancelled,
                () = sleep(limit) => Interruption::TimedOut(limit),
            }
        };
        // Boxed, as the timers are large and would enlarge every future that waits like this.
        Box::pin(guarded(work, stop)).await
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    format!(
        "panicked: {}",
        text.unwrap_or("with a value that is not text")
    )
}
