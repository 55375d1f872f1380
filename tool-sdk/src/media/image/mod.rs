//! Turns any image into PNGs or JPEGs within a target's limits, or says why it cannot.

mod debug_hint;
mod decode;
mod encode;
mod flatten;
mod layout;
mod reduced;
mod sent;
mod structure;
#[cfg(feature = "svg")]
mod svg;
mod tiff;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use fast_image_resize::Resizer;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use image::RgbImage;
use tokio::sync::Semaphore;

use crate::content::{Blob, Fit, Fitted, Image, Pixels, Region, Target, Unusable};
use crate::sync::blocking;
use crate::text::Size;
use decode::Detail;
use encode::Style;

pub use sent::SentImage;

/// Bounds the memory of all decoding in the process, in megapixels. A larger image runs alone.
const MEGAPIXELS_AT_ONCE: u32 = 200;
static DECODING: Semaphore = Semaphore::const_new(MEGAPIXELS_AT_ONCE as usize);

/// Fits `image`, once per target for as long as its bytes are in use.
pub(crate) async fn fit(image: &Image, target: Target) -> Fit {
    let forms = image.data().forms();
    if let Some(known) = forms.get(target) {
        return known;
    }
    let fit = with_pixels(image, move |image| fit_now(image, &target).map(Arc::new)).await;
    forms.keep(target, &fit);
    fit
}

/// Checks, without decoding, that the file is whole.
pub(crate) async fn verify(image: &Image) -> Result<(), String> {
    if let Some(known) = image.data().forms().verdict.get() {
        return known.clone();
    }
    let image = image.clone();
    blocking(move || {
        // Whoever verifies an image needs its id next, and hashing is slow too.
        image.data().id();
        let verdict = &image.data().forms().verdict;
        verdict
            .get_or_init(|| structure::inspect(&image).map(drop))
            .clone()
    })
    .await
}

/// The image in `data`, if its size and its header are within the limits.
pub(crate) fn admit(data: &Blob, max_bytes: usize, max_pixels: u64) -> Result<Image, String> {
    let image = Image::from_bytes(data.clone()).map_err(|error| error.to_string())?;
    let size = image.data().len();
    if size > max_bytes {
        return Err(format!(
            "it is {}, and the limit is {}; make it smaller",
            Size(size),
            Size(max_bytes)
        ));
    }
    if let Some(dimensions) = image.dimensions() {
        decode::check_pixels(dimensions, max_pixels)?;
    }
    Ok(image)
}

/// A region of the upright image at full resolution, and that region clipped to its edges.
pub(crate) async fn crop(
    image: &Image,
    region: Region,
    target: Target,
) -> Result<(Image, Region), Unusable> {
    with_pixels(image, move |image| {
        let decoded = decode::decode(image, &target, Detail::Full)?;
        let (width, height) = decoded.original;
        let region = region.within(decoded.original).ok_or_else(|| {
            format!("the region lies outside the image, which is {width}x{height}")
        })?;
        let drawn = region.scaled(
            decoded.original,
            (decoded.pixels.width(), decoded.pixels.height()),
        );
        let (pixels, _) = flatten::flatten(decoded.pixels.crop_imm(
            drawn.x,
            drawn.y,
            drawn.width,
            drawn.height,
        ));
        Ok((encode_within(pixels, Style::Artwork, usize::MAX)?, region))
    })
    .await
}

async fn with_pixels<T: Send + 'static>(
    image: &Image,
    work: impl FnOnce(&Image) -> Result<T, Unusable> + Send + 'static,
) -> Result<T, Unusable> {
    let pixels = image
        .dimensions()
        .map_or(0, |(width, height)| u64::from(width) * u64::from(height));
    let permit = DECODING
        .acquire_many((pixels / 1_000_000).clamp(4, MEGAPIXELS_AT_ONCE.into()) as u32)
        .await;
    let image = image.clone();
    blocking(move || {
        let _permit = permit;
        image.data().id();
        debug_hint::if_slow(|| catch_unwind(AssertUnwindSafe(|| work(&image)))).unwrap_or_else(
            |_| {
                Err(Unusable::Lasting(
                    "it is damaged in a way that stopped the decoder".to_owned(),
                ))
            },
        )
    })
    .await
}

