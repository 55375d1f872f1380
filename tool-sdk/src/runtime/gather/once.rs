//! Keeps a resumed call from running twice, when a process has died between the call and its save.

use super::call::Call;
use crate::assets::{Asset, StoreAccess};
use crate::content::ToolError;
use crate::error::Error;
use crate::schema::ToolDefinition;
use crate::transcript::{CallStatus, Resume, ToolResult};

const STARTED_BEFORE: &str = "This call was started before, and its result was lost. It was not run again. It may or may not have taken effect, so find that out before you repeat it.";
const NOT_RECORDED: &str = "The call was not run, as the host's store could not record its start.";

impl Call<'_> {
    /// Records in a durable store that the call starts. The error is its result if it must not.
    pub(super) async fn claim_start(&self, tool: &ToolDefinition) -> Result<(), ToolResult> {
        let is_harmless = tool.read_only() == Some(true) || tool.idempotent() == Some(true);
        let how = self.asked.resumption().map(|resumption| &resumption.how);
        // A paused delegate has started already, and claims its own calls.
        let starts_now = matches!(how, Some(Resume::Decided(_) | Resume::Start));
        let Some(store) = self
            .cx
            .run()
            .durable_store()
            .filter(|_| starts_now && !is_harmless)
        else {
            return Ok(());
        };
        let store = StoreAccess::new(
            store,
            self.gathering.settings.limits.store_timeout(),
            self.cx.cancellation(),
        );
        let record = Asset::new(format!(
            "tool-sdk: the call {} has started",
            self.call.unique_id()
        ));
        let claiming = async {
            let is_first = store.get(record.id()).await?.is_none();
            if is_first {
                store.put(&record).await?;
            }
            Ok::<bool, Error>(is_first)
        };
        match claiming.await {
            Ok(true) => Ok(()),
            Ok(false) => Err(ToolResult::failure(
                self.call,
                CallStatus::Cancelled,
                STARTED_BEFORE.into(),
            )),
            Err(_) if self.gathering.run.is_cancelled() => Err(self.asked.never_started()),
            Err(error) => Err(ToolResult::failure(
                self.call,
                CallStatus::Failed,
                ToolError::from(error).masked(NOT_RECORDED),
            )),
        }
    }
}
