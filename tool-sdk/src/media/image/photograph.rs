//! The quick way for a JPEG photograph that goes in one piece.

use std::io::Cursor;

use image::codecs::jpeg::JpegDecoder;
use image::metadata::Orientation;
use image::{ImageDecoder, RgbImage};
use tool_sdk_codecs::planes::Planes;
use tool_sdk_codecs::style::Style;

use super::cost::{self, Purpose};
use super::encode::{encode_planes, encode_within};
use super::structure::Structure;
use super::{colour, decode, layout, turn};
use crate::content::{Image, MimeType, Target, orientation};
use crate::media::memory::{Halt, Memory};

pub(super) struct Photograph {
    pub picture: Image,
    /// Its full size once upright.
    pub original: (u32, u32),
    pub orientation: Orientation,
    pub was_recoloured: bool,
}

/// `None` for any image that this does not suit, which is then decoded in full.
pub(super) fn fit(
    image: &Image,
    structure: &Structure,
    target: &Target,
    memory: &Memory,
) -> Result<Option<Photograph>, Halt> {
    let Some(stored @ (width, height)) = image
        .dimensions()
        .filter(|_| *image.mime_type() == MimeType::JPEG)
    else {
        return Ok(None);
    };
    if layout::plan(stored, target).tiles.len() > 1 {
        return Ok(None);
    }
    decode::check_pixels(stored, target.source_pixels)?;
    let bytes = cost::of_opening(image.data().len(), stored)
        .saturating_add(structure.working_bytes)
        .saturating_add(cost::of_finishing(stored, Purpose::Fit, target));
    memory.claim(bytes, || format!("decoding its {width}x{height} pixels"))?;

    let Ok(mut header) = JpegDecoder::new(Cursor::new(&image.data()[..])) else {
        return Ok(None);
    };
    let orientation = orientation(&mut header);
    let profile = header
        .icc_profile()
        .ok()
        .flatten()
        .and_then(|icc| colour::read_profile(&icc));
    drop(header);
    let original = turn::size(stored, orientation);
    let layout = layout::plan(original, target);
    let Some(planes) =
        Planes::of_photograph(image.data(), stored, turn::size(layout.size, orientation))
    else {
        return Ok(None);
    };
    let planes = planes.turned(turn::of(orientation));
    let (max_bytes, transform) = (
        layout.max_bytes_of_a_tile(target),
        colour::Recolouring::of(profile.as_ref()),
    );
    let as_it_is = match transform {
        None => encode_planes(&planes, max_bytes)?,
        Some(_) => None,
    };
    let picture = match as_it_is {
        Some(picture) => picture,
        None => {
            let (width, height) = planes.size();
            let mut pixels = RgbImage::from_raw(width, height, planes.to_rgb()).unwrap_or_default();
            drop(planes);
            if let Some(transform) = &transform {
                transform.apply(&mut pixels);
            }
            encode_within(pixels, Style::Photograph, max_bytes)?
        }
    };
    Ok(Some(Photograph {
        picture,
        original,
        orientation,
        was_recoloured: transform.is_some(),
    }))
}
