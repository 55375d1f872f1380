//! Resizing with Lanczos3, of a whole picture or of a part of it.

use std::ops::Range;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeOptions, Resizer};
use image::RgbImage;

use crate::content::Region;

/// How far Lanczos3 reaches to each side, in pixels of the smaller picture.
pub(super) const REACH: u32 = 3;

pub(super) fn resize(pixels: RgbImage, size: (u32, u32)) -> Result<RgbImage, String> {
    if pixels.dimensions() == size {
        return Ok(pixels);
    }
    tile_of(&pixels, size, Region::whole(size))
}

/// What `tile` would hold if all of `pixels` were resized to `size`.
pub(super) fn tile_of(
    pixels: &RgbImage,
    size: (u32, u32),
    tile: Region,
) -> Result<RgbImage, String> {
    let columns = position(tile.x, size.0, pixels.width())
        ..position(tile.x + tile.width, size.0, pixels.width());
    let rows = position(tile.y, size.1, pixels.height())
        ..position(tile.y + tile.height, size.1, pixels.height());
    let mut resized = RgbImage::new(tile.width, tile.height);
    resize_into(
        (pixels, pixels.width()),
        columns,
        rows,
        (&mut resized, tile.width),
    )?;
    Ok(resized)
}

/// Where the edge `at`, of a side that is `from` long, lies when that side is `to` long.
pub(super) fn position(at: u32, from: u32, to: u32) -> f64 {
    f64::from(at) * f64::from(to) / f64::from(from)
}

/// Fills `canvas` from these columns and rows of `source`. Each is rows of RGB bytes, with its width.
/// The pixels around that part count too, so that parts join without a seam.
pub(super) fn resize_into(
    (source, source_width): (&[u8], u32),
    columns: Range<f64>,
    rows: Range<f64>,
    (canvas, width): (&mut [u8], u32),
) -> Result<(), String> {
    let failed = |error: &dyn std::error::Error| format!("it cannot be resized: {error}");
    let height_of = |bytes: usize, width: u32| (bytes / 3 / width as usize) as u32;
    // The resizer's untyped API would compile every kind of pixel into this crate.
    let source = TypedImageRef::<U8x3>::from_buffer(
        source_width,
        height_of(source.len(), source_width),
        source,
    )
    .map_err(|error| failed(&error))?;
    let mut canvas = TypedImage::<U8x3>::from_buffer(width, height_of(canvas.len(), width), canvas)
        .map_err(|error| failed(&error))?;
    let part =
        ResizeOptions::new().crop(columns.start, rows.start, length(&columns), length(&rows));
    Resizer::new()
        .resize_typed(&source, &mut canvas, &part)
        .map_err(|error| failed(&error))
}

/// Rounding must not take the start plus the length past the end, or the resizer refuses a part at the edge.
fn length(range: &Range<f64>) -> f64 {
    let length = range.end - range.start;
    if range.start + length > range.end {
        length.next_down()
    } else {
        length
    }
}
