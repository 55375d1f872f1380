//! Decodes HEIC. heic-rs guesses the wrong colours for phones' files, so its stages are run one by one.

use heic_rs::context::Context;
use heic_rs::grid::Grid;
use heic_rs::hevc::{self, ChromaFormat, Frame};
use heic_rs::props::ItemProps;
use heic_rs::props::hvcc::NAL_SPS;
use heic_rs::{
    MatrixCoefficients, Nclx, PixelLayout, Range, Rotation, Transform, color, grid, transform,
};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, RgbaImage};
use moxcms::ColorProfile;
use scuffle_h265::SpsNALUnit;

use super::cost::{self, Purpose, area};
use super::decode::{Decoded, check_pixels};
use super::{colour, turn};
use crate::content::Target;
use crate::media::memory::{Halt, Memory};
use crate::text::excerpt;

/// The tiles and their mosaic in 16-bit planes, or the mosaic with the colour pixels and their turned copy.
const BYTES_PER_CODED_PIXEL: u64 = 14;
/// A mosaic that is decoded row by row needs only its colour pixels.
const BYTES_PER_MOSAIC_PIXEL: u64 = 3;
/// Code points of ITU-T H.273.
const UNSPECIFIED: u16 = 2;
const BT_601: u16 = 6;
const DISPLAY_P3: u16 = 12;

impl From<heic_rs::Error> for Halt {
    fn from(error: heic_rs::Error) -> Self {
        let cause = excerpt(&error.to_string(), 200);
        format!("this HEIC file is damaged, or of a kind that cannot be decoded here; convert it to JPEG ({cause})").into()
    }
}

pub(super) fn decode(
    file: &[u8],
    target: &Target,
    purpose: Purpose,
    memory: &Memory,
) -> Result<Decoded, Halt> {
    let container = Context::open(file)?;
    let primary = container.meta.primary;
    let properties = container.props(primary)?;
    let alpha = container.alpha_item(primary)?;
    let (width, height) = container.coded_size(primary, &properties)?;
    check_pixels((width, height), target.source_pixels)?;
    let original = transform::transformed_size(width, height, &properties.transforms)?;

    // The container's sizes may understate what the streams hold.
    let mut coded_pixels =
        area((width, height)).max(coded_pixels(&container, &tiles(&container, primary)?)?);
    if let Some(alpha) = alpha {
        coded_pixels = coded_pixels
            .saturating_add(self::coded_pixels(&container, &tiles(&container, alpha)?)?);
    }
    let mosaic = container.grid(primary)?.filter(|_| alpha.is_none());
    // A plain turn is left until the picture is small.
    let (orientation, transforms) = match properties.transforms[..] {
        [Transform::Rotate(turn)] => (orientation_of(turn), &[][..]),
        _ => (Orientation::NoTransforms, &properties.transforms[..]),
    };
    let for_pixels = match &mosaic {
        Some((layout, tiles)) => {
            let copies = if transforms.is_empty() { 1 } else { 2 };
            let mut one_row = 0;
            for row in tiles.chunks(layout.columns.max(1) as usize) {
                one_row = one_row.max(self::coded_pixels(&container, row)?);
            }
            (area((width, height)) * BYTES_PER_MOSAIC_PIXEL * copies)
                .saturating_add(one_row.saturating_mul(BYTES_PER_CODED_PIXEL))
        }
        None => coded_pixels.saturating_mul(BYTES_PER_CODED_PIXEL),
    };
    let bytes = for_pixels.saturating_add(
        cost::of_opening(file.len(), original) + cost::of_finishing(original, purpose, target),
    );
    memory.claim(bytes, || format!("decoding its {width}x{height} pixels"))?;

    let limit = target.source_pixels;
    let layout = if alpha.is_some() {
        PixelLayout::Rgba8
    } else {
        PixelLayout::Rgb8
    };
    let first_tile = container.props(
        tiles(&container, primary)?
            .first()
            .copied()
            .unwrap_or(primary),
    )?;
    let coding = colour_coding(&properties, &first_tile);
    let picture = match mosaic {
        Some((layout, tiles)) => decode_by_rows(&container, layout, &tiles, coding, limit)?,
        None => {
            let frame = decode_item(&container, primary, limit)?;
            let alpha = alpha
                .map(|item| decode_item(&container, item, limit))
                .transpose()?;
            color::convert(&frame, alpha.as_ref(), coding, layout, limit, None)?
        }
    };
    let picture = transform::apply_all(picture, transforms)?;

    let pixels: Option<DynamicImage> = match layout {
        PixelLayout::Rgba8 => {
            RgbaImage::from_raw(picture.width, picture.height, picture.data).map(Into::into)
        }
        _ => RgbImage::from_raw(picture.width, picture.height, picture.data).map(Into::into),
    };
    let pixels = pixels.ok_or(heic_rs::Error::Malformed("it has too few pixels"))?;
    let profile = properties
        .icc
        .or(first_tile.icc)
        .and_then(colour::read_profile);
    Ok(Decoded {
        original: turn::size((pixels.width(), pixels.height()), orientation),
        pixels,
        orientation,
        reduced: None,
        profile: profile
            .or_else(|| (coding.primaries == DISPLAY_P3).then(ColorProfile::new_display_p3)),
        remarks: Vec::new(),
    })
}

