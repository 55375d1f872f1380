use std::time::Duration;

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, AgentBuilder, Audience, CallStatus, Capabilities, Error, ErrorKind, ForwardPolicy,
    Limits, Message, Model, ModelRequest, Part, Reply, RunContext, Task, ToolCall, ToolResponse,
    Usage, async_trait, tool_fn,
};

use crate::support::pictures::{noise, numbered};
use crate::support::tools::Hang;
use crate::support::tools::{Sketch, describe};
use crate::support::{assert_has, camera, definition, results_in, returning, text_in};

/// An agent that calls `tool` once, and then says its own name.
fn relay(name: &str, tool: &str) -> (AgentBuilder, ScriptedModel) {
    let model = ScriptedModel::new()
        .call(tool, json!({"message": "Go."}))
        .reply(
            Reply::default()
                .with_text(name)
                .with_usage(Usage::new(10, 1)),
        );
    (Agent::builder(model.clone()).name(name), model)
}

fn above(name: &str, below: AgentBuilder) -> (AgentBuilder, ScriptedModel) {
    let below = below.build().unwrap();
    let (builder, model) = relay(name, below.name());
    (builder.tool(below), model)
}

#[tokio::test]
async fn an_image_climbs_every_hop_byte_for_byte_with_values_going_down_and_usage_coming_up() {
    let wide = noise(2100, 8, 1);
    let snap = tool_fn(definition("snap"), move |_, cx| {
        std::future::ready((*cx.get::<&str>().unwrap(), noise(2100, 8, 1)))
    });
    let (scout, scouts_model) = relay("scout", "snap");
    let (lead, leads_model) = above("lead", above("deputy", scout.tool(snap)).0);
    let run = lead
        .build()
        .unwrap()
        .run(Task::new("Go.").with_context(&RunContext::default().with_value("ada")))
        .await
        .unwrap();

    assert_eq!(
        *run.response(),
        ToolResponse::builder().text("lead").image(wide).build()
    );
    assert_eq!(leads_model.requests()[1].images().len(), 1);
    assert_has(text_in(scouts_model.requests()[1].messages()), "ada");
    assert_eq!(run.usage(), Usage::new(30, 3));
}

async fn shots(numbers: impl IntoIterator<Item = u32>, limits: Limits) -> tool_sdk::Run {
    let model = numbers
        .into_iter()
        .fold(ScriptedModel::new(), |model, n| {
            model.call("shot", json!({"n": n}))
        })
        .say("Done.");
    Agent::builder(model)
        .tool(camera())
        .limits(limits)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap()
}

#[tokio::test]
async fn the_caller_gets_the_newest_images_once_each_even_those_that_the_model_lost() {
    let run = shots((1..=13).chain([12]), Limits::default()).await;
    assert_eq!(run.images(), [6, 7, 8, 9, 10, 11, 13, 12].map(numbered));
    let count = |outcome| {
        run.caller_deliveries()
            .iter()
            .filter(|delivery| delivery.outcome() == outcome)
            .count()
    };
    assert_eq!(
        [Outcome::Unchanged, Outcome::Evicted, Outcome::Repeated].map(count),
        [8, 5, 1]
    );
}

#[tokio::test]
async fn with_no_result_images_the_answer_is_plain_text() {
    assert_eq!(
        *shots([1], Limits::default().with_max_result_images(0))
            .await
            .response(),
        "Done.".into()
    );
    assert_eq!(
        *shots([], Limits::default()).await.response(),
        "Done.".into()
    );
}

#[tokio::test]
async fn audiences_and_the_callers_filter_hold_across_a_hop() {
    let parts = [
        Part::new(numbered(1), Audience::Model),
        Part::new(numbered(2), Audience::Caller),
        numbered(3).into(),
        numbered(4).into(),
    ];
    let (scout, scouts_model) = relay("scout", "snap");
    let policy =
        ForwardPolicy::default().with_caller_filter(|file, _| file.image() != Some(numbered(4)));
    let (lead, leads_model) = above(
        "lead",
        scout
            .tool(returning("snap", ToolResponse::from_iter(parts)))
            .policy(policy),
    );
    let run = lead.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(scouts_model.requests()[1].images(), [1, 3, 4].map(numbered));
    assert_eq!(leads_model.requests()[1].images(), [numbered(3)]);
    assert_eq!(run.images(), [2, 3].map(numbered));
}

