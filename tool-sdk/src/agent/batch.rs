//! Answers one reply's calls, and puts their results in the transcript even if the run is dropped.

use std::collections::HashSet;
use std::fmt;

use tokio::sync::mpsc;

use super::Inner;
use crate::content::{Audience, Part, ToolError};
use crate::error::{Error, ErrorKind};
use crate::run::{Activity, RunContext, ToolEnd};
use crate::runtime::{Declined, Destination, ToolRuntime};
use crate::text::excerpt;
use crate::transcript::{Decision, Message, ToolCall, ToolResult, Transcript};

pub(super) struct Batches<'a> {
    pub agent: &'a Inner,
    pub runtime: &'a dyn ToolRuntime,
    pub cx: &'a RunContext,
}

impl Batches<'_> {
    pub(super) async fn answer(
        &self,
        calls: &[ToolCall],
        transcript: &mut Transcript,
    ) -> Result<(), Error> {
        let Self { agent, runtime, cx } = *self;
        let is_taken_up = |call: &ToolCall| call.decision() != Some(&Decision::Defer);
        if let Some(watcher) = cx.watcher() {
            for call in calls.iter().filter(|call| is_taken_up(call)) {
                watcher.tell(Activity::ToolStart(call.clone()));
            }
        }
        // The host's own runtime may still redact a result, so nothing is told before it has returned.
        let (listener, mut ended) = mpsc::unbounded_channel();
        cx.outcomes()
            .open(Some(listener).filter(|_| cx.watcher().is_some() && !agent.has_own_runtime));
        let mut batch = OpenBatch {
            agent,
            calls,
            transcript,
            cx,
            results: None,
        };
        let gathering = async move {
            let mut results = runtime.gather(calls, cx).await;
            // A runtime of the host's own may not have kept its promise.
            results.extend(
                calls
                    .iter()
                    .skip(results.len())
                    .map(ToolResult::interrupted),
            );
            batch.results = Some(results.clone());
            drop(batch);
            results
        };
        let announcing = async {
            let mut told = HashSet::new();
            while let Some((call, result)) = ended.recv().await {
                self.announce(&call, &result).await?;
                told.insert(call.identity());
            }
            Ok::<HashSet<usize>, Error>(told)
        };
        let (results, told) = tokio::join!(gathering, announcing);
        let told = told?;
        for (call, result) in calls.iter().zip(&results) {
            if is_taken_up(call) && !told.contains(&call.identity()) {
                self.announce(call, result).await?;
            }
        }
        let is_fatal = |result: &ToolResult| result.error().is_some_and(ToolError::is_fatal);
        results
            .into_iter()
            .find(is_fatal)
            .map_or(Ok(()), |result| Err(ending(result)))
    }

    async fn announce(&self, call: &ToolCall, result: &ToolResult) -> Result<(), Error> {
        if let Some(watcher) = self.cx.watcher() {
            watcher.tell(Activity::ToolEnd(
                Box::pin(tool_end(self.agent, call, result, self.cx)).await?,
            ));
        }
        Ok(())
    }
}

/// The error for a fatal `result`. Its message may go to a client or a model, so it has only what the hooks have reviewed.
fn ending(result: ToolResult) -> Error {
    let for_all = result
        .response()
        .parts()
        .iter()
        .filter(|part| part.audience() == Audience::Both);
    let reviewed = excerpt(
        for_all.filter_map(Part::text).next().unwrap_or_default(),
        2000,
    );
    if result
        .error()
        .is_some_and(|error| error.source().is::<Declined>())
    {
        return Error::new(ErrorKind::Refusal, reviewed);
    }
    let message = format!("the tool `{}` ended the run: {reviewed}", result.name());
    Error::new(ErrorKind::Tool, message).with_source(Fatal(result))
}

/// Keeps a tool's own error as a source, for the host to downcast.
#[derive(Debug)]
struct Fatal(ToolResult);

impl fmt::Display for Fatal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .error()
            .map_or(Ok(()), |error| write!(f, "{error:?}"))
    }
}

impl std::error::Error for Fatal {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.error()?.source())
    }
}

/// Calls that the transcript has no results for yet. It gets them as this is dropped.
struct OpenBatch<'a> {
    agent: &'a Inner,
    calls: &'a [ToolCall],
    transcript: &'a mut Transcript,
    cx: &'a RunContext,
    /// `None` until the runtime has returned.
    results: Option<Vec<ToolResult>>,
}

impl OpenBatch<'_> {
    /// What stands for `call` now that the runtime will never return.
    fn standing_result(&self, call: &ToolCall, noted: Option<ToolResult>) -> ToolResult {
        // The host's runtime may redact what the stock one gives it, and may run calls itself.
        match noted {
            _ if call.decision() == Some(&Decision::Defer) => ToolResult::never_started(call),
            Some(result) if self.agent.has_own_runtime => result.stopped_before_review(),
            None if self.agent.has_own_runtime => ToolResult::interrupted(call),
            Some(result) => result,
            None => ToolResult::never_started(call),
        }
    }
}

impl Drop for OpenBatch<'_> {
    fn drop(&mut self) {
        let noted = self.cx.outcomes().close(self.calls);
        let results = self.results.take().unwrap_or_else(|| {
            let pairs = self.calls.iter().zip(noted);
            pairs
                .map(|(call, noted)| self.standing_result(call, noted))
                .collect()
        });
        self.transcript.push(results);
    }
}

async fn tool_end(
    agent: &Inner,
    call: &ToolCall,
    result: &ToolResult,
    cx: &RunContext,
) -> Result<ToolEnd, Error> {
    // Events are shown to the caller, whereas an observer gets the text of every part.
    let mut shown = result.clone();
    // A withheld link would show in its description, and events go to every caller above.
    let is_hidden = |part: &Part| {
        part.audience() == Audience::Model || (!part.is_media() && result.withheld().has(part))
    };
    if result.response().parts().iter().any(is_hidden) {
        shown
            .response_mut()
            .parts_mut()
            .retain(|part| !is_hidden(part));
    }
    let alone = [Message::Results(vec![shown])];
    let described = agent
        .runtime
        .forward(&alone, Destination::Observer, cx)
        .await?;
    let for_caller = agent
        .runtime
        .forward(&alone, Destination::Caller, cx)
        .await?;
    let has_images = agent.guards.limits.max_result_images() > 0;
    Ok(ToolEnd {
        call: call.clone(),
        status: result.status(),
        duration: result.duration(),
        text: described.response().text(),
        images: if has_images {
            for_caller.response().images()
        } else {
            Vec::new()
        },
    })
}
