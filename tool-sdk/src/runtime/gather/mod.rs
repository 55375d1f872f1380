//! Answers every call exactly once, whatever its tool or the hooks do.

mod intake;

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::Fuse;
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::Value;
use tracing::{Span, field};

use super::registry::{Entry, Snapshot};
use super::stock::Settings;
use super::telemetry::CallMeter;
use crate::content::ToolError;
use crate::run::{CallInfo, Decision, RunContext};
use crate::text::excerpt;
use crate::tool::{CallRecord, ToolContext};
use crate::transcript::{CallStatus, ToolCall, ToolResult};

/// A delegated run is cancelled with its parent, and gets this long to hand up the images that it has.
const WIND_DOWN: Duration = Duration::from_secs(2);

/// The calls are polled within the caller's task, so dropping this future stops them all.
pub(super) async fn gather(
    settings: &Settings,
    tools: &Snapshot,
    calls: &[ToolCall],
    run: &RunContext,
) -> Vec<ToolResult> {
    let answer = |index: usize| {
        Call {
            settings,
            tools,
            call: &calls[index],
            entry: tools.find(calls[index].name()),
            run,
        }
        .answer()
    };
    if calls.len() == 1 {
        return vec![answer(0).await];
    }
    let numbered =
        stream::iter(0..calls.len()).map(|index| answer(index).map(move |result| (index, result)));
    let mut results: Vec<(usize, ToolResult)> = Box::pin(
        numbered
            .buffer_unordered(settings.limits.max_concurrent_calls())
            .collect(),
    )
    .await;
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[derive(Clone, Copy)]
struct Call<'a> {
    settings: &'a Settings,
    tools: &'a Snapshot,
    call: &'a ToolCall,
    entry: Option<&'a Entry>,
    run: &'a RunContext,
}

/// Tells a tool that is still at work, on a thread or in a task of its own, that nobody waits for it.
struct CancelOnDrop<'a>(Option<&'a ToolContext>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(cx) = self.0 {
            cx.cancellation().cancel();
        }
    }
}

