//! Takes a call from its text to its tool's result: checks, approvals, and the tool itself.

use std::time::Duration;

use serde_json::Value;

use super::call::Call;
use super::files::NamedFiles;
use super::{changes, intake};
use crate::content::{ToolError, ToolResponse};
use crate::run::CallInfo;
use crate::runtime::registry::Entry;
use crate::sync::{Interruption, lock};
use crate::text::excerpt;
use crate::transcript::{Awaits, CallStatus, Decision, Pause, Resume, ToolResult, Transcript};

/// The result of a call that ends before its tool is called.
type Early = ToolResult;

/// A call whose tool is to be called.
struct Admitted<'a> {
    entry: &'a Entry,
    arguments: Value,
    /// What the model is to be told, if these are not the arguments that it gave.
    change_note: Option<String>,
}

const CANNOT_PAUSE: &str = "An agent's call needs approval, and was not run. A tool that asks agents more than once cannot be paused, so the host has to give each agent a tool of its own.";

impl Call<'_> {
    /// Leaves in `kept` the arguments that the hooks are to see afterwards.
    pub(super) async fn attempt(&self, kept: &mut Value) -> ToolResult {
        let Admitted {
            entry,
            arguments,
            change_note,
        } = match self.admit(kept).await {
            Ok(admitted) => admitted,
            Err(early) => return early,
        };
        let timeout = entry
            .definition
            .timeout()
            .unwrap_or(self.gathering.settings.limits.call_timeout());
        self.cx.record().begin(timeout);
        let returned = tokio::select! {
            biased;
            returned = entry.tool.call(arguments, &self.cx) => Some(returned),
            () = self.time_out(timeout) => None,
        };
        let has_paused = self
            .cx
            .record()
            .delegated
            .as_ref()
            .is_some_and(Transcript::is_paused);
        let mut result = match returned {
            Some(Err(error)) if has_paused && !error.is_about_arguments() => {
                return Box::pin(self.pause_with_delegate(error.attached().clone(), kept)).await;
            }
            Some(returned) => self.result_of(returned),
            None => self.stopped(Interruption::TimedOut(timeout)),
        };
        if let Some(note) = change_note.filter(|_| result.status() != CallStatus::Pending) {
            result.add_note(note);
        }
        result
    }

    /// Touches the timer only if it is polled, which it is not for a tool that answers at once.
    async fn time_out(&self, timeout: Duration) {
        Box::pin(self.cx.clock().run_out(timeout)).await;
        self.cx.record().has_timed_out = true;
    }

    /// `so_far` is what the delegate has made.
    async fn pause_with_delegate(&self, so_far: ToolResponse, kept: &Value) -> ToolResult {
        // Resuming calls the tool again from its start, and the other agents' work with it.
        if self.cx.record().agent_calls > 1 {
            if let Some(delegated) = &mut self.cx.record().delegated {
                delegated.abandon_pending();
                delegated.drop_forms();
            }
            tracing::warn!(tool = self.call.name(), "{CANNOT_PAUSE}");
            return self.result_of(Err(ToolError::from(CANNOT_PAUSE).with_response(so_far)));
        }
        let arguments = if self.has_hooks() || !lock(&self.changed).is_empty() {
            self.to_keep(kept).await
        } else {
            self.call.arguments().to_owned()
        };
        let mut result =
            ToolResult::pending(self.call, self.pause(arguments, Awaits::Delegate), so_far);
        intake::take_in(&mut result, &self.gathering.settings);
        result
    }

    fn pause(&self, arguments: String, awaits: Awaits) -> Pause {
        Pause {
            changed: lock(&self.changed).clone(),
            ..Pause::of(self.call, arguments, awaits)
        }
    }

    /// The arguments for a pause. A file that came as content is nowhere else, so its id would not do.
    async fn to_keep(&self, arguments: &Value) -> String {
        match self.given_files.get() {
            Some(files) => files.clone().fill_in(arguments.clone()).await.to_string(),
            None => arguments.to_string(),
        }
    }

    fn result_of(&self, returned: Result<ToolResponse, ToolError>) -> ToolResult {
        let mut result = ToolResult::new(self.call, returned);
        intake::take_in(&mut result, &self.gathering.settings);
        result
    }

    async fn admit(&self, kept: &mut Value) -> Result<Admitted<'_>, Early> {
        let run = self.gathering.run;
        if run.is_cancelled() {
            return Err(self.asked.never_started());
        }
        if self.call.is_cut_off() {
            return Err(self.invalid("The call was cut off before its end, so it was not run. Send it again, shorter if you can."));
        }
        let entry = self
            .entry
            .clone()
            .map_err(|explanation| self.refuse(CallStatus::UnknownTool, explanation))?;
        let (checker, call) = (entry.checker.clone(), self.call.clone());
        let max_bytes = self.gathering.settings.limits.max_argument_bytes();
        let read = self
            .cx
            .work_on_arguments(move || checker.read(call.arguments(), max_bytes));
        let mut arguments = read.await.map_err(|problems| self.invalid(&problems))?;
        if let Some(decision) = self.asked.decision() {
            kept.clone_from(&arguments);
            Box::pin(self.heed(decision.clone(), entry, &mut arguments)).await?;
        }

        let mut files = None;
        if entry.definition.takes_files() {
            let files = files.insert(Box::new(NamedFiles::new(
                entry.checker.clone(),
                &self.gathering.settings,
                &self.cx,
            )));
            arguments = Box::pin(files.take_in(arguments))
                .await
                .map_err(|problems| self.invalid(&problems))?;
            if let Some(given) = files.given() {
                self.given_files.get_or_init(|| Box::new(given));
                self.show_as(&arguments);
            }
        }
        if self.has_hooks() || entry.definition.needs_approval() {
            *kept = arguments;
            Box::pin(self.ask_hooks(entry, kept)).await?;
            // An approval may arrive together with the cancellation.
            if run.is_cancelled() {
                return Err(self.asked.never_started());
            }
            let checked = std::mem::take(kept);
            (*kept, arguments) = self
                .cx
                .work_on_arguments(move || (checked.clone(), checked))
                .await;
        }
        let change_note = changes::note(&lock(&self.changed), &arguments);
        if change_note.is_some() {
            kept.clone_from(&arguments);
        }
        if let Some(mut files) = files {
            // A hook may have named another file.
            if self.has_hooks() {
                arguments = Box::pin(files.take_in(arguments))
                    .await
                    .map_err(|problems| self.changed_badly(&problems))?;
            }
            arguments = Box::pin(files.into_contents().fill_in(arguments)).await;
        }
        if self.asked.resumption().is_some() {
            Box::pin(self.claim_start(&entry.definition)).await?;
        }
        Ok(Admitted {
            entry,
            arguments,
            change_note,
        })
    }

    async fn ask_hooks(&self, entry: &Entry, arguments: &mut Value) -> Result<(), Early> {
        let how = self.asked.resumption().map(|resumption| &resumption.how);
        // These have been through every hook before, and a second change would be made on top of the first.
        let are_final = matches!(how, Some(Resume::Decided(Decision::Allow)));
        let is_approved = matches!(how, Some(Resume::Decided(_)));
        if matches!(how, Some(Resume::PassDown(_))) {
            return Ok(());
        }
        let mut is_deferred = entry.definition.needs_approval() && !is_approved;
        for hook in self.hooks() {
            let info = CallInfo::new(
                self.shown(),
                Some(&entry.definition),
                arguments,
                self.gathering.run,
            )
            .of(self.asked);
            match hook.before_call(&info).await {
                Decision::Defer => is_deferred = !is_approved,
                Decision::Change(_) if are_final => {}
                decision => self.heed(decision, entry, arguments).await?,
            }
        }
        if is_deferred {
            let pause = self.pause(self.to_keep(arguments).await, Awaits::Decision);
            return Err(ToolResult::pending(
                self.call,
                pause,
                ToolResponse::default(),
            ));
        }
        Ok(())
    }

    async fn heed(
        &self,
        decision: Decision,
        entry: &Entry,
        arguments: &mut Value,
    ) -> Result<(), Early> {
        match decision {
            Decision::Allow | Decision::Defer => Ok(()),
            Decision::Deny(reason) => {
                Err(self.refuse(CallStatus::Denied, format!("The call was denied. {reason}")))
            }
            Decision::Answer(response) => Err(self.result_of(Ok(response))),
            Decision::Change(changed) => {
                let checker = entry.checker.clone();
                let checked = self
                    .cx
                    .work_on_arguments(move || checker.check(changed))
                    .await;
                let changed = checked.map_err(|problems| self.changed_badly(&problems))?;
                lock(&self.changed).extend(changes::keys(arguments, &changed));
                *arguments = changed;
                Ok(())
            }
        }
    }

    fn refuse(&self, status: CallStatus, message: String) -> ToolResult {
        ToolResult::failure(self.call, status, message.into())
    }

    fn invalid(&self, problems: &str) -> ToolResult {
        let name = excerpt(self.call.name(), 100);
        let error = ToolError::from(format!("Invalid arguments for `{name}`. {problems}"));
        ToolResult::new(self.call, Err(error.about_arguments()))
    }

    fn changed_badly(&self, problems: &str) -> ToolResult {
        self.invalid(&format!("A hook of the host changed them. {problems}"))
    }
}
