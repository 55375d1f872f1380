//! Brings pixels into the colours that a model assumes: sRGB, over the whole range of their depth.

use image::{DynamicImage, RgbImage};
use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

/// Cameras and scanners put 10, 12 or 14 bits into 16, and leave the rest unused.
const MOST_OF_14_BITS: u16 = (1 << 14) - 1;
/// Primaries and greys, which any profile but sRGB changes.
const SAMPLES: [u8; 15] = [
    200, 40, 40, 40, 200, 40, 40, 40, 200, 128, 128, 128, 30, 30, 30,
];

/// `None` for a profile that cannot be read, or that is not for RGB. The pixels are then taken for sRGB.
pub(super) fn read_profile(icc: &[u8]) -> Option<ColorProfile> {
    ColorProfile::new_from_slice(icc)
        .ok()
        .filter(|profile| profile.color_space == DataColorSpace::Rgb)
}

/// Says whether anything had to change.
pub(super) fn to_srgb(pixels: &mut RgbImage, profile: Option<&ColorProfile>) -> bool {
    let transform = profile.and_then(|profile| {
        let srgb = ColorProfile::new_srgb();
        profile
            .create_transform_8bit(Layout::Rgb, &srgb, Layout::Rgb, TransformOptions::default())
            .ok()
    });
    let Some(transform) = transform else {
        return false;
    };
    let mut converted = SAMPLES;
    let is_working = transform.transform(&SAMPLES, &mut converted).is_ok();
    if !is_working
        || SAMPLES
            .iter()
            .zip(converted)
            .all(|(before, after)| before.abs_diff(after) <= 1)
    {
        return false;
    }
    let mut source = vec![0; pixels.width() as usize * 3];
    for row in pixels.chunks_exact_mut(source.len()) {
        source.copy_from_slice(row);
        // It fails only for buffers of unequal length.
        let _ = transform.transform(&source, row);
    }
    true
}

/// Brightens 16-bit pixels that would all be nearly black, and gives the remark for that.
pub(super) fn stretch(pixels: &mut DynamicImage) -> Option<String> {
    let (samples, channels, colours): (&mut [u16], usize, usize) = match pixels {
        DynamicImage::ImageLuma16(samples) => (samples, 1, 1),
        DynamicImage::ImageLumaA16(samples) => (samples, 2, 1),
        DynamicImage::ImageRgb16(samples) => (samples, 3, 3),
        DynamicImage::ImageRgba16(samples) => (samples, 4, 3),
        _ => return None,
    };
    let brightest = *samples
        .chunks_exact(channels)
        .flat_map(|pixel| &pixel[..colours])
        .max()?;
    if !(1..=MOST_OF_14_BITS).contains(&brightest) {
        return None;
    }
    for sample in samples
        .chunks_exact_mut(channels)
        .flat_map(|pixel| &mut pixel[..colours])
    {
        *sample = (u32::from(*sample) * u32::from(u16::MAX) / u32::from(brightest)) as u16;
    }
    Some(format!(
        "its 16-bit values reach only {brightest}, so they are stretched to make that the brightest"
    ))
}
