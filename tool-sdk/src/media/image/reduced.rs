//! Decodes a JPEG photograph at a fraction of its size, which saves time and most of the memory.

use image::RgbImage;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};

use super::encode::Style;

/// Each scale, with how many times the image must be shrinking to use it. The decoder's reduction
/// is coarse, so it has to leave Lanczos3 enough to do for a detailed photograph to keep 40 dB.
const SCALES: [(JpegScale, f64); 2] = [(JpegScale::Quarter, 6.0), (JpegScale::Half, 2.5)];

/// The pixels of a JPEG of `size` that is about to be shrunk to `wanted`.
/// `None` where it has to be decoded in full.
pub(super) fn decode(jpeg: &[u8], size: (u32, u32), wanted: (u32, u32)) -> Option<RgbImage> {
    let shrinkage = f64::from(size.0) / f64::from(wanted.0);
    let (scale, factor) = SCALES
        .into_iter()
        .filter(|(_, least)| shrinkage >= *least)
        .map(|(scale, _)| (scale, scale.denominator() as u32))
        // A rounded size would stretch the picture.
        .find(|(_, factor)| size.0.is_multiple_of(*factor) && size.1.is_multiple_of(*factor))?;
    let options = DecoderOptions::default()
        .set_max_width(size.0 as usize)
        .set_max_height(size.1 as usize)
        .jpeg_set_scale(scale);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
    decoder.decode_headers().ok()?;
    if decoder.input_colorspace() != Some(ColorSpace::YCbCr) {
        return None;
    }
    let pixels = RgbImage::from_raw(size.0 / factor, size.1 / factor, decoder.decode().ok()?)?;
    // The edges of text would suffer more than a photograph does.
    (Style::of(&pixels, true) == Style::Photograph).then_some(pixels)
}
