//! Which way up an image says that it is.

use image::ImageDecoder;
use image::metadata::Orientation;

pub(crate) fn orientation(decoder: &mut impl ImageDecoder) -> Orientation {
    // Some writers give WebP the prefix that EXIF has in JPEG, and the decoder then finds no orientation.
    let exif = decoder.exif_metadata().ok().flatten();
    exif.and_then(|exif| Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0")?))
        .or_else(|| decoder.orientation().ok())
        .unwrap_or(Orientation::NoTransforms)
}
