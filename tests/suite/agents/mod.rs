//! The agent loop, and what a backend with many users needs of it.

mod chat;
mod declining;
mod delegation;
mod extending;
mod filters;
mod finished_work;
mod guards_below;
mod live_events;
mod money;
mod outside;
mod pause_properties;
mod pausing;
mod resuming;
mod runs;
mod search;
mod secrets;
mod telemetry;
mod typed;
mod waits;
mod what_ran;
mod withholding;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tool_sdk::{
    CallInfo, Decision, Hook, Reply, Tool, ToolCall, ToolDefinition, Transcript, async_trait,
    tool_fn,
};

/// The calls that have run, as `name arguments`.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn tool(&self, name: &'static str) -> impl Tool + 'static {
        let schema =
            json!({"properties": {"n": {"type": "integer"}}, "additionalProperties": false});
        let log = self.clone();
        tool_fn(
            ToolDefinition::new(name, format!("Does the {name}."), schema),
            move |arguments, _| {
                log.0
                    .lock()
                    .unwrap()
                    .push(format!("{name} {}", arguments["n"]));
                async move { format!("{name} done") }
            },
        )
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Decides by a function of the call.
struct Deciding(fn(&CallInfo<'_>) -> Decision);

#[async_trait]
impl Hook for Deciding {
    async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
        self.0(call)
    }
}

const DEFERS_PAY: Deciding = Deciding(|call| {
    if call.call().name() == "pay" {
        Decision::Defer
    } else {
        Decision::Allow
    }
});

/// A reply with these calls, each an id, a tool and arguments.
fn calling<const N: usize>(calls: [(&str, &str, Value); N]) -> Reply {
    calls
        .into_iter()
        .fold(Reply::default(), |reply, (id, name, arguments)| {
            reply.with_call(ToolCall::new(id, name, arguments.to_string()))
        })
}

fn reloaded(transcript: &Transcript) -> Transcript {
    serde_json::from_str(&serde_json::to_string(transcript).unwrap()).unwrap()
}
