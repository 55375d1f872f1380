use serde_json::json;
use tool_sdk::runtime::Batch;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, CallStatus, RunContext, Runtime, Task, ToolCall, ToolDefinition, ToolRuntime,
};

use super::Log;
use crate::support::{assert_lacks, results_in, text_in};

fn without_refund() -> RunContext {
    RunContext::default().with_tool_filter(|tool: &ToolDefinition| tool.name() != "refund")
}

#[tokio::test]
async fn a_hidden_tool_is_answered_exactly_as_one_that_does_not_exist() {
    let log = Log::default();
    let with = Runtime::builder()
        .tool(log.tool("look"))
        .tool(log.tool("refund"))
        .build()
        .unwrap();
    let without = Runtime::builder().tool(log.tool("look")).build().unwrap();
    let calls = [
        ("refund", "{}"),
        ("refund", r#"{"m": 1}"#),
        ("refnd", "{}"),
        ("zzz", "{}"),
    ]
    .map(|(name, arguments)| ToolCall::new("c", name, arguments));
    let cx = without_refund();
    assert_eq!(
        with.gather(&Batch::new(calls.clone()), &cx).await,
        without.gather(&Batch::new(calls.clone()), &cx).await
    );
    assert_eq!(
        with.definitions(&cx).await.unwrap(),
        without.definitions(&cx).await.unwrap()
    );
    assert!(log.take().is_empty());
}

#[tokio::test]
async fn the_filter_holds_inside_delegates_and_for_searchable_tools() {
    let log = Log::default();
    let inner = ScriptedModel::new()
        .call("find_tools", json!({"query": "does"}))
        .call("call_tool", json!({"name": "refnd"}))
        .call("call_tool", json!({"name": "refund"}))
        .say("No.");
    let tools: Vec<std::sync::Arc<dyn tool_sdk::Tool>> = vec![
        std::sync::Arc::new(log.tool("refund")),
        std::sync::Arc::new(log.tool("look")),
    ];
    let helper = Agent::builder(inner.clone())
        .name("helper")
        .searchable_tools(tools)
        .build()
        .unwrap();
    let lead = Agent::builder(
        ScriptedModel::new()
            .call("helper", json!({"message": "Go."}))
            .say("Done."),
    )
    .tool(helper);
    lead.build()
        .unwrap()
        .run(Task::new("Go.").with_context(&without_refund()))
        .await
        .unwrap();
    let requests = inner.requests();
    assert_lacks(text_in(requests[2].messages()), "refund");
    assert_eq!(
        (
            results_in(requests[3].messages())[2].status(),
            log.take().len()
        ),
        (CallStatus::UnknownTool, 0)
    );
}

#[tokio::test]
async fn every_filter_has_to_pass_and_one_that_panics_hides_the_tool() {
    let log = Log::default();
    let runtime = Runtime::builder()
        .tool(log.tool("a"))
        .tool(log.tool("refund"))
        .tool(log.tool("b"))
        .recall(true)
        .build()
        .unwrap();
    let cx = without_refund()
        .with_tool_filter(|tool| tool.name() != "b" || panic!())
        .with_tool_filter(|tool| tool.name() != "recall");
    let tools = runtime.definitions(&cx).await.unwrap();
    assert!(tools.iter().map(ToolDefinition::name).eq(["a", "recall"]));
}
