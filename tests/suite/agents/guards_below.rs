//! A hook, a policy or a limit serves everything below the place where it was added.

use serde_json::json;
use tool_sdk::runtime::{Batch, Settings};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AgentBuilder, CallInfo, Capabilities, Content, Decision, Describer, Destination, Error,
    ErrorKind, FinalAnswer, ForwardPolicy, Forwarded, Hook, Limits, MimeType, ModelTurn, Prompt,
    RequestInfo, RunContext, Runtime, Task, ToolCall, ToolDefinition, ToolResult, ToolRuntime,
    Transcript, async_trait,
};

use super::{DEFERS_PAY, Deciding, Log};
use crate::support::hooks::{Fault, Faulty, Moment};
use crate::support::pictures::{RED, numbered, solid};
use crate::support::{Forgetful, assert_has, assert_lacks, page, returning, text_in};

struct Redacts;

#[async_trait]
impl Hook for Redacts {
    async fn after_call(&self, _: &CallInfo<'_>, result: &mut ToolResult) {
        for part in result.response_mut().parts_mut() {
            if let Content::Text(text) = part.content_mut() {
                *text = text.replace("hunter2", "[redacted]");
            }
        }
    }
}

struct NoPictures;

#[async_trait]
impl Hook for NoPictures {
    async fn before_request(&self, request: &RequestInfo<'_>) -> Result<(), Error> {
        let mut parts = request
            .messages()
            .iter()
            .flat_map(|message| message.parts());
        match parts.any(|part| part.image().is_some()) {
            true => Err(Error::new(ErrorKind::Other, "no picture may leave")),
            false => Ok(()),
        }
    }
}

fn calling_once(tool: &str) -> ScriptedModel {
    ScriptedModel::new().call(tool, json!({})).say("Done.")
}

fn leading(delegate: AgentBuilder) -> AgentBuilder {
    let model = ScriptedModel::new().call("agent", json!({"message": "Go."}));
    Agent::builder(model.say("Done.")).tool(delegate.build().unwrap())
}

fn blind() -> ScriptedModel {
    let capabilities = Capabilities::default().with_vision(false);
    ScriptedModel::new()
        .with_capabilities(capabilities)
        .say("Done.")
}

#[tokio::test]
async fn a_leads_hook_defers_a_call_two_delegates_down() {
    let log = Log::default();
    let clerk = Agent::builder(calling_once("pay")).tool(log.tool("pay"));
    let lead = leading(leading(clerk)).hook(DEFERS_PAY).build().unwrap();
    let paused = lead.run("Go.").await.unwrap_err();
    assert_eq!((paused.kind(), log.take().len()), (ErrorKind::Paused, 0));

    let mut transcript = paused.run().transcript().clone();
    let id = transcript.pending_calls()[0].id().to_owned();
    let task = Task::resume(&mut transcript).with_decision(id, Decision::Allow);
    lead.run(task).await.unwrap();
    assert_eq!(log.take(), ["pay null"]);
}

#[tokio::test]
async fn a_leads_hook_redacts_a_delegates_result_in_events_and_transcript() {
    let clerk = Agent::builder(calling_once("read")).tool(returning("read", "It is hunter2."));
    let lead = leading(clerk).hook(Redacts).build().unwrap();
    let (mut transcript, mut told) = (Transcript::default(), String::new());
    let mut events = lead.stream(Task::new("Go.").with_transcript(&mut transcript));
    while let Some(event) = events.next().await {
        told += &json!(event.unwrap()).to_string();
    }
    drop(events);
    for text in [told, json!(transcript).to_string()] {
        assert_has(&text, "It is [redacted].");
        assert_lacks(&text, "hunter2");
    }
}

#[tokio::test]
async fn a_builders_hook_stops_the_run_at_its_describers_request() {
    let (model, eyes) = (blind(), ScriptedModel::new().say("A square."));
    let agent = Agent::builder(model.clone()).converter(Describer::new(eyes.clone()));
    let agent = agent.hook(NoPictures).build().unwrap();
    let failed = agent
        .run(Prompt::from("What is it?").with(numbered(1)))
        .await;
    assert_has(failed.unwrap_err(), "no picture may leave");
    assert_eq!((model.requests().len(), eyes.requests().len()), (0, 0));
}

#[tokio::test]
async fn a_runtimes_hook_runs_around_the_requests_of_a_model_turn_also_through_a_wrapper() {
    let runtime = Runtime::builder().hook(NoPictures).build().unwrap();
    let runtimes: [&dyn ToolRuntime; 2] = [&runtime, &Forgetful(runtime.clone())];
    for runtime in runtimes {
        let model = ScriptedModel::new().say("A square.");
        let mut transcript = Transcript::from_iter([Prompt::from(numbered(1))]);
        let mut turn = ModelTurn::new(&model, runtime);
        let failed = turn.ask(&mut transcript, &RunContext::default()).await;
        assert_has(failed.unwrap_err(), "no picture may leave");
        assert!(model.requests().is_empty());
    }
}

