//! Walks a file's structure without decoding pixels, to catch damage and to learn whether it can
//! go out as it is.

use image::metadata::Orientation;

use super::cost::area;
use super::tiff::TiffPage;
use crate::content::Image;

const CUT_OFF: &str = "the file is cut off; it may have been read while it was still being written";
/// Deflate cannot shrink data by more than this.
const BEST_DEFLATE_RATIO: u64 = 1032;
/// JPEG needs at least a bit for each block of 64 pixels.
const BEST_JPEG_RATIO: u64 = 512;

#[derive(Default)]
pub(super) struct Structure {
    /// A still, upright, 8-bit PNG or JPEG, which every provider and local server reads alike.
    pub is_plain: bool,
    pub may_be_transparent: bool,
    /// Of an animation or a TIFF; at most 1 for a still picture.
    pub frames: usize,
    pub is_lossy: bool,
    /// What its decoder holds besides the decoded pixels and a few rows.
    pub working_bytes: u64,
}

pub(super) fn inspect(image: &Image) -> Result<Structure, String> {
    let bytes: &[u8] = image.data();
    if image
        .dimensions()
        .is_some_and(|(width, height)| width == 0 || height == 0)
    {
        return Err("it has no pixels: its width or height is 0".to_owned());
    }
    let pixels = image.dimensions().map_or(0, area);
    let inspected = match image.mime_type().as_str() {
        "image/png" => png(bytes),
        "image/jpeg" if pixels > bytes.len() as u64 * BEST_JPEG_RATIO => Err(CUT_OFF),
        "image/jpeg" => jpeg(bytes, pixels),
        "image/gif" => gif(bytes).ok_or(CUT_OFF),
        "image/webp" => webp(bytes, pixels).ok_or(CUT_OFF),
        "image/bmp" => bmp(bytes, pixels).ok_or(CUT_OFF),
        "image/tiff" => Ok(Structure {
            frames: TiffPage::count_in(bytes),
            ..Structure::default()
        }),
        "image/heic" => Ok(Structure {
            is_lossy: true,
            ..Structure::default()
        }),
        _ => Ok(Structure::default()),
    };
    inspected.map_err(str::to_owned)
}

fn is_upright(exif: &[u8]) -> bool {
    Orientation::from_exif_chunk(exif)
        .is_none_or(|orientation| orientation == Orientation::NoTransforms)
}

fn array<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn png(bytes: &[u8]) -> Result<Structure, &'static str> {
    const DAMAGED: &str = "the PNG is damaged: its header or its pixel data is missing or invalid";
    let mut structure = Structure {
        is_plain: true,
        ..Structure::default()
    };
    let mut rest = bytes
        .strip_prefix(b"\x89PNG\r\n\x1a\n")
        .ok_or("the PNG is damaged; it may have been copied as text")?;
    let (mut raw_bytes, mut compressed_bytes, mut lacks_palette) = (None, 0, false);
    loop {
        let length = u32::from_be_bytes(array(rest, 0).ok_or(CUT_OFF)?) as usize;
        let (chunk, after) = rest[4..]
            .split_at_checked(length.saturating_add(4))
            .ok_or(CUT_OFF)?;
        let (checksum, after) = after.split_first_chunk().ok_or(CUT_OFF)?;
        let (kind, data) = chunk.split_at(4);
        if crc32fast::hash(chunk) != u32::from_be_bytes(*checksum) {
            if kind[0].is_ascii_uppercase() {
                return Err("the PNG is damaged: a checksum is wrong");
            }
            structure.is_plain = false;
        }
        match (kind, data) {
            (b"IHDR", &[w0, w1, w2, w3, h0, h1, h2, h3, depth, colour, 0, 0, 0 | 1])
                if raw_bytes.is_none() =>
            {
                let channels: u64 = match (colour, depth) {
                    (0, 1 | 2 | 4 | 8 | 16) | (3, 1 | 2 | 4 | 8) => 1,
                    (4, 8 | 16) => 2,
                    (2, 8 | 16) => 3,
                    (6, 8 | 16) => 4,
                    _ => return Err(DAMAGED),
                };
                let pixels = u64::from(u32::from_be_bytes([w0, w1, w2, w3]))
                    * u64::from(u32::from_be_bytes([h0, h1, h2, h3]));
                raw_bytes = Some(pixels.saturating_mul(channels * u64::from(depth)) / 8);
                structure.is_plain &= depth <= 8;
                structure.may_be_transparent = matches!(colour, 4 | 6);
                lacks_palette = colour == 3;
            }
            _ if raw_bytes.is_none() => return Err(DAMAGED),
            (b"PLTE", _) => lacks_palette = false,
            (b"IDAT", _) => compressed_bytes += length as u64,
            (b"tRNS", _) => structure.may_be_transparent = true,
            (b"eXIf", _) => structure.is_plain &= is_upright(data),
            (b"fcTL", _) => structure.frames += 1,
            (b"acTL", _) => {
                structure.is_plain = false;
            }
            (b"IEND", _) => {
                let has_pixels = compressed_bytes > 0
                    && raw_bytes <= Some(compressed_bytes * BEST_DEFLATE_RATIO);
                return if has_pixels && !lacks_palette {
                    Ok(structure)
                } else {
                    Err(DAMAGED)
                };
            }
            _ => {}
        }
        rest = after;
    }
}

