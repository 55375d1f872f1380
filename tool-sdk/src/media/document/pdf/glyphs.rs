//! Goes through a page's instructions without drawing, and notes its glyphs and what drawing would take.

use std::collections::HashSet;

use hayro::hayro_interpret::font::{Glyph as PdfGlyph, GlyphRun, PositionedGlyph};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::pattern::Pattern;
use hayro::hayro_interpret::shading::ShadingType;
use hayro::hayro_interpret::{
    BlendMode, CacheKey, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, Paint, RenderContent, SoftMask, TransformExt, interpret,
    interpret_page,
};
use hayro::hayro_syntax::content::TypedIter;
use hayro::kurbo::{Affine, BezPath, Point, Rect, Vec2};

use super::ink::Ink;
use super::source::PageSource;
use super::streams;
use crate::media::memory::MEBIBYTE;

/// A step is one segment of a path. Forms that draw each other can multiply them without end.
const MOST_STEPS: u64 = 8_000_000;
const STEPS_PER_GLYPH: u64 = 8;
const STEPS_PER_GROUP: u64 = 16;
/// What the renderer keeps of a clip or a group until the page is done.
const BYTES_PER_GROUP: u64 = 800;
/// Measuring an image stops here, as it is then refused anyway.
const LARGEST_IMAGE: u64 = 1024 * MEBIBYTE;
const MOST_SAMPLES: usize = 64;
/// The share of a page's height that its header or its footer may take.
const MARGIN: f64 = 0.08;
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
    /// Whether it has images, shapes, formulas, or signs whose meaning the file does not give.
    pub has_more_than_letters: bool,
    pub lacks_font: bool,
    /// What drawing it takes at any size, and what it takes besides at its usual size.
    pub drawing_bytes: u64,
    pub scaling_bytes: u64,
}

/// It keeps only the first `most_glyphs`. `size` is that of the page's picture.
pub(super) fn collect<'a>(
    page: &PageSource<'a>,
    size: (u32, u32),
    cache: &InterpreterCache<'a>,
    most_glyphs: usize,
) -> PageMarks {
    let frame = page.frame;
    let (width, height) = frame.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let mut collector = Collector {
        bounds,
        pixels_per_point: f64::from(size.0.max(size.1)) / f64::from(width.max(height)),
        ink: Ink::on_page_of(size),
        most_glyphs,
        ..Collector::default()
    };
    let context = || {
        let settings = InterpreterSettings {
            render_content: RenderContent::ANNOTATIONS,
            ..InterpreterSettings::default()
        };
        Context::new(
            frame.initial_transform(true).to_kurbo(),
            bounds,
            cache,
            frame.xref(),
            settings,
        )
    };
    interpret(
        TypedIter::new(&page.content()),
        &page.resources,
        &mut context(),
        &mut collector,
    );
    let of_page = std::mem::take(&mut collector.glyphs);
    interpret_page(frame, &mut context(), &mut collector);
    let of_annotations = collector.glyphs;
    PageMarks {
        of_page,
        of_annotations,
        glyph_count: collector.glyph_count,
        has_ink: collector.has_ink,
        has_more_than_letters: collector.has_more_than_letters,
        lacks_font: collector.shapeless_samples * 2 > collector.samples,
        drawing_bytes: (collector.groups * BYTES_PER_GROUP)
            .saturating_add(collector.ink.fixed_bytes())
            .saturating_add(collector.image_bytes),
        scaling_bytes: collector.ink.scaling_bytes(),
    }
}

#[derive(Default)]
struct Collector {
    bounds: Rect,
    pixels_per_point: f64,
    ink: Ink,
    groups: u64,
    glyphs: Vec<Glyph>,
    glyph_count: usize,
    most_glyphs: usize,
    has_ink: bool,
    has_more_than_letters: bool,
    /// How many glyphs outside the standard fonts were looked at, and how many of them had no shape.
    samples: usize,
    shapeless_samples: usize,
    steps: u64,
    /// The images, soft masks and patterns that have been looked into.
    known: HashSet<u128>,
    /// All of them, as the renderer holds each until the page is done.
    image_bytes: u64,
}

impl Collector {
    /// A font that is only named is replaced by a standard one, which has Latin letters and no others.
    fn examine(&mut self, glyph: &PdfGlyph<'_>) {
        let letter = match glyph.as_unicode() {
            Some(BfString::Char(letter)) => Some(letter),
            Some(BfString::String(text)) => text.chars().next(),
            None => None,
        };
        let is_mathematical =
            |letter: char| matches!(letter, '\u{2200}'..='\u{22ff}' | '\u{1d400}'..='\u{1d7ff}');
        self.has_more_than_letters |= letter.is_none_or(is_mathematical);
        let is_unusual = letter.is_none_or(|letter| letter > '\u{24f}' && letter.is_alphabetic());
        if let PdfGlyph::Outline(glyph) = glyph
            && is_unusual
            && self.samples < MOST_SAMPLES
        {
            self.samples += 1;
            self.shapeless_samples += usize::from(glyph.outline().is_empty());
        }
    }

