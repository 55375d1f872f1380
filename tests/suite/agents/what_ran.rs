//! A call runs once under an id of its own, and the model is told what ran.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Decision, FolderStore, Limits, McpClient, RunContext, Runtime, Task, Tool, ToolCall,
    ToolDefinition, Transcript, tool_fn,
};

use super::{DEFERS_PAY, Deciding, Log, calling, reloaded};
use crate::support::mcp::{listen, server, through};
use crate::support::{
    assert_has, assert_lacks, call_text, definition, native, results_in, returning, text_in,
};

/// The `call_id`s that the tool `pay` has seen.
#[derive(Clone, Default)]
struct Keys(Arc<Mutex<Vec<String>>>);

impl Keys {
    fn tool(&self, definition: ToolDefinition) -> impl Tool + 'static {
        let keys = self.0.clone();
        tool_fn(definition, move |_, cx| {
            keys.lock().unwrap().push(cx.call_id().to_owned());
            async { "Paid." }
        })
    }

    /// How many calls there were, and how many different keys.
    fn counts(&self) -> (usize, usize) {
        let keys = self.0.lock().unwrap();
        (keys.len(), keys.iter().collect::<HashSet<_>>().len())
    }
}

async fn paused(agent: &Agent) -> Transcript {
    agent
        .run("Pay.")
        .await
        .unwrap_err()
        .run()
        .transcript()
        .clone()
}

async fn decide(agent: &Agent, saved: &Transcript, decision: Decision) -> Transcript {
    let mut transcript = reloaded(saved);
    let id = transcript.pending_calls()[0].id().to_owned();
    let task = Task::resume(&mut transcript).with_decision(id, decision);
    agent.run(task).await.unwrap().into_transcript()
}

fn paying() -> ScriptedModel {
    let model = ScriptedModel::new().call("pay", json!({"n": 1}));
    model.say("Done.").say("Done.")
}

#[tokio::test]
async fn a_call_id_is_unique_whatever_the_model_or_the_client_calls_it() {
    let keys = Keys::default();
    let pay = || calling([("call_0", "pay", json!({}))]);
    let model = ScriptedModel::new().reply(pay()).reply(pay()).say("Done.");
    let agent = Agent::builder(model).tool(keys.tool(definition("pay")));
    agent.build().unwrap().run("Pay twice.").await.unwrap();

    let url = listen(server(
        Runtime::builder().tool(keys.tool(definition("pay"))),
    ))
    .await;
    for _ in 0..2 {
        call_text(&through(McpClient::url(&url)).await, "pay", "{}").await;
    }
    assert_eq!(keys.counts(), (4, 4));
}

#[tokio::test]
async fn a_call_id_is_the_same_each_time_that_a_saved_pause_is_resumed() {
    let keys = Keys::default();
    for _ in 0..2 {
        let agent = Agent::builder(paying()).tool(keys.tool(definition("pay")));
        let agent = agent.hook(DEFERS_PAY).build().unwrap();
        let saved = paused(&agent).await;
        decide(&agent, &saved, Decision::Allow).await;
        decide(&agent, &saved, Decision::Allow).await;
    }
    assert_eq!(keys.counts(), (4, 2));
}

#[tokio::test]
async fn a_pause_that_was_saved_without_an_id_gets_the_same_one_each_time() {
    let keys = Keys::default();
    let agent = Agent::builder(paying()).tool(keys.tool(definition("pay")));
    let agent = agent.hook(DEFERS_PAY).build().unwrap();
    let mut saved = json!(paused(&agent).await);
    let pause = saved["messages"][2]["results"][0]["pause"].as_object_mut();
    pause.unwrap().remove("unique_id").unwrap();
    for _ in 0..2 {
        let loaded = serde_json::from_value(saved.clone()).unwrap();
        decide(&agent, &loaded, Decision::Allow).await;
    }
    assert_eq!(keys.counts(), (2, 1));
}

