//! Runs other people's parsers within limits on time and memory.

use std::sync::Arc;

use super::{Extract, Format, archive, html, mail, office};
use crate::content::{AssetId, File, Unusable};
use crate::media::cache::{self, Made, Recipe};
use crate::media::document::Bounds;
use crate::media::memory::{Halt, in_its_turn};
use crate::media::turns::Chore;
use crate::media::worker::{Silence, Workers, abandoned, claimer};

static WORKERS: Workers =
    Workers::new("the host is still busy with files that took too long to read");

/// Makes sure that the reader may hold this many bytes in all. Each claim starts a new stage, which has the whole timeout.
pub(super) type MemoryClaim<'a> = &'a dyn Fn(u64) -> Result<(), Halt>;

enum ReaderStage<T> {
    Started,
    Ended(Result<T, Halt>),
}

pub(super) async fn read(
    file: File,
    format: Format,
    bounds: Bounds,
) -> Result<Arc<Extract>, Unusable> {
    let (id, recipe) = (file.data().id(), Recipe::Extract(format));
    let job = move |claim: MemoryClaim<'_>| {
        // Whoever had the turn before may have read it.
        if let Some(Made::Extract(known)) = cache::find(id, &recipe) {
            return Ok(known);
        }
        let extract = Arc::new(match format {
            Format::Mail => mail::read(&file, claim)?,
            Format::Zip => archive::list(file.data())?,
            _ => office::read(file.data(), claim)?,
        });
        cache::keep(id, recipe.clone(), Made::Extract(extract.clone()));
        Ok(extract)
    };
    run(id, job, bounds).await
}

pub(super) async fn readable_text(
    id: AssetId,
    source: Arc<Extract>,
    bounds: Bounds,
) -> Result<String, Unusable> {
    run(
        id,
        move |claim| html::to_markdown(&source.text, claim),
        bounds,
    )
    .await
}

async fn run<T: Send + 'static>(
    file: AssetId,
    job: impl Fn(MemoryClaim<'_>) -> Result<T, Halt> + Clone + Send + Sync + 'static,
    bounds: Bounds,
) -> Result<T, Unusable> {
    in_its_turn(
        (file, Chore::Reading),
        bounds.source_pixels,
        move |memory| {
            let (job, claim) = (job.clone(), claimer(memory, "reading it"));
            let mut worker = WORKERS.start(file, memory, 1, move |stages| {
                let outcome = job(&|bytes| {
                    stages.send(ReaderStage::Started).map_err(|_| abandoned())?;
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
        },
    )
    .await
}

fn explain(silence: &Silence, bounds: Bounds) -> Unusable {
    match silence {
        Silence::Ended => {
            Unusable::Lasting("it is damaged in a way that stopped the reader".to_owned())
        }
        Silence::Abandoned => abandoned(),
        Silence::TimedOut => Unusable::Passing(format!(
            "reading it takes over {:?}, which is the host's `document_timeout`",
            bounds.timeout
        )),
    }
}
