//! Between an [`Image`] and the pixel buffers of `image` 0.25.

use std::io::Cursor;

use image::{DynamicImage, ImageReader, ImageResult};

use super::Image;
use super::orientation::orientation;
use crate::error::{Error, ErrorKind};

impl Image {
    /// Decodes the image and turns it upright, as a model sees it.
    ///
    /// It reads the formats that your build of `image` has. With the feature `runtime`, those are PNG,
    /// JPEG, GIF, WebP, BMP, TIFF and ICO. It blocks the thread, so call it from a plain `fn`.
    pub fn to_pixels(&self) -> Result<DynamicImage, Error> {
        decode(self.data()).map_err(|error| {
            let message = format!(
                "cannot decode the {}: {error}; use a PNG or a JPEG",
                self.summary()
            );
            Error::new(ErrorKind::InvalidContent, message)
        })
    }
}

fn decode(file: &[u8]) -> ImageResult<DynamicImage> {
    let reader = || ImageReader::new(Cursor::new(file)).with_guessed_format();
    // Only `decode` holds the pixels to the reader's limit on memory.
    let mut pixels = reader()?.decode()?;
    pixels.apply_orientation(orientation(&mut reader()?.into_decoder()?));
    Ok(pixels)
}

impl TryFrom<DynamicImage> for Image {
    type Error = Error;

    /// Encodes the pixels as a PNG.
    fn try_from(pixels: DynamicImage) -> Result<Self, Error> {
        use image::DynamicImage::{ImageRgb32F, ImageRgba32F};
        // PNG has no floating-point samples.
        let pixels = if matches!(pixels, ImageRgb32F(_) | ImageRgba32F(_)) {
            pixels.into_rgba16().into()
        } else {
            pixels
        };
        let mut bytes = Vec::new();
        pixels
            .write_with_encoder(image::codecs::png::PngEncoder::new(&mut bytes))
            .map_err(|error| {
                Error::new(
                    ErrorKind::InvalidContent,
                    format!("cannot encode the image as PNG: {error}"),
                )
            })?;
        Self::from_bytes(bytes)
    }
}
