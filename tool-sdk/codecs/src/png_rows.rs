//! Resizes a screenshot while it is decoded, a band of rows at a time.
//!
//! Its full pixels then never exist, which saves the time that fresh memory costs. A PNG that is
//! not opaque 8-bit colour, is interlaced or is damaged gives `None`, and has to be decoded in full.

use std::io::Cursor;
use std::ops::Range;

use png::{BitDepth, ColorType};

use crate::resize::{REACH, Source, position};
use crate::style::{Style, StyleSampler};
use crate::{Channels, Size};

/// Few enough rows of the result that their source stays in the processor's cache.
pub(crate) const BAND_ROWS: u32 = 32;

/// The RGB bytes at their full width and this lower `height`.
pub fn shrink(png: &[u8], height: u32) -> Option<(Vec<u8>, Style)> {
    let mut png = PngRows::open(png, height).filter(|png| height < png.size.1)?;
    let width = png.size.0;
    let mut pixels = vec![0; png.row_bytes() * height as usize];
    let bands = pixels.chunks_mut(BAND_ROWS as usize * png.row_bytes());
    for (top, band) in (0..height).step_by(BAND_ROWS as usize).zip(bands) {
        let rows = png.advance(top..top + BAND_ROWS)?;
        let source = Source::new(&mut png.window, width).ok()?;
        source.draw(0.0..f64::from(width), rows, band, width).ok()?;
    }
    Some((pixels, png.sampler.style(false)))
}

/// What one tile is made from.
pub struct TileRows {
    /// RGB bytes, at the picture's full width.
    pub pixels: Vec<u8>,
    /// Where the tile lies in them.
    pub rows: Range<f64>,
    pub style: Style,
}

/// A PNG that is read from top to bottom.
pub struct PngRows<'a> {
    reader: png::Reader<Cursor<&'a [u8]>>,
    size: Size,
    resized_height: u32,
    /// The RGB bytes of the rows in `held`.
    window: Vec<u8>,
    held: Range<u32>,
    sampler: StyleSampler,
}

impl<'a> PngRows<'a> {
    pub fn open(png: &'a [u8], resized_height: u32) -> Option<Self> {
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
            sampler: StyleSampler::new(size, Channels::Rgb),
        })
    }

    pub fn has_colour_profile(&self) -> bool {
        self.reader.info().icc_profile.is_some()
    }

    /// For the tile of this `size` that starts at the row `top` of the resized picture. Tiles are asked for from the top down.
    pub fn next_tile(&mut self, top: u32, size: Size) -> Option<TileRows> {
        self.sampler = StyleSampler::new(size, Channels::Rgb);
        Some(TileRows {
            rows: self.advance(top..top + size.1)?,
            pixels: self.window.clone(),
            style: self.sampler.style(false),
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
