//! Shows a result to the hooks. If one does not finish, the outcome is kept and the content is not.

use serde_json::Value;

use super::call::Call;
use crate::content::ToolError;
use crate::run::{CallInfo, redacted_unguarded};
use crate::sync::{Grace, Interruption};
use crate::transcript::{CallStatus, ToolResult};

impl Call<'_> {
    pub(super) async fn review(&self, original: ToolResult, arguments: &Value) -> ToolResult {
        let run = self.gathering.run;
        let definition = self.entry.as_ref().ok().map(|entry| &entry.definition);
        let info = CallInfo::new(self.shown(), definition, arguments, run).of(self.asked);
        let limit = self.gathering.settings.limits.hook_timeout();
        // The batch's grace may have run out while a delegate was winding down.
        let own_grace = Grace::default();
        let grace = if self.cx.record().has_child_run {
            &own_grace
        } else {
            &self.gathering.grace
        };

        let mut result = original.clone();
        let redacting = async {
            let redact = |text: &str| redacted_unguarded(self.hooks(), text);
            result.response_mut().redact(&redact);
        };
        if let Err(interruption) = grace.wait(redacting, limit, run.cancellation()).await {
            return self.unreviewed(&original, interruption);
        }
        for hook in self.hooks() {
            let reviewing = async { hook.after_call(&info, &mut result).await };
            if let Err(interruption) = grace.wait(reviewing, limit, run.cancellation()).await {
                return self.unreviewed(&original, interruption);
            }
        }
        // Whatever a hook put in its place still has to answer this call.
        result.finish(
            self.call,
            original.duration(),
            original.stored().to_vec(),
            result.delegated().cloned(),
        );
        result
    }

    fn unreviewed(&self, original: &ToolResult, interruption: Interruption) -> ToolResult {
        match interruption {
            Interruption::Cancelled => original.stopped_before_review(),
            Interruption::TimedOut(limit) => {
                tracing::warn!(
                    ?limit,
                    "`after_call` passed `hook_timeout`, so a result's content is left out"
                );
                original.unreviewed("the host took too long to review it")
            }
            Interruption::Panicked(text) => {
                let outcome =
                    original.unreviewed("the host's review of it failed with an internal error");
                let mut error = ToolError::from(text).masked(outcome.response().text());
                if original.error().is_some_and(ToolError::is_fatal) {
                    error = error.fatal();
                }
                tracing::error!(?error, "a hook panicked");
                let mut result = ToolResult::failure(self.call, CallStatus::Panicked, error);
                result.finish(
                    self.call,
                    original.duration(),
                    outcome.stored().to_vec(),
                    None,
                );
                result.withhold(outcome.withheld().clone());
                result
            }
        }
    }
}
