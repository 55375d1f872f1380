//! The work on pixels: fitting a whole image, and cutting a region out of one.

use std::sync::Arc;

use image::metadata::Orientation;
use image::{ColorType, RgbImage};

use tool_sdk_codecs::style::Style;

use super::colour::Recolouring;
use super::cost::{self, Purpose};
use super::encode::{encode_within, style_of};
use super::resize::{resize, source, tile_of};
use super::{bands, decode, flatten, frames, layout, photograph, structure, turn};
use crate::content::{Fitted, Image, MimeType, Pixels, Region, Target};
use crate::media::cores;
use crate::media::memory::{Halt, Memory};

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

    if structure.is_plain
        && let Some(fitted) = fit_tall_screenshot(image, target, memory)?
    {
        return Ok(fitted);
    }

    if let Some(fitted) = photograph::fit(image, &structure, target, memory)? {
        let pieces = vec![(fitted.picture, Region::whole(fitted.original))];
        return Ok(Fitted {
            original: fitted.original,
            changes: changes(
                fitted.original,
                fitted.orientation,
                fitted.was_recoloured,
                &pieces,
            ),
            pixels: Pixels::Redrawn(pieces),
            remarks: Vec::new(),
        });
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

    let (full_size, style) = match decoded.reduced {
        Some(reduced) => (reduced.size, reduced.style),
        None => (pixels.dimensions(), style_of(&pixels, structure.is_lossy)),
    };
    let layout = layout::plan(turn::size(full_size, orientation), target);
    let max_bytes = layout.max_bytes_of_a_tile(target);
    let recolouring = Recolouring::of(decoded.profile.as_ref());
    let finish = |mut piece: RgbImage, tile: Region| -> Result<(Image, Region), String> {
        if let Some(recolouring) = &recolouring {
            recolouring.apply(&mut piece);
        }
        Ok((
            encode_within(piece, style, max_bytes)?,
            tile.scaled(layout.size, original),
        ))
    };
    // Tiles are resized each on its own, unless the picture has to be turned first.
    let mut pixels = if layout.tiles.len() > 1 && orientation == Orientation::NoTransforms {
        pixels
    } else {
        turn::upright(
            resize(pixels, turn::size(layout.size, orientation))?,
            orientation,
        )
    };
    let pieces: Vec<(Image, Region)> = match layout.tiles[..] {
        [whole] => vec![finish(pixels, whole)?],
        _ => {
            let source = source(&mut pixels)?;
            let make = |tile: &Region| finish(tile_of(&source, layout.size, *tile)?, *tile);
            cores::map(layout.tiles.iter(), make)
                .into_iter()
                .collect::<Result<_, _>>()?
        }
    };
    let changes = changes(original, orientation, recolouring.is_some(), &pieces);
    Ok(Fitted {
        original,
        changes,
        pixels: Pixels::Redrawn(pieces),
        remarks,
    })
}

/// The quick way for a PNG of a whole web page. `None` for any image that it does not suit.
fn fit_tall_screenshot(
    image: &Image,
    target: &Target,
    memory: &Memory,
) -> Result<Option<Fitted>, Halt> {
    let size @ (width, height) = image.dimensions().unwrap_or_default();
    if *image.mime_type() != MimeType::PNG || width >= height {
        return Ok(None);
    }
    let layout = layout::plan(size, target);
    if layout.tiles.len() == 1 {
        return Ok(None);
    }
    decode::check_pixels(size, target.source_pixels)?;
    // The decoder holds one tile's source rows, and each thread a copy of those of another.
    let copies = cores::threads_for(layout.tiles.len()) as u32 + 1;
    let rows = height
        .div_ceil(layout.tiles.len() as u32)
        .saturating_mul(copies)
        .saturating_add(height / 8);
    let bytes = cost::of_opening(image.data().len(), size)
        .saturating_add(cost::of_decoding((width, rows), ColorType::Rgb8, 0))
        .saturating_add(cost::of_finishing(size, Purpose::Fit, target));
    memory.claim(bytes, || format!("decoding its {width}x{height} pixels"))?;

    let Some(tiles) = bands::tiles(
        image.data(),
        width,
        &layout,
        layout.max_bytes_of_a_tile(target),
    ) else {
        return Ok(None);
    };
    let regions = layout
        .tiles
        .iter()
        .map(|tile| tile.scaled(layout.size, size));
    let pieces: Vec<(Image, Region)> = tiles.into_iter().zip(regions).collect();
    Ok(Some(Fitted {
        original: size,
        changes: changes(size, Orientation::NoTransforms, false, &pieces),
        pixels: Pixels::Redrawn(pieces),
        remarks: Vec::new(),
    }))
}

fn changes(
    original: (u32, u32),
    orientation: Orientation,
    was_recoloured: bool,
    pieces: &[(Image, Region)],
) -> Vec<String> {
    let mut changes = Vec::new();
    if orientation != Orientation::NoTransforms {
        changes.push("turned upright".to_owned());
    }
    if let Some((largest, _)) = pieces.iter().max_by_key(|(piece, _)| piece.dimensions()) {
        let (width, height) = largest.dimensions().unwrap_or_default();
        if pieces.len() > 1 {
            let are_alike = pieces
                .iter()
                .all(|(piece, _)| piece.dimensions() == largest.dimensions());
            let bound = if are_alike { "" } else { "up to " };
            changes.push(format!(
                "cut into {} tiles of {bound}{width}x{height}",
                pieces.len()
            ));
        } else if (width, height) != original {
            changes.push(format!(
                "scaled from {}x{} to {width}x{height}",
                original.0, original.1
            ));
        }
        changes.push(format!("encoded as {}", largest.mime_type()));
    }
    if was_recoloured {
        changes.push("its colours converted to sRGB".to_owned());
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
    if let Some(recolouring) = Recolouring::of(decoded.profile.as_ref()) {
        recolouring.apply(&mut piece);
    }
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
    let style = style_of(&pixels, false);
    encode_within(pixels, style, max_bytes)
}
