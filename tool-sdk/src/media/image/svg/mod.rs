//! Draws SVG. Nothing outside the file is ever loaded, apart from the system's fonts.

mod canvases;
mod drawing;
mod expansion;
mod fonts;

use std::sync::Arc;

use super::cost::Purpose;
use super::decode::Decoded;
use crate::content::{Blob, Target, Unusable};
use crate::media::memory::{Halt, Memory};
use crate::media::worker::{Silence, Workers, abandoned, claimer};

static WORKERS: Workers =
    Workers::new("the host is still busy with SVGs that took too long to draw; return a PNG");

pub(super) fn draw(
    svg: Blob,
    target: Target,
    purpose: Purpose,
    memory: &Arc<Memory>,
) -> Result<Decoded, Halt> {
    let claim = claimer(memory, "drawing it");
    let mut worker = WORKERS.start(svg.id(), memory, 1, move |output| {
        drop(output.send(drawing::draw(&svg, &target, purpose, &claim)))
    })?;
    match worker.next(target.svg_timeout) {
        Ok(outcome) => outcome,
        Err(Silence::Ended) => Err("the SVG could not be drawn".to_owned().into()),
        Err(Silence::Abandoned) => Err(abandoned().into()),
        Err(Silence::TimedOut) => Err(Unusable::Passing(format!(
            "drawing it takes over {:?}; use fewer filters and shapes, or return a PNG",
            target.svg_timeout
        ))
        .into()),
    }
}
