//! A run as a stream of events.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use tokio::task::coop;

use super::{Event, Run, RunError};
use crate::run::{Backlog, Watcher};

/// The events of a run, ending with [`Event::Finished`] or an error.
///
/// The run advances only while the stream is polled, and dropping the stream stops it. A reader
/// that is 64 events behind gets longer pieces of text and only each call's latest progress, and
/// the run waits for it before the next request. Timeouts keep running.
#[must_use = "the run advances only while the stream is polled"]
pub struct RunStream<'a, T = ()> {
    reader: BacklogReader,
    state: StreamState<'a, T>,
    /// Boxed, so that the stream is `Unpin` for any type.
    value: Option<Box<T>>,
}

/// Closes the backlog as the stream is dropped, so that nothing waits for room in it.
struct BacklogReader(Arc<Backlog>);

impl Drop for BacklogReader {
    fn drop(&mut self) {
        self.0.close();
    }
}

enum StreamState<'a, T> {
    Running(BoxFuture<'a, Result<(Run, T), RunError>>),
    /// Holds the last item until the events before it are out.
    Ended(Option<Result<Run, RunError>>),
}

impl<'a, T> RunStream<'a, T> {
    pub(super) fn new<F: Future<Output = Result<(Run, T), RunError>> + Send + 'a>(
        run: impl FnOnce(Watcher) -> F,
    ) -> Self {
        let backlog = Arc::new(Backlog::default());
        Self {
            state: StreamState::Running(Box::pin(run(Watcher::new(backlog.clone())))),
            reader: BacklogReader(backlog),
            value: None,
        }
    }

    /// The answer of [`stream_as`](crate::Agent::stream_as), once [`Event::Finished`] has come.
    pub fn into_value(self) -> Option<T> {
        self.value.map(|value| *value)
    }

    /// The next event, without needing a `StreamExt`.
    pub async fn next(&mut self) -> Option<Result<Event, RunError>> {
        StreamExt::next(self).await
    }
}

impl<T> Stream for RunStream<'_, T> {
    type Item = Result<Event, RunError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self {
            reader: BacklogReader(backlog),
            state,
            value,
        } = &mut *self;
        if let StreamState::Running(run) = state
            && let Poll::Ready(outcome) = run.as_mut().poll(cx)
        {
            backlog.close();
            let outcome = outcome.map(|(run, answer)| {
                *value = Some(Box::new(answer));
                run
            });
            *state = StreamState::Ended(Some(outcome));
        }
        // Even a reader that always has an event waiting must let tokio's timers fire now and then.
        let turn = ready!(coop::poll_proceed(cx));
        if let Some(report) = backlog.pop(cx.waker()) {
            turn.made_progress();
            return Poll::Ready(Some(Ok(Event::of(report))));
        }
        match state {
            StreamState::Running(_) => Poll::Pending,
            StreamState::Ended(outcome) => {
                Poll::Ready(outcome.take().map(|outcome| outcome.map(Event::Finished)))
            }
        }
    }
}

impl<T> fmt::Debug for RunStream<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
