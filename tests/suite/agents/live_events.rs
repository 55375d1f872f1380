use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tool_sdk::agent::RunStream;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Event, ForwardPolicy, Progress, Task, Transcript, tool_fn};

use crate::support::pictures::numbered;
use crate::support::{assert_lacks, batch, definition, finishes, returning};

#[tokio::test]
async fn a_tools_end_is_announced_while_its_sibling_is_still_running() {
    let release = Arc::new(Notify::new());
    let waiting = release.clone();
    let slow = tool_fn(definition("slow"), move |_, _| {
        waiting.clone().notified_owned()
    });
    let agent = Agent::builder(
        ScriptedModel::new()
            .reply(batch(&["slow", "quick"]))
            .say("Done."),
    )
    .tool(slow)
    .tool(returning("quick", numbered(1)));
    let (mut events, mut ended) = (agent.build().unwrap().stream("Go."), Vec::new());
    while let Some(event) = finishes(events.next()).await {
        if let Event::ToolEnd(end) = event.unwrap() {
            ended.push((end.call().name().to_owned(), end.images().len()));
            release.notify_one();
        }
    }
    assert_eq!(ended, [("quick".to_owned(), 1), ("slow".to_owned(), 0)]);
}

fn painter(policy: ForwardPolicy) -> Agent {
    let paint = tool_fn(definition("paint"), |_, cx| async move {
        (1..=3).for_each(|n| cx.progress(Progress::new(n).with_preview(numbered(n))));
        numbered(4)
    });
    Agent::builder(
        ScriptedModel::new()
            .call("paint", json!({}))
            .say("Painted."),
    )
    .name("painter")
    .tool(paint)
    .policy(policy)
    .build()
    .unwrap()
}

async fn as_json(mut events: RunStream<'static>) -> Vec<Value> {
    let mut all = Vec::new();
    while let Some(event) = events.next().await {
        all.push(json!(event.unwrap()));
    }
    all
}

#[tokio::test]
async fn a_preview_has_to_pass_the_policy_of_every_agent_above_it() {
    let hiding = |n: u32| {
        ForwardPolicy::default()
            .with_caller_filter(move |file, _| file.image() != Some(numbered(n)))
    };
    let lead = Agent::builder(
        ScriptedModel::new()
            .call("painter", json!({"message": "Go."}))
            .say("Done."),
    )
    .tool(painter(hiding(1)))
    .policy(hiding(2));
    let events = as_json(lead.build().unwrap().stream("Go.")).await;
    let reports = events
        .iter()
        .map(|event| &event["event"])
        .filter(|event| event["type"] == "progress");
    let previews: Vec<&Value> = reports.map(|event| &event["preview"]["data"]).collect();
    assert_eq!(
        previews,
        [
            &Value::Null,
            &Value::Null,
            &json!(numbered(3).data().base64())
        ]
    );
}

#[tokio::test]
async fn a_stream_that_owns_its_transcript_goes_to_another_task_and_its_events_are_json() {
    let task = Task::new("A secret prompt.").with_owned_transcript(Transcript::default());
    let events = tokio::spawn(as_json(painter(ForwardPolicy::default()).stream(task)))
        .await
        .unwrap();
    let types: Vec<&Value> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(
        types,
        [
            "tool_start",
            "progress",
            "progress",
            "progress",
            "tool_end",
            "text",
            "finished"
        ]
    );
    let picture =
        json!({"type": "image", "mimeType": "image/png", "data": numbered(4).data().base64()});
    assert_eq!(
        (
            &events[4]["content"][0],
            &events[6]["content"][1],
            &events[6]["text"]
        ),
        (&picture, &picture, &json!("Painted."))
    );
    assert_lacks(json!(events), "secret");
}
