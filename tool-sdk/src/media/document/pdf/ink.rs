//! What the renderer holds for a page's shapes. It cuts each outline into tiles of four pixels, so that grows with their length as well as their number.

use hayro::hayro_interpret::{DrawMode, StrokeProps};
use hayro::kurbo::{Affine, BezPath, PathSeg};

/// The path itself, in a list that grows by doubling, and its straight pieces.
const BYTES_PER_FILLED_SEGMENT: f64 = 200.0;
/// A stroke is first made into an outline, with several segments for each of its own.
const BYTES_PER_STROKED_SEGMENT: f64 = 800.0;
/// A tile has eight bytes, in a list that grows by doubling and is then sorted.
const PASSING_BYTES_PER_PIXEL: f64 = 6.0;
/// How much of each tile is covered stays until the page is done.
const LASTING_BYTES_PER_PIXEL: f64 = 12.0;
const LASTING_BYTES_PER_SHAPE: f64 = 100.0;
const BYTES_PER_BITMAP_PIXEL: f64 = 4.0;

#[derive(Default)]
pub(super) struct Ink {
    /// Of the page, in pixels: the sum of its sides, and its area.
    longest: f64,
    area: f64,
    /// For the one path that takes most while it is drawn: its segments, and its length.
    for_segments: f64,
    for_length: f64,
    for_shapes: f64,
    for_coverage: f64,
    for_bitmaps: f64,
}

impl Ink {
    pub(super) fn on_page_of((width, height): (u32, u32)) -> Self {
        let (width, height) = (f64::from(width), f64::from(height));
        Self {
            longest: width + height,
            area: width * height,
            ..Self::default()
        }
    }

    /// `to_pixels` leads from the path's own space to the page's picture.
    pub(super) fn add_path(&mut self, path: &BezPath, to_pixels: Affine, mode: Option<&DrawMode>) {
        let (mut segments, mut own_length, mut length) = (0.0, 0.0, 0.0);
        for segment in path.segments() {
            segments += 1.0;
            own_length += reach(segment);
            length += reach(to_pixels * segment).min(self.longest);
        }
        match mode {
            Some(DrawMode::Stroke(pen) | DrawMode::FillAndStroke(_, pen)) => {
                let pieces = segments + dashes(pen, own_length);
                let width = (f64::from(pen.line_width) * to_pixels.determinant().abs().sqrt())
                    .min(self.longest);
                // Each piece has two sides, and a join or two ends.
                self.add(
                    pieces * BYTES_PER_STROKED_SEGMENT,
                    2.0 * length + pieces * 4.0 * width,
                );
            }
            _ => self.add(segments * BYTES_PER_FILLED_SEGMENT, length),
        }
    }

    pub(super) fn add_glyph(&mut self, size_in_pixels: f64) {
        self.add(0.0, 4.0 * size_in_pixels.min(self.longest));
    }

    /// A scaled copy of an image, or a pattern as it is painted on one shape.
    pub(super) fn add_bitmap(&mut self, pixels: f64) {
        self.for_bitmaps += pixels * BYTES_PER_BITMAP_PIXEL;
    }

    /// A soft mask has a byte for each pixel of the page, however small its shape.
    pub(super) fn add_mask(&mut self) {
        self.for_bitmaps += self.area;
    }

    fn add(&mut self, for_segments: f64, outline: f64) {
        self.for_segments = self.for_segments.max(for_segments);
        self.for_length = self.for_length.max(outline * PASSING_BYTES_PER_PIXEL);
        self.for_shapes += LASTING_BYTES_PER_SHAPE;
        self.for_coverage += (outline * LASTING_BYTES_PER_PIXEL).min(self.area * 3.0);
    }

    /// What does not depend on the size that the page is drawn at.
    pub(super) fn fixed_bytes(&self) -> u64 {
        (self.for_segments + self.for_shapes) as u64
    }

    /// What grows in step with that size.
    pub(super) fn scaling_bytes(&self) -> u64 {
        (self.for_length + self.for_coverage + self.for_bitmaps) as u64
    }
}

/// How far it runs across and down, at most.
fn reach(segment: PathSeg) -> f64 {
    let curve = segment.to_cubic();
    let steps = [
        curve.p1 - curve.p0,
        curve.p2 - curve.p1,
        curve.p3 - curve.p2,
    ];
    steps.iter().map(|step| step.x.abs() + step.y.abs()).sum()
}

fn dashes(pen: &StrokeProps, length: f64) -> f64 {
    let period: f64 = pen.dash_array.iter().map(|length| f64::from(*length)).sum();
    if period > 0.0 {
        length / period * pen.dash_array.len().div_ceil(2) as f64
    } else {
        0.0
    }
}
