//! Runs hayro within limits on time and memory, of which it has none itself.

mod annotations;
mod columns;
mod drawing;
mod glyphs;
mod ink;
mod lines;
mod markup;
mod order;
mod reading;
mod selection;
mod source;
mod streams;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use super::{Bounds, Delivered, Order, Wanted, kept_reading};
use crate::content::{Blob, Reading, Unusable};
use crate::media::cache::{self, Made, Recipe};
use crate::media::cores::{self, Queue};
use crate::media::debug_hint;
use crate::media::memory::{Halt, MEBIBYTE, Memory, in_its_turn, room_for};
use crate::media::turns::Chore;
use crate::media::worker::{STACK_BYTES, Silence, Workers, abandoned, claimer};
use reading::ReadingProgress;
use selection::{Selection, StandIn};

static WORKERS: Workers =
    Workers::new("the host is still busy with PDFs that took too long to read");

/// Each thread holds a page of its own, so heavy pages are drawn one at a time.
const MOST_BYTES_FOR_SEVERAL_THREADS: u64 = 256 * MEBIBYTE;
const STOPPED_THE_READER: &str = "it is damaged in a way that stopped the reader";

type Pictures = Vec<Result<Delivered, Unusable>>;

pub(super) async fn read(
    data: Blob,
    wanted: Wanted,
    bounds: Bounds,
) -> Result<Arc<Reading>, Unusable> {
    let (id, chore) = (
        data.id(),
        if wanted.is_many() {
            Chore::ReadingAll
        } else {
            Chore::Reading
        },
    );
    in_its_turn((id, chore), bounds.source_pixels, move |memory| {
        // Whoever had the turn before may have read it.
        if let Some(known) = kept_reading(id, &wanted, bounds) {
            return Ok(known);
        }
        let reading = Arc::new(read_now(data.clone(), wanted.clone(), bounds, memory)?);
        if !reading.is_provisional {
            let recipe = Recipe::Read(wanted.clone(), bounds.source_pixels);
            cache::keep(id, recipe, Made::Reading(reading.clone()));
        }
        Ok(reading)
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
    let mut worker = WORKERS.start(data.id(), memory, 1, move |progress| {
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
pub(super) async fn draw(data: Blob, orders: Vec<Order>, bounds: Bounds) -> Pictures {
    let (count, turn) = (orders.len(), (data.id(), Chore::Drawing));
    let job = move |memory: &Arc<Memory>| {
        debug_hint::if_slow(|| draw_now(&data, &orders, bounds, memory))
    };
    let outcome = in_its_turn(turn, bounds.source_pixels, job).await;
    outcome.unwrap_or_else(|cause| vec![Err(cause); count])
}

fn draw_now(
    data: &Blob,
    orders: &[Order],
    bounds: Bounds,
    memory: &Memory,
) -> Result<Pictures, Halt> {
    let mut pictures: Vec<Option<Result<Delivered, Unusable>>> = vec![None; orders.len()];
    let finished: u64 = orders.iter().map(drawing::file_bytes).sum();
    // The heaviest pages go without a picture until the others fit.
    let mut affordable: Vec<(usize, Order)> = orders.iter().copied().enumerate().collect();
    affordable.sort_by_key(|(_, order)| drawing::bytes(order));
    let mut threads = 1;
    while let Some((index, heaviest)) = affordable.last() {
        let each = drawing::bytes(heaviest);
        threads = threads_for(affordable.len(), each);
        match memory.claim(
            each.saturating_mul(threads as u64).saturating_add(finished),
            || "drawing it".to_owned(),
        ) {
            Ok(()) => break,
            Err(Halt::Fails(cause)) => pictures[*index] = Some(Err(cause)),
            Err(waits) => return Err(waits),
        }
        affordable.pop();
    }
    affordable.sort_by_key(|(index, _)| *index);

    // The first is drawn alone, so that a file whose pages take too long holds one thread.
    let file = Arc::new(FileToDraw::new(data, orders));
    let (first, others) = affordable.split_at(affordable.len().min(1));
    let outcome = file
        .draw(first, 1, bounds, memory, &mut pictures)
        .and_then(|()| file.draw(others, threads, bounds, memory, &mut pictures));
    let missing = outcome
        .err()
        .unwrap_or(STOPPED_THE_READER.to_owned().into());
    Ok(pictures
        .into_iter()
        .map(|picture| picture.unwrap_or_else(|| Err(missing.clone())))
        .collect())
}

fn threads_for(pages: usize, bytes_each: u64) -> usize {
    let mut affordable = MOST_BYTES_FOR_SEVERAL_THREADS / bytes_each.max(1);
    // Under a limit, a thread's stack counts too.
    if let Some(room) = room_for(bytes_each) {
        affordable = affordable.min(room / 2 / bytes_each.saturating_add(STACK_BYTES as u64));
    }
    cores::threads_for(pages).min(affordable.max(1) as usize)
}

/// It is opened once, for all the threads.
struct FileToDraw {
    data: Blob,
    numbers: HashSet<usize>,
    opened: OnceLock<Option<Selection>>,
}

impl FileToDraw {
    fn new(data: &Blob, orders: &[Order]) -> Self {
        Self {
            data: data.clone(),
            numbers: orders.iter().map(|order| order.number).collect(),
            opened: OnceLock::new(),
        }
    }

    /// Each order comes with its index in `pictures`.
    fn draw(
        self: &Arc<Self>,
        orders: &[(usize, Order)],
        threads: usize,
        bounds: Bounds,
        memory: &Memory,
        pictures: &mut [Option<Result<Delivered, Unusable>>],
    ) -> Result<(), Unusable> {
        if orders.is_empty() {
            return Ok(());
        }
        let (file, queue) = (self.clone(), Queue::new(Vec::from(orders).into_iter()));
        let mut worker = WORKERS.start(
            self.data.id(),
            memory,
            threads.min(orders.len()),
            move |drawn| {
                let open = || {
                    selection::open(
                        &file.data,
                        &|number| file.numbers.contains(&number),
                        StandIn::Whole,
                    )
                    .ok()
                };
                if let Some(selection) = file.opened.get_or_init(open) {
                    drawing::draw(selection, &queue, drawn);
                }
            },
        )?;
        for _ in orders {
            let (index, picture) = worker
                .next(bounds.timeout)
                .map_err(|silence| explain(&silence, "drawing", bounds))?;
            pictures[index] = Some(picture);
        }
        Ok(())
    }
}

fn explain(silence: &Silence, activity: &str, bounds: Bounds) -> Unusable {
    match silence {
        Silence::Ended => Unusable::Lasting(STOPPED_THE_READER.to_owned()),
        Silence::Abandoned => abandoned(),
        Silence::TimedOut => Unusable::Passing(format!(
            "{activity} a page of it takes over {:?}, which is the host's `document_timeout`",
            bounds.timeout
        )),
    }
}
