//! Removes transparency. Servers that drop the alpha channel would show black artwork on black.

use image::{DynamicImage, RgbImage};

/// The opaque pixels, and the name of the background if one was needed.
pub(super) fn flatten(pixels: DynamicImage) -> (RgbImage, Option<&'static str>) {
    if !pixels.color().has_alpha() {
        return (pixels.into_rgb8(), None);
    }
    let (width, height) = (pixels.width(), pixels.height());
    let mut bytes = pixels.into_rgba8().into_raw();
    let background = tool_sdk_codecs::flatten::flatten(&mut bytes);
    (
        RgbImage::from_raw(width, height, bytes).unwrap_or_default(),
        background,
    )
}
