//! What the image crate does not tell or do for TIFF: further pages, palettes and premultiplied alpha.

use std::io::Cursor;

use image::{DynamicImage, Rgb, RgbImage};
use tiff::decoder::Decoder;
use tiff::tags::{ByteOrder, ExtraSamples, PhotometricInterpretation, Tag};

const MOST_PAGES: usize = 10_000;
const ENTRY_BYTES: usize = 12;
/// Where in an entry its value is.
const VALUE_OFFSET: usize = 8;

pub(super) struct TiffPage<'a> {
    file: &'a [u8],
    decoder: Decoder<Cursor<&'a [u8]>>,
}

impl<'a> TiffPage<'a> {
    /// `None` if its directory cannot be read, which decoding will then report.
    pub(super) fn first_of(file: &'a [u8]) -> Option<Self> {
        let decoder = Decoder::new(Cursor::new(file)).ok()?;
        Some(Self { file, decoder })
    }

    pub(super) fn count_in(file: &[u8]) -> usize {
        Self::directories(file).count()
    }

    /// A copy of `file` whose first page is the one at `index`.
    pub(super) fn file_starting_at(file: &[u8], index: usize) -> Option<Vec<u8>> {
        let offset = u32::try_from(Self::directories(file).nth(index)?).ok()?;
        let offset = if file.starts_with(b"MM") {
            offset.to_be_bytes()
        } else {
            offset.to_le_bytes()
        };
        Some([file.get(..4)?, &offset, file.get(8..)?].concat())
    }

    /// Where each page's directory is. A smaller copy of a page does not count as one.
    fn directories(file: &[u8]) -> impl Iterator<Item = u64> {
        let mut next = TiffPage::first_of(file);
        let pages = std::iter::from_fn(move || {
            let mut page = next.take()?;
            let offset = page.decoder.ifd_pointer()?.0;
            let is_thumbnail = page
                .values(Tag::NewSubfileType)
                .first()
                .is_some_and(|kind| kind & 1 == 1);
            next =
                (page.decoder.more_images() && page.decoder.next_image().is_ok()).then_some(page);
            Some((offset, is_thumbnail))
        });
        pages
            .take(MOST_PAGES)
            .filter_map(|(offset, is_thumbnail)| (!is_thumbnail).then_some(offset))
    }

    fn values(&mut self, tag: Tag) -> Vec<u16> {
        let values = self.decoder.find_tag_unsigned_vec(tag);
        values.ok().flatten().unwrap_or_default()
    }

    /// The decoded pixels with their own colours, if the file holds them multiplied by their alpha.
    pub(super) fn demultiply(&mut self, pixels: DynamicImage) -> DynamicImage {
        if self.values(Tag::ExtraSamples).first() != Some(&ExtraSamples::AssociatedAlpha.to_u16()) {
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

    /// For a file with a palette, which the decoder refuses: a copy that calls its indexes greys, and the palette.
    pub(super) fn without_palette(&mut self) -> Option<(Vec<u8>, Palette)> {
        if self.values(Tag::PhotometricInterpretation)
            != [PhotometricInterpretation::RGBPalette.to_u16()]
        {
            return None;
        }
        let map = self.values(Tag::ColorMap);
        let count = Some(map.len() / 3).filter(|count| (2..=256).contains(count))?;
        let colour =
            |index: usize| Rgb([0, 1, 2].map(|channel| (map[channel * count + index] >> 8) as u8));

        let encode = match self.decoder.byte_order() {
            ByteOrder::BigEndian => u16::to_be_bytes,
            ByteOrder::LittleEndian => u16::to_le_bytes,
        };
        // The entries follow their count.
        let entries = usize::try_from(self.decoder.ifd_pointer()?.0).ok()? + 2;
        let tag = encode(Tag::PhotometricInterpretation.to_u16());
        let mut copy = self.file.to_vec();
        let entry = copy
            .get_mut(entries..)?
            .chunks_exact_mut(ENTRY_BYTES)
            .find(|entry| entry.starts_with(&tag))?;
        entry[VALUE_OFFSET..][..2]
            .copy_from_slice(&encode(PhotometricInterpretation::BlackIsZero.to_u16()));
        Some((copy, Palette((0..count).map(colour).collect())))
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
