//! Runs work off the async threads, or in place where there is no tokio runtime.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use tokio::task::JoinError;

use super::lock;

/// Runs `work` in tokio's blocking pool. If this is dropped before `work` has a thread, it never starts.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match Handle::try_current() {
        Ok(runtime) => blocking_in(&runtime, work).await,
        Err(_) => work(),
    }
}

/// The same in the blocking pool of `runtime`.
pub(crate) async fn blocking_in<T: Send + 'static>(
    runtime: &Handle,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    let output = Arc::new(Mutex::new(None));
    let slot = output.clone();
    run(
        runtime,
        Box::new(move || {
            let value = work();
            *lock(&slot) = Some(value);
        }),
    )
    .await;
    let output = lock(&output).take();
    match output {
        Some(output) => output,
        // The runtime is shutting down, and drops its tasks.
        None => std::future::pending().await,
    }
}

/// It is not generic, since tokio compiles much code for each type of task.
async fn run(runtime: &Handle, work: Box<dyn FnOnce() + Send>) {
    // The pool's queue does not own the work, so what abandoned work holds is freed at once.
    let waiting = Arc::new(Mutex::new(Some(work)));
    let (queued, span) = (Arc::downgrade(&waiting), tracing::Span::current());
    let task = runtime.spawn_blocking(move || {
        if let Some(work) = queued.upgrade().and_then(|work| lock(&work).take()) {
            span.in_scope(work);
        }
    });
    if let Err(Ok(panic)) = task.await.map_err(JoinError::try_into_panic) {
        resume_unwind(panic);
    }
}
