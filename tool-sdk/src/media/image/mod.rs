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

use crate::content::{Image, Region, Target};
use crate::sync::blocking;
use crate::text::Size;
use decode::Detail;
use encode::Style;

pub use sent::SentImage;

/// Why an image cannot be used, as a clause for a note.
pub(crate) type Cause = Arc<str>;

/// Bounds the memory of all decoding in the process, in megapixels. A larger image runs alone.
const MEGAPIXELS_AT_ONCE: u32 = 200;
static DECODING: Semaphore = Semaphore::const_new(MEGAPIXELS_AT_ONCE as usize);

pub(crate) struct Fitted {
    /// The size of the original once upright, which is the space that regions are in.
    pub original: (u32, u32),
    /// Empty where the original goes as it is: it is cached on the original, so must not hold it.
    pieces: Vec<(Image, Region)>,
    pub changes: Vec<String>,
    /// What the model has to be told, because the picture differs from the file.
    pub remarks: Vec<String>,
}

impl Fitted {
    pub(crate) fn is_unchanged(&self) -> bool {
        self.pieces.is_empty()
    }

    /// What goes out for `original`, each with the region that it shows.
    pub(crate) fn pieces(&self, original: &Image) -> Vec<(Image, Region)> {
        if self.is_unchanged() {
            vec![(original.clone(), Region::whole(self.original))]
        } else {
            self.pieces.clone()
        }
    }
}

/// Fits `image`, once per target for as long as its bytes are in use.
pub(crate) async fn fit(image: &Image, target: Target) -> Result<Arc<Fitted>, Cause> {
    if let Some(known) = image.data().recall(&target) {
        return known;
    }
    let fitted = with_pixels(image, move |image| fit_now(image, &target).map(Arc::new)).await;
    image.data().remember(target, fitted.clone());
    fitted
}

/// Checks, without decoding, that the file is whole.
pub(crate) async fn verify(image: &Image) -> Result<(), Cause> {
    #[derive(PartialEq)]
    struct Verified;
    if let Some(known) = image.data().recall(&Verified) {
        return known;
    }
    let copy = image.clone();
    let verdict: Result<(), Cause> = blocking(move || {
        copy.data().id();
        structure::inspect(&copy).map(drop).map_err(Cause::from)
    })
    .await;
    image.data().remember(Verified, verdict.clone());
    verdict
}

/// Judges an image by its size and header alone.
pub(crate) fn admit(image: &Image, max_bytes: usize, max_pixels: u64) -> Result<(), String> {
    let size = image.data().len();
    if size > max_bytes {
        return Err(format!(
            "it is {}, and the limit is {}; make it smaller",
            Size(size),
            Size(max_bytes)
        ));
    }
    image.dimensions().map_or(Ok(()), |dimensions| {
        decode::check_pixels(dimensions, max_pixels)
    })
}

/// A region of the upright image at full resolution, and that region clipped to its edges.
pub(crate) async fn crop(
    image: &Image,
    region: Region,
    target: Target,
) -> Result<(Image, Region), Cause> {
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
    work: impl FnOnce(&Image) -> Result<T, String> + Send + 'static,
) -> Result<T, Cause> {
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
        debug_hint::if_slow(|| catch_unwind(AssertUnwindSafe(|| work(&image))))
            .unwrap_or_else(|_| Err("it is damaged in a way that stopped the decoder".to_owned()))
    })
    .await
    .map_err(Cause::from)
}

fn fit_now(image: &Image, target: &Target) -> Result<Fitted, String> {
    let structure = structure::inspect(image)?;
    let legal_size = image.dimensions().filter(|size| {
        structure.is_plain && image.data().len() <= target.bytes && layout::allows(target, *size)
    });
    let unchanged = |original| {
        Ok(Fitted {
            original,
            pieces: Vec::new(),
            changes: Vec::new(),
            remarks: Vec::new(),
        })
    };
    if let (Some(size), false) = (legal_size, structure.may_be_transparent) {
        return unchanged(size);
    }

    let decoded = decode::decode(image, target, Detail::ForTarget)?;
    let (original, mut remarks) = (decoded.original, decoded.remarks);
    let (pixels, background) = flatten::flatten(decoded.pixels);
    if let (Some(size), None) = (legal_size, background) {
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
        pieces,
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
