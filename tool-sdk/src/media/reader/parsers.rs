//! Runs other people's parsers within limits on time and memory.

use std::sync::Arc;

use super::{Extract, Format, archive, html, mail, office};
use crate::content::{File, Unusable};
use crate::media::document::Bounds;
use crate::media::memory::{Halt, within_bounds};
use crate::media::worker::{Silence, Workers, claimer};

static WORKERS: Workers =
    Workers::new("the host is still busy with files that took too long to read");

/// Makes sure that the reader may hold this many bytes in all. Each claim starts a new stage, which has the whole timeout.
pub(super) type MemoryClaim<'a> = &'a dyn Fn(u64) -> Result<(), Halt>;

enum ReaderStage<T> {
    Started,
    Ended(Result<T, Halt>),
}

pub(super) async fn read(file: File, format: Format, bounds: Bounds) -> Result<Extract, Unusable> {
    let job = move |claim: MemoryClaim<'_>| match format {
        Format::Mail => mail::read(&file, claim),
        Format::Zip => Ok(archive::list(file.data())?),
        _ => office::read(file.data(), claim),
    };
    run(job, bounds).await
}

pub(super) async fn readable_text(
    source: Arc<Extract>,
    bounds: Bounds,
) -> Result<String, Unusable> {
    run(move |claim| html::to_markdown(&source.text, claim), bounds).await
}

async fn run<T: Send + 'static>(
    job: impl Fn(MemoryClaim<'_>) -> Result<T, Halt> + Clone + Send + Sync + 'static,
    bounds: Bounds,
) -> Result<T, Unusable> {
    within_bounds(bounds.source_pixels, move |memory| {
        let (job, claim) = (job.clone(), claimer(memory, "reading it"));
        let mut worker = WORKERS.start(1, move |stages| {
            let outcome = job(&|bytes| {
                drop(stages.send(ReaderStage::Started));
                claim(bytes)
            });
            drop(stages.send(ReaderStage::Ended(outcome)));
        })?;
        loop {
            match worker
                .next(bounds.timeout)
                .map_err(|silence| explain(&silence, bounds))?
            {
                ReaderStage::Started => {}
                ReaderStage::Ended(outcome) => return outcome,
            }
        }
    })
    .await
}

fn explain(silence: &Silence, bounds: Bounds) -> Unusable {
    match silence {
        Silence::Ended => {
            Unusable::Lasting("it is damaged in a way that stopped the reader".to_owned())
        }
        Silence::TimedOut => Unusable::Passing(format!(
            "reading it takes over {:?}, which is the host's `document_timeout`",
            bounds.timeout
        )),
    }
}
