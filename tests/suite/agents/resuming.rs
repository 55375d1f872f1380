//! Resuming a paused run, where that meets wrapped agents, cancellation, files and other models.

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Adjusted, Agent, AgentBuilder, CallStatus, Decision, Error, ErrorKind, Hook, Image, Prompt,
    RunContext, RunError, RunInfo, Task, Tool, ToolContext, ToolError, Transcript, async_trait,
    tool, tool_fn,
};

use super::{DEFERS_PAY, Log, calling, reloaded};
use crate::support::endpoint::{Endpoint, Limit, rule};
use crate::support::pictures::{RED, numbered, solid};
use crate::support::{assert_has, definition, fake, native, results_in, returning, text_in};

fn done() -> ScriptedModel {
    ScriptedModel::new().say("Done.")
}

fn paying(n: u32) -> ScriptedModel {
    ScriptedModel::new().call("pay", json!({"n": n}))
}

fn clerk(model: impl tool_sdk::Model + 'static) -> AgentBuilder {
    Agent::builder(model).name("clerk").hook(DEFERS_PAY)
}

fn lead(model: ScriptedModel, tool: impl Tool + 'static) -> Agent {
    Agent::builder(model).tool(tool).build().unwrap()
}

fn asking(tool: &str) -> ScriptedModel {
    ScriptedModel::new().call(tool, json!({"message": "Pay."}))
}

async fn paused(agent: &Agent, prompt: impl Into<Prompt>) -> Transcript {
    let failed = agent.run(prompt.into()).await.unwrap_err();
    assert_eq!(failed.kind(), ErrorKind::Paused, "{failed}");
    reloaded(failed.run().transcript())
}

async fn allow(
    agent: &Agent,
    transcript: &mut Transcript,
    cx: &RunContext,
) -> Result<(), RunError> {
    let id = transcript.pending_calls()[0].id().to_owned();
    let task = Task::resume(transcript).with_decision(id, Decision::Allow);
    agent.run(task.with_context(cx)).await.map(drop)
}

/// Asks `agent` two things in turn.
fn twice(agent: Agent) -> impl Tool + 'static {
    tool_fn(definition("twice"), move |_, cx: ToolContext| {
        let agent = agent.clone();
        async move {
            agent.call(json!({"message": "First."}), &cx).await?;
            agent.call(json!({"message": "Second."}), &cx).await
        }
    })
}

#[tokio::test]
async fn a_tool_that_asks_an_agent_twice_resumes_only_the_run_that_paused() {
    let log = Log::default();
    let model = paying(1).say("Paid.").say("Filed.");
    let clerk = clerk(model.clone()).tool(log.tool("pay")).build().unwrap();
    let lead = lead(asking("twice").say("Done."), twice(clerk));
    let mut transcript = paused(&lead, "Go.").await;
    allow(&lead, &mut transcript, &RunContext::default())
        .await
        .unwrap();
    assert_eq!(log.take(), ["pay 1"]);
    assert_eq!(text_in(model.requests()[2].messages()).trim(), "Second.");
}

#[tokio::test]
async fn a_tool_does_not_pause_after_it_has_asked_another_agent_whose_work_would_be_repeated() {
    let log = Log::default();
    let model = done().call("pay", json!({"n": 1}));
    let clerk = clerk(model).tool(log.tool("pay")).build().unwrap();
    let run = lead(asking("twice").say("Done."), twice(clerk))
        .run("Go.")
        .await
        .unwrap();
    let result = &results_in(run.transcript())[0];
    assert_eq!((result.status(), log.take().len()), (CallStatus::Failed, 0));
    assert_has(result.response(), "give each agent a tool of its own");
    assert!(result.delegated().unwrap().pending_calls().is_empty());
}

#[tokio::test]
async fn a_run_that_is_cancelled_between_an_approved_call_and_the_next_in_turn_can_be_resumed() {
    for is_delegated in [false, true] {
        let (log, cx) = (Log::default(), RunContext::default());
        let stopping = cx.clone();
        let pay = tool_fn(definition("pay").with_sequential(true), move |_, _| {
            stopping.cancel();
            async { "Paid." }
        });
        let look = Adjusted::new(log.tool("look"), |tool| tool.with_sequential(true));
        let batch = calling([("a", "pay", json!({})), ("b", "look", json!({"n": 2}))]);
        let model = ScriptedModel::new().reply(batch).say("Done.");
        let mut agent = clerk(model).tool(pay).tool(look).build().unwrap();
        if is_delegated {
            agent = lead(asking("clerk").say("Done."), agent);
        }
        let mut transcript = paused(&agent, "Go.").await;
        let stopped = allow(&agent, &mut transcript, &cx).await.unwrap_err();
        assert_eq!(
            (stopped.kind(), log.take().len()),
            (ErrorKind::Cancelled, 0)
        );

        let mut transcript = reloaded(&transcript);
        agent.run(Task::resume(&mut transcript)).await.unwrap();
        assert_eq!(log.take(), ["look 2"]);
    }
}

