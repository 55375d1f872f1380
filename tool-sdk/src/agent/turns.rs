//! The loop itself, for plain and streamed runs alike. It reaches tools only through `ToolRuntime`.

use tracing::{Instrument, field};

use super::run::Fields;
use super::{Inner, Run, RunError, Task, batch, hooks};
use crate::error::{Error, ErrorKind};
use crate::model::Delta;
use crate::run::{Activity, DepthLimit, RunContext, RunInfo, Watcher};
use crate::runtime::{Destination, Forwarded, telemetry};
use crate::text::excerpt;
use crate::transcript::{Message, StopReason, Transcript};
use crate::turn::ModelTurn;

pub(super) async fn drive(
    agent: &Inner,
    task: Task<'_>,
    watcher: Option<Watcher>,
) -> Result<Run, RunError> {
    let mut new_transcript = Transcript::default();
    let transcript = task.transcript.unwrap_or(&mut new_transcript);

    // A resumed run's caller is still owed the images since the prompt.
    let last_prompt = || {
        transcript
            .iter()
            .rposition(|message| matches!(message, Message::User(_)))
            .unwrap_or(0)
    };
    let start = if task.prompt.is_some() {
        transcript.len()
    } else {
        last_prompt()
    };
    if let Some(prompt) = task.prompt {
        transcript.push(prompt);
    }
    let mut cx = task.context.map(|cx| cx.fork()).unwrap_or_default();
    let depth_limit = cx.limit_depth(agent.limits.max_depth());
    cx.watch(watcher, &agent.name);

    let span = tracing::info_span!(
        "invoke_agent",
        otel.name = %format_args!("invoke_agent {}", agent.name),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = agent.name,
        "error.type" = field::Empty,
    );
    let mut turns = Turns {
        agent,
        transcript,
        model_turn: model_turn(agent, &cx),
        stop_reason: None,
        cx,
    };
    let outcome = async {
        let outcome = turns.take_all(depth_limit).await;
        turns.conclude(start, outcome).await
    };
    let outcome = outcome.instrument(span.clone()).await;
    if let Err(failed) = &outcome {
        span.record("error.type", field::debug(failed.kind()));
    }
    outcome
}

fn model_turn<'a>(agent: &'a Inner, cx: &RunContext) -> ModelTurn<'a> {
    let mut turn = ModelTurn::new(&*agent.model, &*agent.runtime)
        .with_instructions(&agent.instructions)
        .of_agent(&agent.name);
    if let Some(summariser) = &agent.summariser {
        turn = turn.with_summariser(&**summariser);
    }
    if let Some(watcher) = cx.watcher().cloned() {
        turn = turn.with_stream(move |delta| match delta {
            Delta::Text(text) => watcher.tell(Activity::Text(text.to_owned())),
            Delta::Reasoning(text) => watcher.tell(Activity::Reasoning(text.to_owned())),
        });
    }
    turn
}

struct Turns<'a> {
    agent: &'a Inner,
    transcript: &'a mut Transcript,
    cx: RunContext,
    model_turn: ModelTurn<'a>,
    /// Of this run's latest reply.
    stop_reason: Option<StopReason>,
}

impl Turns<'_> {
    async fn take_all(&mut self, DepthLimit { deepest, levels }: DepthLimit) -> Result<(), Error> {
        let agent = self.agent;
        if self.cx.depth() > deepest {
            let message = format!(
                "the agent `{}` would pass the limit of {levels} levels of delegation; do the work without it, or raise `max_depth`",
                agent.name
            );
            return Err(Error::new(ErrorKind::DepthLimit, message));
        }
        let starting = RunInfo::new(&agent.name, self.transcript, None, &self.cx);
        hooks::run_start(agent, &starting).await?;
        match self.transcript.last() {
            None => {
                return Err(Error::config(
                    "the transcript is empty, so there is nothing to resume; give a prompt",
                ));
            }
            Some(Message::Assistant(reply)) if reply.calls().is_empty() => {
                self.stop_reason = Some(reply.stop_reason());
                return Ok(());
            }
            _ => {}
        }

        let cx = self.cx.clone();
        for _ in 0..agent.limits.max_turns() {
            if let Some(watcher) = cx.watcher() {
                cx.cancellation()
                    .run_until_cancelled(watcher.has_caught_up())
                    .await;
            }
            let reply = self.model_turn.ask(self.transcript, &cx).await?;
            self.stop_reason = Some(reply.stop_reason());
            // Sending a refusal back only invites the next one, so it stays out of the transcript.
            if reply.stop_reason() == StopReason::Refusal {
                let (model, word) = (
                    agent.model.name(),
                    reply.provider_stop_reason().unwrap_or("refusal"),
                );
                return Err(Error::new(
                    ErrorKind::Refusal,
                    format!(
                        "{model} declined to answer ({word}). {}",
                        excerpt(&reply.text(), 500)
                    )
                    .trim_end(),
                ));
            }
            let calls = reply.calls();
            self.transcript.push(reply);
            if calls.is_empty() {
                return Ok(());
            }
            batch::answer(agent, &calls, self.transcript, &cx).await?;
        }
        let message = format!(
            "the agent `{}` has not finished after {} turns; resume its transcript, or raise `max_turns`",
            agent.name,
            agent.limits.max_turns()
        );
        Err(if cx.is_cancelled() {
            Error::cancelled()
        } else {
            Error::new(ErrorKind::TurnLimit, message)
        })
    }

    async fn conclude(self, start: usize, outcome: Result<(), Error>) -> Result<Run, RunError> {
        let Self {
            agent,
            transcript,
            cx,
            model_turn,
            stop_reason,
        } = self;
        let (for_caller, outcome) = match agent
            .runtime
            .forward(&transcript[start..], Destination::Caller, &cx)
            .await
        {
            Ok(forwarded) => (forwarded, outcome),
            Err(error) => (Forwarded::default(), outcome.and(Err(error))),
        };
        telemetry::count_drops(&agent.name, "caller", &for_caller);
        metrics::counter!("tool_sdk_result_images_total", "agent" => agent.name.clone())
            .increment(for_caller.response().images().len() as u64);
        let ended = RunInfo::new(&agent.name, transcript, outcome.as_ref().err(), &cx);
        let heard = hooks::run_end(agent, &ended).await;
        let run = Run(Box::new(Fields {
            transcript: transcript.clone(),
            for_caller,
            model_deliveries: model_turn.deliveries().to_vec(),
            usage: cx.usage(),
            stop_reason,
        }));
        match outcome.and(heard) {
            Ok(()) => Ok(run),
            Err(error) => Err(RunError { error, run }),
        }
    }
}
