//! Pixels to the best PNG or JPEG that fits.

use image::RgbImage;
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use super::palette;
use super::resize::resize;
use crate::content::Image;
use crate::text::Size;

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
    pub(super) fn of(pixels: &RgbImage, was_lossy: bool) -> Self {
        let mut sampler = StyleSampler::new(pixels.dimensions());
        sampler.add(pixels);
        sampler.style(was_lossy)
    }
}

/// Artwork has runs of exactly the same colour, which a sensor's noise never leaves.
pub(super) struct StyleSampler {
    area: usize,
    /// How many of the coming pixels lie before the next sample.
    to_skip: usize,
    samples: usize,
    flat: usize,
}

impl StyleSampler {
    pub(super) fn new((width, height): (u32, u32)) -> Self {
        Self {
            area: width as usize * height as usize,
            to_skip: 0,
            samples: 0,
            flat: 0,
        }
    }

    /// Takes the picture's next rows of RGB bytes.
    pub(super) fn add(&mut self, rows: &[u8]) {
        let rgb: &[[u8; 3]] = rows.as_chunks().0;
        // An odd step keeps the samples from lining up in a few columns.
        let step = (self.area / 10_000) | 1;
        let mut at = self.to_skip;
        while at < rgb.len() {
            if let Some(next) = rgb.get(at + 1) {
                self.samples += 1;
                self.flat += usize::from(rgb[at] == *next);
            }
            at += step;
        }
        self.to_skip = at - rgb.len();
    }

    pub(super) fn style(&self, was_lossy: bool) -> Style {
        // Compression flattens a photograph's sky too, so a lossy source needs more evidence.
        let flat_percent = if was_lossy { 70 } else { 30 };
        if self.area <= SMALL || self.flat * 100 >= self.samples * flat_percent {
            Style::Artwork
        } else {
            Style::Photograph
        }
    }
}

/// `None` if the pixels have to be shrunk to fit.
fn encode(pixels: &RgbImage, style: Style, max_bytes: usize) -> Result<Option<Image>, String> {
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
    // Text loses less with fewer colours than with fewer pixels.
    if style == Style::Artwork
        && let Some(png) = palette::encode(pixels).map_err(|error| failed(&error))?
        && png.len() <= max_bytes
    {
        return Image::from_bytes(png)
            .map(Some)
            .map_err(|error| failed(&error));
    }
    Ok(None)
}

/// Shrinks the pixels as far as it takes.
pub(super) fn encode_within(
    mut pixels: RgbImage,
    style: Style,
    max_bytes: usize,
) -> Result<Image, String> {
    loop {
        if let Some(image) = encode(&pixels, style, max_bytes)? {
            return Ok(image);
        }
        let (width, height) = pixels.dimensions();
        if width.max(height) <= 8 {
            return Err(format!(
                "no form of it fits in {}; raise the limit on an image's bytes",
                Size(max_bytes)
            ));
        }
        pixels = resize(pixels, ((width * 3 / 4).max(1), (height * 3 / 4).max(1)))?;
    }
}
