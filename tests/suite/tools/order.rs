//! Which calls of one reply wait for each other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::runtime::Batch;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Adjusted, Agent, McpClient, RunContext, Runtime, Tool, ToolCall, ToolDefinition, ToolRuntime,
    tool_fn,
};

use crate::support::mcp::{listen, server, through};
use crate::support::{batch, definition, finishes};

/// When each call began and ended.
#[derive(Clone, Default)]
struct Timeline(Arc<Mutex<Vec<String>>>);

impl Timeline {
    fn tool(&self, definition: ToolDefinition) -> impl Tool + 'static {
        let (events, name) = (self.0.clone(), definition.name().to_owned());
        tool_fn(definition, move |_, _| {
            let (events, name) = (events.clone(), name.clone());
            async move {
                events.lock().unwrap().push(format!("+{name}"));
                tokio::time::sleep(Duration::from_millis(50)).await;
                events.lock().unwrap().push(format!("-{name}"));
            }
        })
    }

    async fn of(&self, runtime: &Runtime, tools: &[&str]) -> String {
        let cx = RunContext::default();
        finishes(runtime.gather(&Batch::new(batch(tools).calls()), &cx)).await;
        std::mem::take(&mut *self.0.lock().unwrap()).join(" ")
    }
}

/// Answers only once two calls of it are running.
fn meeting(definition: ToolDefinition) -> impl Tool + 'static {
    let barrier = Arc::new(tokio::sync::Barrier::new(2));
    tool_fn(definition, move |_, _| {
        let barrier = barrier.clone();
        async move { _ = barrier.wait().await }
    })
}

#[tokio::test(start_paused = true)]
async fn a_call_that_changes_things_runs_alone_between_the_reads_around_it() {
    let changing = [
        definition("write").with_destructive(true),
        definition("write").with_read_only(false),
    ];
    for write in changing {
        let timeline = Timeline::default();
        let runtime = Runtime::builder()
            .tool(timeline.tool(write))
            .tool(timeline.tool(definition("read").with_read_only(true)))
            .build()
            .unwrap();
        assert_eq!(
            timeline
                .of(&runtime, &["read", "write", "write", "read", "read"])
                .await,
            "+read -read +write -write +write -write +read +read -read -read"
        );
    }
}

#[tokio::test]
async fn a_servers_calls_keep_their_order_unless_they_only_read() {
    let timeline = Timeline::default();
    let tools = Runtime::builder()
        .tool(timeline.tool(definition("edit")))
        .tool(meeting(definition("look").with_read_only(true)));
    let runtime = through(McpClient::url(listen(server(tools)).await)).await;
    assert_eq!(
        timeline
            .of(&runtime, &["edit", "edit", "look", "look"])
            .await,
        "+edit -edit +edit -edit"
    );
}

#[tokio::test]
async fn a_host_can_let_a_servers_calls_run_together() {
    let url = listen(server(Runtime::builder().tool(meeting(definition("ask"))))).await;
    let client = McpClient::url(url).connect().await.unwrap();
    let tools = Adjusted::new(client, |tool| tool.with_sequential(false));
    let runtime = Runtime::builder().tools(tools).build().unwrap();
    let results = finishes(runtime.gather(
        &Batch::new(batch(&["ask", "ask"]).calls()),
        &RunContext::default(),
    ))
    .await;
    assert!(results.iter().all(|result| !result.is_error()));
}

#[tokio::test(start_paused = true)]
async fn delegates_that_can_change_things_keep_their_order() {
    let timeline = Timeline::default();
    let editor = |name: &str| {
        let model = ScriptedModel::new().call(name, json!({})).say("Done.");
        let edit = timeline.tool(definition(name).with_destructive(true));
        Agent::builder(model).name(name).tool(edit).build().unwrap()
    };
    let runtime = Runtime::builder().tool(editor("a")).tool(editor("b"));
    let calls = ["a", "b"].map(|name| ToolCall::new(name, name, r#"{"message": "Edit."}"#));
    let runtime = runtime.build().unwrap();
    runtime
        .gather(&Batch::new(calls.clone()), &RunContext::default())
        .await;
    assert_eq!(timeline.of(&runtime, &[]).await, "+a -a +b -b");
}

#[tokio::test]
#[ignore = "needs MCP's filesystem server"]
async fn two_edits_in_one_reply_to_the_filesystem_server_both_land() {
    let folder = tempfile::tempdir().unwrap();
    let command = ["mcp-server-filesystem", folder.path().to_str().unwrap()];
    let runtime = through(McpClient::command(command)).await;
    let path = folder.path().join("list.txt");
    let edit = |old: &str, new: &str| {
        let arguments: Value = json!({"path": path, "edits": [{"oldText": old, "newText": new}]});
        ToolCall::new(old, "edit_file", arguments.to_string())
    };
    for _ in 0..20 {
        std::fs::write(&path, "apples\npears\n").unwrap();
        let calls = [edit("apples", "plums"), edit("pears", "figs")];
        runtime
            .gather(&Batch::new(calls.clone()), &RunContext::default())
            .await;
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "plums\nfigs\n");
    }
}
