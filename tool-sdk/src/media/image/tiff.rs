//! What the image crate does not tell or do for TIFF: further pages, palettes and premultiplied alpha.

use image::{DynamicImage, Rgb, RgbImage};

const PHOTOMETRIC: usize = 262;
const COLOUR_MAP: usize = 320;
const EXTRA_SAMPLES: usize = 338;
const PREMULTIPLIED: usize = 1;
const GREYSCALE: u8 = 1;
const PALETTE: usize = 3;
const ENTRY_BYTES: usize = 12;

/// The first page's directory.
pub(super) struct Directory<'a> {
    bytes: &'a [u8],
    start: usize,
    entries: usize,
}

impl<'a> Directory<'a> {
    /// `None` for anything but a classic TIFF whose directory is whole.
    pub(super) fn of(bytes: &'a [u8]) -> Option<Self> {
        let header = Self {
            bytes,
            start: 0,
            entries: 0,
        };
        let start = header
            .number(4, 4)
            .filter(|_| header.number(2, 2) == Some(42))?;
        let entries = header.number(start, 2)?;
        bytes.get(start + 2..)?.get(..entries * ENTRY_BYTES)?;
        Some(Self {
            bytes,
            start: start + 2,
            entries,
        })
    }

    fn is_big_endian(&self) -> bool {
        self.bytes.starts_with(b"MM")
    }

    fn number(&self, at: usize, length: usize) -> Option<usize> {
        let digits = self.bytes.get(at..)?.get(..length)?.iter();
        let push = |number: usize, digit: &u8| number << 8 | usize::from(*digit);
        Some(if self.is_big_endian() {
            digits.fold(0, push)
        } else {
            digits.rev().fold(0, push)
        })
    }

    /// Where an entry is: its tag, its type, its count at 4 and its value at 8.
    fn entry(&self, tag: usize) -> Option<usize> {
        (0..self.entries)
            .map(|index| self.start + index * ENTRY_BYTES)
            .find(|at| self.number(*at, 2) == Some(tag))
    }

    pub(super) fn has_more_pages(&self) -> bool {
        self.number(self.start + self.entries * ENTRY_BYTES, 4)
            .is_some_and(|next| next != 0)
    }

    /// The decoded pixels with their own colours, if the file holds them multiplied by their alpha.
    pub(super) fn demultiply(&self, pixels: DynamicImage) -> DynamicImage {
        if self
            .entry(EXTRA_SAMPLES)
            .and_then(|at| self.number(at + 8, 2))
            != Some(PREMULTIPLIED)
        {
            return pixels;
        }
        let mut rgba = pixels.into_rgba8();
        for image::Rgba([colour @ .., alpha]) in rgba.pixels_mut() {
            *colour = colour.map(|channel| {
                (u32::from(channel) * 255 / u32::from(*alpha).max(1)).min(255) as u8
            });
        }
        rgba.into()
    }

    /// For a file with a palette: a copy that calls its indexes greys, and the palette.
    pub(super) fn without_palette(&self) -> Option<(Vec<u8>, Palette)> {
        let photometric = self
            .entry(PHOTOMETRIC)
            .filter(|at| self.number(at + 8, 2) == Some(PALETTE))?;
        let map = self.entry(COLOUR_MAP)?;
        let (count, start) = (self.number(map + 4, 4)? / 3, self.number(map + 8, 4)?);
        let channel =
            |index: usize| Some((self.number(start.checked_add(index * 2)?, 2)? >> 8) as u8);
        let colour = |index: usize| {
            Some(Rgb([
                channel(index)?,
                channel(count + index)?,
                channel(2 * count + index)?,
            ]))
        };
        if !(2..=256).contains(&count) {
            return None;
        }
        let colours = (0..count).map(colour).collect::<Option<Vec<Rgb<u8>>>>()?;
        let mut copy = self.bytes.to_vec();
        copy[photometric + 8 + usize::from(self.is_big_endian())] = GREYSCALE;
        Some((copy, Palette(colours)))
    }
}

pub(super) struct Palette(Vec<Rgb<u8>>);

impl Palette {
    /// The decoder has stretched the indexes over 0 to 255.
    pub(super) fn apply(&self, greys: DynamicImage) -> DynamicImage {
        let greys = greys.into_luma8();
        let colour =
            |x, y| self.0[(usize::from(greys[(x, y)][0]) * (self.0.len() - 1) + 127) / 255];
        RgbImage::from_fn(greys.width(), greys.height(), colour).into()
    }
}
