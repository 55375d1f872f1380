//! Resizing, of a whole picture or of a part of it.

use image::RgbImage;
use tool_sdk_codecs::resize::{Source, position};

use crate::content::Region;

pub(super) fn resize(mut pixels: RgbImage, size: (u32, u32)) -> Result<RgbImage, String> {
    if pixels.dimensions() == size {
        return Ok(pixels);
    }
    tile_of(&source(&mut pixels)?, size, Region::whole(size))
}

pub(super) fn source(pixels: &mut RgbImage) -> Result<Source<'_>, String> {
    let width = pixels.width();
    Source::new(pixels, width)
}

/// What `tile` would hold if all of `source` were resized to `size`.
pub(super) fn tile_of(
    source: &Source<'_>,
    size: (u32, u32),
    tile: Region,
) -> Result<RgbImage, String> {
    let (width, height) = source.size();
    let columns = position(tile.x, size.0, width)..position(tile.x + tile.width, size.0, width);
    let rows = position(tile.y, size.1, height)..position(tile.y + tile.height, size.1, height);
    let mut resized = RgbImage::new(tile.width, tile.height);
    source.draw(columns, rows, &mut resized, tile.width)?;
    Ok(resized)
}
