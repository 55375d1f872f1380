//! What a streamed run reports.

use super::Run;
use crate::run::{Activity, Progress, Report, ToolEnd};
use crate::transcript::ToolCall;

/// Something that happened in a streamed run.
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
    /// A call was answered. These come in call order, once the whole batch is done.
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
    pub(super) fn of(report: Report) -> Self {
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
