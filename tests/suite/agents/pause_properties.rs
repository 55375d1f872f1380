//! A team is paused, saved, loaded and resumed at any point and depth.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;
use serde_json::{Value, json};
use tool_sdk::{
    Adjusted, Agent, CallStatus, Capabilities, Decision, Error, ErrorKind, Message, Model,
    ModelRequest, Reply, RunContext, Task, ToolCall, Transcript, async_trait,
};

use super::{DEFERS_PAY, Log, reloaded};
use crate::support::drawn::{block_on, config};
use crate::support::{assert_paired, results_in};

/// An agent's work: its batches, each a list of calls. A call is a tool's name, or a delegate's work.
fn work(depth: u32) -> BoxedStrategy<Value> {
    let tool = prop_oneof![Just(json!("pay")), Just(json!("look"))];
    let call = if depth == 0 {
        tool.boxed()
    } else {
        prop_oneof![2 => tool, 1 => work(depth - 1)].boxed()
    };
    prop::collection::vec(prop::collection::vec(call, 1..4), 1..3)
        .prop_map(|batches| json!(batches))
        .boxed()
}

/// Gives each call of a tool a number of its own, and lists them as the log would.
fn number(work: &mut Value, all: &mut Vec<String>) {
    match work {
        Value::String(name) => {
            all.push(format!("{name} {}", all.len()));
            *work = json!({"name": name, "n": all.len() - 1});
        }
        _ => work
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|inner| number(inner, all)),
    }
}

/// It follows the work in its prompt, and keeps nothing itself.
struct Worker {
    repeats_ids: bool,
}

#[async_trait]
impl Model for Worker {
    fn name(&self) -> &str {
        "worker"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        let messages = request.messages();
        assert_paired(messages);
        let results = results_in(messages);
        assert!(
            results
                .iter()
                .all(|result| matches!(result.status(), CallStatus::Ok | CallStatus::Denied)),
            "{results:?}"
        );
        let work: Value =
            serde_json::from_str(messages[0].parts().next().unwrap().text().unwrap()).unwrap();
        let turn = messages
            .iter()
            .filter(|message| matches!(message, Message::Assistant(_)))
            .count();
        let mut reply = Reply::default().with_text("At work.");
        for (index, call) in work[turn].as_array().into_iter().flatten().enumerate() {
            let id = if self.repeats_ids {
                "call".to_owned()
            } else {
                format!("{turn}-{index}")
            };
            reply = reply.with_call(match call["name"].as_str() {
                Some(name) => ToolCall::new(id, name, json!({"n": call["n"]}).to_string()),
                None => ToolCall::new(
                    id,
                    "helper",
                    json!({"message": call.to_string()}).to_string(),
                ),
            });
        }
        Ok(reply)
    }
}

fn team(depth: u32, log: &Log, repeats_ids: bool, is_sequential: bool) -> Agent {
    let tool = |name| {
        Adjusted::new(log.tool(name), move |tool| {
            tool.with_sequential(is_sequential)
        })
    };
    let mut builder = Agent::builder(Worker { repeats_ids })
        .name("helper")
        .tool(tool("pay"))
        .tool(tool("look"));
    if depth > 0 {
        builder = builder.tool(Adjusted::new(
            team(depth - 1, log, repeats_ids, is_sequential),
            move |tool| tool.with_sequential(is_sequential),
        ));
    }
    builder.build().unwrap()
}

async fn play(mut work: Value, choices: Vec<u8>, repeats_ids: bool, is_sequential: bool) {
    let mut all = Vec::new();
    number(&mut work, &mut all);
    let mut due: BTreeSet<String> = all.into_iter().collect();
    let (log, mut choices, mut decided) = (Log::default(), choices.into_iter(), HashSet::new());
    let mut transcript = Transcript::from_iter([tool_sdk::Prompt::from(work.to_string())]);
    loop {
        let pending = transcript.pending_calls();
        assert_eq!(
            pending
                .iter()
                .map(ToolCall::id)
                .collect::<HashSet<_>>()
                .len(),
            pending.len()
        );
        let mut task = Task::resume(&mut transcript)
            .with_context(&RunContext::default().with_hook(DEFERS_PAY));
        let mut allowed = HashSet::new();
        for call in &pending {
            assert!(
                !decided.contains(call.id()),
                "an old decision would fit {}",
                call.id()
            );
            let entry = format!(
                "pay {}",
                serde_json::from_str::<Value>(call.arguments()).unwrap()["n"]
            );
            let decision = match choices.next().unwrap_or(0) {
                0 => Decision::Allow,
                1 => Decision::Deny("No.".into()),
                2 => Decision::Answer("By hand.".into()),
                _ => continue,
            };
            assert!(if decision == Decision::Allow {
                allowed.insert(entry)
            } else {
                due.remove(&entry)
            });
            decided.insert(call.id().to_owned());
            task = task.with_decision(call.id(), decision);
        }
        let outcome = team(2, &log, repeats_ids, is_sequential).run(task).await;
        for entry in log.take() {
            assert!(due.remove(&entry), "{entry} ran twice, or was denied");
            assert!(
                entry.starts_with("look") || allowed.remove(&entry),
                "{entry} was not allowed"
            );
        }
        assert!(allowed.is_empty(), "{allowed:?} did not run");
        match outcome {
            Ok(_) => return assert!(due.is_empty(), "{due:?}"),
            Err(failed) => assert!(
                failed.kind() == ErrorKind::Paused && !transcript.pending_calls().is_empty(),
                "{failed}"
            ),
        }
        transcript = reloaded(&transcript);
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn each_allowed_call_runs_exactly_once_and_every_request_is_legal(work in work(2), choices in prop::collection::vec(0..5u8, 0..30), repeats_ids: bool, is_sequential: bool) {
        block_on(play(work, choices, repeats_ids, is_sequential));
    }
}
