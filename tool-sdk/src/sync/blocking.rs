//! Runs work off the async threads, or in place where there is no tokio runtime.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::{lock, sleep};

/// A pool with a thread to spare starts a job much sooner than this.
const LONGEST_WAIT_FOR_THE_POOL: Duration = Duration::from_millis(100);

/// For the library's own work. It gets a thread of its own if the host's tools have filled the pool.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let Ok(runtime) = Handle::try_current() else {
        return work();
    };
    let (job, output) = Job::submit(work, &runtime);
    tokio::select! {
        biased;
        output = finished(output) => output,
        never = job.rescue() => match never {},
    }
}

/// For the host's work, which waits its turn: the size of the pool is the host's limit on threads.
pub(crate) async fn in_pool<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let Ok(runtime) = Handle::try_current() else {
        return work();
    };
    let (_job, output) = Job::submit(work, &runtime);
    finished(output).await
}

/// Work that no thread has taken yet. Only its waiter owns it, so abandoned work never starts.
struct Job(Mutex<Option<Box<dyn FnOnce() + Send>>>);

type Output<T> = oneshot::Receiver<thread::Result<T>>;

impl Job {
    fn submit<T: Send + 'static>(
        work: impl FnOnce() -> T + Send + 'static,
        runtime: &Handle,
    ) -> (Arc<Self>, Output<T>) {
        let (sender, output) = oneshot::channel();
        let span = tracing::Span::current();
        let run = move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| span.in_scope(work)))));
        let job = Arc::new(Self(Mutex::new(Some(Box::new(run)))));
        runtime.spawn_blocking(job.runner());
        (job, output)
    }

    /// Does the work, unless another thread has taken it or nobody waits for it.
    fn runner(self: &Arc<Self>) -> impl FnOnce() + Send + 'static {
        let job = Arc::downgrade(self);
        move || {
            let work = job.upgrade().and_then(|job| lock(&job.0).take());
            if let Some(work) = work {
                work();
            }
        }
    }

    async fn rescue(self: &Arc<Self>) -> std::convert::Infallible {
        sleep(LONGEST_WAIT_FOR_THE_POOL).await;
        if lock(&self.0).is_some() {
            // If there is no thread to be had, the job still has its place in the pool's queue.
            drop(thread::Builder::new().spawn(self.runner()));
        }
        std::future::pending().await
    }
}

async fn finished<T>(output: Output<T>) -> T {
    match output.await {
        Ok(Ok(output)) => output,
        Ok(Err(panic)) => resume_unwind(panic),
        // The sender goes unused only if the job is dropped, and this future with it.
        Err(_) => std::future::pending().await,
    }
}
