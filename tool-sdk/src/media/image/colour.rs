//! Brings pixels into the colours that a model assumes: sRGB, over the whole range of their depth.

use std::sync::Arc;

use image::{DynamicImage, RgbImage};
use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor, TransformOptions};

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

/// The way from a profile to sRGB.
pub(super) struct Recolouring(Arc<Transform8BitExecutor>);

impl Recolouring {
    /// `None` if nothing has to change.
    pub(super) fn of(profile: Option<&ColorProfile>) -> Option<Self> {
        let transform = profile?
            .create_transform_8bit(
                Layout::Rgb,
                &ColorProfile::new_srgb(),
                Layout::Rgb,
                TransformOptions::default(),
            )
            .ok()?;
        let mut converted = SAMPLES;
        transform.transform(&SAMPLES, &mut converted).ok()?;
        let differs = SAMPLES
            .iter()
            .zip(converted)
            .any(|(before, after)| before.abs_diff(after) > 1);
        differs.then_some(Self(transform))
    }

    pub(super) fn apply(&self, pixels: &mut RgbImage) {
        let mut source = vec![0; pixels.width() as usize * 3];
        for row in pixels.chunks_exact_mut(source.len()) {
            source.copy_from_slice(row);
            // It fails only for buffers of unequal length.
            let _ = self.0.transform(&source, row);
        }
    }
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
