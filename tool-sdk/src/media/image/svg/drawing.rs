//! From the text of an SVG to its pixels, claiming memory before each step.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use image::RgbaImage;
use image::metadata::Orientation;
use resvg::tiny_skia::Pixmap;
use resvg::usvg::{ImageHrefResolver, Options, Resolvers, Tree, roxmltree};

use super::fonts::Fonts;
use super::{canvases, expansion};
use crate::content::{Image, Target};
use crate::media::image::cost::{self, Purpose, area};
use crate::media::image::decode::{Decoded, check_pixels};
use crate::media::image::layout;
use crate::media::memory::{Halt, MEBIBYTE};
use crate::text::excerpt;

/// An icon is drawn at least this large, since vectors lose nothing by it.
const ICON_SIDE: f32 = 512.0;
const LARGEST_SIDE: f32 = 32_000.0;
/// A drawing with many layers is made smaller until they fit in this.
const MAX_CANVAS_BYTES: u64 = 192 * MEBIBYTE;
/// Below this, a note says more than the picture would.
const SMALLEST_USEFUL_SIDE: u32 = 256;
const MAX_DEPTH: u32 = 200;
/// An embedded picture is decoded, and then copied twice on its way to the canvas.
const BYTES_PER_EMBEDDED_PIXEL: u64 = 12;

/// Makes sure that the drawing may hold this many bytes in all.
type Claim<'a> = &'a dyn Fn(u64) -> Result<(), Halt>;

struct Parsed {
    tree: Tree,
    /// What the tree holds, with the largest of its embedded pictures once that is decoded.
    bytes: u64,
    remarks: Vec<String>,
}

pub(super) fn draw(
    file: &[u8],
    target: &Target,
    purpose: Purpose,
    claim: Claim<'_>,
) -> Result<Decoded, Halt> {
    let Parsed {
        tree,
        bytes,
        remarks,
    } = parse(file, target, claim)?;
    let wanted = wanted_size(&tree, target, purpose);
    let (size, canvas_bytes) = affordable_size(&tree, wanted)?;
    let original = scaled(&tree, 1.0);
    let on_canvas = match purpose {
        Purpose::Crop(region) => match region.within(original) {
            Some(region) => Purpose::Crop(region.scaled(original, size)),
            None => Purpose::Fit,
        },
        other => other,
    };
    claim(bytes.saturating_add(canvas_bytes + cost::of_finishing(size, on_canvas, target)))?;

    let mut canvas =
        Pixmap::new(size.0, size.1).ok_or_else(|| "the SVG has no usable size".to_owned())?;
    resvg::render(&tree, canvases::scaling(&tree, size), &mut canvas.as_mut());
    let pixels = RgbaImage::from_raw(size.0, size.1, canvas.take_demultiplied());
    Ok(Decoded {
        pixels: pixels.unwrap_or_default().into(),
        orientation: Orientation::NoTransforms,
        reduced: None,
        profile: None,
        original,
        remarks,
    })
}

fn parse(file: &[u8], target: &Target, claim: Claim<'_>) -> Result<Parsed, Halt> {
    let damaged = |error: &dyn std::error::Error| {
        let cause = excerpt(&error.to_string(), 200);
        format!("the SVG is damaged, cut off or over {MAX_DEPTH} levels deep ({cause})")
    };
    let text = std::str::from_utf8(file).map_err(|error| damaged(&error))?;
    let xml_bytes = expansion::of_text(text);
    claim(xml_bytes)?;
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        ..Default::default()
    };
    let xml =
        roxmltree::Document::parse_with_options(text, options).map_err(|error| damaged(&error))?;
    let bytes = xml_bytes.saturating_add(expansion::of_document(&xml));
    claim(bytes)?;

    let has_left_out = AtomicBool::new(false);
    let largest_embedded = AtomicU64::new(0);
    let leave_out = || {
        has_left_out.store(true, Ordering::Relaxed);
        None
    };
    let embedded = ImageHrefResolver::default_data_resolver();
    let image_href = ImageHrefResolver {
        resolve_string: Box::new(|_, _, _| leave_out()),
        resolve_data: Box::new(|mime_type, data, options, resolvers| {
            let size = Image::from_bytes(data.as_slice())
                .ok()
                .and_then(|image| image.dimensions());
            let Some(size) = size.filter(|size| check_pixels(*size, target.source_pixels).is_ok())
            else {
                return leave_out();
            };
            let bytes = area(size).saturating_mul(BYTES_PER_EMBEDDED_PIXEL);
            largest_embedded.fetch_max(
                bytes.saturating_add(cost::of_opening(0, size)),
                Ordering::Relaxed,
            );
            embedded(mime_type, data, options, resolvers)
        }),
    };
    let fonts = Fonts::default();
    let options = Options {
        max_depth: MAX_DEPTH,
        ..Options::default()
    };
    let tree = Tree::from_xmltree(
        &xml,
        &options,
        &Resolvers {
            image_href,
            font: &fonts,
        },
    )
    .map_err(|error| damaged(&error))?;

    let left_out =
        "pictures that it links to, or embeds in a form that we don't draw, are left out";
    let remarks = [
        has_left_out.into_inner().then_some(left_out),
        fonts.remark(),
    ];
    Ok(Parsed {
        tree,
        bytes: bytes.saturating_add(largest_embedded.into_inner()),
        remarks: remarks.into_iter().flatten().map(str::to_owned).collect(),
    })
}

fn scaled(tree: &Tree, scale: f32) -> (u32, u32) {
    let pixels = |length: f32| ((length * scale).round() as u32).max(1);
    (pixels(tree.size().width()), pixels(tree.size().height()))
}

/// For the model it is drawn at the size that it is sent at, and for a region at its own.
fn wanted_size(tree: &Tree, target: &Target, purpose: Purpose) -> (u32, u32) {
    let (width, height) = (tree.size().width(), tree.size().height());
    let most_pixels = target.source_pixels as f32;
    let scale = (ICON_SIDE / width.max(height))
        .max(1.0)
        .min((most_pixels / width / height).sqrt())
        .min(LARGEST_SIDE / width.max(height));
    match purpose {
        Purpose::Fit => layout::plan(scaled(tree, scale), target).size,
        Purpose::Crop(_) | Purpose::Frames => scaled(tree, scale),
    }
}

/// The largest size up to `wanted` whose canvases are within the limit, and what they take.
fn affordable_size(tree: &Tree, wanted: (u32, u32)) -> Result<((u32, u32), u64), String> {
    let mut size = wanted;
    loop {
        let bytes = canvases::bytes(tree, size);
        if bytes <= MAX_CANVAS_BYTES {
            return Ok((size, bytes));
        }
        size = ((size.0 * 4 / 5).max(1), (size.1 * 4 / 5).max(1));
        if size.0.max(size.1) < SMALLEST_USEFUL_SIDE {
            return Err("its layers, filters and patterns would take too much memory at any useful size; use fewer or smaller ones, or return a PNG".to_owned());
        }
    }
}
