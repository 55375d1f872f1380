//! Draws SVG. Nothing outside the file is ever loaded, apart from the system's fonts.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::thread::{self, JoinHandle};

use image::RgbaImage;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{
    self, FontdbResolver, Group, ImageHrefResolver, Node, Options, Resolvers, Tree, fontdb,
};

use super::decode::{Decoded, check_pixels};
use crate::content::{Blob, Image, Target, Unusable};
use crate::sync::lock;
use crate::text::excerpt;

/// An icon is drawn at least this large, since vectors lose nothing by it.
const SMALLEST_SIDE: f32 = 512.0;
const MAX_CANVAS_PIXELS: f32 = 32e6;
const MAX_DEPTH: u32 = 200;
const STACK_BYTES: usize = 32 << 20;
/// Each keeps a core busy, so no more are started while there are this many.
const MAX_ABANDONED: usize = 4;

static ABANDONED: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

static FONTS: LazyLock<(FontdbResolver, bool)> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    // The generic families default to fonts of Windows, and text with no font is silently left out.
    let families: Vec<String> = fonts
        .faces()
        .filter_map(|face| Some(face.families.first()?.0.clone()))
        .collect();
    let pick = |wanted: &[&str]| {
        let preferred = wanted
            .iter()
            .find_map(|wanted| families.iter().find(|family| family == wanted));
        preferred
            .or(families.iter().min())
            .cloned()
            .unwrap_or_default()
    };
    fonts.set_serif_family(pick(&[
        "Times New Roman",
        "Liberation Serif",
        "DejaVu Serif",
        "Noto Serif",
    ]));
    fonts.set_sans_serif_family(pick(&[
        "Arial",
        "Liberation Sans",
        "DejaVu Sans",
        "Noto Sans",
    ]));
    fonts.set_monospace_family(pick(&[
        "Courier New",
        "Liberation Mono",
        "DejaVu Sans Mono",
        "Noto Sans Mono",
    ]));
    (FontdbResolver::new(move || fonts), !families.is_empty())
});

/// resvg cannot be interrupted, and it recurses once for each level, where running out of stack
/// cannot be caught. So it gets a thread of its own, which is left to finish if it takes too long.
pub(super) fn draw(svg: Blob, target: Target) -> Result<Decoded, Unusable> {
    if is_overrun() {
        let cause = "the host is still busy with SVGs that took too long to draw; return a PNG";
        return Err(Unusable::Passing(cause.to_owned()));
    }
    let (sender, drawn) = mpsc::channel();
    let thread = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(draw_here(&svg, &target))))
        .map_err(|_| {
            Unusable::Passing("the host has no thread to spare for drawing it".to_owned())
        })?;
    match drawn.recv_timeout(target.svg_timeout) {
        Ok(outcome) => outcome.map_err(Unusable::Lasting),
        Err(RecvTimeoutError::Disconnected) => {
            Err(Unusable::Lasting("the SVG could not be drawn".to_owned()))
        }
        Err(RecvTimeoutError::Timeout) => {
            lock(&ABANDONED).push(thread);
            Err(Unusable::Passing(format!(
                "drawing it takes over {:?}; use fewer filters and shapes, or return a PNG",
                target.svg_timeout
            )))
        }
    }
}

fn is_overrun() -> bool {
    let mut abandoned = lock(&ABANDONED);
    abandoned.retain(|thread| !thread.is_finished());
    abandoned.len() >= MAX_ABANDONED
}

/// How many canvases drawing `group` holds at once.
fn layers(group: &Group) -> usize {
    let inner = group.children().iter().filter_map(|node| {
        if let Node::Group(inner) = node {
            Some(layers(inner))
        } else {
            None
        }
    });
    usize::from(group.should_isolate()) + inner.max().unwrap_or(0)
}

fn draw_here(bytes: &[u8], target: &Target) -> Result<Decoded, String> {
    let (fonts, has_fonts) = &*FONTS;
    let has_left_out = std::sync::atomic::AtomicBool::new(false);
    let leave_out = || {
        has_left_out.store(true, std::sync::atomic::Ordering::Relaxed);
        None
    };
    let embedded = ImageHrefResolver::default_data_resolver();
    let image_href = ImageHrefResolver {
        resolve_string: Box::new(|_, _, _| leave_out()),
        resolve_data: Box::new(|mime_type, data, options, resolvers| {
            let size = Image::from_bytes(data.as_slice())
                .ok()
                .and_then(|image| image.dimensions());
            match size.map(|size| check_pixels(size, target.source_pixels)) {
                Some(Ok(())) => embedded(mime_type, data, options, resolvers),
                _ => leave_out(),
            }
        }),
    };
    let tree = Tree::from_data(
        bytes,
        &Options {
            max_depth: MAX_DEPTH,
            ..Options::default()
        },
        &Resolvers {
            image_href,
            font: fonts,
        },
    )
    .map_err(|error: usvg::Error| {
        format!(
            "the SVG is damaged, cut off or over {MAX_DEPTH} levels deep ({})",
            excerpt(&error.to_string(), 200)
        )
    })?;

    let (width, height) = (tree.size().width(), tree.size().height());
    let largest_canvas =
        MAX_CANVAS_PIXELS.min(target.source_pixels as f32) / layers(tree.root()).max(1) as f32;
    let scale = (SMALLEST_SIDE / width.max(height))
        .max(1.0)
        .min((largest_canvas / width / height).sqrt())
        .min(32_000.0 / width.max(height));
    let pixels = |length: f32| (length.round() as u32).max(1);
    let size = (pixels(width * scale), pixels(height * scale));
    let mut canvas = Pixmap::new(size.0, size.1).ok_or("the SVG has no usable size")?;
    resvg::render(
        &tree,
        Transform::from_scale(size.0 as f32 / width, size.1 as f32 / height),
        &mut canvas.as_mut(),
    );

    let remarks = [
        (
            has_left_out.into_inner(),
            "pictures that it links to, or embeds in a form that we don't draw, are left out",
        ),
        (
            !has_fonts && memchr::memmem::find(bytes, b"<text").is_some(),
            "its text is missing, because the host has no fonts",
        ),
    ];
    Ok(Decoded {
        pixels: RgbaImage::from_raw(size.0, size.1, canvas.take_demultiplied())
            .unwrap_or_default()
            .into(),
        reduction: 1,
        original: (pixels(width), pixels(height)),
        was_turned: false,
        remarks: remarks
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, remark)| remark.to_owned())
            .collect(),
    })
}
