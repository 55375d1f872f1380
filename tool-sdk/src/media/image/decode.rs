//! Bytes to pixels, once the memory for them and for what follows has been claimed.

use std::io::Cursor;
use std::sync::Arc;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};
use moxcms::ColorProfile;
use tool_sdk_codecs::png_rows;
use tool_sdk_codecs::style::Style;

use super::cost::{self, Purpose, area};
use super::structure::Structure;
use super::tiff::TiffPage;
use super::{colour, layout, sheet, turn};
use crate::content::{Image, Target, orientation};
use crate::media::memory::{Halt, Memory};
use crate::text::excerpt;

pub(super) struct Decoded {
    /// As they are stored, which may not be upright.
    pub pixels: DynamicImage,
    pub orientation: Orientation,
    /// Set if `pixels` were made smaller as they were decoded.
    pub reduced: Option<Reduced>,
    /// The size that the image gives itself once upright. An SVG may be drawn at another.
    pub original: (u32, u32),
    /// `None` for sRGB.
    pub profile: Option<ColorProfile>,
    pub remarks: Vec<String>,
}

/// What the full pixels were like.
pub(super) struct Reduced {
    pub size: (u32, u32),
    pub style: Style,
}

pub(super) fn check_pixels((width, height): (u32, u32), max_pixels: u64) -> Result<(), String> {
    if area((width, height)) > max_pixels {
        return Err(format!(
            "it is {width}x{height}, and the limit is {} megapixels; make it smaller",
            max_pixels as f64 / 1e6
        ));
    }
    Ok(())
}

pub(super) fn decode(
    image: &Image,
    structure: &Structure,
    target: &Target,
    purpose: Purpose,
    memory: &Arc<Memory>,
) -> Result<Decoded, Halt> {
    if let Some(sheet) = sheet::lay_out(image, structure, target, memory)? {
        return Ok(sheet);
    }
    let mut decoded =
        match image.mime_type().as_str() {
            #[cfg(feature = "svg")]
            "image/svg+xml" => super::svg::draw(image.data().clone(), *target, purpose, memory)?,
            #[cfg(not(feature = "svg"))]
            "image/svg+xml" => {
                return Err(
                    "SVG is drawn only with tool-sdk's `svg` feature; turn it on, or return a PNG"
                        .to_owned()
                        .into(),
                );
            }
            #[cfg(feature = "heic")]
            "image/heic" => super::heic::decode(image.data(), target, purpose, memory)?,
            #[cfg(not(feature = "heic"))]
            "image/heic" => return Err(
                "HEIC is decoded only with tool-sdk's `heic` feature; turn it on, or return a JPEG"
                    .to_owned()
                    .into(),
            ),
            _ => raster(image, structure, target, purpose, memory)?,
        };
    if structure.frames > 1 {
        decoded
            .remarks
            .push("only its first frame is shown".to_owned());
    }
    Ok(decoded)
}

pub(super) fn raster(
    image: &Image,
    structure: &Structure,
    target: &Target,
    purpose: Purpose,
    memory: &Memory,
) -> Result<Decoded, Halt> {
    let (file, mime_type) = (image.data(), image.mime_type());
    let format = ImageFormat::from_mime_type(mime_type.as_str())
        .filter(|format| *format != ImageFormat::Avif)
        .ok_or_else(|| format!("{mime_type} cannot be decoded here; convert it to PNG or JPEG"))?;
    let claim = |bytes: u64, (width, height): (u32, u32)| -> Result<image::Limits, Halt> {
        memory.claim(bytes, || format!("decoding its {width}x{height} pixels"))?;
        let mut limits = image::Limits::default();
        limits.max_alloc = Some(bytes);
        Ok(limits)
    };

    let declared = image.dimensions().unwrap_or_default();
    let limits = claim(cost::of_opening(file.len(), declared), declared)?;
    let mut page = (format == ImageFormat::Tiff)
        .then(|| TiffPage::first_of(file))
        .flatten();
    let (relabelled, palette) = page.as_mut().and_then(TiffPage::without_palette).unzip();
    let mut reader =
        ImageReader::with_format(Cursor::new(relabelled.as_deref().unwrap_or(file)), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(explain)?;
    // A container's header may understate what it holds.
    let size = decoder.dimensions();
    check_pixels(size, target.source_pixels)?;
    if area(size) == 0 {
        return Err("it has no pixels: its width or height is 0"
            .to_owned()
            .into());
    }
    let orientation = orientation(&mut decoder);
    let profile = decoder
        .icc_profile()
        .ok()
        .flatten()
        .and_then(|icc| colour::read_profile(&icc));
    let original = turn::size(size, orientation);

    let working_bytes = match format {
        // The strips are read whole, and then copied.
        ImageFormat::Tiff => decoder.total_bytes().saturating_mul(2),
        ImageFormat::Ico => decoder.total_bytes(),
        _ => structure.working_bytes,
    };
    let bytes = cost::of_decoding(size, decoder.color_type(), working_bytes)
        .saturating_add(cost::of_opening(file.len(), size))
        .saturating_add(cost::of_finishing(original, purpose, target));
    decoder.set_limits(claim(bytes, size)?).map_err(explain)?;

    let smaller = match purpose {
        Purpose::Fit => decode_smaller(file, format, size, target),
        _ => None,
    };
    let (mut pixels, reduced) = match smaller {
        Some((pixels, style)) => (pixels.into(), Some(Reduced { size, style })),
        None => (DynamicImage::from_decoder(decoder).map_err(explain)?, None),
    };
    if let Some(palette) = palette {
        pixels = palette.apply(pixels);
    }
    if let Some(page) = &mut page {
        pixels = page.demultiply(pixels);
    }
    let remarks = colour::stretch(&mut pixels).into_iter().collect();
    Ok(Decoded {
        pixels,
        profile,
        orientation,
        reduced,
        original,
        remarks,
    })
}

/// `None` where there is no quicker way than to decode all of it.
fn decode_smaller(
    file: &[u8],
    format: ImageFormat,
    size: (u32, u32),
    target: &Target,
) -> Option<(RgbImage, Style)> {
    let layout = layout::plan(size, target);
    // Tiles are resized side by side instead.
    if format != ImageFormat::Png || layout.tiles.len() > 1 {
        return None;
    }
    let (pixels, style) = png_rows::shrink(file, layout.size.1)?;
    Some((RgbImage::from_raw(size.0, layout.size.1, pixels)?, style))
}

pub(super) fn explain(error: ImageError) -> String {
    let advice = match error {
        ImageError::Unsupported(_) => {
            "this kind of file cannot be decoded here; convert it to PNG or JPEG"
        }
        ImageError::Limits(_) => "decoding it would take too much memory; make it smaller",
        _ => "the file is damaged or cut off",
    };
    format!("{advice} ({})", excerpt(error.to_string().trim(), 200))
}
