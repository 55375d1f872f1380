//! A run as a stream of events.

use std::fmt;
use std::pin::Pin;

use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Agent, Event, Run, RunError, Task, turns};
use crate::run::Watcher;

/// The events of a run, ending with [`Event::Finished`] or an error.
///
/// The run advances only while the stream is polled, and dropping the stream stops it.
#[must_use = "the run advances only while the stream is polled"]
pub struct RunStream<'a> {
    events: UnboundedReceiver<Event>,
    state: State<'a>,
}

enum State<'a> {
    Running(BoxFuture<'a, Result<Run, RunError>>),
    /// Holds the last item until the events before it are out.
    Ended(Option<Result<Run, RunError>>),
}

impl<'a> RunStream<'a> {
    pub(super) fn new(agent: Agent, task: Task<'a>) -> Self {
        let (sender, events) = unbounded_channel();
        // A thread that outlives the run may still report progress, to nobody.
        let watcher = Watcher::new(move |activity| drop(sender.send(Event::of(activity))));
        Self {
            events,
            state: State::Running(Box::pin(async move {
                turns::drive(&agent.0, task, Some(watcher)).await
            })),
        }
    }

    /// The next event, without needing a `StreamExt`.
    pub async fn next(&mut self) -> Option<Result<Event, RunError>> {
        StreamExt::next(self).await
    }
}

impl Stream for RunStream<'_> {
    type Item = Result<Event, RunError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { events, state } = &mut *self;
        if events.is_empty()
            && let State::Running(run) = state
            && let Poll::Ready(outcome) = run.as_mut().poll(cx)
        {
            events.close();
            *state = State::Ended(Some(outcome));
        }
        events.poll_recv(cx).map(|event| match (event, state) {
            (Some(event), _) => Some(Ok(event)),
            (None, State::Ended(outcome)) => {
                outcome.take().map(|outcome| outcome.map(Event::Finished))
            }
            (None, State::Running(_)) => None,
        })
    }
}

impl fmt::Debug for RunStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
