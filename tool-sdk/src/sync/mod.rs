//! Locks, work that would block an async thread, and waits that always end.

mod blocking;
mod clock;
#[cfg(any(feature = "providers", feature = "mcp-server"))]
pub(crate) mod credentials;
mod guard;

pub(crate) use blocking::{blocking, blocking_in};
pub(crate) use clock::Clock;
#[cfg(feature = "mcp")]
pub(crate) use clock::Stopped;
pub(crate) use guard::{Grace, Interruption, guarded};

/// Locks `mutex` even after a panic elsewhere: what we guard is valid between any two statements.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
