//! Gives the tiles that had to shrink the bytes that the others have left unused.

use crate::content::{Fitted, Image, Pixels, Region, Target};

/// For fitting the same image again; `None` if that would gain no tile anything.
pub(super) fn target_for_shrunk(even: &Fitted, target: &Target) -> Option<Target> {
    let tiles = tiles_of(even);
    let (shrunk, whole): (Vec<&Image>, Vec<&Image>) = tiles
        .iter()
        .map(|(tile, _)| tile)
        .partition(|tile| is_shrunk(tile, tiles));
    let taken: usize = whole.iter().map(|tile| tile.data().len()).sum();
    let bytes = target
        .total_bytes
        .saturating_sub(taken)
        .checked_div(shrunk.len())?
        .min(target.bytes);
    let before = target.bytes.min(target.total_bytes / tiles.len());
    (bytes / 5 * 4 > before).then_some(Target {
        bytes,
        total_bytes: usize::MAX,
        ..*target
    })
}

pub(super) fn with_shrunk_replaced(even: &Fitted, larger: &Fitted) -> Fitted {
    let tiles = tiles_of(even);
    let choose = |(old, new): (&(Image, Region), &(Image, Region))| {
        if is_shrunk(&old.0, tiles) {
            new.clone()
        } else {
            old.clone()
        }
    };
    Fitted {
        original: even.original,
        pixels: Pixels::Redrawn(tiles.iter().zip(tiles_of(larger)).map(choose).collect()),
        changes: even.changes.clone(),
        remarks: even.remarks.clone(),
    }
}

fn tiles_of(fitted: &Fitted) -> &[(Image, Region)] {
    match &fitted.pixels {
        Pixels::Original => &[],
        Pixels::Redrawn(tiles) => tiles,
    }
}

/// The tiles of one image are all cut to one size.
fn is_shrunk(tile: &Image, tiles: &[(Image, Region)]) -> bool {
    tiles
        .iter()
        .any(|(other, _)| other.dimensions() > tile.dimensions())
}
