//! Runs hayro within limits on time and memory, of which it has none itself.

mod annotations;
mod columns;
mod drawing;
mod glyphs;
mod lines;
mod markup;
mod order;
mod reading;
mod streams;

use std::sync::Arc;

use hayro::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};

use super::{Bounds, Delivered, Order, Wanted};
use crate::content::{Blob, Reading, Unusable};
use crate::media::cores::{self, Queue};
use crate::media::debug_hint;
use crate::media::memory::{Halt, MEBIBYTE, Memory, within_bounds};
use crate::media::worker::{Silence, Workers, claimer};
use reading::ReadingProgress;

static WORKERS: Workers =
    Workers::new("the host is still busy with PDFs that took too long to read");

/// Each thread holds a page of its own, so heavy pages are drawn one at a time.
const MOST_BYTES_FOR_SEVERAL_THREADS: u64 = 256 * MEBIBYTE;
const STOPPED_THE_READER: &str = "it is damaged in a way that stopped the reader";

pub(super) async fn read(data: Blob, wanted: Wanted, bounds: Bounds) -> Result<Reading, Unusable> {
    within_bounds(bounds.source_pixels, move |memory| {
        read_now(data.clone(), wanted.clone(), bounds, memory)
    })
    .await
}

fn read_now(
    data: Blob,
    wanted: Wanted,
    bounds: Bounds,
    memory: &Arc<Memory>,
) -> Result<Reading, Halt> {
    let claim = claimer(memory, "reading it");
    let mut worker = WORKERS.start(1, move |progress| {
        let is_awaited = || progress.send(ReadingProgress::Advanced).is_ok();
        drop(progress.send(ReadingProgress::Ended(reading::read(
            &data,
            &wanted,
            &claim,
            &is_awaited,
        ))));
    })?;
    loop {
        match worker.next(bounds.timeout) {
            Ok(ReadingProgress::Advanced) => {}
            Ok(ReadingProgress::Ended(outcome)) => return outcome,
            Err(silence) => return Err(explain(&silence, "reading", bounds).into()),
        }
    }
}

/// One outcome for each of `orders`.
pub(super) async fn draw(
    data: Blob,
    orders: Vec<Order>,
    bounds: Bounds,
) -> Vec<Result<Delivered, Unusable>> {
    let count = orders.len();
    let job = move |memory: &Arc<Memory>| {
        debug_hint::if_slow(|| draw_now(data.clone(), orders.clone(), bounds, memory))
    };
    within_bounds(bounds.source_pixels, job)
        .await
        .unwrap_or_else(|cause| vec![Err(cause); count])
}

fn draw_now(
    data: Blob,
    orders: Vec<Order>,
    bounds: Bounds,
    memory: &Memory,
) -> Result<Vec<Result<Delivered, Unusable>>, Halt> {
    let count = orders.len();
    let bytes = orders.iter().map(drawing::bytes).max().unwrap_or(0);
    let finished: u64 = orders.iter().map(drawing::file_bytes).sum();
    let affordable = (MOST_BYTES_FOR_SEVERAL_THREADS / bytes.max(1)).max(1);
    let threads = cores::threads_for(count).min(affordable as usize);
    let in_all = (bytes * threads as u64).saturating_add(finished);
    memory.claim(in_all, || "drawing it".to_owned())?;
    let orders = Queue::new(orders.into_iter());
    let mut worker = WORKERS.start(threads, move |pictures| {
        drawing::draw(&data, &orders, pictures)
    })?;
    let mut pictures = vec![None; count];
    let mut silence = Silence::Ended;
    for _ in 0..count {
        match worker.next(bounds.timeout) {
            Ok((index, picture)) => pictures[index] = Some(picture),
            Err(cause) => {
                silence = cause;
                break;
            }
        }
    }
    let missing = || Err(explain(&silence, "drawing", bounds));
    Ok(pictures
        .into_iter()
        .map(|picture| picture.unwrap_or_else(missing))
        .collect())
}

fn explain(silence: &Silence, activity: &str, bounds: Bounds) -> Unusable {
    match silence {
        Silence::Ended => Unusable::Lasting(STOPPED_THE_READER.to_owned()),
        Silence::TimedOut => Unusable::Passing(format!(
            "{activity} a page of it takes over {:?}, which is the host's `document_timeout`",
            bounds.timeout
        )),
    }
}

fn open(data: &Blob) -> Result<Pdf, String> {
    Pdf::new(Arc::new(data.clone())).map_err(|error| {
        let cause = match error {
            LoadPdfError::Decryption(DecryptionError::PasswordProtected) => "it is locked with a password; ask for a copy without one",
            LoadPdfError::Decryption(_) => "it is encrypted in a way that cannot be read here; ask for a copy without encryption",
            LoadPdfError::Invalid => "the PDF is damaged or cut off",
        };
        cause.to_owned()
    })
}
