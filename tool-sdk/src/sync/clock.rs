//! A timeout that stands still while a person is being asked.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// Clones are the same clock.
#[derive(Clone, Default)]
pub(crate) struct Clock {
    /// How many reasons it has to stand still.
    stops: watch::Sender<usize>,
}

impl Clock {
    /// Ends once the clock has run for this long.
    pub(crate) async fn run_out(&self, mut left: Duration) {
        let mut stops = self.stops.subscribe();
        loop {
            let _ = stops.wait_for(|stops| *stops == 0).await;
            let start = Instant::now();
            let stopped = stops.wait_for(|stops| *stops > 0);
            if tokio::time::timeout(left, stopped).await.is_err() {
                return;
            }
            left = left.saturating_sub(start.elapsed());
        }
    }
}

#[cfg(feature = "mcp")]
impl Clock {
    pub(crate) fn stop(&self) -> Stopped {
        self.stops.send_modify(|stops| *stops += 1);
        Stopped(self.clone())
    }

    /// `None` if `work` takes longer than `time` by this clock.
    pub(crate) async fn limit<T>(
        &self,
        time: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            outcome = work => Some(outcome),
            () = self.run_out(time) => None,
        }
    }

    /// For as long as it is polled, holds what `stop_others` gives whenever this clock stands still.
    pub(crate) async fn lead(
        &self,
        stop_others: impl Fn() -> Vec<Stopped>,
    ) -> std::convert::Infallible {
        let mut stops = self.stops.subscribe();
        loop {
            let _ = stops.wait_for(|stops| *stops > 0).await;
            let _others = stop_others();
            let _ = stops.wait_for(|stops| *stops == 0).await;
        }
    }
}

/// The clock goes on when this is dropped.
#[cfg(feature = "mcp")]
#[must_use]
pub(crate) struct Stopped(Clock);

#[cfg(feature = "mcp")]
impl Drop for Stopped {
    fn drop(&mut self) {
        self.0.stops.send_modify(|stops| *stops -= 1);
    }
}