#[tokio::test]
async fn hooks_see_a_typed_answer() {
    let answering = || ScriptedModel::new().call("final_answer", json!({"value": 900}));
    let caps = Deciding(|_| Decision::Change(json!({"value": 100})));
    let agent = Agent::builder(answering()).hook(caps).build().unwrap();
    assert_eq!(
        agent.run_as::<u32>("How much?").await.unwrap().into_value(),
        100
    );

    let agent = Agent::builder(answering()).hook(Faulty(Moment::AfterCall, Fault::Panic));
    assert!(
        agent
            .build()
            .unwrap()
            .run_as::<u32>("How much?")
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_typed_answer_keeps_to_the_hosts_limits() {
    let limits = Limits::default().with_max_argument_bytes(1_000);
    let runtime = Runtime::builder().limits(limits).build().unwrap();
    let (answer, cx) = (FinalAnswer::<String>::new(&runtime), RunContext::default());
    let call = ToolCall::new(
        "c",
        "final_answer",
        json!({"value": page(1, 5_000)}).to_string(),
    );
    let results = answer.gather(&Batch::new([call]), &cx).await;
    assert_has(results[0].response().text(), "the limit is 1 KB");
    assert_eq!(answer.take(), None);
}

#[tokio::test]
async fn a_limit_that_the_lead_lowers_holds_for_its_delegate_and_its_describer() {
    let limits = Limits::default().with_max_image_side(100);
    let sent_size =
        |model: &ScriptedModel| model.requests().last().unwrap().images()[0].dimensions();
    let model = calling_once("look");
    let clerk = Agent::builder(model.clone()).tool(returning("look", solid(400, 400, RED)));
    let lead = leading(clerk).limits(limits.clone()).build().unwrap();
    lead.run("Go.").await.unwrap();
    assert_eq!(sent_size(&model), Some((100, 100)));

    let eyes = ScriptedModel::new().say("A square.");
    let agent = Agent::builder(blind()).converter(Describer::new(eyes.clone()));
    let agent = agent.limits(limits).build().unwrap();
    agent.run(Prompt::from(solid(400, 400, RED))).await.unwrap();
    assert_eq!(sent_size(&eyes), Some((100, 100)));
}

#[tokio::test]
async fn a_delegate_may_raise_a_limit_that_its_lead_has_left_alone() {
    let model = calling_once("read");
    let clerk = Agent::builder(model.clone())
        .tool(returning("read", page(1, 150_000)))
        .limits(Limits::default().with_max_text_bytes(200_000));
    let lead = leading(clerk).limits(Limits::default().with_max_tiles(2));
    lead.build().unwrap().run("Go.").await.unwrap();
    assert_lacks(text_in(model.requests()[1].messages()), "left out");
}

#[tokio::test]
async fn the_summariser_keeps_to_the_hosts_limit_on_a_request() {
    let mut model = ScriptedModel::new();
    let mut summariser = ScriptedModel::new();
    for _ in 0..60 {
        summariser = summariser.say("They read pages.");
    }
    model = model.say("Done.");
    let mut transcript = crate::support::conversation((0..40).map(|n| page(n, 1_500)));
    let agent = Agent::builder(model).summariser(summariser.clone());
    let agent = agent.limits(Limits::default().with_max_context_tokens(4_000));
    agent
        .build()
        .unwrap()
        .run(Task::resume(&mut transcript))
        .await
        .unwrap();
    let read: Vec<String> = summariser
        .requests()
        .iter()
        .map(|request| text_in(request.messages()))
        .collect();
    assert!(read.iter().all(|text| text.len() < 16_000));
    assert_has(read.concat(), "Page 20 ends.");
}

#[tokio::test]
async fn a_type_that_the_lead_does_not_allow_reaches_no_delegates_model() {
    let model = calling_once("look");
    let clerk = Agent::builder(model.clone()).tool(returning("look", numbered(1)));
    let policy = ForwardPolicy::default().with_media_types([MimeType::JPEG]);
    leading(clerk)
        .policy(policy)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(model.requests()[1].images(), []);
}

#[tokio::test]
async fn hooks_see_a_typed_answer_though_a_wrapper_asks_another_runtime_last() {
    struct Both(Runtime, Runtime);

    #[async_trait]
    impl ToolRuntime for Both {
        fn settings(&self) -> &Settings {
            self.0.settings()
        }

        async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
            Ok([self.0.definitions(cx).await?, self.1.definitions(cx).await?].concat())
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
            self.0.forward(messages, to, cx).await
        }
    }

    let agent = Agent::builder(ScriptedModel::new().call("final_answer", json!({"value": 900})))
        .hook(Deciding(|_| Decision::Change(json!({"value": 100}))))
        .runtime(|stock| Both(stock, Runtime::builder().build().unwrap()));
    let run = agent.build().unwrap().run_as::<u32>("How much?").await;
    assert_eq!(run.unwrap().into_value(), 100);
}