#[tokio::test]
async fn a_failed_delegate_still_hands_up_its_images() {
    let model = ScriptedModel::new()
        .call("shot", json!({"n": 1}))
        .fail(Error::new(ErrorKind::Overloaded, "too busy"));
    let run = above("lead", Agent::builder(model).name("scout").tool(camera()))
        .0
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(run.images(), [numbered(1)]);
    assert_has(
        results_in(run.transcript())[0].response(),
        "its provider is overloaded",
    );
}

#[tokio::test]
async fn the_top_agents_depth_limit_binds_those_below() {
    let (scout, scouts_model) = relay("scout", "snap");
    let (deputy, deputys_model) = above("deputy", scout);
    above("lead", deputy)
        .0
        .limits(Limits::default().with_max_depth(1))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert!(scouts_model.requests().is_empty());
    assert_has(
        text_in(deputys_model.requests()[1].messages()),
        "limit of 1 levels",
    );
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_top_run_stops_the_one_below_and_keeps_its_images() {
    let scout = Agent::builder(
        ScriptedModel::new()
            .call("shot", json!({"n": 1}))
            .call("hang", json!({})),
    )
    .name("scout")
    .tool(camera())
    .tool(Hang);
    let (lead, cx) = (
        above("lead", scout).0.build().unwrap(),
        RunContext::default(),
    );
    let cancel = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        cx.cancel();
    };
    let failed = tokio::join!(lead.run(Task::new("Go.").with_context(&cx)), cancel)
        .0
        .unwrap_err();
    assert_eq!(
        (failed.kind(), failed.run().images()),
        (ErrorKind::Cancelled, vec![numbered(1)])
    );
    assert_eq!(
        results_in(
            results_in(failed.run().transcript())[0]
                .delegated()
                .unwrap()
        )[1]
        .status(),
        CallStatus::Cancelled
    );
}

#[tokio::test]
async fn a_stream_includes_the_events_of_delegates() {
    let mut stream = above(
        "lead",
        above("deputy", relay("scout", "sketch").0.tool(Sketch)).0,
    )
    .0
    .build()
    .unwrap()
    .stream("Go.");
    let mut told = Vec::new();
    while let Some(event) = stream.next().await {
        told.push(describe(&event.unwrap()));
    }
    let expected = [
        "start deputy",
        "deputy: start scout",
        "deputy: scout: start sketch",
        "deputy: scout: progress 1/2 outline",
        "deputy: scout: end sketch with 0",
        "deputy: scout: text scout",
        "deputy: end scout with 0",
        "deputy: text deputy",
        "end deputy with 1",
        "text lead",
        "finished lead",
    ];
    assert_eq!(told, expected);
}

/// Makes the calls that its prompt lists as JSON, all at once, and then repeats the prompt.
pub struct Obedient;