#[tokio::test]
async fn an_approved_call_does_not_run_again_after_a_crash_before_its_save() {
    for (is_idempotent, runs) in [(false, 1), (true, 2)] {
        let (keys, folder) = (Keys::default(), tempfile::tempdir().unwrap());
        let process = |model: ScriptedModel| {
            let pay = keys.tool(definition("pay").with_idempotent(is_idempotent));
            let agent = Agent::builder(model).tool(pay).hook(DEFERS_PAY);
            agent
                .assets(FolderStore::open(folder.path()).unwrap())
                .build()
                .unwrap()
        };
        let first = process(paying());
        let saved = paused(&first).await;
        decide(&first, &saved, Decision::Allow).await;
        let again = decide(
            &process(ScriptedModel::new().say("Done.")),
            &saved,
            Decision::Allow,
        )
        .await;
        assert_eq!(keys.counts(), (runs, 1));
        assert_eq!(
            text_in(&again).contains("may or may not have taken effect"),
            !is_idempotent
        );
    }
}

#[tokio::test]
async fn the_result_says_what_ran_when_a_person_changed_the_call() {
    let agent = Agent::builder(paying()).tool(Log::default().tool("pay"));
    let agent = agent.hook(DEFERS_PAY).build().unwrap();
    let saved = paused(&agent).await;
    let changed = decide(&agent, &saved, Decision::Change(json!({"n": 77}))).await;
    assert_has(text_in(&changed), "`n` set to 77");
    let unchanged = decide(&agent, &saved, Decision::Change(json!({"n": 1}))).await;
    assert_eq!(results_in(&unchanged)[0].response().text(), "pay done");
}

#[tokio::test]
async fn the_result_says_what_ran_when_a_hook_changed_the_call_even_before_a_pause() {
    let clears = || Deciding(|_| Decision::Change(json!({})));
    let agent = || {
        Agent::builder(paying())
            .tool(Log::default().tool("pay"))
            .hook(clears())
    };
    let run = agent().build().unwrap().run("Pay.").await.unwrap();
    assert_has(text_in(run.transcript()), "`n` left out");

    let deferring = agent().hook(DEFERS_PAY).build().unwrap();
    let approved = decide(&deferring, &paused(&deferring).await, Decision::Allow).await;
    assert_has(text_in(&approved), "`n` left out");
}

#[tokio::test]
async fn a_call_too_large_for_the_window_is_shortened_and_keeps_its_result() {
    let limits = Limits::default().with_max_context_tokens(8_000);
    let long_text = json!({"path": "notes.txt", "text": "Some plain words. ".repeat(2_300)});
    let many_values = json!({"path": "notes.txt", "rows": vec![123456; 9_000]});
    for arguments in [long_text, many_values] {
        let model = ScriptedModel::new()
            .call("write_file", arguments.clone())
            .say("Done.");
        let write = || returning("write_file", "Written.");
        let agent = Agent::builder(model.clone())
            .tool(write())
            .limits(limits.clone());
        let run = agent.build().unwrap().run("Write.").await.unwrap();
        let sent = model.requests()[1].messages().to_vec();
        assert_has(text_in(&sent), "Written.");
        assert_lacks(text_in(&sent), "removed to save room");
        let tool_sdk::Message::Assistant(reply) = &sent[1] else {
            panic!("{sent:?}")
        };
        let shown: serde_json::Value = serde_json::from_str(reply.calls()[0].arguments()).unwrap();
        assert_eq!(shown["path"], "notes.txt");
        assert_has(&shown, "left out");
        assert!(json!(run.transcript()).to_string().len() > 40_000);

        let runtime = Runtime::builder()
            .tool(write())
            .limits(limits.clone())
            .build()
            .unwrap();
        for count in [1, 400] {
            let call = |n| {
                ToolCall::new(
                    format!("c{n}"),
                    "write_file",
                    if n == 0 {
                        arguments.to_string()
                    } else {
                        String::new()
                    },
                )
            };
            let calls: Vec<_> = (0..count).map(call).collect();
            let view = runtime
                .answer(
                    &calls,
                    &native(),
                    &mut tool_sdk::Transcript::default(),
                    &RunContext::default(),
                )
                .await
                .unwrap();
            assert_eq!(results_in(view.messages()).len(), count);
        }
    }
}
