//! What ten times the work costs, within the default limits. These have no peer.

use serde_json::json;
use tool_sdk::runtime::Batch;
use tool_sdk::runtime::Recipient;
use tool_sdk::{
    Agent, CallInfo, Capabilities, Decision, Destination, Hook, Image, Message, ModelRequest,
    ModelTurn, Prompt, Provider, Reply, RunContext, Runtime, ToolCall, ToolDefinition, ToolRuntime,
    Transcript, Wire, async_trait, tool_fn,
};

use crate::Outcome;
use crate::dispatch::OurAdd;
use crate::measure::{Least, fresh_limits, same_work};
use crate::mock::Mock;
use crate::table::{Goal, Table};

async fn tenfold(
    table: &mut Table,
    what: &str,
    small: usize,
    work: impl AsyncFn(usize) -> Outcome,
) -> Outcome {
    let mut cpu = [Least::NONE; 2];
    for _ in 0..15 {
        cpu[0].of(work(small * 10)).await?;
        cpu[1].of(work(small)).await?;
    }
    table.multiple(
        &format!("{} {what}: CPU", small * 10),
        "ms",
        cpu[0].0,
        ("a tenth of it", cpu[1].0),
        Goal::None,
    );
    Ok(())
}

/// Gathers `calls`, and makes the request that follows.
async fn turn(runtime: &Runtime, calls: Vec<ToolCall>) -> Outcome {
    let cx = RunContext::default();
    let results = runtime.gather(&Batch::new(calls.clone()), &cx).await;
    same_work(
        results.iter().filter(|result| !result.is_error()).count(),
        calls.len(),
    )?;
    let history = Transcript::from_iter([
        Message::from(Prompt::from("Go.")),
        calls
            .into_iter()
            .fold(Reply::default(), Reply::with_call)
            .into(),
        results.into(),
    ]);
    let view = runtime
        .forward(
            &history,
            Destination::Model(&Recipient::new("model", Capabilities::default())),
            &cx,
        )
        .await?;
    let request = ModelRequest::new(view.messages()).with_tools(runtime.definitions(&cx).await?);
    std::hint::black_box(Wire::new("anthropic/x")?.encode(&request)?.content_length());
    Ok(())
}

struct DeferAll;

#[async_trait]
impl Hook for DeferAll {
    async fn before_call(&self, _: &CallInfo<'_>) -> Decision {
        Decision::Defer
    }
}

/// Pauses on `calls`, and approves them all.
async fn approve(calls: Vec<ToolCall>) -> Outcome {
    let (runtime, cx) = (
        Runtime::builder().tool(OurAdd).hook(DeferAll).build()?,
        RunContext::default(),
    );
    let count = calls.len();
    let mut transcript =
        Transcript::from_iter([calls.into_iter().fold(Reply::default(), Reply::with_call)]);
    let view = runtime
        .forward(
            &transcript,
            Destination::Model(&Recipient::new("model", Capabilities::default())),
            &cx,
        )
        .await?;
    view.record_in(&mut transcript)?;
    let pending = runtime.gather(&transcript.batch(), &cx).await;
    transcript.push(pending);

    let decisions = transcript
        .pending_calls()
        .into_iter()
        .map(|call| (call.id().to_owned(), Decision::Allow));
    let model = tool_sdk::testing::ScriptedModel::new();
    let batch = ModelTurn::new(&model, &runtime)
        .resume(&mut transcript, decisions, &cx)
        .await?;
    let results = runtime.gather(&batch, &cx).await;
    same_work(
        results.iter().filter(|result| !result.is_error()).count(),
        count,
    )?;
    transcript.push(results);
    same_work(transcript.pending_calls().len(), 0)
}

pub async fn compare(table: &mut Table) -> Outcome {
    let definition = |name: &str| {
        ToolDefinition::new(
            name,
            "A tool.",
            json!({"type": "object", "properties": {"text": {"type": "string"}}}),
        )
    };
    let echo = |name: &str| {
        tool_fn(definition(name), async |arguments, _| {
            arguments["text"].as_str().map(str::to_owned)
        })
    };
    let add = |n: usize| ToolCall::new(format!("call_{n}"), "add", r#"{"a": 1, "b": 2}"#);
    let runtime = Runtime::builder().tool(OurAdd).tool(echo("echo")).build()?;

    tenfold(table, "calls in a turn", 500, async |calls| {
        turn(&runtime, (0..calls).map(add).collect()).await
    })
    .await?;
    tenfold(table, "approvals", 1000, async |calls| {
        approve((0..calls).map(add).collect()).await
    })
    .await?;
    let many_tools = async |tools| {
        turn(
            &(0..tools)
                .fold(Runtime::builder().tool(OurAdd), |builder, n| {
                    builder.tool(echo(&format!("t{n}")))
                })
                .build()?,
            vec![add(0)],
        )
        .await
    };
    tenfold(table, "tools", 100, many_tools).await?;
    let long_text = async |kilobytes: usize| {
        turn(
            &runtime,
            vec![ToolCall::new(
                "c",
                "echo",
                format!(r#"{{"text": "{}"}}"#, "word ".repeat(kilobytes * 200)),
            )],
        )
        .await
    };
    tenfold(table, "KB of arguments and text", 300, long_text).await?;

    let images = tool_fn(definition("images"), async |arguments, _| {
        (0..arguments["n"].as_u64().unwrap_or(0))
            .map(|n| Image::from_rgb(1, 1, &n.to_le_bytes()[..3]))
            .collect::<Result<Vec<Image>, _>>()
    });
    let builder = Runtime::builder().tool(images);
    tenfold(table, "images in a result", 10, async |n| {
        turn(
            &builder.clone().limits(fresh_limits()).build()?,
            vec![ToolCall::new("c", "images", json!({"n": n}).to_string())],
        )
        .await
    })
    .await?;

    let mock = Mock::start()?;
    let agent = Agent::builder(
        Provider::builder(Wire::new("anthropic/x")?)
            .base_url(&mock.url)
            .api_key("not-a-key")
            .build()?,
    )
    .tool(echo("snap"))
    .build()?;
    tenfold(table, "turns", 5, async |turns| {
        Ok(agent.run(format!("turns={};", turns - 1)).await.map(drop)?)
    })
    .await
}
