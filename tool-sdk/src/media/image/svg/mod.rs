//! Draws SVG. Nothing outside the file is ever loaded, apart from the system's fonts.

mod canvases;
mod drawing;
mod expansion;
mod fonts;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::cost::Purpose;
use super::decode::Decoded;
use super::memory::{Halt, Memory};
use crate::content::{Blob, Target, Unusable};
use crate::sync::lock;

const STACK_BYTES: usize = 32 << 20;
/// Each keeps a core busy, so no more are started while there are this many.
const MAX_ABANDONED: usize = 4;

static ABANDONED: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// resvg cannot be interrupted, and it recurses once for each level, where running out of stack
/// cannot be caught. So it gets a thread of its own, which is left to finish if it takes too long.
pub(super) fn draw(
    svg: Blob,
    target: Target,
    purpose: Purpose,
    memory: &Arc<Memory>,
) -> Result<Decoded, Halt> {
    let passing = |cause: &str| Halt::from(Unusable::Passing(cause.to_owned()));
    if is_overrun() {
        return Err(passing(
            "the host is still busy with SVGs that took too long to draw; return a PNG",
        ));
    }
    // A thread that was left behind must not keep its claim, or all other images would wait for it.
    let memory = Arc::downgrade(memory);
    let claim = move |bytes: u64| match memory.upgrade() {
        Some(memory) => memory.claim(bytes, || "drawing it".to_owned()),
        None => Err(passing("nobody waits for it")),
    };
    let (sender, drawn) = mpsc::channel();
    let thread = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(drawing::draw(&svg, &target, purpose, &claim))))
        .map_err(|_| passing("the host has no thread to spare for drawing it"))?;
    match drawn.recv_timeout(target.svg_timeout) {
        Ok(outcome) => outcome,
        Err(RecvTimeoutError::Disconnected) => Err("the SVG could not be drawn".to_owned().into()),
        Err(RecvTimeoutError::Timeout) => {
            lock(&ABANDONED).push(thread);
            Err(passing(&format!(
                "drawing it takes over {:?}; use fewer filters and shapes, or return a PNG",
                target.svg_timeout
            )))
        }
    }
}

fn is_overrun() -> bool {
    let mut abandoned = lock(&ABANDONED);
    abandoned.retain(|thread| !thread.is_finished());
    abandoned.len() >= MAX_ABANDONED
}
