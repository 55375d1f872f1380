//! The loop itself, for plain and streamed runs alike. It reaches tools only through `ToolRuntime`.

use tracing::{Instrument, field};

use super::run::Fields;
use super::{Inner, Run, RunError, Task};
use crate::content::Audience;
use crate::error::{Error, ErrorKind};
use crate::model::{Delta, ModelRequest};
use crate::run::{Activity, DepthLimit, RunContext, RunInfo, ToolEnd, Watcher};
use crate::runtime::{Delivery, Destination, Forwarded, telemetry};
use crate::text::excerpt;
use crate::transcript::{Message, Reply, StopReason, ToolCall, ToolResult, Transcript};

pub(super) async fn drive(
    agent: &Inner,
    task: Task<'_>,
    watcher: Option<Watcher>,
) -> Result<Run, RunError> {
    let mut new_transcript = Transcript::default();
    let transcript = task.transcript.unwrap_or(&mut new_transcript);
    transcript.forget_rejections_by_others(agent.model.name());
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
        cx,
        model_deliveries: Vec::new(),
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

struct Turns<'a> {
    agent: &'a Inner,
    transcript: &'a mut Transcript,
    cx: RunContext,

    model_deliveries: Vec<Delivery>,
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
        for hook in agent.hooks.and_those_of(&self.cx) {
            unless_cancelled(
                &self.cx,
                hook.run_start(&RunInfo::new(&agent.name, self.transcript, None, &self.cx)),
            )
            .await?;
        }
        match self.transcript.last() {
            None => {
                return Err(Error::config(
                    "the transcript is empty, so there is nothing to resume; give a prompt",
                ));
            }
            Some(Message::Assistant(reply)) if reply.calls().is_empty() => return Ok(()),
            _ => {}
        }

        let cx = self.cx.clone();
        for _ in 0..agent.limits.max_turns() {
            let reply = unless_cancelled(&cx, self.ask()).await?;
            cx.add_usage(reply.usage());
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
            self.answer(&calls).await?;
        }
        let message = format!(
            "the agent `{}` has not finished after {} turns; resume its transcript, or raise `max_turns`",
            agent.name,
            agent.limits.max_turns()
        );
        Err(if cx.is_cancelled() {
            cancelled()
        } else {
            Error::new(ErrorKind::TurnLimit, message)
        })
    }

    /// Gets the model's next reply. If the provider refuses an image, tries once more without it.
    async fn ask(&mut self) -> Result<Reply, Error> {
        let (view, request) = self.prepare().await?;
        let error = match self.complete(&request).await {
            Err(error) if error.kind() == ErrorKind::ImageRejected && !request.has_emitted() => {
                error
            }
            other => return other,
        };
        let untouched = self.transcript.clone();
        if view.mark_rejected(self.transcript, self.agent.model.name(), &error) == 0 {
            return Err(error);
        }
        tracing::warn!(%error, "the provider refused an image; trying again with a note in its place");
        let (_, request) = self.prepare().await?;
        // If that did not help, the images were not to blame.
        self.complete(&request)
            .await
            .inspect_err(|_| *self.transcript = untouched)
    }

    async fn prepare(&mut self) -> Result<(Forwarded, ModelRequest), Error> {
        let Inner {
            name,
            model,
            runtime,
            instructions,
            ..
        } = self.agent;
        let tools = runtime.definitions(&self.cx).await?;
        let view = runtime
            .forward(
                self.transcript,
                Destination::Model(&model.capabilities()),
                &self.cx,
            )
            .await?;
        view.record_in(self.transcript);
        telemetry::count_drops(name, "model", &view);
        self.model_deliveries = view.deliveries().to_vec();

        let mut request = ModelRequest::new(view.messages())
            .with_instructions(instructions)
            .with_tools(tools);
        if let Some(watcher) = self.cx.watcher().cloned() {
            request = request.with_stream(move |delta| match delta {
                Delta::Text(text) => watcher.tell(Activity::Text(text.to_owned())),
                Delta::Reasoning(text) => watcher.tell(Activity::Reasoning(text.to_owned())),
            });
        }
        Ok((view, request))
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let name = self.agent.model.name();
        let (api, model) = name.split_once('/').unwrap_or((name, name));
        let provider = match api {
            "openai-chat" => "openai",
            "gemini" => "gcp.gemini",
            other => other,
        };
        let span = tracing::info_span!(
            "chat",
            otel.name = %format_args!("chat {model}"),
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = provider,
            gen_ai.request.model = model,
            gen_ai.usage.input_tokens = field::Empty,
            gen_ai.usage.output_tokens = field::Empty,
            "error.type" = field::Empty,
        );
        let reply = self
            .agent
            .model
            .complete(request)
            .instrument(span.clone())
            .await
            .inspect_err(|error| {
                span.record("error.type", field::debug(error.kind()));
            })?;
        span.record("gen_ai.usage.input_tokens", reply.usage().input_tokens())
            .record("gen_ai.usage.output_tokens", reply.usage().output_tokens());
        // A model that cannot stream still has its text reported.
        if request.is_streamed() && !request.has_emitted() {
            request.emit(Delta::Reasoning(&reply.reasoning()));
            request.emit(Delta::Text(&reply.text()));
        }
        Ok(if reply.model().is_empty() {
            reply.with_model(name)
        } else {
            reply
        })
    }

    async fn answer(&mut self, calls: &[ToolCall]) -> Result<(), Error> {
        let runtime = &self.agent.runtime;
        // These stand if the future is dropped before the real ones come.
        self.transcript.push(
            calls
                .iter()
                .map(ToolResult::interrupted)
                .collect::<Vec<ToolResult>>(),
        );
        if let Some(watcher) = self.cx.watcher() {
            calls
                .iter()
                .for_each(|call| watcher.tell(Activity::ToolStart(call.clone())));
        }
        let mut results = runtime.gather(calls, &self.cx).await;
        // A runtime of the host's own may not have kept its promise.
        results.extend(
            calls
                .iter()
                .skip(results.len())
                .map(ToolResult::interrupted),
        );
        self.transcript.replace_last(results.clone());

        if let Some(watcher) = self.cx.watcher() {
            for (call, result) in calls.iter().zip(&results) {
                // Events are shown to the caller, whereas an observer gets the text of every part.
                let mut shown = result.clone();
                if result
                    .response()
                    .parts()
                    .iter()
                    .any(|part| part.audience() == Audience::Model)
                {
                    shown
                        .response_mut()
                        .parts_mut()
                        .retain(|part| part.audience() != Audience::Model);
                }
                let alone = [Message::Results(vec![shown])];
                let text = runtime
                    .forward(&alone, Destination::Observer, &self.cx)
                    .await?
                    .response()
                    .text();
                let images = runtime
                    .forward(&alone, Destination::Caller, &self.cx)
                    .await?
                    .response()
                    .images();
                let images = if self.agent.limits.max_result_images() == 0 {
                    Vec::new()
                } else {
                    images
                };
                watcher.tell(Activity::ToolEnd(ToolEnd {
                    call: call.clone(),
                    status: result.status(),
                    duration: result.duration(),
                    text,
                    images,
                }));
            }
        }
        match results.iter().find_map(|result| {
            Some((
                result.name(),
                result.error().filter(|error| error.is_fatal())?,
            ))
        }) {
            Some((tool, error)) => Err(Error::new(
                ErrorKind::Tool,
                format!("the tool `{tool}` ended the run: {error}"),
            )
            .with_source(format!("{error:?}"))),
            None => Ok(()),
        }
    }

    async fn conclude(self, start: usize, outcome: Result<(), Error>) -> Result<Run, RunError> {
        let Self {
            agent,
            transcript,
            cx,
            model_deliveries,
            ..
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
        for hook in agent.hooks.and_those_of(&cx) {
            hook.run_end(&RunInfo::new(
                &agent.name,
                transcript,
                outcome.as_ref().err(),
                &cx,
            ))
            .await;
        }
        let run = Run(Box::new(Fields {
            transcript: transcript.clone(),
            for_caller,
            model_deliveries,
            usage: cx.usage(),
        }));
        match outcome {
            Ok(()) => Ok(run),
            Err(error) => Err(RunError { error, run }),
        }
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the run was cancelled")
}

async fn unless_cancelled<T>(
    cx: &RunContext,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::select! {
        biased;
        () = cx.cancelled() => Err(cancelled()),
        outcome = work => outcome,
    }
}
