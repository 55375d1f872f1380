use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::runtime::{Batch, Settings};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, Destination, Error, ErrorKind, Event, Forwarded, Hook, Limits, Prompt,
    Reply, RunContext, RunInfo, Runtime, StopReason, Task, ToolCall, ToolContext, ToolDefinition,
    ToolError, ToolResult, ToolRuntime, Transcript, Usage, async_trait, tool_fn,
};

use crate::support::pictures::numbered;
use crate::support::tools::Hang;
use crate::support::tools::{Sketch, describe};
use crate::support::{Forgetful, assert_has, camera, definition, eventually, results_in, text_in};

fn shot(n: u32) -> ScriptedModel {
    ScriptedModel::new().call("shot", json!({"n": n}))
}

#[tokio::test]
async fn a_tools_image_reaches_the_model_and_the_caller() {
    let model = shot(1).reply(
        Reply::default()
            .with_text("Done.")
            .with_usage(Usage::new(7, 2)),
    );
    let agent = Agent::builder(model.clone())
        .instructions("Be brief.")
        .tool(camera())
        .build()
        .unwrap();
    let run = agent
        .run(Prompt::from("Like this one.").with(numbered(9)))
        .await
        .unwrap();

    let requests = model.requests();
    assert_eq!(requests[0].instructions(), Some("Be brief."));
    assert_eq!(
        requests[0]
            .tools()
            .iter()
            .map(ToolDefinition::name)
            .collect::<Vec<_>>(),
        ["shot", "recall"]
    );
    assert_eq!(requests[1].images(), [numbered(9), numbered(1)]);
    assert_eq!(
        (run.text(), run.images(), run.usage()),
        ("Done.".into(), vec![numbered(1)], Usage::new(7, 2))
    );
}

#[tokio::test]
async fn a_continued_conversation_returns_only_its_own_runs_images() {
    let model = shot(1)
        .say("One.")
        .call("shot", json!({"n": 2}))
        .say("Two.");
    let agent = Agent::builder(model.clone())
        .tool(camera())
        .build()
        .unwrap();
    let mut transcript = agent.run("First.").await.unwrap().transcript().clone();
    let run = agent
        .run(Task::new("Second.").with_transcript(&mut transcript))
        .await
        .unwrap();
    assert_eq!(run.images(), [numbered(2)]);
    assert_eq!(model.requests()[3].images(), [numbered(1), numbered(2)]);
    assert_eq!(transcript.len(), 8);
}

