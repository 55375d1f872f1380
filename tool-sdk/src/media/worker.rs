//! A thread for a library that draws or parses, which cannot be interrupted and may recurse deeply.
//!
//! Running out of stack cannot be caught, so the thread gets a large one. If it takes too long, it is left to finish.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::memory::{Halt, Memory};
use crate::content::{AssetId, Unusable};
use crate::sync::lock;

pub(super) const STACK_BYTES: usize = 32 << 20;
/// Each such file keeps a core busy, so no more are started while there are this many.
const MAX_OVERDUE: usize = 4;

/// The threads for one kind of file.
pub(super) struct Workers {
    /// The cause to give while too many are overdue.
    busy: &'static str,
    /// The threads of each file that has timed out.
    overdue: Mutex<Vec<(AssetId, Vec<JoinHandle<()>>)>>,
}

pub(super) struct Worker<T> {
    workers: &'static Workers,
    file: AssetId,
    abandoned: CancellationToken,
    outputs: Receiver<T>,
    /// Nothing is sent on it, and it closes when the last thread ends.
    running: Receiver<()>,
    threads: Vec<JoinHandle<()>>,
}

pub(super) enum Silence {
    /// Every thread has ended or panicked.
    Ended,
    TimedOut,
    /// Nobody waits for the job any longer. Its threads stop when they next have something to send.
    Abandoned,
}

impl Workers {
    pub(super) const fn new(busy: &'static str) -> Self {
        Self {
            busy,
            overdue: Mutex::new(Vec::new()),
        }
    }

    /// Runs `job` on each of `count` threads, or on as many of them as can be started.
    pub(super) fn start<T: Send + 'static>(
        &'static self,
        file: AssetId,
        memory: &Memory,
        count: usize,
        job: impl Fn(&Sender<T>) + Send + Sync + 'static,
    ) -> Result<Worker<T>, Unusable> {
        let mut overdue = lock(&self.overdue);
        overdue.retain(|(_, threads)| !threads.iter().all(JoinHandle::is_finished));
        if overdue.iter().any(|(late, _)| *late == file) {
            return Err(Unusable::Passing(
                "an earlier try has passed the host's timeout, and the host is still busy with it"
                    .to_owned(),
            ));
        }
        if overdue.len() >= MAX_OVERDUE {
            return Err(Unusable::Passing(self.busy.to_owned()));
        }
        drop(overdue);
        let (job, (sender, outputs)) = (Arc::new(job), mpsc::channel());
        let (sign_of_life, running) = mpsc::channel();
        let spawn = |_| {
            let (job, sender, sign_of_life) = (job.clone(), sender.clone(), sign_of_life.clone());
            thread::Builder::new()
                .name("tool-sdk-file".to_owned())
                .stack_size(STACK_BYTES)
                .spawn(move || {
                    job(&sender);
                    drop(sign_of_life);
                })
                .ok()
        };
        let threads: Vec<JoinHandle<()>> = (0..count).filter_map(spawn).collect();
        if threads.is_empty() {
            return Err(Unusable::Passing(
                "the host has no thread to spare for it".to_owned(),
            ));
        }
        Ok(Worker {
            workers: self,
            file,
            abandoned: memory.abandoned.clone(),
            outputs,
            running,
            threads,
        })
    }
}

impl<T> Worker<T> {
    pub(super) fn next(&mut self, timeout: Duration) -> Result<T, Silence> {
        if self.abandoned.is_cancelled() {
            // The job's memory stays claimed until its threads have finished the pages that they are on.
            self.outputs = mpsc::channel().1;
            if self.running.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                self.leave_behind();
            }
            return Err(Silence::Abandoned);
        }
        self.outputs
            .recv_timeout(timeout)
            .map_err(|error| match error {
                RecvTimeoutError::Disconnected => Silence::Ended,
                RecvTimeoutError::Timeout => {
                    self.leave_behind();
                    Silence::TimedOut
                }
            })
    }

    fn leave_behind(&mut self) {
        lock(&self.workers.overdue).push((self.file, std::mem::take(&mut self.threads)));
    }
}

/// Claims memory for a worker. One that was left behind must not keep its claim, or all other work would wait for it.
pub(super) fn claimer(
    memory: &Arc<Memory>,
    subject: &'static str,
) -> impl Fn(u64) -> Result<(), Halt> + Send + use<> {
    let memory = Arc::downgrade(memory);
    move |bytes| match memory.upgrade() {
        Some(memory) => memory.claim(bytes, || subject.to_owned()),
        None => Err(abandoned().into()),
    }
}

pub(super) fn abandoned() -> Unusable {
    Unusable::Passing("nobody waits for it".to_owned())
}
