//! The work on pixels: fitting a whole image, and cutting a region out of one.

use std::sync::Arc;

use fast_image_resize::Resizer;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use image::RgbImage;
use image::metadata::Orientation;

use super::cost::Purpose;
use super::encode::{self, Style};
use super::{colour, decode, flatten, frames, layout, structure, turn};
use crate::content::{Fitted, Image, Pixels, Region, Target};
use crate::media::memory::{Halt, Memory};
use crate::text::Size;

pub(super) fn fit(image: &Image, target: &Target, memory: &Arc<Memory>) -> Result<Fitted, Halt> {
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

    let decoded = decode::decode(image, &structure, target, Purpose::Fit, memory)?;
    let (original, orientation) = (decoded.original, decoded.orientation);
    let (pixels, background) = flatten::flatten(decoded.pixels);
    if let Some(size) = legal_size
        && background.is_none()
    {
        return unchanged(size);
    }
    let mut remarks = decoded.remarks;
    remarks.extend(background.map(|colour| format!("its transparent areas are shown {colour}")));

    let style = Style::of(&pixels, structure.is_lossy);
    let full_size = (
        pixels.width() * decoded.reduction,
        pixels.height() * decoded.reduction,
    );
    let layout = layout::plan(turn::size(full_size, orientation), target);
    let pixels = resize(pixels, turn::size(layout.size, orientation))?;
    let mut pixels = turn::upright(pixels, orientation);
    let was_recoloured = colour::to_srgb(&mut pixels, decoded.profile.as_ref());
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
    let mut changes = changes(original, orientation, &pieces);
    if was_recoloured {
        changes.push("its colours converted to sRGB".to_owned());
    }
    Ok(Fitted {
        original,
        changes,
        pixels: Pixels::Redrawn(pieces),
        remarks,
    })
}

fn changes(
    original: (u32, u32),
    orientation: Orientation,
    pieces: &[(Image, Region)],
) -> Vec<String> {
    let mut changes = Vec::new();
    if orientation != Orientation::NoTransforms {
        changes.push("turned upright".to_owned());
    }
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
    changes
}

pub(super) fn crop(
    image: &Image,
    region: Region,
    target: &Target,
    memory: &Arc<Memory>,
) -> Result<(Image, Region), Halt> {
    let structure = structure::inspect(image)?;
    let decoded = decode::decode(image, &structure, target, Purpose::Crop(region), memory)?;
    let (original, orientation) = (decoded.original, decoded.orientation);
    let region = region.within(original).ok_or_else(|| {
        format!(
            "the region lies outside the image, which is {}x{}",
            original.0, original.1
        )
    })?;
    let drawn = turn::size(
        (decoded.pixels.width(), decoded.pixels.height()),
        orientation,
    );
    let stored = turn::stored_region(region.scaled(original, drawn), drawn, orientation);
    let piece = decoded
        .pixels
        .crop_imm(stored.x, stored.y, stored.width, stored.height);
    drop(decoded.pixels);
    let (piece, _) = flatten::flatten(piece);
    let mut piece = turn::upright(piece, orientation);
    colour::to_srgb(&mut piece, decoded.profile.as_ref());
    Ok((encode_within(piece, Style::Artwork, usize::MAX)?, region))
}

/// The frames or pages with these numbers, each as a picture of its own.
pub(super) fn single_frames(
    image: &Image,
    numbers: &[usize],
    target: &Target,
    memory: &Memory,
) -> Result<Vec<Image>, Halt> {
    let structure = structure::inspect(image)?;
    let reachable = frames::reachable(image, &structure, target);
    if structure.frames < 2 {
        return Err("it is a single picture, so leave `pages` out"
            .to_owned()
            .into());
    }
    if numbers.iter().any(|number| *number > reachable) {
        return Err(format!("it has only {reachable} that can be shown").into());
    }
    let indexes: Vec<usize> = numbers.iter().map(|number| number - 1).collect();
    let mut pictures = Vec::new();
    frames::each(image, &structure, &indexes, (target, memory), |_, frame| {
        let (pixels, _) = flatten::flatten(frame);
        let size = size_within(pixels.dimensions(), target);
        pictures.push(encode_drawing(resize(pixels, size)?, target.bytes)?);
        Ok(())
    })?;
    Ok(pictures)
}

/// The largest size of this shape, up to `size`, that goes to the model in one piece.
pub(crate) fn size_within(size: (u32, u32), target: &Target) -> (u32, u32) {
    layout::plan(
        size,
        &Target {
            tiles: 1,
            ..*target
        },
    )
    .size
}

/// For pixels that have never been through a lossy format.
pub(in crate::media) fn encode_drawing(
    pixels: RgbImage,
    max_bytes: usize,
) -> Result<Image, String> {
    let style = Style::of(&pixels, false);
    encode_within(pixels, style, max_bytes)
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
pub(super) fn resize(pixels: RgbImage, (width, height): (u32, u32)) -> Result<RgbImage, String> {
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
