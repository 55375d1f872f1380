//! Pixels as a JPEG.

use jpeg_encoder::{ColorType, Encoder, EncodingError, ImageBuffer, JpegColorType, SamplingFactor};

use crate::Size;
use crate::planes::Planes;
use crate::style::Style;

pub fn encode(rgb: &[u8], size: Size, style: Style, quality: u8) -> Result<Vec<u8>, String> {
    let (width, height) = checked(size)?;
    // Halving the colour resolution would blur coloured text.
    let sampling = match style {
        Style::Artwork => SamplingFactor::R_4_4_4,
        Style::Photograph => SamplingFactor::R_4_2_0,
    };
    written(quality, sampling, |encoder| {
        encoder.encode(rgb, width, height, ColorType::Rgb)
    })
}

pub fn encode_planes(planes: &Planes, quality: u8) -> Result<Vec<u8>, String> {
    let rows = PlaneRows {
        planes,
        size: checked(planes.size())?,
    };
    written(quality, SamplingFactor::R_4_2_0, |encoder| {
        encoder.encode_image(rows)
    })
}

fn written(
    quality: u8,
    sampling: SamplingFactor,
    write: impl FnOnce(Encoder<&mut Vec<u8>>) -> Result<(), EncodingError>,
) -> Result<Vec<u8>, String> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, quality);
    encoder.set_sampling_factor(sampling);
    write(encoder).map_err(|error| error.to_string())?;
    Ok(file)
}

fn checked((width, height): Size) -> Result<(u16, u16), String> {
    let side = |length: u32| u16::try_from(length).map_err(|error| error.to_string());
    Ok((side(width)?, side(height)?))
}

struct PlaneRows<'a> {
    planes: &'a Planes,
    size: (u16, u16),
}

impl ImageBuffer for PlaneRows<'_> {
    fn get_jpeg_color_type(&self) -> JpegColorType {
        JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.size.0
    }

    fn height(&self) -> u16 {
        self.size.1
    }

    /// The encoder wants colour at full resolution, and keeps every second value of it.
    fn fill_buffers(&self, y: u16, buffers: &mut [Vec<u8>; 4]) {
        let [brightness, colours @ ..] = self.planes.rows_at(y.into());
        buffers[0].extend_from_slice(brightness);
        for (buffer, row) in buffers[1..].iter_mut().zip(colours) {
            let end = buffer.len() + brightness.len();
            buffer.extend(row.iter().flat_map(|value| [*value; 2]));
            buffer.truncate(end);
        }
    }
}
