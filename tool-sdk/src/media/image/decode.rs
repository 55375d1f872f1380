//! Bytes to upright pixels.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::tiff::Directory;
use super::{layout, reduced};
use crate::content::{Image, MimeType, Target, Unusable};
use crate::text::excerpt;

/// Four 16-bit channels.
const MAX_BYTES_PER_PIXEL: u64 = 8;
/// Room for a decoder's own buffers.
const WORKING_BYTES: u64 = 64 << 20;

/// How much of an image's detail is needed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Full,
    /// Enough for shrinking all of it to the target.
    ForTarget,
}

pub(super) struct Decoded {
    pub pixels: DynamicImage,
    /// How many times smaller `pixels` are than with [`Detail::Full`].
    pub reduction: u32,
    /// The size that the image gives itself once upright. An SVG may be drawn at another.
    pub original: (u32, u32),
    pub was_turned: bool,
    pub remarks: Vec<String>,
}

pub(super) fn check_pixels((width, height): (u32, u32), max_pixels: u64) -> Result<(), String> {
    if u64::from(width) * u64::from(height) > max_pixels {
        return Err(format!(
            "it is {width}x{height}, and the limit is {} megapixels; make it smaller",
            max_pixels as f64 / 1e6
        ));
    }
    Ok(())
}

pub(super) fn decode(image: &Image, target: &Target, detail: Detail) -> Result<Decoded, Unusable> {
    let mime_type = image.mime_type();
    if *mime_type == MimeType::SVG {
        #[cfg(feature = "svg")]
        return super::svg::draw(image.data().clone(), *target);
        #[cfg(not(feature = "svg"))]
        return Err(
            "SVG is drawn only with tool-sdk's `svg` feature; turn it on, or return a PNG"
                .to_owned()
                .into(),
        );
    }
    let unsupported = || format!("{mime_type} cannot be decoded here; convert it to PNG or JPEG");
    let format = ImageFormat::from_mime_type(mime_type.as_str())
        .filter(|format| *format != ImageFormat::Avif)
        .ok_or_else(unsupported)?;
    let failed = |error: ImageError| {
        let advice = match error {
            ImageError::Unsupported(_) => {
                "this kind of file cannot be decoded here; convert it to PNG or JPEG"
            }
            ImageError::Limits(_) => "decoding it would take too much memory; make it smaller",
            _ => "the file is damaged or cut off",
        };
        format!("{advice} ({})", excerpt(error.to_string().trim(), 200))
    };

    let mut limits = image::Limits::default();
    limits.max_alloc = Some(
        target
            .source_pixels
            .saturating_mul(MAX_BYTES_PER_PIXEL)
            .saturating_add(WORKING_BYTES),
    );
    let directory = Directory::of(image.data()).filter(|_| format == ImageFormat::Tiff);
    let (relabelled, palette) = directory
        .as_ref()
        .and_then(Directory::without_palette)
        .unzip();
    let mut reader = ImageReader::with_format(
        Cursor::new(relabelled.as_deref().unwrap_or(image.data())),
        format,
    );
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder().map_err(failed)?;
    // A container's header may understate what it holds.
    check_pixels(decoder.dimensions(), target.source_pixels)?;
    limits.reserve(decoder.total_bytes()).map_err(failed)?;
    // The decoder's own allocation would abort the process where memory is capped.
    let mut trial: Vec<u8> = Vec::new();
    trial
        .try_reserve_exact(decoder.total_bytes().try_into().unwrap_or(usize::MAX))
        .map_err(|_| {
            Unusable::Passing(
                "the host has too little memory to decode it; make it smaller".to_owned(),
            )
        })?;
    drop(std::hint::black_box(trial));
    // Some writers give WebP the prefix that EXIF has in JPEG, and the decoder then finds no orientation.
    let prefixed = decoder
        .exif_metadata()
        .ok()
        .flatten()
        .and_then(|exif| Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0")?));
    let orientation = prefixed
        .or_else(|| decoder.orientation().ok())
        .unwrap_or(Orientation::NoTransforms);
    let size = decoder.dimensions();
    let smaller = (detail == Detail::ForTarget && format == ImageFormat::Jpeg)
        .then(|| reduced::decode(image.data(), size, layout::plan(size, target).size));
    let (mut pixels, reduction) = match smaller.flatten() {
        Some((pixels, reduction)) => (pixels.into(), reduction),
        None => (DynamicImage::from_decoder(decoder).map_err(failed)?, 1),
    };
    if pixels.width() == 0 || pixels.height() == 0 {
        return Err("it has no pixels: its width or height is 0"
            .to_owned()
            .into());
    }
    if let Some(palette) = palette {
        pixels = palette.apply(pixels);
    }
    if let Some(directory) = directory {
        pixels = directory.demultiply(pixels);
    }
    pixels.apply_orientation(orientation);
    let original = (pixels.width() * reduction, pixels.height() * reduction);
    let was_turned = orientation != Orientation::NoTransforms;
    Ok(Decoded {
        pixels,
        reduction,
        original,
        was_turned,
        remarks: Vec::new(),
    })
}
