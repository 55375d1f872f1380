//! Resizes a screenshot while it is decoded, a band of rows at a time.
//!
//! Its full pixels then never exist, which saves the time that fresh memory costs. A PNG that is
//! not opaque 8-bit colour, is interlaced or is damaged gives `None`, and has to be decoded in full.

use std::io::Cursor;
use std::ops::Range;

use image::RgbImage;
use png::{BitDepth, ColorType};

use super::encode::{Style, StyleSampler, encode_within};
use super::layout::Layout;
use super::resize::{REACH, position, resize_into};
use crate::content::Image;
use crate::media::cores;

/// Few enough rows of the result that their source stays in the processor's cache.
const BAND_ROWS: u32 = 32;

/// The pixels at their full width and this lower `height`.
pub(super) fn shrink(png: &[u8], height: u32) -> Option<(RgbImage, Style)> {
    let mut source = PngRows::open(png, height).filter(|source| height < source.size.1)?;
    let width = source.size.0;
    let mut pixels = RgbImage::new(width, height);
    let bands = pixels.chunks_mut(BAND_ROWS as usize * source.row_bytes());
    for (top, band) in (0..height).step_by(BAND_ROWS as usize).zip(bands) {
        let rows = source.advance(top..top + BAND_ROWS)?;
        resize_into(
            (&source.window, width),
            0.0..f64::from(width),
            rows,
            (band, width),
        )
        .ok()?;
    }
    Some((pixels, source.sampler.style(false)))
}

/// The encoded tiles of a tall picture in sRGB. Each is resized and encoded while the next is decoded.
pub(super) fn tiles(png: &[u8], layout: &Layout, max_bytes: usize) -> Option<Vec<Image>> {
    let mut source = PngRows::open(png, layout.size.1)
        .filter(|source| source.reader.info().icc_profile.is_none())?;
    let width = source.size.0;
    let mut has_failed = false;
    let decoded = layout.tiles.iter().map(|tile| {
        if has_failed {
            return None;
        }
        source.sampler = StyleSampler::new((tile.width, tile.height));
        let rows = source.advance(tile.y..tile.y + tile.height);
        has_failed = rows.is_none();
        Some((
            tile,
            rows?,
            source.window.clone(),
            source.sampler.style(false),
        ))
    });
    let encoded = cores::map(decoded, |decoded| {
        let (tile, rows, window, style) = decoded?;
        let mut pixels = RgbImage::new(tile.width, tile.height);
        resize_into(
            (&window, width),
            0.0..f64::from(width),
            rows,
            (&mut pixels, tile.width),
        )
        .ok()?;
        encode_within(pixels, style, max_bytes).ok()
    });
    encoded.into_iter().collect()
}

/// A PNG that is read from top to bottom.
struct PngRows<'a> {
    reader: png::Reader<Cursor<&'a [u8]>>,
    size: (u32, u32),
    resized_height: u32,
    /// The RGB bytes of the rows in `held`.
    window: Vec<u8>,
    held: Range<u32>,
    sampler: StyleSampler,
}

impl<'a> PngRows<'a> {
    fn open(png: &'a [u8], resized_height: u32) -> Option<Self> {
        let reader = png::Decoder::new(Cursor::new(png)).read_info().ok()?;
        let info = reader.info();
        let is_colour = matches!(info.color_type, ColorType::Rgb | ColorType::Rgba);
        if !is_colour || info.bit_depth != BitDepth::Eight || info.interlaced || info.trns.is_some()
        {
            return None;
        }
        let size = info.size();
        Some(Self {
            reader,
            size,
            resized_height,
            window: Vec::new(),
            held: 0..0,
            sampler: StyleSampler::new(size),
        })
    }

    fn row_bytes(&self) -> usize {
        self.size.0 as usize * 3
    }

    /// Moves the window down to what these rows of the resized picture are made from, and says where they lie in it.
    fn advance(&mut self, resized: Range<u32>) -> Option<Range<f64>> {
        let (height, full_height) = (self.resized_height, self.size.1);
        let source_row = |row: u32| position(row.min(height), height, full_height);
        let first = source_row(resized.start.saturating_sub(REACH)).floor() as u32;
        let end = source_row(resized.end + REACH).ceil() as u32;
        let (colour, row_bytes) = (self.reader.info().color_type, self.row_bytes());
        self.window
            .drain(..(first - self.held.start) as usize * row_bytes);
        self.window
            .reserve_exact((end - self.held.end) as usize * row_bytes);
        for _ in self.held.end..end {
            let row = self.reader.next_row().ok()??;
            push_opaque(row.data(), colour, &mut self.window)?;
            self.sampler
                .add(&self.window[self.window.len() - row_bytes..]);
        }
        self.held = first..end;
        Some(
            source_row(resized.start) - f64::from(first)
                ..source_row(resized.end) - f64::from(first),
        )
    }
}

/// `None` for a row with transparency, whose background depends on the whole picture.
fn push_opaque(row: &[u8], colour: ColorType, window: &mut Vec<u8>) -> Option<()> {
    if colour == ColorType::Rgb {
        window.extend_from_slice(row);
        return Some(());
    }
    let (rgba, start): (&[[u8; 4]], usize) = (row.as_chunks().0, window.len());
    window.resize(start + rgba.len() * 3, 0);
    let mut least_alpha = u8::MAX;
    for (to, [red, green, blue, alpha]) in window[start..].as_chunks_mut().0.iter_mut().zip(rgba) {
        *to = [*red, *green, *blue];
        least_alpha &= alpha;
    }
    (least_alpha == u8::MAX).then_some(())
}