/// The coded items that `item` is made of.
fn tiles(container: &Context<'_>, item: u32) -> heic_rs::Result<Vec<u32>> {
    Ok(container
        .grid(item)?
        .map_or_else(|| vec![item], |(_, tiles)| tiles))
}

fn coded_pixels(container: &Context<'_>, tiles: &[u32]) -> heic_rs::Result<u64> {
    let mut pixels = 0;
    for &tile in tiles {
        let configuration = container
            .props(tile)?
            .hvcc
            .ok_or(heic_rs::Error::MissingBox("hvcC"))?;
        let stream = hevc::probe(&configuration.parameter_sets())?;
        // heic-rs gets the other layouts wrong, and often without an error.
        if !matches!(
            stream.chroma,
            ChromaFormat::Yuv420 | ChromaFormat::Monochrome
        ) {
            return Err(heic_rs::Error::Unsupported("colour that is not 4:2:0"));
        }
        pixels += area((stream.width, stream.height));
    }
    Ok(pixels)
}

fn decode_tile(container: &Context<'_>, tile: u32) -> heic_rs::Result<Frame> {
    let configuration = container
        .props(tile)?
        .hvcc
        .ok_or(heic_rs::Error::MissingBox("hvcC"))?;
    let data = container.item_data(tile)?;
    let frame = hevc::decode_still(
        &configuration.parameter_sets(),
        &configuration.split_nals(&data)?,
    )?;
    frame.validate().map(|()| frame)
}

fn decode_tiles(container: &Context<'_>, tiles: &[u32]) -> heic_rs::Result<Vec<Frame>> {
    tiles
        .iter()
        .map(|tile| decode_tile(container, *tile))
        .collect()
}

fn decode_item(container: &Context<'_>, item: u32, limit: u64) -> heic_rs::Result<Frame> {
    match container.grid(item)? {
        Some((layout, tiles)) => grid::compose(&layout, &decode_tiles(container, &tiles)?, limit),
        None => decode_tile(container, item),
    }
}

/// A phone's photograph is a mosaic, and only one row of its tiles is held at a time.
fn decode_by_rows(
    container: &Context<'_>,
    layout: Grid,
    tiles: &[u32],
    coding: Nclx,
    limit: u64,
) -> heic_rs::Result<heic_rs::Image> {
    let (width, height) = (layout.output_width, layout.output_height);
    let mut data = Vec::with_capacity((area((width, height)) * BYTES_PER_MOSAIC_PIXEL) as usize);
    let mut rows_left = height;
    for row in tiles.chunks(layout.columns.max(1) as usize) {
        let frames = decode_tiles(container, row)?;
        let output_height = frames[0].height.min(rows_left);
        if output_height == 0 {
            break;
        }
        let band = grid::compose(
            &Grid {
                rows: 1,
                output_height,
                ..layout
            },
            &frames,
            limit,
        )?;
        data.extend(color::convert(&band, None, coding, PixelLayout::Rgb8, limit, None)?.data);
        rows_left -= output_height;
    }
    if rows_left > 0 {
        return Err(heic_rs::Error::Malformed("it has too few tiles"));
    }
    Ok(heic_rs::Image {
        data,
        width,
        height,
        layout: PixelLayout::Rgb8,
    })
}

/// HEIC counts its turns against the clock.
fn orientation_of(turn: Rotation) -> Orientation {
    match turn {
        Rotation::None => Orientation::NoTransforms,
        Rotation::Ccw90 => Orientation::Rotate270,
        Rotation::Ccw180 => Orientation::Rotate180,
        Rotation::Ccw270 => Orientation::Rotate90,
    }
}

/// What the container says, else what the stream says, else what phones use: BT.601 over the full range.
fn colour_coding(image: &ItemProps<'_>, tile: &ItemProps<'_>) -> Nclx {
    let usual = Nclx {
        matrix_code: UNSPECIFIED,
        range: Range::Full,
        ..Nclx::default()
    };
    let mut coding = image
        .nclx
        .or(tile.nclx)
        .or_else(|| coding_in_stream(tile))
        .unwrap_or(usual);
    if coding.matrix_code == UNSPECIFIED {
        coding.matrix_code = BT_601;
    }
    coding.matrix = MatrixCoefficients::from_code(coding.matrix_code);
    coding
}

fn coding_in_stream(tile: &ItemProps<'_>) -> Option<Nclx> {
    let sets = tile
        .hvcc
        .as_ref()?
        .arrays
        .iter()
        .find(|array| array.nal_type == NAL_SPS)?;
    let signal = SpsNALUnit::parse(*sets.nals.first()?)
        .ok()?
        .rbsp
        .vui_parameters?
        .video_signal_type;
    Some(Nclx {
        primaries: signal.colour_primaries.into(),
        matrix_code: signal.matrix_coeffs.into(),
        range: if signal.video_full_range_flag {
            Range::Full
        } else {
            Range::Limited
        },
        ..Nclx::default()
    })
}
