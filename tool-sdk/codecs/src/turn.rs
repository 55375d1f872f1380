//! Turns and mirrors pixels.

use crate::{Channels, Size};

/// Small enough that the source of a strip this wide stays in the processor's cache.
const STRIP: usize = 64;

/// How to get from a place in the upright picture to that in the stored one: first the mirroring, then the swap.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Turn {
    pub mirrors_x: bool,
    pub mirrors_y: bool,
    pub swaps_sides: bool,
}

impl Turn {
    /// Takes a stored size to the upright one, or back.
    pub fn size(self, (width, height): Size) -> Size {
        if self.swaps_sides {
            (height, width)
        } else {
            (width, height)
        }
    }

    /// The upright form of pixels that are stored at this size.
    pub fn apply(self, pixels: Vec<u8>, stored: Size, channels: Channels) -> Vec<u8> {
        match channels {
            _ if self == Self::default() => pixels,
            Channels::Grey => self.copy::<1>(pixels.as_chunks().0, stored),
            Channels::Rgb => self.copy::<3>(pixels.as_chunks().0, stored),
            Channels::Rgba => self.copy::<4>(pixels.as_chunks().0, stored),
        }
    }

    fn copy<const N: usize>(self, pixels: &[[u8; N]], stored: Size) -> Vec<u8> {
        let (width, height) = self.size(stored);
        let (width, height) = (width as usize, height as usize);
        let mut upright = vec![[0; N]; pixels.len()];
        for left in (0..width).step_by(STRIP) {
            for y in 0..height {
                let from_y = if self.mirrors_y { height - 1 - y } else { y };
                for x in left..width.min(left + STRIP) {
                    let from_x = if self.mirrors_x { width - 1 - x } else { x };
                    let from = if self.swaps_sides {
                        from_x * height + from_y
                    } else {
                        from_y * width + from_x
                    };
                    upright[y * width + x] = pixels[from];
                }
            }
        }
        upright.into_flattened()
    }
}
