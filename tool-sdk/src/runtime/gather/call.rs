//! The course of one call, and what stands for it if it is cut short.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::{Instrument, field};

use super::files::Contents;
use super::gathering::Gathering;
use crate::content::ToolError;
use crate::run::{BatchCall, Hook};
use crate::runtime::registry::Entry;
use crate::runtime::telemetry::CallMeter;
use crate::sync::{Interruption, guarded};
use crate::tool::ToolContext;
use crate::transcript::{Awaits, CallStatus, Decision, ToolCall, ToolResult};

/// A delegated run is cancelled with its parent, and gets this long to hand up what it has.
/// It is longer than the grace that the delegate gives its own hooks and store.
const WIND_DOWN: Duration = Duration::from_secs(5);

pub(super) struct Call<'a> {
    pub gathering: &'a Gathering<'a>,
    pub asked: &'a BatchCall,
    /// That of `asked`.
    pub call: &'a ToolCall,
    /// Or what the model is told of a tool that there is not.
    pub entry: Result<&'a Entry, String>,
    pub cx: ToolContext,
    /// The call with ids in the place of the files that it held.
    without_content: OnceLock<ToolCall>,
    /// Those files.
    pub given_files: OnceLock<Box<Contents>>,
    /// The arguments that the host has changed, also before a pause.
    pub changed: Mutex<BTreeSet<String>>,
    started: Instant,
    stage: Course,
}

enum Course {
    Attempting,
    /// The hooks or the filters have yet to finish with this result.
    Reviewing(ToolResult),
    Answered,
}

pub(super) async fn answer(
    gathering: &Gathering<'_>,
    asked: &BatchCall,
    entry: Result<&Entry, String>,
) -> ToolResult {
    if asked.decision() == Some(&Decision::Defer) {
        return asked.never_started();
    }
    let mut call = Call::new(gathering, asked, entry);
    let entry = call.entry.as_ref().ok().copied();
    let name = entry.map_or("unknown", |entry| entry.definition.name());
    let span = tracing::info_span!(
        "execute_tool",
        otel.name = %format_args!("execute_tool {name}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        gen_ai.tool.call.id = call.call.id(),
        "error.type" = field::Empty,
    );
    let result = call.run().instrument(span.clone()).await;
    match entry {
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

impl<'a> Call<'a> {
    fn new(
        gathering: &'a Gathering<'a>,
        asked: &'a BatchCall,
        entry: Result<&'a Entry, String>,
    ) -> Self {
        let call = asked.call();
        let is_costly = entry.as_ref().is_ok_and(|entry| {
            entry.definition.takes_files() || entry.checker.is_costly(call.arguments())
        });
        let pause = asked
            .resumption()
            .and_then(|resumption| resumption.paused.pause());
        Self {
            gathering,
            asked,
            call,
            entry,
            cx: ToolContext::new(asked, gathering.below(), &gathering.settings, is_costly),
            without_content: OnceLock::new(),
            given_files: OnceLock::new(),
            changed: Mutex::new(pause.map(|pause| pause.changed.clone()).unwrap_or_default()),
            started: Instant::now(),
            stage: Course::Attempting,
        }
    }

    async fn run(&mut self) -> ToolResult {
        let mut arguments = Value::Null;
        let mut result = match guarded(self.attempt(&mut arguments), self.cancelled()).await {
            Ok(result) => result,
            Err(interruption) => self.stopped(interruption),
        };
        self.finish(&mut result);
        let has_content = result
            .pause()
            .is_none_or(|pause| pause.awaits == Awaits::Delegate);
        let is_reviewed = self.has_hooks() && has_content;
        if is_reviewed {
            self.stage = Course::Reviewing(result.clone());
            result = Box::pin(self.review(result, &arguments)).await;
        }
        if self.needs_restricting() {
            self.stage = Course::Reviewing(result.clone());
            result = Box::pin(self.restrict(result)).await;
        }
        self.stage = Course::Answered;
        self.asked.fill_slot(&result);
        if is_reviewed {
            // Freeing millions of values takes a while too.
            self.cx.work_on_arguments(move || drop(arguments)).await;
        }
        result
    }

    /// The call as hooks see it.
    pub(super) fn shown(&self) -> &ToolCall {
        self.without_content.get().unwrap_or(self.call)
    }

    pub(super) fn show_as(&self, arguments: &Value) {
        self.without_content
            .get_or_init(|| self.call.rewritten(self.call.name(), arguments.to_string()));
    }

    pub(super) fn hooks(&self) -> impl Iterator<Item = &'a Arc<dyn Hook>> + Send + use<'a> {
        self.gathering.settings.hooks_with(self.gathering.run)
    }

    pub(super) fn has_hooks(&self) -> bool {
        self.hooks().next().is_some()
    }

    async fn cancelled(&self) -> Interruption {
        // Boxed, so that a call that never waits does not carry room for the waiting.
        Box::pin(async {
            self.gathering.run.cancelled().await;
            if self.cx.record().has_child_run {
                tokio::time::sleep(WIND_DOWN).await;
            }
        })
        .await;
        Interruption::Cancelled
    }

    /// Tells the tool to stop, wherever it is still at work, and says what is known of its effects.
    pub(super) fn stopped(&self, interruption: Interruption) -> ToolResult {
        let has_started = self.cx.record().stop();
        self.cx.cancellation().cancel();
        match interruption {
            Interruption::Cancelled if has_started => ToolResult::interrupted(self.call),
            Interruption::Cancelled => self.asked.never_started(),
            Interruption::TimedOut(limit) => {
                let message = if has_started {
                    format!(
                        "The tool was stopped after {limit:?}. It may or may not have taken effect."
                    )
                } else {
                    format!(
                        "The call ran out of its {limit:?} before it started, as the host had no thread free."
                    )
                };
                ToolResult::failure(self.call, CallStatus::TimedOut, message.into())
            }
            Interruption::Panicked(text) => {
                let error = ToolError::from(text).masked(if has_started {
                    "The tool failed with an internal error."
                } else {
                    "The call failed with an internal error before it started."
                });
                tracing::error!(?error, "a tool or hook panicked");
                ToolResult::failure(self.call, CallStatus::Panicked, error)
            }
        }
    }

    fn finish(&self, result: &mut ToolResult) {
        let mut record = self.cx.record();
        let earlier = self
            .asked
            .resumption()
            .map_or(&[][..], |resumption| resumption.paused.stored());
        let stored = earlier
            .iter()
            .cloned()
            .chain(record.stored.drain(..))
            .collect();
        // A resumed delegate that did not get to run still has what it did before.
        let earlier = || self.asked.resumption()?.paused.delegated().cloned();
        let delegated = record.delegated.take().or_else(earlier);
        result.finish(self.call, self.started.elapsed(), stored, delegated);
    }
}

/// By now the tool's future has been dropped, so a delegate has handed up its transcript.
impl Drop for Call<'_> {
    fn drop(&mut self) {
        let mut result = match &self.stage {
            Course::Answered => return,
            Course::Reviewing(result) => result.clone(),
            Course::Attempting => {
                let mut result = self.stopped(Interruption::Cancelled);
                self.finish(&mut result);
                result
            }
        };
        let has_files = result
            .response()
            .parts()
            .iter()
            .any(|part| part.text().is_none());
        if self.has_hooks() || (has_files && self.needs_restricting()) {
            result = result.stopped_before_review();
        }
        self.asked.fill_slot(&result);
    }
}
