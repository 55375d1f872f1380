//! What happens in a run, on its way to whoever streams it.

use std::sync::Arc;
use std::time::Duration;

use super::Progress;
use crate::content::Image;
use crate::transcript::{CallStatus, ToolCall};

pub(crate) enum Activity {
    Text(String),
    Reasoning(String),
    ToolStart(ToolCall),
    Progress(Progress),
    ToolEnd(ToolEnd),
    Delegated {
        agent: String,
        call_id: String,
        activity: Box<Activity>,
    },
}

/// Where a run's activity goes. It travels in the context, so that delegated runs find it.
#[derive(Clone)]
pub(crate) struct Watcher(Arc<dyn Fn(Activity) + Send + Sync>);

impl Watcher {
    pub(crate) fn new(hear: impl Fn(Activity) + Send + Sync + 'static) -> Self {
        Self(Arc::new(hear))
    }

    pub(crate) fn tell(&self, activity: Activity) {
        (self.0)(activity);
    }

    /// A watcher for the delegate that serves `call_id`, which passes everything up to this one.
    pub(super) fn relay(&self, agent: &str, call_id: &str) -> Self {
        let above = self.clone();
        let agent = agent.to_owned();
        let call_id = call_id.to_owned();
        Self::new(move |mut activity| {
            // Which of them the caller may see is for each agent above to decide.
            if let Activity::ToolEnd(end) = &mut activity {
                end.images.clear();
            }
            above.tell(Activity::Delegated {
                agent: agent.clone(),
                call_id: call_id.clone(),
                activity: Box::new(activity),
            });
        })
    }
}

/// A call's result, safe to display.
#[derive(Clone, Debug)]
pub struct ToolEnd {
    pub(crate) call: ToolCall,
    pub(crate) status: CallStatus,
    pub(crate) duration: Duration,
    pub(crate) text: String,
    pub(crate) images: Vec<Image>,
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

    /// The result's images that the caller may see. Inside [`Event::Delegated`](crate::Event::Delegated) there are none: they
    /// come with the end of the delegation itself.
    pub fn images(&self) -> &[Image] {
        &self.images
    }
}
