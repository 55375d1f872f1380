//! The wait for a hook that deals with credentials.

use std::time::Duration;

use super::{Interruption, guarded};

pub(crate) const HOOK_TIMEOUT: Duration = Duration::from_secs(60);

/// Waits for a hook of the host's that gives or checks credentials. It is called here, as the call itself may panic.
pub(crate) async fn ask_hook<F: Future>(
    hook: impl FnOnce() -> F,
) -> Result<F::Output, Interruption> {
    ask_hook_within(HOOK_TIMEOUT, hook).await
}

pub(crate) async fn ask_hook_within<F: Future>(
    limit: Duration,
    hook: impl FnOnce() -> F,
) -> Result<F::Output, Interruption> {
    let overdue = async {
        tokio::time::sleep(limit).await;
        Interruption::TimedOut(limit)
    };
    guarded(async { hook().await }, overdue).await
}
