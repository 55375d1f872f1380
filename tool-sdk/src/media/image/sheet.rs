//! Lays some frames of an animation, or pages of a TIFF or a PDF, out in one picture, each under its number.

use image::metadata::Orientation;
use image::{Rgb, RgbImage, imageops};

use super::decode::Decoded;
use super::redraw::{encode_drawing, size_within};
use super::resize::resize;
use super::structure::Structure;
use super::{flatten, frames};
use crate::content::{Image, Target, Unusable};
use crate::media::memory::{Halt, Memory};

pub(crate) const MOST_FRAMES: usize = 12;
/// The sheet is the original that regions are cut from, so its size is the same for every model.
pub(super) const LARGEST_SIDE: u32 = 2400;
/// Room for a number of several digits.
const NARROWEST_CELL: u32 = 96;
const GAP: u32 = 8;
const GROUND: Rgb<u8> = Rgb([60; 3]);
/// Each digit as five rows of three dots, from the highest bit down.
const DIGITS: [u16; 10] = [
    0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717,
];

/// `None` if the file turns out to have only one frame that can be read.
pub(super) fn lay_out(
    image: &Image,
    structure: &Structure,
    target: &Target,
    memory: &Memory,
) -> Result<Option<Decoded>, Halt> {
    let reachable = frames::reachable(image, structure, target);
    let count = reachable.min(MOST_FRAMES);
    if count < 2 {
        return Ok(None);
    }
    let indexes: Vec<usize> = (0..count)
        .map(|step| step * (reachable - 1) / (count - 1))
        .collect();
    let grid = Grid::new(image.dimensions().unwrap_or_default(), count as u32);

    let mut cells: Vec<(usize, RgbImage)> = Vec::new();
    let mut is_transparent = false;
    let outcome = frames::each(
        image,
        structure,
        &indexes,
        (target, memory),
        |index, frame| {
            let (pixels, background) = flatten::flatten(frame);
            is_transparent |= background.is_some();
            let size = grid.fitted(pixels.dimensions());
            cells.push((index + 1, resize(pixels, size)?));
            Ok(())
        },
    );
    match outcome {
        // The frames before the damage are still worth seeing.
        Ok(()) | Err(Halt::Fails(Unusable::Lasting(_))) => {}
        Err(halt) => return Err(halt),
    }
    if cells.len() < 2 {
        return Ok(None);
    }

    let noun = if frames::is_tiff(image) {
        "pages"
    } else {
        "frames"
    };
    let numbers: Vec<String> = cells.iter().map(|(number, _)| number.to_string()).collect();
    let (width, height) = image.dimensions().unwrap_or_default();
    let mut remarks = vec![format!(
        "it has {} {noun} of {width}x{height} each, and this picture is a sheet of {noun} {} from left to right and top to bottom, each under its number",
        structure.frames,
        numbers.join(", ")
    )];
    if cells
        .last()
        .is_some_and(|(number, _)| *number < structure.frames)
    {
        remarks.push(format!(
            "the later {noun} are damaged, or too many to decode"
        ));
    }
    if is_transparent {
        remarks.push("their transparent areas are filled in".to_owned());
    }
    let sheet = grid.draw(&cells);
    Ok(Some(Decoded {
        original: sheet.dimensions(),
        pixels: sheet.into(),
        orientation: Orientation::NoTransforms,
        reduced: None,
        profile: None,
        remarks,
    }))
}

/// The `pages` are our own drawings, each with its number.
pub(super) fn of_pages(
    pages: &[(usize, Image)],
    target: &Target,
    memory: &Memory,
) -> Result<Image, Halt> {
    const BYTES_PER_PIXEL: u64 = 12;
    memory.claim(u64::from(LARGEST_SIDE).pow(2) * BYTES_PER_PIXEL, || {
        "laying the pages out".to_owned()
    })?;
    let first_size = pages.first().and_then(|(_, page)| page.dimensions());
    let grid = Grid::new(first_size.unwrap_or_default(), pages.len() as u32);
    let mut cells = Vec::new();
    for (number, page) in pages {
        let pixels = image::load_from_memory(page.data())
            .map_err(|error| error.to_string())?
            .into_rgb8();
        let size = grid.fitted(pixels.dimensions());
        cells.push((*number, resize(pixels, size)?));
    }
    let sheet = grid.draw(&cells);
    let size = size_within(sheet.dimensions(), target);
    Ok(encode_drawing(resize(sheet, size)?, target.bytes)?)
}

struct Grid {
    columns: u32,
    /// The room for one frame.
    cell: (u32, u32),
    /// The side of one dot of a digit.
    dot: u32,
}

impl Grid {
    /// As near to a square as the frames' shape allows.
    fn new((width, height): (u32, u32), count: u32) -> Self {
        let (width, height) = (f64::from(width.max(1)), f64::from(height.max(1)));
        let longer_side = |columns: u32| {
            (f64::from(columns) * width).max(f64::from(count.div_ceil(columns)) * height)
        };
        let columns = (1..=count)
            .rev()
            .min_by(|a, b| longer_side(*a).total_cmp(&longer_side(*b)))
            .unwrap_or(1);
        let largest = f64::from(LARGEST_SIDE) * 0.8 / longer_side(columns);
        let scale = (f64::from(NARROWEST_CELL) / width).max(1.0).min(largest);
        let cell = (
            ((width * scale) as u32).max(NARROWEST_CELL),
            ((height * scale) as u32).max(1),
        );
        Self {
            columns,
            cell,
            dot: (cell.0 / 120).clamp(3, 6),
        }
    }

    /// The size of a frame in its cell. The pages of a TIFF may differ in shape.
    fn fitted(&self, (width, height): (u32, u32)) -> (u32, u32) {
        let scale = (f64::from(self.cell.0) / f64::from(width))
            .min(f64::from(self.cell.1) / f64::from(height));
        let scaled = |length: u32| ((f64::from(length) * scale).round() as u32).max(1);
        (scaled(width), scaled(height))
    }

    fn draw(&self, cells: &[(usize, RgbImage)]) -> RgbImage {
        let heading = 7 * self.dot;
        let step = (self.cell.0 + GAP, heading + self.cell.1);
        let count = cells.len() as u32;
        let (columns, rows) = (self.columns.min(count), count.div_ceil(self.columns));
        let mut sheet = RgbImage::from_pixel(GAP + columns * step.0, rows * step.1 + GAP, GROUND);
        for (place, (number, frame)) in (0..).zip(cells) {
            let (x, y) = (GAP + place % columns * step.0, place / columns * step.1);
            imageops::replace(&mut sheet, frame, x.into(), (y + heading).into());
            self.write(*number, (x, y + self.dot), &mut sheet);
        }
        sheet
    }

    fn write(&self, number: usize, (x, y): (u32, u32), sheet: &mut RgbImage) {
        let dot = RgbImage::from_pixel(self.dot, self.dot, Rgb([255; 3]));
        for (place, digit) in (0..).zip(number.to_string().bytes()) {
            let dots = DIGITS[usize::from(digit - b'0')];
            for index in (0..15).filter(|index| dots >> (14 - index) & 1 == 1) {
                let (column, row) = (place * 4 + index % 3, index / 3);
                imageops::replace(
                    sheet,
                    &dot,
                    (x + column * self.dot).into(),
                    (y + row * self.dot).into(),
                );
            }
        }
    }
}
