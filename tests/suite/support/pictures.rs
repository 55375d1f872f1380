use std::io::Cursor;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use tool_sdk::Image;

pub const RED: [u8; 3] = [255, 0, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];

pub fn solid(width: u32, height: u32, colour: [u8; 3]) -> Image {
    Image::from_rgb(width, height, &colour.repeat((width * height) as usize)).unwrap()
}

/// A small picture that differs for each `n`.
pub fn numbered(n: u32) -> Image {
    solid(16, 16, [n as u8, (n >> 8) as u8, 7])
}

/// Pixels that cannot be compressed.
pub fn noise(width: u32, height: u32, seed: u64) -> Image {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
    let length = (width * height * 3) as usize;
    let mut bytes = Vec::with_capacity(length + 8);
    while bytes.len() < length {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        bytes.extend_from_slice(&state.to_le_bytes());
    }
    Image::from_rgb(width, height, &bytes[..length]).unwrap()
}

/// Red on the left, blue on the right.
pub fn halves(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, _| {
        Rgb(if x < width / 2 { RED } else { BLUE })
    })
}

pub fn encoded(pixels: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    pixels.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn pixels(image: &Image) -> RgbImage {
    image::load_from_memory(image.data()).unwrap().into_rgb8()
}

pub fn is_near(pixel: &Rgb<u8>, colour: [u8; 3]) -> bool {
    pixel
        .0
        .iter()
        .zip(colour)
        .all(|(got, wanted)| got.abs_diff(wanted) < 40)
}

/// A BMP of 54 bytes that claims to be this large.
pub fn claiming(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = encoded(halves(2, 2), ImageFormat::Bmp);
    bytes[18..22].copy_from_slice(&width.to_le_bytes());
    bytes[22..26].copy_from_slice(&height.to_le_bytes());
    bytes.truncate(54);
    bytes
}
