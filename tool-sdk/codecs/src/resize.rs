//! Resizing with Lanczos3, of a whole picture or of a part of it.

use std::ops::Range;

use fast_image_resize::images::TypedImage;
use fast_image_resize::pixels::{U8, U8x3};
use fast_image_resize::{ImageView, PixelTrait, ResizeOptions, Resizer};

use crate::Size;

/// How far Lanczos3 reaches to each side, in pixels of the smaller picture.
pub(crate) const REACH: u32 = 3;

/// RGB pixels to make smaller ones of. Several threads can use it at once.
///
/// It changes nothing. It has the resizer's type for its canvas all the same, as the resizer compiles much code for each type.
pub struct Source<'a>(TypedImage<'a, U8x3>);

impl<'a> Source<'a> {
    pub fn new(rgb: &'a mut [u8], width: u32) -> Result<Self, String> {
        view(rgb, width).map(Self)
    }

    pub fn size(&self) -> Size {
        (self.0.width(), self.0.height())
    }

    /// Fills `canvas`, which is `width` wide, from these columns and rows.
    /// The pixels around that part count too, so that parts join without a seam.
    pub fn draw(
        &self,
        columns: Range<f64>,
        rows: Range<f64>,
        canvas: &mut [u8],
        width: u32,
    ) -> Result<(), String> {
        draw(&self.0, columns, rows, view(canvas, width)?)
    }
}

/// The same for one channel. Each of the two is its bytes and its width.
pub(crate) fn draw_plane(
    (source, source_width): (&mut [u8], u32),
    columns: Range<f64>,
    rows: Range<f64>,
    (canvas, width): (&mut [u8], u32),
) -> Result<(), String> {
    draw::<U8>(
        &view(source, source_width)?,
        columns,
        rows,
        view(canvas, width)?,
    )
}

/// Where the edge `at`, of a side that is `from` long, lies when that side is `to` long.
pub fn position(at: u32, from: u32, to: u32) -> f64 {
    f64::from(at) * f64::from(to) / f64::from(from)
}

fn view<P: PixelTrait>(bytes: &mut [u8], width: u32) -> Result<TypedImage<'_, P>, String> {
    let height = bytes.len() / P::size() / width.max(1) as usize;
    TypedImage::from_buffer(width, height as u32, bytes).map_err(|error| failed(&error))
}

fn draw<P: PixelTrait>(
    source: &TypedImage<'_, P>,
    columns: Range<f64>,
    rows: Range<f64>,
    mut canvas: TypedImage<'_, P>,
) -> Result<(), String> {
    let part =
        ResizeOptions::new().crop(columns.start, rows.start, length(&columns), length(&rows));
    Resizer::new()
        .resize_typed(source, &mut canvas, &part)
        .map_err(|error| failed(&error))
}

fn failed(error: &dyn std::error::Error) -> String {
    format!("it cannot be resized: {error}")
}

/// Rounding must not take the start plus the length past the end, or the resizer refuses a part at the edge.
fn length(range: &Range<f64>) -> f64 {
    let length = range.end - range.start;
    if range.start + length > range.end {
        length.next_down()
    } else {
        length
    }
}
