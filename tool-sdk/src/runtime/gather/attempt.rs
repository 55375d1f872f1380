//! Takes a call from its text to its tool's result: checks, approvals, and the tool itself.

use std::time::Duration;

use serde_json::Value;

use super::call::Call;
use super::files::Files;
use super::intake;
use crate::run::{CallInfo, Decision};
use crate::runtime::registry::Entry;
use crate::sync::Interruption;
use crate::text::excerpt;
use crate::tool::Phase;
use crate::transcript::{CallStatus, ToolResult};

impl Call<'_> {
    /// Leaves in `kept` the arguments that the hooks are to see afterwards.
    pub(super) async fn attempt(&self, kept: &mut Value) -> ToolResult {
        let (run, limits) = (self.batch.run, &self.batch.settings.limits);
        if run.is_cancelled() {
            return ToolResult::never_started(self.call);
        }
        if self.call.is_cut_off() {
            return self
                .invalid("The call was cut off before its end, so it was not run. Send it again, shorter if you can.");
        }
        let Some(entry) = self.entry else {
            let message = self.batch.tools.explain_unknown(self.call.name());
            return self.refuse(CallStatus::UnknownTool, message);
        };
        let (checker, call) = (entry.checker.clone(), self.call.clone());
        let max_bytes = limits.max_argument_bytes();
        let read = move || checker.read(call.arguments(), max_bytes);
        let mut arguments = match self.cx.work_on_arguments(read).await {
            Ok(arguments) => arguments,
            Err(problems) => return self.invalid(&problems),
        };
        let mut files = None;
        if entry.definition.takes_files() {
            let files = files.insert(Box::new(Files::new(
                entry.checker.clone(),
                self.batch.settings,
                &self.cx,
            )));
            arguments = match Box::pin(files.take_in(arguments)).await {
                Ok(arguments) => arguments,
                Err(problems) => return self.invalid(&problems),
            };
            if files.came_as_content {
                self.show_as(&arguments);
            }
        }
        if self.has_hooks() {
            let copy = move || (arguments.clone(), arguments);
            (*kept, arguments) = self.cx.work_on_arguments(copy).await;
            if let Err(refusal) = Box::pin(self.ask_hooks(entry, kept, &mut arguments)).await {
                return refusal;
            }
            // An approval may arrive together with the cancellation.
            if run.is_cancelled() {
                return ToolResult::never_started(self.call);
            }
        }

        if let Some(mut files) = files {
            // A hook may have named another file.
            if self.has_hooks() {
                arguments = match Box::pin(files.take_in(arguments)).await {
                    Ok(arguments) => arguments,
                    Err(problems) => {
                        return self
                            .invalid(&format!("A hook of the host changed them. {problems}"));
                    }
                };
            }
            arguments = Box::pin(files.fill_in(arguments)).await;
        }

        let timeout = entry.definition.timeout().unwrap_or(limits.call_timeout());
        self.cx.record().phase = Phase::Called;
        let returned = tokio::select! {
            biased;
            returned = entry.tool.call(arguments, &self.cx) => returned,
            () = sleep_lazily(timeout) => return self.stopped(Interruption::TimedOut(timeout)),
        };
        let mut result = ToolResult::new(self.call, returned);
        intake::take_in(&mut result, self.batch.settings);
        result
    }

    /// A hook's change goes to both the hooks' copy of the arguments and the tool's.
    async fn ask_hooks(
        &self,
        entry: &Entry,
        for_hooks: &mut Value,
        for_tool: &mut Value,
    ) -> Result<(), ToolResult> {
        for hook in self.hooks() {
            let info = CallInfo::new(
                self.shown(),
                Some(&entry.definition),
                for_hooks,
                self.batch.run,
            );
            match hook.before_call(&info).await {
                Decision::Allow => {}
                Decision::Deny(reason) => {
                    let message = format!("The call was denied. {reason}");
                    return Err(self.refuse(CallStatus::Denied, message));
                }
                Decision::Change(changed) => {
                    let checker = entry.checker.clone();
                    let check = move || checker.check(changed).map(|valid| (valid.clone(), valid));
                    (*for_hooks, *for_tool) =
                        self.cx.work_on_arguments(check).await.map_err(|problems| {
                            self.invalid(&format!("A hook of the host changed them. {problems}"))
                        })?;
                }
            }
        }
        Ok(())
    }

    fn refuse(&self, status: CallStatus, message: String) -> ToolResult {
        ToolResult::failure(self.call, status, message.into())
    }

    fn invalid(&self, problems: &str) -> ToolResult {
        let name = excerpt(self.call.name(), 100);
        self.refuse(
            CallStatus::InvalidArguments,
            format!("Invalid arguments for `{name}`. {problems}"),
        )
    }
}

/// Touches the timer only if it is polled, which it is not for a tool that answers at once.
async fn sleep_lazily(duration: Duration) {
    Box::pin(tokio::time::sleep(duration)).await;
}
