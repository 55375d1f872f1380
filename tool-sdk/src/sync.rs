//! Locks, and work that would block an async thread.

/// Locks `mutex` even after a panic elsewhere: what we guard is valid between any two statements.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Runs `work` off the async threads, or in place where there is no tokio runtime.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else {
        return work();
    };
    let span = tracing::Span::current();
    match runtime
        .spawn_blocking(move || span.in_scope(work))
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}