#[tokio::test]
async fn the_turn_limit_keeps_the_transcript_and_the_images_and_the_run_can_resume() {
    let model = shot(1).call("shot", json!({"n": 2})).say("Done.");
    let agent = Agent::builder(model)
        .tool(camera())
        .limits(Limits::default().with_max_turns(2))
        .build()
        .unwrap();
    let failed = agent.run("Go.").await.unwrap_err();
    assert_eq!(
        (failed.kind(), failed.run().images().len()),
        (ErrorKind::TurnLimit, 2)
    );

    let run = agent
        .run(Task::resume(&mut failed.run().transcript().clone()))
        .await
        .unwrap();
    assert_eq!((run.text().as_str(), run.images().len()), ("Done.", 2));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_run_answers_its_calls() {
    let agent = Agent::builder(shot(1).call("hang", json!({})))
        .tool(camera())
        .tool(Hang)
        .build()
        .unwrap();
    let cx = RunContext::default();
    let cancel = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        cx.cancel();
    };
    let failed = tokio::join!(agent.run(Task::new("Go.").with_context(&cx)), cancel)
        .0
        .unwrap_err();
    assert_eq!(
        (failed.kind(), failed.run().images()),
        (ErrorKind::Cancelled, vec![numbered(1)])
    );
    assert_eq!(
        results_in(failed.run().transcript())[1].status(),
        CallStatus::Cancelled
    );
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_leaves_no_call_unanswered() {
    let agent = Agent::builder(ScriptedModel::new().call("hang", json!({})))
        .tool(Hang)
        .build()
        .unwrap();
    let mut transcript = Transcript::default();
    tokio::time::timeout(
        Duration::from_secs(1),
        agent.run(Task::new("Go.").with_transcript(&mut transcript)),
    )
    .await
    .unwrap_err();
    assert_eq!(
        results_in(&transcript)
            .iter()
            .map(ToolResult::status)
            .collect::<Vec<_>>(),
        [CallStatus::Cancelled]
    );
}

#[tokio::test]
async fn a_fatal_error_ends_the_run_after_its_batch() {
    let both = Reply::default()
        .with_call(ToolCall::new("a", "quit", ""))
        .with_call(ToolCall::new("b", "shot", r#"{"n": 1}"#));
    let quit = tool_fn(definition("quit"), async |_, _| {
        Err::<(), _>(ToolError::from("out of ink").fatal())
    });
    let failed = Agent::builder(ScriptedModel::new().reply(both))
        .tool(quit)
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    assert_eq!(
        (failed.kind(), failed.run().images().len()),
        (ErrorKind::Tool, 1)
    );
    assert_has(failed, "out of ink");
}

#[tokio::test]
async fn a_refusal_is_an_error_and_a_cut_answer_is_marked() {
    let run = async |reason| {
        Agent::builder(
            ScriptedModel::new().reply(Reply::default().with_text("I").with_stop_reason(reason)),
        )
        .build()
        .unwrap()
        .run("Go.")
        .await
    };
    assert_eq!(
        run(StopReason::Refusal).await.unwrap_err().kind(),
        ErrorKind::Refusal
    );
    assert_eq!(
        run(StopReason::Length).await.unwrap().stop_reason(),
        Some(StopReason::Length)
    );
}

fn rejection() -> Error {
    Error::new(ErrorKind::ImageRejected, "could not process image")
}

#[tokio::test]
async fn a_rejected_image_becomes_a_note_and_the_run_goes_on() {
    let model = shot(1)
        .call("shot", json!({"n": 2}))
        .fail(rejection())
        .call("shot", json!({"n": 3}))
        .say("Done.");
    let run = Agent::builder(model.clone())
        .tool(camera())
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let last = model.requests().pop().unwrap();
    assert_eq!(last.images(), [numbered(1), numbered(3)]);
    assert_has(
        text_in(last.messages()),
        "the provider refused it: could not process image",
    );
    assert_eq!(run.model_deliveries()[1].outcome(), Outcome::Rejected);
    assert_eq!(run.images().len(), 3);

    let other = crate::support::fake::model([]).await;
    let agent = Agent::builder(other.provider("openai/x")).build().unwrap();
    agent
        .run(Task::new("And you?").with_transcript(&mut run.transcript().clone()))
        .await
        .unwrap();
    assert_eq!(crate::support::fake::images(&other.bodies()[0]).len(), 3);
}

#[tokio::test]
async fn a_rejection_is_retried_once_and_blames_no_image_if_that_fails() {
    let model = shot(1).fail(rejection()).fail(rejection()).say("Done.");
    let agent = Agent::builder(model.clone())
        .tool(camera())
        .build()
        .unwrap();
    let failed = agent.run("Go.").await.unwrap_err();
    assert_eq!(
        (failed.kind(), model.requests().len()),
        (ErrorKind::ImageRejected, 3)
    );
    agent
        .run(Task::resume(&mut failed.run().transcript().clone()))
        .await
        .unwrap();
    assert_eq!(model.requests()[3].images(), [numbered(1)]);
}

struct Log(&'static str, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Log {
    async fn run_start(&self, run: &RunInfo<'_>) -> Result<(), Error> {
        self.1
            .lock()
            .unwrap()
            .push(format!("{} starts {}", self.0, run.agent()));
        Ok(())
    }

    async fn run_end(&self, run: &RunInfo<'_>) {
        self.1.lock().unwrap().push(format!(
            "{} ends {:?}",
            self.0,
            run.error().map(Error::kind)
        ));
    }
}

#[tokio::test]
async fn hooks_hear_the_start_and_the_end_of_a_failed_run() {
    let log = Arc::default();
    let model = ScriptedModel::new().fail(Error::new(ErrorKind::Quota, "no credit"));
    let agent = Agent::builder(model)
        .name("ada")
        .hook(Log("own", Arc::clone(&log)))
        .build()
        .unwrap();
    agent
        .run(
            Task::new("Go.")
                .with_context(&RunContext::default().with_hook(Log("run's", Arc::clone(&log)))),
        )
        .await
        .unwrap_err();
    assert_eq!(
        *log.lock().unwrap(),
        [
            "own starts ada",
            "run's starts ada",
            "own ends Some(Quota)",
            "run's ends Some(Quota)"
        ]
    );
}

struct Blindfold(Runtime);

#[async_trait]
impl ToolRuntime for Blindfold {
    fn settings(&self) -> &Settings {
        self.0.settings()
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        self.0.definitions(cx).await
    }

    async fn gather(&self, calls: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        self.0.gather(calls, cx).await
    }

    async fn forward(
        &self,
        messages: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        match to {
            Destination::Model(model) => {
                self.0
                    .forward(
                        messages,
                        Destination::Model(
                            &model
                                .clone()
                                .map_capabilities(|known| known.with_vision(false)),
                        ),
                        cx,
                    )
                    .await
            }
            _ => Ok(Forwarded::from_response("Ask the model.".into())),
        }
    }
}

#[tokio::test]
async fn a_runtime_of_your_own_decides_what_is_forwarded() {
    let model = shot(1).say("Done.");
    let run = Agent::builder(model.clone())
        .tool(camera())
        .runtime(Blindfold)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_has(text_in(model.requests()[1].messages()), "cannot see images");
    assert_eq!(*run.response(), "Ask the model.".into());
}

#[tokio::test]
async fn a_stream_tells_the_run_in_order() {
    let model = ScriptedModel::new()
        .reply(
            Reply::default()
                .with_reasoning("Hmm.")
                .with_call(ToolCall::new("a", "sketch", "")),
        )
        .say("Done.");
    let mut stream = Agent::builder(model)
        .tool(Sketch)
        .build()
        .unwrap()
        .stream("Go.");
    let mut events = Vec::new();
    while let Some(event) = stream.next().await {
        events.push(event.unwrap());
    }
    let told: Vec<_> = events.iter().map(describe).collect();
    assert_eq!(
        told,
        [
            "reasoning Hmm.",
            "start sketch",
            "progress 1/2 outline",
            "end sketch with 1",
            "text Done.",
            "finished Done."
        ]
    );
    assert!(matches!(&events[3], Event::ToolEnd(end) if end.text() == numbered(1).to_string()));
}

#[tokio::test]
async fn dropping_a_stream_cancels_its_tools() {
    let held: Arc<Mutex<Option<ToolContext>>> = Arc::default();
    let slot = held.clone();
    let wait = tool_fn(definition("wait"), move |_, cx| {
        *slot.lock().unwrap() = Some(cx);
        std::future::pending::<()>()
    });
    let mut stream = Agent::builder(ScriptedModel::new().call("wait", json!({})))
        .tool(wait)
        .build()
        .unwrap()
        .stream("Go.");
    assert_eq!(
        describe(&stream.next().await.unwrap().unwrap()),
        "start wait"
    );
    let cx = held.lock().unwrap().clone().unwrap();
    assert!(!cx.is_cancelled());
    drop(stream);
    eventually("the cancellation", || cx.is_cancelled()).await;
}

#[tokio::test]
async fn the_right_image_is_blamed_when_a_runtime_trims_the_history() {
    let model = shot(1)
        .call("shot", json!({"n": 2}))
        .fail(rejection())
        .say("Done.");
    let run = Agent::builder(model.clone())
        .tool(camera())
        .runtime(Forgetful)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(model.requests().last().unwrap().images(), []);
    let outcomes: Vec<_> = run
        .model_deliveries()
        .iter()
        .map(tool_sdk::Delivery::outcome)
        .collect();
    assert_eq!(outcomes, [Outcome::Unchanged, Outcome::Rejected]);
}

#[tokio::test]
async fn a_streams_events_hold_no_text_that_is_for_the_model_only() {
    let parts = [
        tool_sdk::Part::new("The code is 4711.", tool_sdk::Audience::Model),
        "Unlocked.".into(),
    ];
    let unlock = crate::support::returning("unlock", tool_sdk::ToolResponse::from_iter(parts));
    let model = ScriptedModel::new().call("unlock", json!({})).say("Done.");
    let (mut events, mut shown) = (
        Agent::builder(model.clone())
            .tool(unlock)
            .build()
            .unwrap()
            .stream("Go."),
        Vec::new(),
    );
    while let Some(event) = events.next().await {
        if let Event::ToolEnd(end) = event.unwrap() {
            shown.push(end.text().to_owned());
        }
    }
    assert_eq!(shown, ["Unlocked."]);
    assert_has(text_in(model.requests()[1].messages()), "4711");
}
