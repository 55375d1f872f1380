//! What a streamed run reports.

use std::sync::Arc;
use std::time::Duration;

use super::Run;
use crate::content::Image;
use crate::message::{CallStatus, ToolCall};
use crate::tool::{Progress, ProgressSink, RunContext};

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

/// A call's result, safe to display.
#[derive(Clone, Debug)]
pub struct ToolEnd {
    pub(super) call: ToolCall,
    pub(super) status: CallStatus,
    pub(super) duration: Duration,
    pub(super) text: String,
    pub(super) images: Vec<Image>,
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

    /// The result's images that the caller may see. Inside [`Event::Delegated`] there are none: they
    /// come with the end of the delegation itself.
    pub fn images(&self) -> &[Image] {
        &self.images
    }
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

pub(super) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// Where a run's events go. It travels in the context, so that delegated runs find it.
#[derive(Clone)]
pub(super) struct Events {
    pub send: Listener,
    /// The host's own progress listener, without those that turn progress into events.
    host_progress: ProgressSink,
}

impl Events {
    /// Sends this run's events to `listener`, or else up to the streamed run above it, if any.
    pub(super) fn attach(
        cx: RunContext,
        listener: Option<Listener>,
        agent: &str,
    ) -> (RunContext, Option<Self>) {
        let above = cx.get::<Self>().cloned();
        let relay = above.clone().map(|above| -> Listener {
            let (agent, call_id) = (agent.to_owned(), cx.parent_call().to_owned());
            Arc::new(move |mut event| {
                // Which of them the caller may see is for each agent above to decide.
                if let Event::ToolEnd(end) = &mut event {
                    end.images.clear();
                }
                (above.send)(Event::Delegated(Delegated {
                    agent: agent.clone(),
                    call_id: call_id.clone(),
                    event: event.into(),
                }))
            })
        });
        let Some(send) = listener.or(relay) else {
            return (cx, None);
        };
        let host_progress = above
            .map(|above| above.host_progress)
            .or(cx.get().cloned())
            .unwrap_or(ProgressSink(Arc::new(|_| {})));
        let events = Self {
            send: send.clone(),
            host_progress: host_progress.clone(),
        };
        let cx = cx
            .with_value(host_progress)
            .with_progress(move |progress| send(Event::Progress(progress.clone())));
        (cx.with_value(events.clone()), Some(events))
    }
}
