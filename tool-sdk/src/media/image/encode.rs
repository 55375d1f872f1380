//! Pixels to the best PNG or JPEG that fits.

use image::RgbImage;
use tool_sdk_codecs::planes::Planes;
use tool_sdk_codecs::style::Style;
use tool_sdk_codecs::{jpeg, palette};

use super::resize::resize;
use crate::content::Image;
use crate::text::Size;

const JPEG_QUALITIES: [u8; 3] = [85, 70, 55];

pub(super) fn style_of(pixels: &RgbImage, was_lossy: bool) -> Style {
    Style::of(pixels, pixels.dimensions(), was_lossy)
}

fn failed(error: impl std::fmt::Display) -> String {
    format!("it cannot be encoded: {error}")
}

/// The JPEG of the highest quality that fits, if any does.
fn best_jpeg(
    max_bytes: usize,
    at_quality: &dyn Fn(u8) -> Result<Vec<u8>, String>,
) -> Result<Option<Image>, String> {
    for quality in JPEG_QUALITIES {
        let file = at_quality(quality).map_err(failed)?;
        if file.len() <= max_bytes {
            return Image::from_bytes(file).map(Some).map_err(failed);
        }
    }
    Ok(None)
}

/// `None` if the planes have to be shrunk further to fit.
pub(super) fn encode_planes(planes: &Planes, max_bytes: usize) -> Result<Option<Image>, String> {
    best_jpeg(max_bytes, &|quality| jpeg::encode_planes(planes, quality))
}

/// `None` if the pixels have to be shrunk to fit.
fn encode(pixels: &RgbImage, style: Style, max_bytes: usize) -> Result<Option<Image>, String> {
    let size = pixels.dimensions();
    if style == Style::Artwork {
        let png = Image::from_rgb(size.0, size.1, pixels).map_err(failed)?;
        if png.data().len() <= max_bytes {
            return Ok(Some(png));
        }
    }
    if let Some(jpeg) = best_jpeg(max_bytes, &|quality| {
        jpeg::encode(pixels, size, style, quality)
    })? {
        return Ok(Some(jpeg));
    }
    // Text loses less with fewer colours than with fewer pixels.
    if style == Style::Artwork
        && let Some(png) = palette::encode(pixels, size).map_err(failed)?
        && png.len() <= max_bytes
    {
        return Image::from_bytes(png).map(Some).map_err(failed);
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
