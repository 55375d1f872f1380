//! Cuts a tall screenshot into tiles while it is decoded, so that its full pixels never exist.

use image::RgbImage;
use tool_sdk_codecs::png_rows::PngRows;
use tool_sdk_codecs::resize::Source;

use super::encode::encode_within;
use super::layout::Layout;
use crate::content::Image;
use crate::media::cores;

/// The encoded tiles of a PNG that is `width` wide. Each is resized and encoded while the next is decoded.
/// `None` for one that is not plain sRGB or is damaged, which has to be decoded in full.
pub(super) fn tiles(
    png: &[u8],
    width: u32,
    layout: &Layout,
    max_bytes: usize,
) -> Option<Vec<Image>> {
    let mut png = PngRows::open(png, layout.size.1).filter(|png| !png.has_colour_profile());
    let decoded = layout.tiles.iter().map(|tile| {
        let rows = png.as_mut()?.next_tile(tile.y, (tile.width, tile.height));
        if rows.is_none() {
            png = None;
        }
        Some((tile, rows?))
    });
    let encoded = cores::map(decoded, |decoded| {
        let (tile, mut decoded) = decoded?;
        let mut pixels = RgbImage::new(tile.width, tile.height);
        let source = Source::new(&mut decoded.pixels, width).ok()?;
        source
            .draw(0.0..f64::from(width), decoded.rows, &mut pixels, tile.width)
            .ok()?;
        encode_within(pixels, decoded.style, max_bytes).ok()
    });
    encoded.into_iter().collect()
}
