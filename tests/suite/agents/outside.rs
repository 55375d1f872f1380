//! What can be written outside the crate, with nothing but its public API.

use std::sync::Arc;

use serde_json::json;
use tool_sdk::runtime::Outcome;
use tool_sdk::runtime::{Batch, BatchCall, Recall, Settings};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, Decision, Delivery, Destination, Error, ErrorKind, Forwarded, Message, Part,
    Reply, ReplyPiece, RunContext, Task, Tool, ToolCall, ToolContext, ToolDefinition, ToolError,
    ToolResponse, ToolResult, ToolRuntime, Transcript, async_trait, tool,
};

use super::{DEFERS_PAY, Log, calling, reloaded};
use crate::support::pictures::solid;
use crate::support::tools::{Click, Measure};
use crate::support::{assert_has, camera, results_in, returning, short};

/// A runtime that wraps nothing. It shows a model each picture as a grey square of 200 pixels.
struct Plain(Vec<Arc<dyn Tool>>, Settings);

impl Plain {
    async fn answer(&self, asked: &BatchCall, cx: &RunContext) -> ToolResult {
        let is_it = |tool: &&Arc<dyn Tool>| {
            tool.definition().name() == asked.call().name() && cx.allows_tool(&tool.definition())
        };
        match self.0.iter().find(is_it) {
            Some(tool) => asked.run(tool.clone(), self.settings(), cx).await,
            None => ToolResult::from_status(
                asked.call(),
                CallStatus::UnknownTool,
                "No such tool.".into(),
            ),
        }
    }
}

#[async_trait]
impl ToolRuntime for Plain {
    fn settings(&self) -> &Settings {
        &self.1
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        Ok(self
            .0
            .iter()
            .map(|tool| tool.definition())
            .filter(|tool| cx.allows_tool(tool))
            .collect())
    }

    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        futures_util::future::join_all(batch.calls().iter().map(|call| self.answer(call, cx))).await
    }

    async fn forward(
        &self,
        messages: &Transcript,
        to: Destination<'_>,
        _: &RunContext,
    ) -> Result<Forwarded, Error> {
        if !matches!(to, Destination::Model(_)) {
            return Ok(Forwarded::from_response(
                messages
                    .iter()
                    .flat_map(Message::parts)
                    .filter_map(Part::image)
                    .collect(),
            ));
        }
        let (mut view, mut deliveries) = (messages.to_vec(), Vec::new());
        for message in &mut view {
            let Message::Results(results) = message else {
                continue;
            };
            for result in results {
                for image in result.response().images() {
                    let square = solid(200, 200, [128; 3]);
                    let delivery = Delivery::of_part(
                        result,
                        &image.clone().into(),
                        Outcome::Fitted,
                        "a square",
                    );
                    deliveries
                        .push(delivery.with_picture(square.clone(), image.dimensions().unwrap()));
                    *result.response_mut() = ToolResponse::builder()
                        .text(short(image.data()))
                        .image(square)
                        .build();
                }
            }
        }
        Ok(Forwarded::from_messages(view).with_deliveries(deliveries))
    }
}

/// Tells of its context.
#[tool]
async fn introspect(cx: &ToolContext) -> Result<String, ToolError> {
    let kept = cx.load(cx.store("kept").await?).await?;
    Ok(format!(
        "{} {:?} {}",
        cx.call_id().len(),
        cx.get::<u8>(),
        kept.len()
    ))
}

