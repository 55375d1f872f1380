//! Tells artwork from a photograph.

use crate::{Channels, Size};

/// Below this many pixels, JPEG saves nothing worth its artefacts.
const SMALL: usize = 256 * 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Text, interfaces and drawings, which JPEG would smear.
    Artwork,
    Photograph,
}

impl Style {
    pub fn of(pixels: &[u8], size: Size, was_lossy: bool) -> Self {
        let mut sampler = StyleSampler::new(size, Channels::Rgb);
        sampler.add(pixels);
        sampler.style(was_lossy)
    }
}

/// Artwork has runs of exactly the same colour, which a sensor's noise never leaves.
pub(crate) struct StyleSampler {
    channels: usize,
    area: usize,
    /// How many of the coming pixels lie before the next sample.
    to_skip: usize,
    samples: usize,
    flat: usize,
}

impl StyleSampler {
    pub(crate) fn new((width, height): Size, channels: Channels) -> Self {
        Self {
            channels: channels as usize,
            area: width as usize * height as usize,
            to_skip: 0,
            samples: 0,
            flat: 0,
        }
    }

    /// Takes the picture's next rows.
    pub(crate) fn add(&mut self, rows: &[u8]) {
        let count = rows.len() / self.channels;
        let pixel = |at: usize| rows.get(at * self.channels..(at + 1) * self.channels);
        // An odd step keeps the samples from lining up in a few columns.
        let step = (self.area / 10_000) | 1;
        let mut at = self.to_skip;
        while at < count {
            if at + 1 < count {
                self.samples += 1;
                self.flat += usize::from(pixel(at) == pixel(at + 1));
            }
            at += step;
        }
        self.to_skip = at - count;
    }

    pub(crate) fn style(&self, was_lossy: bool) -> Style {
        // Compression flattens a photograph's sky too, so a lossy source needs more evidence.
        let flat_percent = if was_lossy { 70 } else { 30 };
        if self.area <= SMALL || self.flat * 100 >= self.samples * flat_percent {
            Style::Artwork
        } else {
            Style::Photograph
        }
    }
}
