//! The frames of an animation, and the pages of a TIFF.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::{AnimationDecoder, DynamicImage, Frames, ImageDecoder, ImageResult};

use super::cost::{self, Purpose, area};
use super::decode::{self, explain};
use super::structure::Structure;
use super::tiff::TiffPage;
use crate::content::{Image, Target};
use crate::media::memory::{Halt, Memory};

/// The decoder's canvas, its previous state, one frame and the copy that it hands out.
const BYTES_PER_ANIMATED_PIXEL: u64 = 16;
/// Each frame is drawn over those before it, so all of them are decoded. That may cost as much as this many of the largest image.
const LARGEST_IMAGES_OF_WORK: u64 = 5;

/// How many of the first frames can be reached.
pub(super) fn reachable(image: &Image, structure: &Structure, target: &Target) -> usize {
    if is_tiff(image) {
        return structure.frames;
    }
    let pixels = image
        .dimensions()
        .map_or(1, area)
        .max(structure.working_bytes / BYTES_PER_ANIMATED_PIXEL)
        .max(1);
    let affordable = target.source_pixels.saturating_mul(LARGEST_IMAGES_OF_WORK) / pixels;
    structure
        .frames
        .min(affordable.try_into().unwrap_or(usize::MAX))
}

pub(super) fn is_tiff(image: &Image) -> bool {
    *image.mime_type() == "image/tiff"
}

/// Gives `take` each of the frames at `indexes`, upright. They are in rising order.
pub(super) fn each(
    image: &Image,
    structure: &Structure,
    indexes: &[usize],
    (target, memory): (&Target, &Memory),
    mut take: impl FnMut(usize, DynamicImage) -> Result<(), Halt>,
) -> Result<(), Halt> {
    if is_tiff(image) {
        for &index in indexes {
            let file = TiffPage::file_starting_at(image.data(), index)
                .and_then(|file| Image::from_bytes(file).ok());
            let page = file.ok_or_else(|| format!("its page {} is damaged", index + 1))?;
            let mut decoded = decode::raster(&page, structure, target, Purpose::Frames, memory)?;
            decoded.pixels.apply_orientation(decoded.orientation);
            take(index, decoded.pixels)?;
        }
        return Ok(());
    }

    let size = image.dimensions().unwrap_or_default();
    let bytes = area(size)
        .saturating_mul(BYTES_PER_ANIMATED_PIXEL)
        .saturating_add(structure.working_bytes)
        .saturating_add(cost::of_opening(image.data().len(), size))
        .saturating_add(cost::of_finishing(size, Purpose::Frames, target));
    memory.claim(bytes, || {
        format!("decoding its frames of {}x{} pixels", size.0, size.1)
    })?;
    let count = indexes.last().map_or(0, |last| last + 1);
    for (index, frame) in animation(image, bytes)
        .map_err(explain)?
        .take(count)
        .enumerate()
    {
        let frame = frame.map_err(explain)?;
        if indexes.contains(&index) {
            take(index, frame.into_buffer().into())?;
        }
    }
    Ok(())
}

fn animation(image: &Image, max_bytes: u64) -> ImageResult<Frames<'_>> {
    let file = Cursor::new(&image.data()[..]);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(max_bytes);
    Ok(match image.mime_type().as_str() {
        "image/gif" => {
            let mut decoder = GifDecoder::new(file)?;
            decoder.set_limits(limits)?;
            decoder.into_frames()
        }
        "image/webp" => WebPDecoder::new(file)?.into_frames(),
        _ => PngDecoder::with_limits(file, limits)?.apng()?.into_frames(),
    })
}
