//! Turns pixels upright. It is done last, on as few of them as possible, as turning copies them.

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};

use crate::content::Region;

pub(super) fn upright(pixels: RgbImage, orientation: Orientation) -> RgbImage {
    let mut pixels = DynamicImage::from(pixels);
    pixels.apply_orientation(orientation);
    pixels.into_rgb8()
}

/// Takes a stored size to the upright one, or back.
pub(super) fn size((width, height): (u32, u32), orientation: Orientation) -> (u32, u32) {
    if swaps_sides(orientation) {
        (height, width)
    } else {
        (width, height)
    }
}

/// Where `region` of an upright image of this size lies among the stored pixels.
pub(super) fn stored_region(
    mut region: Region,
    (width, height): (u32, u32),
    orientation: Orientation,
) -> Region {
    use Orientation::{
        FlipHorizontal, FlipVertical, Rotate90, Rotate180, Rotate270, Rotate270FlipH,
    };
    if matches!(
        orientation,
        FlipHorizontal | Rotate90 | Rotate180 | Rotate270FlipH
    ) {
        region.x = width.saturating_sub(region.x + region.width);
    }
    if matches!(
        orientation,
        FlipVertical | Rotate270 | Rotate180 | Rotate270FlipH
    ) {
        region.y = height.saturating_sub(region.y + region.height);
    }
    if swaps_sides(orientation) {
        std::mem::swap(&mut region.x, &mut region.y);
        std::mem::swap(&mut region.width, &mut region.height);
    }
    region
}

fn swaps_sides(orientation: Orientation) -> bool {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    matches!(
        orientation,
        Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH
    )
}