impl Call<'_> {
    async fn answer(self) -> ToolResult {
        let name = self
            .entry
            .map_or("unknown", |entry| entry.definition.name());
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = %format_args!("execute_tool {name}"),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name,
            gen_ai.tool.call.id = self.call.id(),
            "error.type" = field::Empty,
        );
        let started = Instant::now();
        let cx = ToolContext::new(self.call, self.run, &self.settings.store);
        let mut arguments = Value::Null;
        // Each future is pinned where it is made: passed by value, it would be copied at every level.
        let mut result = self
            .guarded(&cx, pin!(self.attempt(&mut arguments, &cx).fuse()), &span)
            .await;
        let CallRecord {
            assets, delegated, ..
        } = std::mem::take(&mut *cx.record());
        result.finish(self.call, started.elapsed(), assets, delegated);
        if self.has_hooks() {
            result = self
                .guarded(
                    &cx,
                    Box::pin(self.review(result, &arguments).fuse()).as_mut(),
                    &span,
                )
                .await;
        }

        match self.entry {
            Some(entry) => entry.meter.record(&result),
            // Names that a model makes up must not become labels.
            None => CallMeter::new(name).record(&result),
        }
        if let Some(error) = result.error() {
            span.record("error.type", result.status().as_str());
            span.in_scope(|| tracing::debug!(?error, "the call failed"));
        }
        result
    }

    fn has_hooks(&self) -> bool {
        self.settings.hooks.and_those_of(self.run).next().is_some()
    }

    /// Turns a panic or a cancellation into a result. Work that can finish at once still does.
    async fn guarded(
        self,
        cx: &ToolContext,
        mut work: Pin<&mut Fuse<impl Future<Output = ToolResult>>>,
        span: &Span,
    ) -> ToolResult {
        let mut cancelled = None;
        let result = poll_fn(|waker| {
            let _entered = span.enter();
            match catch_unwind(AssertUnwindSafe(|| work.poll_unpin(waker))) {
                Ok(Poll::Pending) => cancelled
                    .get_or_insert_with(|| Box::pin(self.cancelled(cx)))
                    .poll_unpin(waker),
                Ok(ready) => ready,
                Err(panic) => {
                    let error = ToolError::from(panic_text(&*panic))
                        .masked("The tool failed with an internal error.");
                    tracing::error!(?error, "a tool or hook panicked");
                    Poll::Ready(ToolResult::failure(self.call, CallStatus::Panicked, error))
                }
            }
        })
        .await;
        // Cancelled work may panic as it is dropped.
        let _ = catch_unwind(AssertUnwindSafe(|| work.set(Fuse::terminated())));
        result
    }

    async fn cancelled(self, cx: &ToolContext) -> ToolResult {
        self.run.cancelled().await;
        if cx.record().has_child_run {
            tokio::time::sleep(WIND_DOWN).await;
        }
        ToolResult::interrupted(self.call)
    }

    fn refuse(self, status: CallStatus, message: String) -> ToolResult {
        ToolResult::failure(self.call, status, message.into())
    }

    fn invalid(self, problems: &str) -> ToolResult {
        self.refuse(
            CallStatus::InvalidArguments,
            format!(
                "Invalid arguments for `{}`. {problems}",
                excerpt(self.call.name(), 100)
            ),
        )
    }

    /// Leaves in `kept` the arguments that the hooks are to see afterwards.
    async fn attempt(self, kept: &mut Value, cx: &ToolContext) -> ToolResult {
        if self.run.is_cancelled() {
            return self.refuse(
                CallStatus::Cancelled,
                "The call was cancelled before it started.".to_owned(),
            );
        }
        if self.call.is_cut_off() {
            return self
                .invalid("The call was cut off before its end, so it was not run. Send it again, shorter if you can.");
        }
        let Some(entry) = self.entry else {
            return self.refuse(
                CallStatus::UnknownTool,
                self.tools.explain_unknown(self.call.name()),
            );
        };
        let mut arguments = match entry.checker.read(
            self.call.arguments(),
            self.settings.limits.max_argument_bytes(),
        ) {
            Ok(arguments) => arguments,
            Err(problems) => return self.invalid(&problems),
        };
        if self.has_hooks() {
            *kept = arguments;
            if let Some(refusal) = Box::pin(self.ask_hooks(entry, kept)).await {
                return refusal;
            }
            arguments = kept.clone();
        }

        let timeout = entry
            .definition
            .timeout()
            .unwrap_or(self.settings.limits.call_timeout());
        let mut abandoned = CancelOnDrop(Some(cx));
        let returned = tokio::select! {
            biased;
            returned = entry.tool.call(arguments, cx) => returned,
            () = sleep_lazily(timeout) => {
                return self.refuse(CallStatus::TimedOut, format!("The tool was stopped after {timeout:?}. It may or may not have taken effect."));
            }
        };
        abandoned.0 = None;
        let mut result = ToolResult::new(self.call, returned);
        intake::take_in(&mut result, self.settings);
        result
    }

    async fn ask_hooks(self, entry: &Entry, arguments: &mut Value) -> Option<ToolResult> {
        for hook in self.settings.hooks.and_those_of(self.run) {
            match hook
                .before_call(&CallInfo::new(
                    self.call,
                    Some(&entry.definition),
                    arguments,
                    self.run,
                ))
                .await
            {
                Decision::Allow => {}
                Decision::Deny(reason) => {
                    return Some(
                        self.refuse(CallStatus::Denied, format!("The call was denied. {reason}")),
                    );
                }
                Decision::Change(changed) => match entry.checker.check(changed) {
                    Ok(changed) => *arguments = changed,
                    Err(problems) => {
                        return Some(
                            self.invalid(&format!("A hook of the host changed them. {problems}")),
                        );
                    }
                },
            }
        }
        // An approval may arrive together with the cancellation.
        self.run.is_cancelled().then(|| {
            self.refuse(
                CallStatus::Cancelled,
                "The call was cancelled before it started.".to_owned(),
            )
        })
    }

    async fn review(self, mut result: ToolResult, arguments: &Value) -> ToolResult {
        let original = result.clone();
        let info = CallInfo::new(
            self.call,
            self.entry.map(|entry| &entry.definition),
            arguments,
            self.run,
        );
        for hook in self.settings.hooks.and_those_of(self.run) {
            hook.after_call(&info, &mut result).await;
        }
        // Whatever a hook put in its place still has to answer this call.
        result.finish(
            self.call,
            original.duration(),
            original.assets().to_vec(),
            result.delegated().cloned(),
        );
        result
    }
}

/// Touches the timer only if it is polled, which it is not for a tool that answers at once.
async fn sleep_lazily(duration: Duration) {
    Box::pin(tokio::time::sleep(duration)).await;
}

fn panic_text(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    format!(
        "panicked: {}",
        text.unwrap_or("with a value that is not text")
    )
}
