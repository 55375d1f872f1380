//! Pixels to the best PNG or JPEG that fits.

use image::RgbImage;
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use crate::content::Image;

const JPEG_QUALITIES: [u8; 3] = [85, 70, 55];
/// Below this many pixels, JPEG saves nothing worth its artefacts.
const SMALL: usize = 256 * 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Text, interfaces and drawings, which JPEG would smear.
    Artwork,
    Photograph,
}

impl Style {
    /// Artwork has runs of exactly the same colour, which a sensor's noise never leaves.
    pub(super) fn of(pixels: &RgbImage, was_lossy: bool) -> Self {
        let rgb: &[[u8; 3]] = pixels.as_chunks().0;
        if rgb.len() <= SMALL {
            return Self::Artwork;
        }
        // An odd step keeps the samples from lining up in a few columns.
        let samples = (1..rgb.len()).step_by((rgb.len() / 10_000) | 1);
        let (count, flat) = (
            samples.len(),
            samples.filter(|at| rgb[*at] == rgb[*at - 1]).count(),
        );
        // Compression flattens a photograph's sky too, so a lossy source needs more evidence.
        if flat * 100 >= count * if was_lossy { 70 } else { 30 } {
            Self::Artwork
        } else {
            Self::Photograph
        }
    }
}

/// `None` if the pixels have to be shrunk to fit.
pub(super) fn encode(
    pixels: &RgbImage,
    style: Style,
    max_bytes: usize,
) -> Result<Option<Image>, String> {
    let failed = |error: &dyn std::error::Error| format!("it cannot be encoded: {error}");
    if style == Style::Artwork {
        let png = Image::from_rgb(pixels.width(), pixels.height(), pixels)
            .map_err(|error| failed(&error))?;
        if png.data().len() <= max_bytes {
            return Ok(Some(png));
        }
    }
    let side = |length: u32| u16::try_from(length).map_err(|error| failed(&error));
    for quality in JPEG_QUALITIES {
        let mut bytes = Vec::new();
        let mut encoder = Encoder::new(&mut bytes, quality);
        // Halving the colour resolution would blur coloured text.
        encoder.set_sampling_factor(if style == Style::Artwork {
            SamplingFactor::R_4_4_4
        } else {
            SamplingFactor::R_4_2_0
        });
        encoder
            .encode(
                pixels,
                side(pixels.width())?,
                side(pixels.height())?,
                ColorType::Rgb,
            )
            .map_err(|error| failed(&error))?;
        if bytes.len() <= max_bytes {
            return Image::from_bytes(bytes)
                .map(Some)
                .map_err(|error| failed(&error));
        }
    }
    Ok(None)
}
