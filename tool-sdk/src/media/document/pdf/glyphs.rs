//! Goes through a page's instructions without drawing, and notes its glyphs and what drawing would take.

use std::collections::HashSet;

use hayro::hayro_interpret::font::{Glyph as PdfGlyph, GlyphRun, PositionedGlyph};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, CacheKey, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Point, Rect, Vec2};

use super::streams;
use crate::media::memory::MEBIBYTE;

/// A step is one segment of a path. Forms that draw each other can multiply them without end.
const MOST_STEPS: u64 = 8_000_000;
const STEPS_PER_GLYPH: u64 = 8;
const STEPS_PER_GROUP: u64 = 16;
const BYTES_PER_STEP: u64 = 48;
/// Measuring an image stops here, as it is then refused anyway.
const LARGEST_IMAGE: u64 = 1024 * MEBIBYTE;
const UNITS_PER_EM: f64 = 1000.0;

/// The panic that ends the interpreter, which has no other way out.
pub(super) struct TooComplex;

/// In points, with y downwards on the upright page.
pub(super) struct Glyph {
    pub text: String,
    pub origin: Point,
    /// The way that its line runs, with length 1.
    pub direction: Vec2,
    pub advance: f64,
    pub size: f64,
}

pub(super) struct PageMarks {
    pub of_page: Vec<Glyph>,
    pub of_annotations: Vec<Glyph>,
    /// How many there are, with those that were not kept.
    pub glyph_count: usize,
    pub has_ink: bool,
    pub drawing_bytes: u64,
}

/// It keeps only the first `most_glyphs`.
pub(super) fn collect<'a>(
    page: &Page<'a>,
    cache: &InterpreterCache<'a>,
    most_glyphs: usize,
) -> PageMarks {
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let mut collector = Collector {
        bounds,
        most_glyphs,
        ..Collector::default()
    };
    let [of_page, of_annotations] =
        [RenderContent::PAGE, RenderContent::ANNOTATIONS].map(|render_content| {
            let settings = InterpreterSettings {
                render_content,
                ..InterpreterSettings::default()
            };
            let mut context = Context::new(
                page.initial_transform(true).to_kurbo(),
                bounds,
                cache,
                page.xref(),
                settings,
            );
            interpret_page(page, &mut context, &mut collector);
            std::mem::take(&mut collector.glyphs)
        });
    PageMarks {
        of_page,
        of_annotations,
        glyph_count: collector.glyph_count,
        has_ink: collector.has_ink,
        drawing_bytes: (collector.steps * BYTES_PER_STEP).saturating_add(collector.image_bytes),
    }
}

#[derive(Default)]
struct Collector {
    bounds: Rect,
    glyphs: Vec<Glyph>,
    glyph_count: usize,
    most_glyphs: usize,
    has_ink: bool,
    steps: u64,
    images: HashSet<u128>,
    /// All of them, as the renderer holds each until the page is done.
    image_bytes: u64,
}

impl Collector {
    fn take_steps(&mut self, count: u64) {
        self.steps += count;
        // Where a panic would end the process, the timeout has to do.
        if self.steps > MOST_STEPS && cfg!(panic = "unwind") {
            std::panic::resume_unwind(Box::new(TooComplex));
        }
    }
}

fn place(glyph: &PositionedGlyph<'_>, above: Affine, mode: WritingMode) -> Option<Glyph> {
    let text = match glyph.as_unicode()? {
        BfString::Char(character) => character.to_string(),
        BfString::String(text) => text,
    };
    let transform = above * glyph.transform();
    let origin = transform * Point::ZERO;
    let vector = |x: f64, y: f64| transform * Point::new(x, y) - origin;
    let width = match &**glyph {
        PdfGlyph::Outline(outline) => outline.advance_width(),
        PdfGlyph::Type3(drawn) => drawn.advance_width(),
    };
    let (way, advance) = match mode {
        WritingMode::Horizontal => (
            vector(1.0, 0.0),
            width.map_or(UNITS_PER_EM / 2.0, f64::from),
        ),
        WritingMode::Vertical => (vector(0.0, -1.0), UNITS_PER_EM),
    };
    let size = vector(0.0, UNITS_PER_EM).length();
    let is_placed = origin.is_finite() && way.is_finite() && way.length() > 0.0 && size.is_normal();
    is_placed.then(|| Glyph {
        text,
        origin,
        direction: way.normalize(),
        advance: advance * way.length(),
        size,
    })
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        self.take_steps(run.glyphs().len() as u64 * STEPS_PER_GLYPH);
        self.has_ink = true;
        let placed = run
            .glyphs()
            .iter()
            .filter_map(|glyph| place(glyph, props.transform, run.writing_mode()));
        let bounds = self.bounds;
        for glyph in placed.filter(|glyph| {
            bounds
                .inflate(glyph.size, glyph.size)
                .contains(glyph.origin)
        }) {
            self.glyph_count += 1;
            if self.glyph_count <= self.most_glyphs {
                self.glyphs.push(glyph);
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.take_steps(path.elements().len() as u64 + 1);
        self.has_ink = true;
    }

    fn draw_image(&mut self, image: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.take_steps(STEPS_PER_GROUP);
        self.has_ink = true;
        let (key, stream) = match &image {
            Image::Stencil(stencil) => (stencil.cache_key(), stencil.stream()),
            Image::Raster(raster) => (raster.cache_key(), raster.stream()),
        };
        if self.image_bytes <= LARGEST_IMAGE && self.images.insert(key) {
            self.image_bytes = self
                .image_bytes
                .saturating_add(streams::of_image(stream, LARGEST_IMAGE));
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.take_steps(clip.path.elements().len() as u64 + STEPS_PER_GROUP);
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {
        self.take_steps(STEPS_PER_GROUP);
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