#[tokio::test]
async fn a_runtime_that_wraps_nothing_checks_filters_pauses_and_reports() {
    let log = Log::default();
    let agent = |model| {
        let tools: Vec<Arc<dyn Tool>> = vec![
            Arc::new(log.tool("pay")),
            Arc::new(log.tool("hidden")),
            Arc::new(camera()),
            Arc::new(Introspect),
        ];
        Agent::builder(model)
            .runtime(|_| Plain(tools, Settings::default()))
            .build()
            .unwrap()
    };
    let cx = RunContext::default()
        .with_value(7_u8)
        .with_hook(DEFERS_PAY)
        .with_tool_filter(|tool| tool.name() != "hidden");
    let calls = [
        ("a", "pay", json!({"n": "1"})),
        ("b", "hidden", json!({})),
        ("c", "pay", json!({"m": 1})),
        ("d", "shot", json!({"n": 1})),
        ("e", "introspect", json!({})),
    ];
    let paused = agent(ScriptedModel::new().reply(calling(calls)))
        .run(Task::new("Go.").with_context(&cx))
        .await
        .unwrap_err();
    let mut transcript = reloaded(paused.run().transcript());
    let task = Task::resume(&mut transcript)
        .with_decision("a", Decision::Allow)
        .with_context(&cx);
    let run = agent(ScriptedModel::new().call("final_answer", json!({"value": true})))
        .run_as::<bool>(task)
        .await
        .unwrap();

    let results = results_in(run.transcript());
    let statuses: Vec<&str> = results
        .iter()
        .map(|result| result.status().as_str())
        .collect();
    assert_eq!(
        statuses,
        ["ok", "unknown_tool", "invalid_arguments", "ok", "ok", "ok"]
    );
    assert_eq!(
        (log.take(), results[4].response().text(), run.images().len()),
        (vec!["pay 1".to_owned()], "36 Some(7) 4".into(), 1)
    );
    assert_has(&run.model_deliveries()[0], "fitted (a square)");
}

#[tokio::test]
async fn a_runtime_that_wraps_nothing_has_ids_recall_and_clicks() {
    let screen = solid(600, 600, [9; 3]);
    let id = short(screen.data());
    let model = ScriptedModel::new()
        .call("shot", json!({}))
        .call("click", json!({}))
        .call("measure", json!({"image": id}))
        .call("recall", json!({"id": id}))
        .say("Done.");
    let tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(returning("shot", screen.clone())),
        Arc::new(Click),
        Arc::new(Measure),
        Arc::new(Recall::new(|_, _| None)),
    ];
    let agent = Agent::builder(model).runtime(|_| Plain(tools, Settings::default()));
    let results = results_in(
        agent
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap()
            .transcript(),
    );
    assert_eq!(
        [1, 2].map(|at| results[at].response().text()),
        ["300,300", "600x600"]
    );
    assert_eq!(results[3].response().images(), [screen]);
}

#[test]
fn a_model_of_ones_own_keeps_state_for_each_piece() {
    let call = ToolCall::new("c", "t", "{}");
    let reply = Reply::default()
        .with_reasoning("Hm.")
        .with_piece_state(json!("signed"))
        .with_call(call.clone());
    let saved = reloaded(&[reply].into_iter().collect());
    let Message::Assistant(reply) = &saved[0] else {
        panic!()
    };
    assert!(reply.pieces().eq([
        (ReplyPiece::Reasoning("Hm."), Some(&json!("signed"))),
        (ReplyPiece::Call(&call), None)
    ]));
}

#[tokio::test]
async fn a_model_of_ones_own_words_its_errors() {
    let wait = std::time::Duration::from_secs(3);
    let error = Error::new(ErrorKind::RateLimit, "slow")
        .with_status(429)
        .with_request_id("r1")
        .with_retry_after(wait);
    let failed = Agent::builder(ScriptedModel::new().fail(error))
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    assert_eq!(
        (
            failed.error().status(),
            failed.error().retry_after(),
            failed.to_string()
        ),
        (Some(429), Some(wait), "slow (request r1)".into())
    );
}

#[tokio::test]
async fn a_fatal_errors_own_type_reaches_the_host() {
    /// Fails.
    #[tool]
    async fn fail() -> Result<(), ToolError> {
        Err(ToolError::from(std::io::Error::other("disk")).fatal())
    }

    let failed = Agent::builder(ScriptedModel::new().call("fail", json!({})))
        .tool(Fail)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap_err();
    let top: &dyn std::error::Error = &failed;
    assert!(
        std::iter::successors(Some(top), |error| error.source())
            .any(|cause| cause.is::<std::io::Error>())
    );
}