#[tokio::test]
async fn a_file_that_came_as_content_is_still_there_when_its_call_is_approved() {
    /// Pays a bill.
    #[tool]
    fn pay(bill: Image) -> bool {
        bill == numbered(1)
    }

    let content: Value = numbered(1).data().base64().into();
    let model = ScriptedModel::new()
        .call("pay", json!({"bill": content}))
        .say("Done.");
    let agent = clerk(model).tool(Pay).build().unwrap();
    let mut transcript = paused(&agent, "Go.").await;
    allow(&agent, &mut transcript, &RunContext::default())
        .await
        .unwrap();
    assert_eq!(results_in(&transcript)[0].response().text(), "true");

    let log = Log::default();
    let clerk = clerk(paying(1).say("Paid."))
        .tool(log.tool("pay"))
        .build()
        .unwrap();
    let model = ScriptedModel::new().call(
        "clerk",
        json!({"message": "Pay.", "attachments": [content]}),
    );
    let lead = Agent::builder(model.say("Done."))
        .tool(clerk)
        .hook(DEFERS_PAY)
        .build()
        .unwrap();
    let mut transcript = paused(&lead, "Go.").await;
    allow(&lead, &mut transcript, &RunContext::default())
        .await
        .unwrap();
    assert_eq!(log.take(), ["pay 1"]);
}

/// Says how wide the model saw its last picture.
#[tool(name = "pay")]
fn measure(cx: &ToolContext) -> f64 {
    let (x, _) = cx.images_in_view().last().unwrap().to_original(1.0, 1.0);
    400.0 / x
}

#[tokio::test]
async fn a_resumed_call_has_the_view_of_the_fallback_that_made_it() {
    let first = ScriptedModel::new()
        .with_capabilities(native())
        .fail(Error::new(ErrorKind::Overloaded, "down"))
        .say("Done.");
    let second = Endpoint::new("openai-chat/small", [], [fake::calls([("pay", json!({}))])])
        .announcing(|known| known.with_max_image_side(100));
    let agent = clerk(first).fallback(second).tool(Measure).build().unwrap();
    let mut transcript = paused(&agent, solid(400, 400, RED)).await;
    allow(&agent, &mut transcript, &RunContext::default())
        .await
        .unwrap();
    assert_eq!(results_in(&transcript)[0].response().text(), "100.0");
}

#[tokio::test]
async fn a_paused_delegate_is_saved_with_the_limits_that_it_has_learned() {
    let small = rule(
        Limit::ImageSide(100),
        400,
        "image dimensions exceed max allowed size: $LIMIT pixels",
    );
    let turns = ["shot", "pay"].map(|tool| fake::calls([(tool, json!({}))]));
    let clerk = clerk(Endpoint::new("openai-chat/small", [small], turns))
        .tool(returning("shot", solid(400, 400, RED)))
        .tool(Measure);
    let lead = lead(asking("clerk").say("Done."), clerk.build().unwrap());
    let mut transcript = paused(&lead, "Go.").await;
    allow(&lead, &mut transcript, &RunContext::default())
        .await
        .unwrap();
    let below = results_in(results_in(&transcript)[0].delegated().unwrap());
    assert_eq!(below[1].response().text(), "100.0");
}

#[tokio::test]
async fn a_delegate_that_fails_beside_a_pending_call_reports_the_failure_and_does_not_pause() {
    let log = Log::default();
    let audit = tool_fn(definition("audit"), |_, _| async {
        Err::<(), ToolError>(ToolError::from("The books are forged.").fatal())
    });
    let batch = calling([("a", "audit", json!({})), ("b", "pay", json!({"n": 1}))]);
    let failing = clerk(ScriptedModel::new().reply(batch))
        .tool(audit)
        .tool(log.tool("pay"));
    let agent = lead(asking("clerk").say("Done."), failing.build().unwrap());
    let run = agent.run("Go.").await.unwrap();
    assert_has(
        results_in(run.transcript())[0].response(),
        "The books are forged.",
    );

    struct Closed;

    #[async_trait]
    impl Hook for Closed {
        async fn run_start(&self, _: &RunInfo<'_>) -> Result<(), Error> {
            Err(Error::new(ErrorKind::Other, "the till is closed"))
        }
    }

    let open = clerk(paying(1)).tool(log.tool("pay"));
    let mut transcript = paused(&lead(asking("clerk"), open.build().unwrap()), "Go.").await;
    let closed = clerk(done()).tool(log.tool("pay")).hook(Closed);
    let agent = lead(done(), closed.build().unwrap());
    allow(&agent, &mut transcript, &RunContext::default())
        .await
        .unwrap();
    assert_has(
        format!("{:?}", results_in(&transcript)[0].error()),
        "the till is closed",
    );
    assert!(log.take().is_empty());
}
