//! A call without the runtime, where there is nobody to cancel it, supply values or hear progress.

use super::ToolContext;
use crate::run::Progress;

#[derive(Default)]
pub(super) struct Serving;

impl Serving {
    pub(super) fn call_id(&self) -> &str {
        ""
    }

    pub(super) fn get<T>(&self) -> Option<&T> {
        None
    }

    pub(super) fn is_cancelled(&self) -> bool {
        false
    }

    pub(super) async fn cancelled(&self) {
        std::future::pending::<()>().await;
    }

    pub(super) fn report(&self, _: Progress) {}
}

impl ToolContext {
    pub(crate) async fn work_on_arguments<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub(crate) async fn run_plain<T>(&self, _: &str, function: impl FnOnce(&Self) -> T) -> T {
        function(self)
    }
}
