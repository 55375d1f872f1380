//! What happens in a run, on its way to whoever streams it.

use std::sync::Arc;
use std::time::Duration;

use super::{Backlog, Progress};
use crate::content::{Image, Part};
use crate::transcript::{CallStatus, ToolCall};

pub(crate) enum Activity {
    Text(String),
    Reasoning(String),
    ToolStart(ToolCall),
    Progress(Progress),
    ToolEnd(ToolEnd),
}

/// An activity, and where it happened.
pub(crate) struct Happening {
    /// The delegations from the streamed run down to the run that reports. Each run has one of these.
    pub origin: Arc<Vec<Delegation>>,
    pub activity: Activity,
}

#[derive(Clone)]
pub(crate) struct Delegation {
    pub agent: String,
    pub call_id: String,
}

/// Where a run's activity goes. It travels in the context, so that delegated runs find it.
#[derive(Clone)]
pub(crate) struct Watcher {
    backlog: Arc<Backlog>,
    origin: Arc<Vec<Delegation>>,
}

impl Watcher {
    pub(crate) fn new(backlog: Arc<Backlog>) -> Self {
        Self {
            backlog,
            origin: Arc::default(),
        }
    }

    pub(crate) fn tell(&self, mut activity: Activity) {
        // Which of a delegate's files the caller may see is for each agent above to decide.
        if let Activity::ToolEnd(end) = &mut activity
            && !self.origin.is_empty()
        {
            end.files.clear();
        }
        self.backlog.push(Happening {
            origin: self.origin.clone(),
            activity,
        });
    }

    /// Waits until the stream's reader has nearly caught up.
    pub(crate) async fn has_caught_up(&self) {
        self.backlog.has_room().await;
    }

    /// A watcher for the delegate that serves `call_id`.
    pub(super) fn relay(&self, agent: &str, call_id: &str) -> Self {
        let mut origin = self.origin.to_vec();
        origin.push(Delegation {
            agent: agent.to_owned(),
            call_id: call_id.to_owned(),
        });
        Self {
            backlog: self.backlog.clone(),
            origin: Arc::new(origin),
        }
    }
}

/// A call's result, safe to display.
#[derive(Clone, Debug)]
pub struct ToolEnd {
    pub(crate) call: ToolCall,
    pub(crate) status: CallStatus,
    pub(crate) duration: Duration,
    pub(crate) text: String,
    pub(crate) files: Vec<Part>,
}

impl ToolEnd {
    /// The call that was answered.
    pub fn call(&self) -> &ToolCall {
        &self.call
    }

    /// How it ended.
    pub fn status(&self) -> CallStatus {
        self.status
    }

    /// How long it took.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The result with its media described, less any parts for the model only.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The result's files that the caller may have, of every kind. Inside [`Event::Delegated`](crate::Event::Delegated) there are
    /// none: they come with the end of the delegation itself.
    pub fn files(&self) -> &[Part] {
        &self.files
    }

    /// Those of the [`files`](Self::files) that are images.
    pub fn images(&self) -> Vec<Image> {
        self.files.iter().filter_map(Part::image).collect()
    }
}
