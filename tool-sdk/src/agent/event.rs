//! What a streamed run reports.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Run;
use crate::content::{Content, Image};
use crate::run::{Activity, Happening, Progress, ToolEnd};
use crate::transcript::ToolCall;

/// Something that happened in a streamed run.
///
/// With serde it is an object whose `type` is the variant's name in snake case, as for a server-sent
/// event. Content is in MCP's shape. `finished` has what the caller gets, and not the transcript.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// More of the model's text.
    Text(String),
    /// More of the model's reasoning.
    Reasoning(String),
    /// The model has finished its turn, and this call is about to be answered.
    ToolStart(ToolCall),
    /// A tool reported progress.
    Progress(Progress),
    /// A call was answered. It comes as the call ends, or after the whole batch if the agent has a runtime of your own.
    ToolEnd(ToolEnd),
    /// An event of an agent that this one delegated to.
    Delegated(Delegated),
    /// The run is over. This is the last event.
    Finished(Run),
}

/// An event from one level further down. It may itself be `Delegated`.
#[derive(Clone, Debug)]
pub struct Delegated {
    agent: String,
    call_id: String,
    event: Box<Event>,
}

impl Delegated {
    /// The name of the agent that was delegated to.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The call that started it, which tells parallel delegations apart.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// What happened there.
    pub fn event(&self) -> &Event {
        &self.event
    }
}

impl Event {
    pub(super) fn of(report: Happening) -> Self {
        let mut event = match report.activity {
            Activity::Text(text) => Self::Text(text),
            Activity::Reasoning(text) => Self::Reasoning(text),
            Activity::ToolStart(call) => Self::ToolStart(call),
            Activity::Progress(progress) => Self::Progress(progress),
            Activity::ToolEnd(end) => Self::ToolEnd(end),
        };
        for delegation in report.origin.iter().rev() {
            event = Self::Delegated(Delegated {
                agent: delegation.agent.clone(),
                call_id: delegation.call_id.clone(),
                event: Box::new(event),
            });
        }
        event
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl Event {
    fn to_json(&self) -> Value {
        let content = |image: &Image| Content::from(image.clone());
        match self {
            Self::Text(text) => json!({"type": "text", "text": text}),
            Self::Reasoning(text) => json!({"type": "reasoning", "text": text}),
            Self::ToolStart(call) => json!({"type": "tool_start", "call": call}),
            Self::Progress(progress) => json!({
                "type": "progress",
                "call_id": progress.call_id(),
                "done": progress.done(),
                "total": progress.total(),
                "message": progress.message(),
                "preview": progress.preview().map(content),
            }),
            Self::ToolEnd(end) => json!({
                "type": "tool_end",
                "call": end.call(),
                "status": end.status(),
                "seconds": end.duration().as_secs_f64(),
                "text": end.text(),
                "content": end.files(),
            }),
            Self::Delegated(inner) => {
                json!({"type": "delegated", "agent": inner.agent, "call_id": inner.call_id, "event": inner.event})
            }
            Self::Finished(run) => json!({
                "type": "finished",
                "text": run.text(),
                "content": run.response().parts(),
                "usage": run.usage(),
                "stop_reason": run.stop_reason(),
            }),
        }
    }
}