    /// Whether `area` is the page's background, or a rule of its header or footer.
    fn is_decoration(&self, area: Rect) -> bool {
        let height = self.bounds.height();
        let is_in_margin = area.y1 < height * MARGIN || area.y0 > height * (1.0 - MARGIN);
        is_in_margin || area.inflate(1.0, 1.0).contains_rect(self.bounds)
    }

    /// Counts what `draw` takes, though its letters are not the page's text.
    fn without_text(&mut self, draw: impl FnOnce(&mut Self)) {
        let (kept, counted) = (self.glyphs.len(), self.glyph_count);
        draw(self);
        self.glyphs.truncate(kept);
        self.glyph_count = counted;
    }

    fn add_mask(&mut self, mask: Option<&SoftMask<'_>>) {
        if let Some(mask) = mask.filter(|mask| self.known.insert(mask.cache_key())) {
            self.ink.add_mask();
            self.without_text(|collector| mask.interpret(collector));
        }
    }

    /// `area` is the part of the page that it is painted on.
    fn add_paint(&mut self, props: &DrawProps<'_>, area: impl FnOnce() -> Rect) {
        self.add_mask(props.soft_mask.as_ref());
        let Paint::Pattern(pattern) = &props.paint else {
            return;
        };
        let mut points = area().intersect(self.bounds).area();
        match &**pattern {
            // A gradient is worked out as it is drawn.
            Pattern::Shading(shaded)
                if matches!(
                    *shaded.shading.shading_type,
                    ShadingType::RadialAxial { .. }
                ) =>
            {
                return;
            }
            Pattern::Shading(_) => {}
            Pattern::Tiling(tiling) => {
                points = points.min(
                    (f64::from(tiling.x_step * tiling.y_step) * tiling.matrix.determinant()).abs(),
                );
                if self.known.insert(tiling.cache_key()) {
                    self.without_text(|collector| {
                        _ = tiling.interpret(collector, tiling.matrix, false)
                    });
                }
            }
        }
        self.ink.add_bitmap(points * self.pixels_per_point.powi(2));
    }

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
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        self.take_steps(run.glyphs().len() as u64 * STEPS_PER_GLYPH);
        self.has_ink = true;
        let page = self.bounds;
        self.add_paint(&props, || page);
        if !matches!(mode, DrawMode::Invisible) {
            run.glyphs().iter().for_each(|glyph| self.examine(glyph));
        }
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
            self.ink.add_glyph(glyph.size * self.pixels_per_point);
            if self.glyph_count <= self.most_glyphs {
                self.glyphs.push(glyph);
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.take_steps(path.elements().len() as u64 + 1);
        self.ink.add_path(
            path,
            props.transform.then_scale(self.pixels_per_point),
            Some(mode),
        );
        self.has_ink = true;
        self.add_paint(&props, || {
            props.transform.transform_rect_bbox(path.control_box())
        });
        let is_simple = path.elements().len() <= 6;
        self.has_more_than_letters |= !(is_simple
            && self.is_decoration(props.transform.transform_rect_bbox(path.control_box())));
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.take_steps(STEPS_PER_GROUP);
        (self.has_ink, self.has_more_than_letters) = (true, true);
        let (key, stream) = match &image {
            Image::Stencil(stencil) => (stencil.cache_key(), stencil.stream()),
            Image::Raster(raster) => (raster.cache_key(), raster.stream()),
        };
        self.add_mask(props.soft_mask.as_ref());
        if !self.known.insert(key) {
            // Each further use has a copy of its own, which is shrunk but never enlarged.
            let scale = props.transform.determinant().abs() * self.pixels_per_point.powi(2);
            self.ink
                .add_bitmap(streams::pixel_count(stream.dict()) as f64 * scale.min(1.0));
        } else if self.image_bytes <= LARGEST_IMAGE {
            self.image_bytes = self
                .image_bytes
                .saturating_add(streams::of_image(stream, LARGEST_IMAGE));
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.take_steps(clip.path.elements().len() as u64 + STEPS_PER_GROUP);
        self.ink
            .add_path(&clip.path, Affine::scale(self.pixels_per_point), None);
        self.groups += 1;
    }

    fn push_transparency_group(&mut self, _: f32, mask: Option<SoftMask<'a>>, _: BlendMode) {
        self.add_mask(mask.as_ref());
        self.take_steps(STEPS_PER_GROUP);
        self.groups += 1;
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
