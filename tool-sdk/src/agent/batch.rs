//! Answers one reply's calls, and puts their results in the transcript even if the run is dropped.

use std::fmt;
use std::sync::Arc;

use tokio::sync::mpsc;

use super::AgentFields;
use crate::content::{Audience, Kind, Part, ToolError};
use crate::error::{Error, ErrorKind};
use crate::run::{Activity, Batch, BatchCall, RunContext, Slots, ToolEnd};
use crate::runtime::{Declined, Destination, ToolRuntime};
use crate::text::excerpt;
use crate::transcript::{Decision, ToolCall, ToolResult, Transcript};

pub(super) struct Batches<'a> {
    pub agent: &'a AgentFields,
    pub runtime: &'a dyn ToolRuntime,
    pub cx: &'a RunContext,
}

impl Batches<'_> {
    pub(super) async fn answer(
        &self,
        batch: Batch,
        transcript: &mut Transcript,
    ) -> Result<(), Error> {
        let Self { agent, runtime, cx } = *self;
        // Each is taken out once its end is told. A call that stays deferred has no events.
        let is_taken_up = |asked: &BatchCall| asked.decision() != Some(&Decision::Defer);
        let mut untold: Vec<Option<ToolCall>> = batch
            .calls()
            .iter()
            .map(|asked| is_taken_up(asked).then(|| asked.call().clone()))
            .collect();
        if let Some(watcher) = cx.watcher() {
            for call in untold.iter().flatten() {
                watcher.tell(Activity::ToolStart(call.clone()));
            }
        }
        // The host's own runtime may still redact a result, so nothing is told before it has returned.
        let (listener, mut ended) = mpsc::unbounded_channel();
        let listener = Some(listener).filter(|_| cx.watcher().is_some() && !agent.has_own_runtime);
        let slots = Slots::open(untold.len(), listener);
        let mut open = OpenBatch {
            agent,
            batch: batch.reporting_to(&slots),
            slots,
            transcript,
            results: None,
        };
        let gathering = async move {
            let mut results = runtime.gather(&open.batch, cx).await;
            // A runtime of the host's own may not have kept its promise.
            let unanswered = open.batch.calls().iter().skip(results.len());
            results.extend(unanswered.map(|asked| ToolResult::interrupted(asked.call())));
            open.results = Some(results.clone());
            drop(open);
            results
        };
        let announcing = async {
            while let Some((index, result)) = ended.recv().await {
                self.announce(untold[index].take(), &result).await?;
            }
            Ok::<(), Error>(())
        };
        let (results, announced) = tokio::join!(gathering, announcing);
        announced?;
        for (call, result) in untold.into_iter().zip(&results) {
            self.announce(call, result).await?;
        }
        let is_fatal = |result: &ToolResult| result.error().is_some_and(ToolError::is_fatal);
        results
            .into_iter()
            .find(is_fatal)
            .map_or(Ok(()), |result| Err(ending(result)))
    }

    async fn announce(&self, call: Option<ToolCall>, result: &ToolResult) -> Result<(), Error> {
        if let Some((watcher, call)) = self.cx.watcher().zip(call) {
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
    agent: &'a AgentFields,
    batch: Batch,
    slots: Arc<Slots>,
    transcript: &'a mut Transcript,
    /// `None` until the runtime has returned.
    results: Option<Vec<ToolResult>>,
}

impl OpenBatch<'_> {
    /// What stands for `call` now that the runtime will never return.
    fn standing_result(&self, call: &BatchCall, noted: Option<ToolResult>) -> ToolResult {
        // The host's runtime may redact what the stock one gives it, and may run calls itself.
        match noted {
            _ if call.decision() == Some(&Decision::Defer) => call.never_started(),
            Some(result) if self.agent.has_own_runtime => result.stopped_before_review(),
            None if self.agent.has_own_runtime => ToolResult::interrupted(call.call()),
            Some(result) => result,
            None => call.never_started(),
        }
    }
}

impl Drop for OpenBatch<'_> {
    fn drop(&mut self) {
        let noted = self.slots.close();
        // The batch shares the transcript, which would be copied if it grew while that lasts.
        let batch = std::mem::take(&mut self.batch);
        let results = self.results.take().unwrap_or_else(|| {
            let pairs = batch.calls().iter().zip(noted);
            pairs
                .map(|(call, noted)| self.standing_result(call, noted))
                .collect()
        });
        drop(batch);
        self.transcript.push(results);
    }
}

async fn tool_end(
    agent: &AgentFields,
    call: ToolCall,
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
    let alone = Transcript::from_iter([vec![shown]]);
    let described = agent
        .runtime
        .forward(&alone, Destination::Observer, cx)
        .await?;
    let for_caller = agent
        .runtime
        .forward(&alone, Destination::Results, cx)
        .await?;
    let limits = &agent.settings.limits;
    let is_wanted = |part: &&Part| match part.kind() {
        _ if part.text().is_some() => false,
        Kind::Image => limits.max_result_images() > 0,
        _ => limits.max_result_files() > 0,
    };
    Ok(ToolEnd {
        call,
        status: result.status(),
        duration: result.duration(),
        text: described.response().text(),
        files: for_caller
            .response()
            .parts()
            .iter()
            .filter(is_wanted)
            .cloned()
            .collect(),
    })
}