fn fit_now(image: &Image, target: &Target) -> Result<Fitted, Unusable> {
    let structure = structure::inspect(image)?;
    let legal_size = image.dimensions().filter(|size| {
        structure.is_plain && image.data().len() <= target.bytes && layout::allows(target, *size)
    });
    let unchanged = |original| {
        Ok(Fitted {
            original,
            pixels: Pixels::Original,
            changes: Vec::new(),
            remarks: Vec::new(),
        })
    };
    if let Some(size) = legal_size
        && !structure.may_be_transparent
    {
        return unchanged(size);
    }

    let decoded = decode::decode(image, target, Detail::ForTarget)?;
    let (original, mut remarks) = (decoded.original, decoded.remarks);
    let (pixels, background) = flatten::flatten(decoded.pixels);
    if let Some(size) = legal_size
        && background.is_none()
    {
        return unchanged(size);
    }
    remarks.extend(
        structure
            .has_more_frames
            .then(|| "only its first frame is shown".to_owned()),
    );
    remarks.extend(background.map(|colour| format!("its transparent areas are shown {colour}")));

    let style = Style::of(&pixels, structure.is_lossy);
    let layout = layout::plan(
        (
            pixels.width() * decoded.reduction,
            pixels.height() * decoded.reduction,
        ),
        target,
    );
    let mut pixels = resize(pixels, layout.size)?;
    let max_bytes = target.bytes.min(target.total_bytes / layout.tiles.len());
    let mut pieces = Vec::new();
    for tile in &layout.tiles {
        let piece = if layout.tiles.len() == 1 {
            std::mem::take(&mut pixels)
        } else {
            cut(&pixels, *tile)
        };
        pieces.push((
            encode_within(piece, style, max_bytes)?,
            tile.scaled(layout.size, original),
        ));
    }

    let mut changes: Vec<String> = decoded
        .was_turned
        .then(|| "turned upright".to_owned())
        .into_iter()
        .collect();
    if let Some((first, _)) = pieces.first() {
        let (width, height) = first.dimensions().unwrap_or_default();
        if pieces.len() > 1 {
            changes.push(format!(
                "cut into {} tiles of {width}x{height}",
                pieces.len()
            ));
        } else if (width, height) != original {
            changes.push(format!(
                "scaled from {}x{} to {width}x{height}",
                original.0, original.1
            ));
        }
        changes.push(format!("encoded as {}", first.mime_type()));
    }
    Ok(Fitted {
        original,
        pixels: Pixels::Redrawn(pieces),
        changes,
        remarks,
    })
}

fn cut(pixels: &RgbImage, tile: Region) -> RgbImage {
    let (start, length) = (tile.x as usize * 3, tile.width as usize * 3);
    let rows = pixels
        .chunks_exact(pixels.width() as usize * 3)
        .skip(tile.y as usize)
        .take(tile.height as usize);
    let bytes = rows
        .map(|row| &row[start..start + length])
        .collect::<Vec<&[u8]>>()
        .concat();
    RgbImage::from_raw(tile.width, tile.height, bytes).unwrap_or_default()
}

fn encode_within(mut pixels: RgbImage, style: Style, max_bytes: usize) -> Result<Image, String> {
    loop {
        if let Some(image) = encode::encode(&pixels, style, max_bytes)? {
            return Ok(image);
        }
        let (width, height) = pixels.dimensions();
        if width.max(height) <= 8 {
            return Err(format!(
                "no form of it fits in {}; raise the limit on an image's bytes",
                Size(max_bytes)
            ));
        }
        pixels = resize(pixels, ((width * 3 / 4).max(1), (height * 3 / 4).max(1)))?;
    }
}

/// Lanczos3, the resizer's default. Its untyped API would compile every kind of pixel into this crate.
fn resize(pixels: RgbImage, (width, height): (u32, u32)) -> Result<RgbImage, String> {
    if pixels.dimensions() == (width, height) {
        return Ok(pixels);
    }
    let failed = |error: &dyn std::error::Error| format!("it cannot be resized: {error}");
    let source = TypedImageRef::<U8x3>::from_buffer(pixels.width(), pixels.height(), &pixels)
        .map_err(|error| failed(&error))?;
    let mut resized = RgbImage::new(width, height);
    let mut canvas = TypedImage::<U8x3>::from_buffer(width, height, &mut resized)
        .map_err(|error| failed(&error))?;
    Resizer::new()
        .resize_typed(&source, &mut canvas, None)
        .map_err(|error| failed(&error))?;
    Ok(resized)
}
