//! Decides the size that an image is sent at, and where it is cut.

use crate::content::{Region, Target};

/// Phone screenshots, up to about 2.3:1, read well in one piece.
pub(crate) const TILING_ASPECT: f64 = 2.5;
/// Text survives shrinking this far, which costs fewer tokens than tiles do.
const READABLE_SCALE: f64 = 0.75;
/// Enough that each line of text is whole in some tile.
const OVERLAP: u32 = 48;
/// The most that JPEG can hold.
const LARGEST_SIDE: u32 = 65_535;

pub(super) struct Layout {
    /// The size to scale the whole image to.
    pub size: (u32, u32),
    /// The pieces of the scaled image, in reading order.
    pub tiles: Vec<Region>,
}

impl Layout {
    pub(super) fn max_bytes_of_a_tile(&self, target: &Target) -> usize {
        target.bytes.min(target.total_bytes / self.tiles.len())
    }
}

pub(super) fn allows(target: &Target, (width, height): (u32, u32)) -> bool {
    let patch = target.patch.max(1);
    let patches = u64::from(width.div_ceil(patch)) * u64::from(height.div_ceil(patch));
    width.max(height) <= target.side.min(LARGEST_SIDE)
        && width.min(height) <= target.short_side
        && patches <= target.patches.into()
}

pub(super) fn plan((width, height): (u32, u32), target: &Target) -> Layout {
    let (long, short) = (width.max(height), width.min(height));
    let oriented = |length: u32, breadth: u32| {
        if height >= width {
            (breadth, length)
        } else {
            (length, breadth)
        }
    };
    let breadth_at = |length: u32| {
        ((f64::from(short) * f64::from(length) / f64::from(long)).round() as u32).max(1)
    };
    let fitting = largest(long, |length| allows(target, (length, breadth_at(length))));

    let is_smeared = f64::from(long) >= f64::from(short) * TILING_ASPECT
        && f64::from(fitting) < f64::from(long) * READABLE_SCALE;
    let mut length = long;
    while is_smeared && target.tiles > 1 && length > fitting {
        let breadth = breadth_at(length);
        let longest = largest(length, |tile| allows(target, (tile, breadth)));
        let overlap = OVERLAP.min(longest / 8);
        let count = (length - overlap).div_ceil(longest - overlap);
        if allows(target, (longest, breadth))
            && longest >= breadth / 2
            && count as usize <= target.tiles
        {
            let tile = (length - overlap).div_ceil(count) + overlap;
            let region = |index: u32| {
                let ((x, y), (width, height)) = (
                    oriented((index * (tile - overlap)).min(length - tile), 0),
                    oriented(tile, breadth),
                );
                Region {
                    x,
                    y,
                    width,
                    height,
                }
            };
            return Layout {
                size: oriented(length, breadth),
                tiles: (0..count).map(region).collect(),
            };
        }
        length -= length.div_ceil(200);
    }
    let size = oriented(fitting, breadth_at(fitting));
    Layout {
        size,
        tiles: vec![Region::whole(size)],
    }
}

/// The regions that a drawing of this `size` is cut into, each with the size to draw it at.
pub(crate) fn tiles_within(size: (u32, u32), target: &Target) -> Vec<(Region, (u32, u32))> {
    let layout = plan(size, target);
    let placed = |tile: &Region| (tile.scaled(layout.size, size), (tile.width, tile.height));
    layout.tiles.iter().map(placed).collect()
}

/// The largest number from 1 to `most` that passes a test which smaller numbers pass too; else 1.
fn largest(most: u32, passes: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (1, most);
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if passes(middle) {
            low = middle
        } else {
            high = middle - 1
        }
    }
    low
}
