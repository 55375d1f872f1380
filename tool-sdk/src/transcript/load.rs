//! Estimates of what content adds to a request. They err on the high side for ordinary text.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use crate::content::Blob;

/// A share of a request, in each of the units that endpoints limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub tokens: usize,
    pub bytes: usize,
    /// The pages of a PDF count as images too.
    pub images: usize,
    /// What counts towards `max_images_in_view`: each picture of an image, and each other file once.
    pub items: usize,
}

/// For each value of a byte: its cost in hundredths of a token, and its length inside a JSON string.
static BYTE_COSTS: [(u8, u8); 256] = {
    let mut costs = [(0, 0); 256];
    let mut index = 0;
    while index < costs.len() {
        costs[index] = match index as u8 {
            // Prose has about four bytes to a token.
            b'a'..=b'z' | b' ' => (26, 1),
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => (50, 2),
            0..0x20 => (100, 6),
            // Most scripts other than Latin take two or three bytes for about a token.
            0x80.. => (40, 1),
            // Capitals, digits and punctuation join their neighbours far less often.
            _ => (55, 1),
        };
        index += 1;
    }
    costs
};

impl Load {
    /// The JSON and the template around a message, a call or a result.
    pub(crate) const MESSAGE: Self = Self::new(14, 128);
    /// The same around one part of it.
    pub(crate) const PART: Self = Self::new(4, 40);
    /// The same around an image, with the lines that say where a moved one came from.
    pub(crate) const IMAGE: Self = Self {
        tokens: 48,
        bytes: 384,
        images: 1,
        items: 1,
    };
    /// A typical line that says how an image was changed.
    pub(crate) const LABEL: Self = Self::new(65, 220);

    pub(crate) const fn new(tokens: usize, bytes: usize) -> Self {
        Self {
            tokens,
            bytes,
            images: 0,
            items: 0,
        }
    }

    pub(crate) fn of_text(text: &str) -> Self {
        let mut hundredths = 0_u64;
        let mut bytes = 0;
        for byte in text.as_bytes() {
            let (cost, length) = BYTE_COSTS[*byte as usize];
            hundredths += cost as u64;
            bytes += length as usize;
        }
        Self::new(hundredths.div_ceil(100) as usize, bytes)
    }

    pub(crate) fn of_image(data: &Blob, tokens: u32) -> Self {
        Self::IMAGE + Self::new(tokens as usize, data.len().div_ceil(3) * 4)
    }

    /// Whether both the tokens and the bytes are within `room`. Images are counted apart.
    pub(crate) fn fits(self, room: Self) -> bool {
        self.tokens <= room.tokens && self.bytes <= room.bytes
    }

    /// This share of the tokens and of the bytes.
    pub(crate) fn share(self, numerator: usize, denominator: usize) -> Self {
        let scale =
            |amount: usize| (amount as u128 * numerator as u128 / denominator as u128) as usize;
        Self::new(scale(self.tokens), scale(self.bytes))
    }

    /// The larger of the two in each unit.
    pub(crate) fn max(self, other: Self) -> Self {
        self.combine(other, usize::max)
    }

    fn combine(self, other: Self, operation: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            tokens: operation(self.tokens, other.tokens),
            bytes: operation(self.bytes, other.bytes),
            images: operation(self.images, other.images),
            items: operation(self.items, other.items),
        }
    }
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, usize::saturating_add)
    }
}

impl Sub for Load {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, usize::saturating_sub)
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Load {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Load {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), Add::add)
    }
}
