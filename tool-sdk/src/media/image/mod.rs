//! Turns any image into PNGs or JPEGs within a target's limits, or says why it cannot.

mod bands;
mod colour;
mod cost;
mod decode;
mod encode;
mod flatten;
mod frames;
#[cfg(feature = "heic")]
mod heic;
mod layout;
mod leftover;
mod photograph;
mod redraw;
mod resize;
mod sheet;
mod structure;
#[cfg(feature = "svg")]
mod svg;
mod tiff;
mod turn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::cache::{self, Made, Recipe};
use super::debug_hint;
use super::memory::{self, Halt, Memory};
use crate::content::{Blob, Fit, Image, Region, Target, Unusable};
use crate::sync::blocking;

#[cfg(feature = "pdf")]
pub(super) use layout::TILING_ASPECT;
pub(crate) use layout::tiles_within;
#[cfg(feature = "pdf")]
pub(super) use redraw::encode_drawing;
pub(crate) use redraw::size_within;
pub(crate) use sheet::MOST_FRAMES;

/// Fits `image`, once per target for as long as its bytes are in use.
pub(crate) async fn fit(image: &Image, target: Target) -> Fit {
    let forms = image.data().forms();
    if let Some(known) = forms.get(target) {
        return known;
    }
    let mut fit = fit_evenly(image, target).await;
    if let Ok(even) = &fit
        && let Some(roomier) = leftover::target_for_shrunk(even, &target)
        && let Ok(larger) = fit_evenly(image, roomier).await
    {
        fit = Ok(Arc::new(leftover::with_shrunk_replaced(even, &larger)));
    }
    forms.keep(target, &fit);
    fit
}

/// Each tile gets an equal share of the bytes.
async fn fit_evenly(image: &Image, target: Target) -> Fit {
    with_pixels(image, &target, move |image, memory| {
        let (id, recipe) = (image.data().id(), Recipe::Fit(target));
        if let Some(Made::Fitted(known)) = cache::find(id, &recipe) {
            return Ok(known);
        }
        let fitted = Arc::new(redraw::fit(image, &target, memory)?);
        cache::keep(id, recipe, Made::Fitted(fitted.clone()));
        Ok(fitted)
    })
    .await
}

pub(crate) fn is_whole(image: &Image) -> bool {
    structure::inspect(image).is_ok()
}

pub(crate) async fn has_frames(image: &Image) -> bool {
    let image = image.clone();
    blocking(move || structure::inspect(&image).is_ok_and(|structure| structure.frames > 1)).await
}

/// Checks, without decoding, that the file is whole.
pub(crate) async fn verify(image: &Image) -> Result<(), String> {
    if let Some(known) = image.data().forms().verdict.get() {
        return known.clone();
    }
    let image = image.clone();
    blocking(move || {
        // Whoever verifies an image needs its id next, and hashing is slow too.
        image.data().id();
        let verdict = &image.data().forms().verdict;
        verdict
            .get_or_init(|| structure::inspect(&image).map(drop))
            .clone()
    })
    .await
}

/// The image in `data`, if its size and its header are within the limits.
pub(crate) fn admit(data: &Blob, max_bytes: usize, max_pixels: u64) -> Result<Image, String> {
    let image = Image::from_bytes(data.clone()).map_err(|error| error.to_string())?;
    super::check_size(data, max_bytes)?;
    if let Some(dimensions) = image.dimensions() {
        decode::check_pixels(dimensions, max_pixels)?;
    }
    Ok(image)
}

/// A region of the upright image at full resolution, and that region clipped to its edges.
pub(crate) async fn crop(
    image: &Image,
    region: Region,
    target: Target,
) -> Result<(Image, Region), Unusable> {
    with_pixels(image, &target, move |image, memory| {
        redraw::crop(image, region, &target, memory)
    })
    .await
}

/// The frames of an animation, or the pages of a TIFF, with these numbers. They count from 1, in rising order.
pub(crate) async fn single_frames(
    image: &Image,
    numbers: Vec<usize>,
    target: Target,
) -> Result<Vec<Image>, Unusable> {
    with_pixels(image, &target, move |image, memory| {
        redraw::single_frames(image, &numbers, &target, memory)
    })
    .await
}

/// One picture of these small `pages`, each under its number.
pub(crate) async fn overview(
    pages: Vec<(usize, Image)>,
    target: Target,
) -> Result<Image, Unusable> {
    let job = move |memory: &Arc<Memory>| sheet::of_pages(&pages, &target, memory);
    memory::within_bounds(target.source_pixels, job).await
}

async fn with_pixels<T: Send + 'static>(
    image: &Image,
    target: &Target,
    work: impl Fn(&Image, &Arc<Memory>) -> Result<T, Halt> + Clone + Send + 'static,
) -> Result<T, Unusable> {
    let image = image.clone();
    memory::within_bounds(target.source_pixels, move |memory| {
        image.data().id();
        let outcome =
            debug_hint::if_slow(|| catch_unwind(AssertUnwindSafe(|| work(&image, memory))));
        outcome.unwrap_or_else(|_| {
            Err("it is damaged in a way that stopped the decoder"
                .to_owned()
                .into())
        })
    })
    .await
}