#[async_trait]
impl Model for Obedient {
    fn name(&self) -> &str {
        "obedient"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        tokio::task::yield_now().await;
        let prompt = text_in(&request.messages()[..1]);
        if request
            .messages()
            .iter()
            .any(|message| matches!(message, Message::Results(_)))
        {
            return Ok(Reply::default().with_text(prompt));
        }
        let calls: Vec<(String, serde_json::Value)> = serde_json::from_str(&prompt).unwrap();
        let calls = calls.iter().enumerate().map(|(n, (name, arguments))| {
            ToolCall::new(format!("c{n}"), name, arguments.to_string())
        });
        Ok(calls.fold(Reply::default(), Reply::with_call))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_troubled_runs_of_one_agent_lose_and_mix_up_nothing() {
    let scout = Agent::builder(Obedient)
        .name("scout")
        .tool(camera())
        .build()
        .unwrap();
    let quit = tool_fn(definition("quit"), async |_, cx| {
        cx.get::<RunContext>().unwrap().cancel()
    });
    let stall = tool_fn(
        definition("stall").with_timeout(Duration::from_millis(20)),
        |_, _| std::future::pending::<()>(),
    );
    let crash = tool_fn(definition("crash"), async |_, _| -> () {
        std::panic::resume_unwind(Box::new("crash"))
    });
    let lead = Agent::builder(Obedient)
        .tool(scout)
        .tool(camera())
        .tool(quit)
        .tool(stall)
        .tool(crash)
        .build()
        .unwrap();

    let runs = (0..200).map(|n| {
        let lead = lead.clone();
        tokio::spawn(async move {
            let last = if n % 4 == 0 {
                json!(["quit", {}])
            } else {
                json!(["scout", {"message": json!([["shot", {"n": n + 1000}]]).to_string()}])
            };
            let cx = RunContext::default();
            let task = Task::new(
                json!([["shot", {"n": n}], ["crash", {}], ["stall", {}], last]).to_string(),
            );
            (
                n,
                lead.run(task.with_context(&cx.clone().with_value(cx)))
                    .await,
            )
        })
    });
    for (n, outcome) in futures_util::future::try_join_all(runs).await.unwrap() {
        let run = outcome.as_ref().unwrap_or_else(|failed| failed.run());
        let expected = if n % 4 == 0 {
            vec![numbered(n)]
        } else {
            vec![numbered(n), numbered(n + 1000)]
        };
        assert_eq!(
            (
                outcome.is_err(),
                run.images(),
                results_in(run.transcript()).len()
            ),
            (n % 4 == 0, expected, 4)
        );
    }
    let tasks = tokio::runtime::Handle::current().metrics();
    crate::support::eventually("every task to end", || tasks.num_alive_tasks() == 0).await;
}

#[tokio::test]
async fn text_for_the_caller_climbs_beside_the_answer_and_an_unlabelled_image_is_still_filtered() {
    let link = Part::new("Download it here.", Audience::Caller);
    let unlabelled = tool_sdk::Resource::from_bytes("test://passport", numbered(1).data().clone());
    let snap = returning(
        "snap",
        ToolResponse::from_iter([link.clone(), unlabelled.into()]),
    );
    let policy = ForwardPolicy::default().with_caller_filter(|_, _| false);
    let run = above("lead", relay("scout", "snap").0.tool(snap).policy(policy))
        .0
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!(
        (run.text().as_str(), run.response().parts()),
        ("lead", &["lead".into(), link][..])
    );
}

#[tokio::test]
async fn an_agent_that_may_not_delegate_can_still_be_delegated_to_or_served() {
    let leaf = || {
        relay("scout", "shot")
            .0
            .tool(returning("shot", numbered(1)))
            .limits(Limits::default().with_max_depth(0))
    };
    assert_eq!(
        above("lead", leaf())
            .0
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap()
            .images(),
        [numbered(1)]
    );
    let served = leaf().build().unwrap().to_runtime().unwrap();
    let result = crate::support::call_text(&served, "send_message", r#"{"message": "Go."}"#).await;
    assert_eq!(result.response().images(), [numbered(1)]);
}

#[tokio::test]
async fn the_model_above_is_told_of_the_images_that_a_delegate_left_behind() {
    let five = returning("snap", (1..=5).map(numbered).collect::<ToolResponse>());
    let scout = relay("scout", "snap")
        .0
        .tool(five)
        .limits(Limits::default().with_max_result_images(2));
    let (lead, leads_model) = above("lead", scout);
    let run = lead.build().unwrap().run("Go.").await.unwrap();
    assert_has(
        text_in(leads_model.requests()[1].messages()),
        "3 did not come with its answer: the caller gets only",
    );
    assert_eq!(
        *run.response(),
        ToolResponse::builder()
            .text("lead")
            .image(numbered(4))
            .image(numbered(5))
            .build()
    );
}
