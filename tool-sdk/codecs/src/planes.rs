//! Shrinks a JPEG photograph as it is stored: as brightness and two planes of colour, each at its own resolution.
//!
//! It is never converted to RGB and back, and its full pixels never exist.

use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, PlaneInfo, RawImcuRowStatus};

use crate::png_rows::BAND_ROWS;
use crate::resize::{REACH, draw_plane};
use crate::style::{Style, StyleSampler};
use crate::turn::Turn;
use crate::{Channels, Size};

const BLOCK_SIDE: usize = 8;
/// A band of the result is made of about this many rows at most, so that shrinking far holds no more than shrinking a little.
const SOURCE_ROWS: f64 = 128.0;

/// Brightness, and colour at half of its width and height.
pub struct Planes([Plane; 3]);

struct Plane {
    values: Vec<u8>,
    size: Size,
}

impl Planes {
    /// A JPEG of `size`, shrunk to `wanted`. `None` for one that is damaged, is not in YCbCr or is no photograph.
    pub fn of_photograph(jpeg: &[u8], size: Size, wanted: Size) -> Option<Self> {
        let options = DecoderOptions::default()
            .set_max_width(size.0 as usize)
            .set_max_height(size.1 as usize);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
        decoder.decode_headers().ok()?;
        if decoder.input_colorspace() != Some(ColorSpace::YCbCr) {
            return None;
        }
        let mut session = decoder.raw_output();
        let [y, cb, cr, _] = session
            .layout()
            .filter(|_| session.num_components() == Some(3))?;
        if (y.width, y.height) != (size.0 as usize, size.1 as usize) {
            return None;
        }
        let halved = (wanted.0.div_ceil(2), wanted.1.div_ceil(2));
        let mut shrinkers = [(y, wanted), (cb, halved), (cr, halved)]
            .map(|(plane, to)| Shrinker::new(&plane, &y, to));
        let strides = [y, cb, cr].map(|plane| plane.width);
        let mut fresh = [y, cb, cr]
            .map(|plane| vec![0; plane.width * plane.vertical_sampling_factor * BLOCK_SIDE]);
        let mut sampler = StyleSampler::new(size, Channels::Grey);
        loop {
            let mut buffers = fresh.each_mut().map(Vec::as_mut_slice);
            let counts = match session.decode_next_imcu_row(&mut buffers, &strides).ok()? {
                RawImcuRowStatus::RowReady { rows_written } => rows_written,
                RawImcuRowStatus::Complete => break,
                _ => return None,
            };
            sampler.add(fresh[0].get(..counts[0] * y.width)?);
            for (index, shrinker) in shrinkers.iter_mut().enumerate() {
                shrinker.add(fresh[index].get(..counts[index] * strides[index])?)?;
            }
        }
        // The edges of text would suffer from coarse colour more than a photograph does.
        if sampler.style(true) != Style::Photograph {
            return None;
        }
        let [y, cb, cr] = shrinkers.map(Shrinker::finish);
        Some(Self([y?, cb?, cr?]))
    }

    pub fn size(&self) -> Size {
        self.0[0].size
    }

    #[must_use]
    pub fn turned(self, turn: Turn) -> Self {
        Self(self.0.map(|plane| Plane {
            values: turn.apply(plane.values, plane.size, Channels::Grey),
            size: turn.size(plane.size),
        }))
    }

    /// What each plane has for the picture's row `y`.
    pub(crate) fn rows_at(&self, y: usize) -> [&[u8]; 3] {
        [(0, y), (1, y / 2), (2, y / 2)].map(|(index, y)| {
            let width = self.0[index].size.0 as usize;
            &self.0[index].values[y * width..][..width]
        })
    }

    pub fn to_rgb(&self) -> Vec<u8> {
        let mut pixels = Vec::with_capacity(self.0[0].values.len());
        for y in 0..self.size().1 as usize {
            let [brightness, blue, red] = self.rows_at(y);
            let row = brightness.iter().enumerate();
            pixels.extend(row.map(|(x, value)| rgb(*value, blue[x / 2], red[x / 2])));
        }
        pixels.into_flattened()
    }
}

/// By the formulas of JFIF.
fn rgb(brightness: u8, blue: u8, red: u8) -> [u8; 3] {
    let (blue, red) = (f32::from(blue) - 128.0, f32::from(red) - 128.0);
    let offsets = [
        1.402 * red,
        -0.344_136 * blue - 0.714_136 * red,
        1.772 * blue,
    ];
    offsets.map(|offset| (f32::from(brightness) + offset + 0.5) as u8)
}

/// Takes one plane's rows as they are decoded. It lowers them in bands, and narrows them all at the end.
struct Shrinker {
    source: Size,
    /// How much of the source the picture covers. The last value of a plane of colour may reach past the edge.
    extent: (f64, f64),
    wanted: Size,
    /// The source's rows from `first_held` on.
    window: Vec<u8>,
    first_held: u32,
    lowered: Vec<u8>,
}

impl Shrinker {
    fn new(plane: &PlaneInfo, brightness: &PlaneInfo, wanted: Size) -> Self {
        let extent = |length: usize, factor: usize, of: usize| (length * factor) as f64 / of as f64;
        Self {
            source: (plane.width as u32, plane.height as u32),
            extent: (
                extent(
                    brightness.width,
                    plane.horizontal_sampling_factor,
                    brightness.horizontal_sampling_factor,
                ),
                extent(
                    brightness.height,
                    plane.vertical_sampling_factor,
                    brightness.vertical_sampling_factor,
                ),
            ),
            wanted,
            window: Vec::new(),
            first_held: 0,
            lowered: Vec::with_capacity(plane.width * wanted.1 as usize),
        }
    }

    fn add(&mut self, rows: &[u8]) -> Option<()> {
        self.window.extend_from_slice(rows);
        let (width, height, extent) = (self.source.0 as usize, self.wanted.1, self.extent.1);
        let source_row = |row: u32| f64::from(row) * extent / f64::from(height);
        // Where a plane is enlarged, the reach is in its own rows.
        let reach = source_row(REACH).max(REACH.into());
        let band = ((SOURCE_ROWS / source_row(1)) as u32).clamp(1, BAND_ROWS);
        loop {
            let top = (self.lowered.len() / width) as u32;
            let bottom = height.min(top + band);
            let needed = self
                .source
                .1
                .min((source_row(bottom) + reach).ceil() as u32);
            if top == height || self.first_held + ((self.window.len() / width) as u32) < needed {
                return Some(());
            }
            self.lowered.resize(bottom as usize * width, 0);
            let offset = f64::from(self.first_held);
            draw_plane(
                (&mut self.window, self.source.0),
                0.0..f64::from(self.source.0),
                source_row(top) - offset..source_row(bottom) - offset,
                (&mut self.lowered[top as usize * width..], self.source.0),
            )
            .ok()?;
            let first_needed = (source_row(bottom) - reach).max(offset) as u32;
            self.window
                .drain(..(first_needed - self.first_held) as usize * width);
            self.first_held = first_needed;
        }
    }

    fn finish(mut self) -> Option<Plane> {
        let (width, height) = self.wanted;
        let mut values = vec![0; width as usize * height as usize];
        let lowered = (&mut self.lowered[..], self.source.0);
        draw_plane(
            lowered,
            0.0..self.extent.0,
            0.0..f64::from(height),
            (&mut values, width),
        )
        .ok()?;
        Some(Plane {
            values,
            size: self.wanted,
        })
    }
}
