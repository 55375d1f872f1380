//! A run as a stream of events.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use tokio::task::coop;

use super::{Agent, Event, Run, RunError, Task, turns};
use crate::run::{Backlog, Watcher};

/// The events of a run, ending with [`Event::Finished`] or an error.
///
/// The run advances only while the stream is polled, and dropping the stream stops it. A reader
/// that is 64 events behind gets longer pieces of text and only each call's latest progress, and
/// the run waits for it before the next request. Timeouts keep running.
#[must_use = "the run advances only while the stream is polled"]
pub struct RunStream<'a> {
    reader: Reader,
    state: State<'a>,
}

/// Closes the backlog as the stream is dropped, so that nothing waits for room in it.
struct Reader(Arc<Backlog>);

impl Drop for Reader {
    fn drop(&mut self) {
        self.0.close();
    }
}

enum State<'a> {
    Running(BoxFuture<'a, Result<Run, RunError>>),
    /// Holds the last item until the events before it are out.
    Ended(Option<Result<Run, RunError>>),
}

impl<'a> RunStream<'a> {
    pub(super) fn new(agent: Agent, task: Task<'a>) -> Self {
        let backlog = Arc::new(Backlog::default());
        let watcher = Watcher::new(backlog.clone());
        Self {
            reader: Reader(backlog),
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
        let Self {
            reader: Reader(backlog),
            state,
        } = &mut *self;
        if let State::Running(run) = state
            && let Poll::Ready(outcome) = run.as_mut().poll(cx)
        {
            backlog.close();
            *state = State::Ended(Some(outcome));
        }
        // Even a reader that always has an event waiting must let tokio's timers fire now and then.
        let turn = ready!(coop::poll_proceed(cx));
        if let Some(report) = backlog.pop(cx.waker()) {
            turn.made_progress();
            return Poll::Ready(Some(Ok(Event::of(report))));
        }
        match state {
            State::Running(_) => Poll::Pending,
            State::Ended(outcome) => {
                Poll::Ready(outcome.take().map(|outcome| outcome.map(Event::Finished)))
            }
        }
    }
}

impl fmt::Debug for RunStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
