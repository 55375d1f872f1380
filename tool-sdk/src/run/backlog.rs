//! The reports that a stream's reader has yet to take. A slow reader gets fewer and larger ones.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use futures_util::task::AtomicWaker;
use tokio::sync::Notify;

use super::{Activity, Happening};
use crate::sync::lock;

/// From this many reports on, text and progress are merged, and the next turn waits.
const FULL: usize = 64;

#[derive(Default)]
pub(crate) struct Backlog {
    state: Mutex<Waiting>,
    reader: AtomicWaker,
    room: Notify,
}

#[derive(Default)]
struct Waiting {
    reports: VecDeque<Happening>,
    /// A thread that outlives the run may still report progress, to nobody.
    is_closed: bool,
}

impl Backlog {
    pub(super) fn push(&self, report: Happening) {
        let mut state = lock(&self.state);
        if state.is_closed {
            return;
        }
        if state.reports.len() < FULL || !merge(&report, &mut state.reports) {
            state.reports.push_back(report);
        }
        drop(state);
        self.reader.wake();
    }

    /// The oldest report. If there is none, `reader` is woken for the next.
    pub(crate) fn pop(&self, reader: &Waker) -> Option<Happening> {
        self.reader.register(reader);
        let mut state = lock(&self.state);
        let report = state.reports.pop_front();
        let has_made_room = state.reports.len() == FULL - 1;
        drop(state);
        if has_made_room {
            self.room.notify_waiters();
        }
        report
    }

    /// Takes no more reports. Those that it has can still be read.
    pub(crate) fn close(&self) {
        lock(&self.state).is_closed = true;
        self.room.notify_waiters();
    }

    pub(super) async fn has_room(&self) {
        loop {
            let changed = self.room.notified();
            if !self.is_full() {
                return;
            }
            changed.await;
        }
    }

    fn is_full(&self) -> bool {
        let state = lock(&self.state);
        state.reports.len() >= FULL && !state.is_closed
    }
}

/// Adds `new` to a waiting report of the same run, if that changes the order of nothing else in the run.
fn merge(new: &Happening, reports: &mut VecDeque<Happening>) -> bool {
    let of_its_run = reports
        .iter_mut()
        .rev()
        .filter(|report| Arc::ptr_eq(&report.origin, &new.origin));
    for waiting in of_its_run {
        match (&mut waiting.activity, &new.activity) {
            (Activity::Text(text), Activity::Text(more))
            | (Activity::Reasoning(text), Activity::Reasoning(more)) => {
                text.push_str(more);
                return true;
            }
            (Activity::Progress(earlier), Activity::Progress(latest)) => {
                if earlier.call_id() == latest.call_id() {
                    earlier.clone_from(latest);
                    return true;
                }
            }
            _ => return false,
        }
    }
    false
}
