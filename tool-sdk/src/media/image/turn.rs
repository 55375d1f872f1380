//! Turns pixels upright. It is done last, on as few of them as possible, as turning copies them.

use image::RgbImage;
use image::metadata::Orientation;
use tool_sdk_codecs::Channels;
use tool_sdk_codecs::turn::Turn;

use crate::content::Region;

pub(super) fn of(orientation: Orientation) -> Turn {
    use Orientation::{
        FlipHorizontal, FlipVertical, Rotate90, Rotate90FlipH, Rotate180, Rotate270, Rotate270FlipH,
    };
    Turn {
        mirrors_x: matches!(
            orientation,
            FlipHorizontal | Rotate90 | Rotate180 | Rotate270FlipH
        ),
        mirrors_y: matches!(
            orientation,
            FlipVertical | Rotate270 | Rotate180 | Rotate270FlipH
        ),
        swaps_sides: matches!(
            orientation,
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH
        ),
    }
}

pub(super) fn upright(pixels: RgbImage, orientation: Orientation) -> RgbImage {
    let (stored, turn) = (pixels.dimensions(), of(orientation));
    let (width, height) = turn.size(stored);
    RgbImage::from_raw(
        width,
        height,
        turn.apply(pixels.into_raw(), stored, Channels::Rgb),
    )
    .unwrap_or_default()
}

/// Takes a stored size to the upright one, or back.
pub(super) fn size(size: (u32, u32), orientation: Orientation) -> (u32, u32) {
    of(orientation).size(size)
}

/// Where `region` of an upright image of this size lies among the stored pixels.
pub(super) fn stored_region(
    mut region: Region,
    (width, height): (u32, u32),
    orientation: Orientation,
) -> Region {
    let turn = of(orientation);
    if turn.mirrors_x {
        region.x = width.saturating_sub(region.x + region.width);
    }
    if turn.mirrors_y {
        region.y = height.saturating_sub(region.y + region.height);
    }
    if turn.swaps_sides {
        std::mem::swap(&mut region.x, &mut region.y);
        std::mem::swap(&mut region.width, &mut region.height);
    }
    region
}
