//! Draws pages, or regions of them, and encodes the pictures.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use hayro::hayro_interpret::{InterpreterSettings, InterpreterWarning, TransformExt};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::Affine;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::vello_cpu::{Pixmap, RasterizerSettings, RenderContext, Resources, TargetInit};
use hayro::{RenderCache, RenderSettings, render_into};
use image::RgbImage;

use super::selection::Selection;
use super::{STOPPED_THE_READER, markup};
use crate::content::{Image, Unusable};
use crate::media::cores::Queue;
use crate::media::document::{Delivered, Order};
use crate::media::image::encode_drawing;

/// The canvas, a few layers and masks, the pixels in RGB, and the file that they become.
const BYTES_PER_PIXEL: u64 = 24;

fn pixels(order: &Order) -> u64 {
    u64::from(order.size.0) * u64::from(order.size.1)
}

/// What is held while `order` is drawn.
pub(super) fn bytes(order: &Order) -> u64 {
    order
        .drawing_bytes
        .saturating_add(pixels(order) * BYTES_PER_PIXEL)
}

/// What is held of it afterwards. A page of text takes far less than a byte for each pixel.
pub(super) fn file_bytes(order: &Order) -> u64 {
    pixels(order).min(order.max_file_bytes as u64)
}

/// Sends the index and the picture of each order that it takes, for as long as somebody takes them.
pub(super) fn draw(
    selection: &Selection,
    orders: &Queue<impl Iterator<Item = (usize, Order)>>,
    pictures: &Sender<(usize, Result<Delivered, Unusable>)>,
) {
    let cache = RenderCache::new();
    let has_failed = Arc::new(AtomicBool::new(false));
    let flag = has_failed.clone();
    let settings = InterpreterSettings {
        warning_sink: Arc::new(move |warning| {
            flag.fetch_or(
                matches!(warning, InterpreterWarning::ImageDecodeFailure),
                Ordering::Relaxed,
            );
        }),
        ..InterpreterSettings::default()
    };
    while let Some((_, (index, order))) = orders.take() {
        let Some(selected) = selection
            .pages
            .iter()
            .find(|page| page.number == order.number)
        else {
            return;
        };
        let page = &selection.pdf.pages()[selected.stand_in];
        let picture = catch_unwind(AssertUnwindSafe(|| {
            encode(&render(page, &order, &cache, &settings), &order)
        }));
        let picture = picture.unwrap_or_else(|_| Err(STOPPED_THE_READER.to_owned()));
        let lacks_image = has_failed.swap(false, Ordering::Relaxed);
        let picture = picture.map(|image| Delivered { image, lacks_image });
        if pictures
            .send((index, picture.map_err(Unusable::Lasting)))
            .is_err()
        {
            return;
        }
    }
}

fn render<'a>(
    page: &'a Page<'a>,
    order: &Order,
    cache: &RenderCache<'a>,
    settings: &InterpreterSettings,
) -> Pixmap {
    let Order {
        page_size,
        region,
        size,
        ..
    } = *order;
    let scale = |to: (u32, u32), from: (f64, f64)| {
        Affine::scale_non_uniform(f64::from(to.0) / from.0, f64::from(to.1) / from.1)
    };
    let points = page.render_dimensions();
    let transform = scale(size, (region.width.into(), region.height.into()))
        * Affine::translate((-f64::from(region.x), -f64::from(region.y)))
        * scale(page_size, (points.0.into(), points.1.into()))
        * page.initial_transform(true).to_kurbo();

    // No page is drawn at more than a few thousand pixels a side.
    let mut context = RenderContext::new(size.0 as u16, size.1 as u16);
    render_into(
        page,
        cache,
        settings,
        &RenderSettings::default(),
        &mut context,
        transform,
    );
    markup::draw(page, transform, &mut context);
    context.flush();
    let mut canvas = Pixmap::new(context.width(), context.height());
    let on_white = RasterizerSettings {
        target_init: TargetInit::Clear(WHITE),
        ..RasterizerSettings::default()
    };
    context.render_with(&mut canvas, &mut Resources::default(), on_white);

    canvas
}

fn encode(canvas: &Pixmap, order: &Order) -> Result<Image, String> {
    let (width, height) = order.size;
    let opaque: &[[u8; 4]] = canvas.data_as_u8_slice().as_chunks().0;
    // Most pages have no colour. With one channel they stay lossless, where three would have to become a JPEG.
    if opaque.chunks(width as usize).all(is_grey) {
        let grey: Vec<u8> = opaque
            .iter()
            .map(|pixel| u32::from_le_bytes(*pixel) as u8)
            .collect();
        let png = Image::from_grey(width, height, &grey).map_err(|error| error.to_string())?;
        if png.data().len() <= order.max_file_bytes {
            return Ok(png);
        }
    }
    let mut rgb = RgbImage::new(width, height);
    for (to, [red, green, blue, _]) in rgb.as_chunks_mut::<3>().0.iter_mut().zip(opaque) {
        *to = [*red, *green, *blue];
    }
    encode_drawing(rgb, order.max_file_bytes)
}

/// It has no early exit, so that the compiler can test many pixels at once.
fn is_grey(row: &[[u8; 4]]) -> bool {
    let differences = row.iter().map(|pixel| {
        let channels = u32::from_le_bytes(*pixel);
        (channels ^ channels >> 8) & 0xFFFF
    });
    differences.fold(0, |all, one| all | one) == 0
}
