//! Estimates of the memory that each step takes, which err on the high side.

use image::ColorType;

use super::{layout, sheet};
use crate::content::{Region, Target};
use crate::media::memory::MEBIBYTE;

/// Decoders keep a few rows at their full depth, and the resizer keeps weights for each row and column.
const BYTES_PER_PIXEL_OF_A_SIDE: u64 = 128;
/// The pixels, their turned or cut copy, and the file that they become.
const BYTES_PER_PIXEL_SENT: u64 = 10;

/// What an image is decoded for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// All of it, at the size that the target allows.
    Fit,
    /// A region of the upright image, at full resolution.
    Crop(Region),
    /// One of several frames, which are turned, shrunk and kept together.
    Frames,
}

pub(super) fn area((width, height): (u32, u32)) -> u64 {
    u64::from(width) * u64::from(height)
}

/// For a decoder that has read the header: its rows, its tables and its copies of the file's chunks.
pub(super) fn of_opening(file_bytes: usize, (width, height): (u32, u32)) -> u64 {
    let sides = u64::from(width) + u64::from(height);
    4 * MEBIBYTE + 2 * file_bytes as u64 + sides * BYTES_PER_PIXEL_OF_A_SIDE
}

/// For the decoded pixels, and for the larger of what is held beside them: the decoder's own
/// `working_bytes`, and later a copy in 8-bit colour.
pub(super) fn of_decoding(size: (u32, u32), colour: ColorType, working_bytes: u64) -> u64 {
    let copy = match colour {
        ColorType::Rgb8 | ColorType::Rgba8 => 0,
        _ if colour.has_alpha() => 4,
        _ => 3,
    };
    let decoded = area(size).saturating_mul(colour.bytes_per_pixel().into());
    decoded.saturating_add(working_bytes.max(area(size).saturating_mul(copy)))
}

/// For everything after decoding. `upright` is the size of the image once it is turned.
pub(super) fn of_finishing(upright: (u32, u32), purpose: Purpose, target: &Target) -> u64 {
    if let Purpose::Crop(region) = purpose {
        let cut = region
            .within(upright)
            .map_or(0, |region| area((region.width, region.height)));
        return cut.saturating_mul(BYTES_PER_PIXEL_SENT);
    }
    if purpose == Purpose::Frames {
        let sheet = area((sheet::LARGEST_SIDE, sheet::LARGEST_SIDE));
        // Small frames are enlarged a little, and make a small sheet.
        let kept = sheet.min((area(upright) + 128 * 128).saturating_mul(32));
        return area(upright)
            .saturating_mul(4)
            .saturating_add(kept * 2 * BYTES_PER_PIXEL_SENT);
    }
    let sent = layout::plan(upright, target).size;
    // The resizer shrinks one side at a time.
    let halfway = if sent == upright {
        0
    } else {
        area((upright.0, sent.1)).max(area((sent.0, upright.1)))
    };
    halfway * 3 + area(sent) * BYTES_PER_PIXEL_SENT
}
