//! The loop itself, for plain and streamed runs alike. It reaches tools only through `ToolRuntime`.

use tracing::{Instrument, field};

use super::batch::Batches;
use super::run::RunFields;
use super::{AgentFields, Run, RunError, Task, hooks};
use crate::error::{Error, ErrorKind};
use crate::model::Delta;
use crate::run::{Activity, Batch, DepthLimit, RunContext, RunInfo, Watcher};
use crate::runtime::{Destination, Forwarded, ToolRuntime, telemetry};
use crate::text::excerpt;
use crate::transcript::{Decision, Message, Prompt, Reply, StopReason, ToolCall, Transcript};
use crate::turn::ModelTurn;

/// How often a model that answers in words is asked again for a typed answer.
const MOST_REMINDERS: usize = 2;

/// What a run has to end in, if not a reply without calls.
pub(super) trait Goal: Sync {
    /// The agent's runtime, with the tool that the answer comes through.
    fn runtime(&self) -> &dyn ToolRuntime;
    fn tool_name(&self) -> String;
    /// What a model is told that has answered in words.
    fn reminder(&self) -> String;
    /// The call that `text` stands for, if it is a valid answer by itself.
    fn call_in(&self, text: &str) -> Option<ToolCall>;
    fn is_reached(&self) -> bool;
}

pub(super) async fn drive(
    agent: &AgentFields,
    task: Task<'_>,
    watcher: Option<Watcher>,
    goal: Option<&dyn Goal>,
) -> Result<Run, RunError> {
    let Task {
        mut prompt,
        mut conversation,
        decisions,
        context,
    } = task;
    let transcript = conversation.transcript();
    // A resumed run's caller is still owed the images since the prompt.
    let mut start = transcript
        .iter()
        .rposition(Message::is_from_user)
        .unwrap_or(0);
    // With decisions, the prompt waits until they are carried out.
    if let Some(prompt) = prompt.take_if(|_| decisions.is_empty()) {
        start = transcript.len();
        transcript.push(prompt);
    }
    let mut cx = context.map(|cx| cx.fork()).unwrap_or_default();
    if agent.runtime.settings().serial != agent.settings.serial {
        cx = cx.under(&agent.settings);
    }
    let depth_limit = cx.limit_depth(agent.settings.limits.max_depth());
    cx.spending()
        .start_run(agent.settings.limits.max_total_tokens());
    cx.watch(watcher, &agent.name);
    let runtime = goal.map_or(&*agent.runtime, Goal::runtime);

    let span = tracing::info_span!(
        "invoke_agent",
        otel.name = %format_args!("invoke_agent {}", agent.name),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = agent.name,
        "error.type" = field::Empty,
    );
    let mut turns = Turns {
        agent,
        runtime,
        goal,
        transcript,
        model_turn: model_turn(agent, runtime, &cx),
        stop_reason: None,
        cx,
    };
    let outcome = async {
        let mut outcome = turns.begin(depth_limit, decisions, prompt).await;
        if outcome.is_ok() {
            outcome = turns.take_all().await;
        }
        turns.conclude(start, outcome).await
    };
    let outcome = outcome.instrument(span.clone()).await;
    if let Err(failed) = &outcome {
        span.record("error.type", field::debug(failed.kind()));
    }
    outcome
}

fn model_turn<'a>(
    agent: &'a AgentFields,
    runtime: &'a dyn ToolRuntime,
    cx: &RunContext,
) -> ModelTurn<'a> {
    let mut turn = ModelTurn::new(&*agent.model, runtime)
        .with_instructions(&agent.instructions)
        .of_agent(&agent.name);
    for fallback in &agent.fallbacks {
        turn = turn.with_fallback(&**fallback);
    }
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
    agent: &'a AgentFields,
    runtime: &'a dyn ToolRuntime,
    goal: Option<&'a dyn Goal>,
    transcript: &'a mut Transcript,
    cx: RunContext,
    model_turn: ModelTurn<'a>,
    /// Of this run's latest reply.
    stop_reason: Option<StopReason>,
}