fn jpeg(bytes: &[u8], pixels: u64) -> Result<Structure, &'static str> {
    let (mut has_plain_frame, mut upright) = (false, true);
    let (mut scans, mut samples, mut is_progressive) = (0, pixels * 4, false);
    let mut at = 2;
    loop {
        // Inside a scan, 0xFF is followed by 0 or a restart marker, so this skips scans too.
        at += bytes
            .get(at..)
            .and_then(|rest| memchr::memchr(0xFF, rest))
            .ok_or(CUT_OFF)?
            + 1;
        let marker = *bytes.get(at).ok_or(CUT_OFF)?;
        match marker {
            0xD9 if scans > 0 => {
                // Later scans refine the earlier ones, so a 16-bit coefficient is kept for each sample.
                let keeps_coefficients = is_progressive || scans > 1;
                return Ok(Structure {
                    working_bytes: if keeps_coefficients { samples * 2 } else { 0 },
                    is_plain: has_plain_frame && upright,
                    is_lossy: true,
                    ..Structure::default()
                });
            }
            0xD9 => return Err("the JPEG is damaged: it holds no pixel data"),
            0x00 | 0x01 | 0xD0..=0xD8 | 0xFF => continue,
            _ => {}
        }
        let length = usize::from(u16::from_be_bytes(array(bytes, at + 1).ok_or(CUT_OFF)?));
        let segment = bytes.get(at + 3..at + 1 + length.max(2)).ok_or(CUT_OFF)?;
        match (marker, segment) {
            (0xC0..=0xC2, [precision, _, _, _, _, components, channels @ ..]) => {
                has_plain_frame = *precision == 8 && matches!(components, 1 | 3);
                samples = jpeg_samples(channels, pixels);
                is_progressive = marker == 0xC2;
            }
            (0xE1, _) => upright &= segment.strip_prefix(b"Exif\0\0").is_none_or(is_upright),
            (0xDA, _) => scans += 1,
            _ => {}
        }
        at += 1 + length;
    }
}

/// Colour mostly has a quarter as many samples as brightness. The second of a channel's three bytes says how many, across and down.
fn jpeg_samples(channels: &[u8], pixels: u64) -> u64 {
    let shares = channels
        .chunks_exact(3)
        .map(|channel| u64::from(channel[1] >> 4) * u64::from(channel[1] & 15));
    let largest = shares.clone().max().unwrap_or(0).max(1);
    pixels.saturating_mul(shares.sum()) / largest
}

fn gif(bytes: &[u8]) -> Option<Structure> {
    let palette = |flags: u8| {
        if flags & 0x80 == 0 {
            0
        } else {
            6 << (flags & 7)
        }
    };
    let mut at = 13 + palette(*bytes.get(10)?);
    let (mut frames, mut working_bytes) = (0, 0);
    loop {
        match bytes.get(at) {
            Some(0x21) => at += 2,
            Some(0x2C) => {
                // A frame is decoded apart, as indexes and as colours, and may be larger than the image.
                let side = |at: usize| array(bytes, at).map(|side| u16::from_le_bytes(side).into());
                working_bytes = working_bytes.max(area((side(at + 5)?, side(at + 7)?)) * 5);
                frames += 1;
                at += 11 + palette(*bytes.get(at + 9)?);
            }
            // Many writers leave out the trailer, and no decoder minds.
            _ => {
                return (frames > 0).then(|| Structure {
                    frames,
                    working_bytes,
                    ..Structure::default()
                });
            }
        }
        while let length @ 1.. = *bytes.get(at)? {
            at += 1 + usize::from(length);
        }
        at += 1;
    }
}

fn webp(bytes: &[u8], pixels: u64) -> Option<Structure> {
    let declared = u32::from_le_bytes(array(bytes, 4)?) as usize;
    let mut rest = bytes.get(12..declared.checked_add(8)?)?;
    let (mut frames, mut is_lossy) = (0, false);
    while let (Some(kind), Some(length)) =
        (array::<4>(rest, 0), array(rest, 4).map(u32::from_le_bytes))
    {
        frames += usize::from(&kind == b"ANMF");
        is_lossy |= &kind == b"VP8 ";
        rest = rest
            .get((length as usize).saturating_add(8 + length as usize % 2)..)
            .unwrap_or_default();
    }
    Some(Structure {
        frames,
        is_lossy,
        // A frame and a canvas, or the planes of colour and of alpha.
        working_bytes: pixels.saturating_mul(8),
        ..Structure::default()
    })
}

fn bmp(bytes: &[u8], pixels: u64) -> Option<Structure> {
    let is_oldest_header = bytes.get(14) == Some(&12);
    let is_run_length_coded = !is_oldest_header && !matches!(bytes.get(30)?, 0 | 3);
    let bits = u16::from_le_bytes(array(bytes, if is_oldest_header { 24 } else { 28 })?);
    let held = bytes
        .len()
        .checked_sub(u32::from_le_bytes(array(bytes, 10)?) as usize)?;
    (is_run_length_coded || pixels.checked_mul(bits.into())? / 8 <= held as u64)
        .then(Structure::default)
}