impl Turns<'_> {
    /// Does what comes before the first request. `prompt` is one that follows the `decisions`.
    async fn begin(
        &mut self,
        DepthLimit { deepest, levels }: DepthLimit,
        decisions: Vec<(String, Decision)>,
        prompt: Option<Prompt>,
    ) -> Result<(), Error> {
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
        if self.transcript.is_empty() {
            return Err(Error::config(
                "the transcript is empty, so there is nothing to resume; give a prompt",
            ));
        }
        let batch = self
            .model_turn
            .resume(self.transcript, decisions, &self.cx)
            .await?;
        self.answer(batch).await?;
        match prompt {
            Some(prompt) => self.transcript.push(prompt),
            None => Box::pin(self.read_earlier_answer()).await?,
        }
        Ok(())
    }

    /// A typed answer is not saved, but the call that gave it is.
    async fn read_earlier_answer(&mut self) -> Result<(), Error> {
        let (Some(goal), [.., Message::Assistant(reply), Message::Results(results)]) =
            (self.goal, &self.transcript[..])
        else {
            return Ok(());
        };
        let taken = reply
            .calls()
            .into_iter()
            .zip(results)
            .filter(|(_, result)| !result.is_error());
        let mut calls: Vec<ToolCall> = taken.map(|(call, _)| call).collect();
        // Listing the tools settles the name of the one for the answer.
        self.runtime.definitions(&self.cx).await?;
        let name = goal.tool_name();
        calls.retain(|call| call.name() == name);
        if !calls.is_empty() && !goal.is_reached() {
            self.runtime
                .gather(&self.transcript.batch_of(calls), &self.cx)
                .await;
        }
        Ok(())
    }

    async fn take_all(&mut self) -> Result<(), Error> {
        let (mut requests, mut reminders) = (0, 0);
        loop {
            let last_words = match self.transcript.last() {
                Some(Message::Assistant(reply)) if reply.each_call().next().is_none() => {
                    Some(reply.stop_reason())
                }
                _ => None,
            };
            match (self.goal, last_words) {
                (None, Some(reason)) => {
                    self.stop_reason = Some(reason);
                    return Ok(());
                }
                (Some(goal), None) if goal.is_reached() && !self.transcript.is_paused() => {
                    return Ok(());
                }
                (Some(goal), Some(_)) => {
                    if Box::pin(self.is_answered_in_text(goal)).await {
                        return Ok(());
                    }
                    self.remind(goal, reminders)?;
                    reminders += 1;
                }
                (_, None) => {}
            }
            if requests == self.agent.settings.limits.max_turns() && !self.transcript.is_paused() {
                return Err(self.out_of_turns());
            }
            requests += 1;
            let reply = self.ask().await?;
            self.transcript.push(reply);
            self.answer(self.transcript.batch()).await?;
        }
    }

    /// Takes the last reply's text for the answer, if it passes all that a call would have to.
    async fn is_answered_in_text(&self, goal: &dyn Goal) -> bool {
        let call = match self.transcript.last() {
            Some(Message::Assistant(reply)) if reply.stop_reason() == StopReason::Finished => {
                goal.call_in(&reply.text())
            }
            _ => None,
        };
        let Some(call) = call else {
            return false;
        };
        self.runtime
            .gather(&self.transcript.batch_of([call]), &self.cx)
            .await;
        goal.is_reached()
    }

    /// It asks in words, as the newest Claude models refuse to be made to call a tool.
    fn remind(&mut self, goal: &dyn Goal, earlier_reminders: usize) -> Result<(), Error> {
        if earlier_reminders == MOST_REMINDERS {
            let tool = goal.tool_name();
            let last_words = match self.transcript.last() {
                Some(Message::Assistant(reply)) => reply.text(),
                _ => String::new(),
            };
            let message = format!(
                "the model of the agent `{}` answered in words {} times, and never called `{tool}`; last it said {:?}",
                self.agent.name,
                MOST_REMINDERS + 1,
                excerpt(&last_words, 200)
            );
            return Err(Error::new(ErrorKind::InvalidReply, message));
        }
        self.transcript.push(Prompt::reminder(goal.reminder()));
        Ok(())
    }

    async fn ask(&mut self) -> Result<Reply, Error> {
        if let Some(watcher) = self.cx.watcher() {
            self.cx
                .cancellation()
                .run_until_cancelled(watcher.has_caught_up())
                .await;
        }
        let reply = self.model_turn.ask(self.transcript, &self.cx).await?;
        self.stop_reason = Some(reply.stop_reason());
        // Sending a refusal back only invites the next one, so it stays out of the transcript.
        if reply.stop_reason() == StopReason::Refusal {
            let word = reply.provider_stop_reason().unwrap_or("refusal");
            let message = format!(
                "{} declined to answer ({word}). {}",
                reply.model(),
                excerpt(
                    format!("{} {}", reply.stop_detail(), reply.text()).trim(),
                    500
                )
            );
            return Err(Error::new(ErrorKind::Refusal, message.trim_end()));
        }
        Ok(reply)
    }

    async fn answer(&mut self, batch: Batch) -> Result<(), Error> {
        if batch.is_empty() {
            return Ok(());
        }
        let batches = Batches {
            agent: self.agent,
            runtime: self.runtime,
            cx: &self.cx,
        };
        batches.answer(batch, self.transcript).await
    }

    fn out_of_turns(&self) -> Error {
        if self.cx.is_cancelled() {
            return Error::cancelled();
        }
        let (name, most) = (&self.agent.name, self.agent.settings.limits.max_turns());
        Error::new(
            ErrorKind::TurnLimit,
            format!(
                "the agent `{name}` has not finished after {most} turns; resume its transcript, or raise `max_turns`"
            ),
        )
    }

    async fn conclude(self, start: usize, outcome: Result<(), Error>) -> Result<Run, RunError> {
        let Self {
            agent,
            transcript,
            cx,
            model_turn,
            stop_reason,
            ..
        } = self;
        let (for_caller, outcome) = match agent
            .runtime
            .forward(
                &Transcript::from_iter(transcript[start..].iter().cloned()),
                Destination::Caller,
                &cx,
            )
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
        let run = Run(Box::new(RunFields {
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
