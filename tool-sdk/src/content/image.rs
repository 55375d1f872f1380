//! An image whose type and size were read from its bytes.

use std::fmt;
use std::path::{Path, PathBuf};

use imagesize::{Compression, ImageType};

#[cfg(feature = "pixels")]
use tool_sdk_codecs::{Channels, png_file};

use super::{Blob, File, MimeType, disk};
use crate::error::{Error, ErrorKind};
use crate::text::{Size, without_bom};

/// An encoded image: PNG, JPEG, GIF, WebP, BMP, TIFF, ICO, SVG, AVIF or HEIC.
///
/// Its type comes from its bytes, never from a label. Only the header is read here; the runtime
/// checks the rest and fits the image to each model. Cloning is cheap.
///
/// ```
/// use tool_sdk::Image;
///
/// let dot = Image::from_base64("data:image/png;base64,R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs")?;
/// assert_eq!(dot.to_string(), "[image: image/gif, 1x1, 35 B]");
/// # Ok::<(), tool_sdk::Error>(())
/// ```
///
#[doc = include_str!("../reference/Image.md")]
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    file: File,
    dimensions: Option<(u32, u32)>,
}

impl Image {
    /// Takes the bytes of an image file.
    ///
    /// # Errors
    ///
    /// It fails if they are not an image, and says what they look like.
    pub fn from_bytes(bytes: impl Into<Blob>) -> Result<Self, Error> {
        let data = bytes.into();
        let mime_type =
            sniff(&data).map_err(|cause| Error::new(ErrorKind::InvalidContent, cause))?;
        let dimensions = dimensions(&data, &mime_type);
        Ok(Self {
            file: File::of_type("", data, mime_type),
            dimensions,
        })
    }

    /// Takes base64 in any spelling that [`Blob::from_base64`] reads.
    pub fn from_base64(text: &str) -> Result<Self, Error> {
        Self::from_bytes(Blob::from_base64(text)?)
    }

    /// Reads a file, blocking the thread while it does.
    ///
    /// # Errors
    ///
    /// It fails if the file cannot be read, or is not an image.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        disk::read(path.as_ref(), Self::from_bytes)
    }

    /// Encodes rows of red, green and blue bytes as a PNG.
    ///
    /// # Errors
    ///
    /// It fails if a side is 0, or if `pixels` does not have `width * height * 3` bytes.
    #[cfg(feature = "pixels")]
    pub fn from_rgb(width: u32, height: u32, pixels: &[u8]) -> Result<Self, Error> {
        Self::from_pixels(width, height, Channels::Rgb, pixels)
    }

    /// Encodes rows of red, green, blue and alpha bytes as a PNG.
    #[cfg(feature = "pixels")]
    pub fn from_rgba(width: u32, height: u32, pixels: &[u8]) -> Result<Self, Error> {
        Self::from_pixels(width, height, Channels::Rgba, pixels)
    }

    #[cfg(feature = "pdf")]
    pub(crate) fn from_grey(width: u32, height: u32, pixels: &[u8]) -> Result<Self, Error> {
        Self::from_pixels(width, height, Channels::Grey, pixels)
    }

    #[cfg(feature = "pixels")]
    fn from_pixels(
        width: u32,
        height: u32,
        channels: Channels,
        pixels: &[u8],
    ) -> Result<Self, Error> {
        let invalid = |cause| Error::new(ErrorKind::InvalidContent, cause);
        let expected = u128::from(width) * u128::from(height) * channels as u128;
        if expected != pixels.len() as u128 {
            let (samples, given) = (channels as usize, pixels.len());
            return Err(invalid(format!(
                "{width}x{height} pixels of {samples} bytes need {expected} bytes, but {given} were given"
            )));
        }
        let bytes = png_file::encode(pixels, (width, height), channels)
            .map_err(|error| invalid(format!("cannot encode {width}x{height} pixels: {error}")))?;
        Self::from_bytes(bytes)
    }

    /// Writes the image to a new file `STEM-N.EXT` in `folder`, which is created if needed, and
    /// returns its path. `N` is the first free number, so nothing is overwritten.
    pub fn save_in(&self, folder: impl AsRef<Path>, stem: &str) -> Result<PathBuf, Error> {
        self.file.save_in(folder, stem)
    }

    /// The encoded bytes.
    pub fn data(&self) -> &Blob {
        self.file.data()
    }

    /// The type that the bytes really have.
    pub fn mime_type(&self) -> &MimeType {
        self.file.mime_type()
    }

    /// Width and height as the header gives them, before any EXIF rotation. SVG has none.
    pub fn dimensions(&self) -> Option<(u32, u32)> {
        self.dimensions
    }

    /// Type, dimensions and size in a few words.
    pub(crate) fn summary(&self) -> String {
        match self.dimensions {
            Some((width, height)) => format!(
                "{}, {width}x{height}, {}",
                self.mime_type(),
                Size(self.data().len())
            ),
            None => self.file.summary(),
        }
    }
}

fn sniff(bytes: &[u8]) -> Result<MimeType, String> {
    let known = match imagesize::image_type(bytes) {
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Jpeg) => "image/jpeg",
        Ok(ImageType::Gif) => "image/gif",
        Ok(ImageType::Webp) => "image/webp",
        // Two letters are a weak signature, so the length of the header must be plausible too.
        Ok(ImageType::Bmp) if matches!(bytes.get(14..18), Some([12..=124, 0, 0, 0])) => "image/bmp",
        Ok(ImageType::Tiff) => "image/tiff",
        Ok(ImageType::Ico) => "image/x-icon",
        Ok(ImageType::Heif(Compression::Av1)) => "image/avif",
        // imagesize gives this for any file in the same container, such as a video.
        Ok(ImageType::Heif(Compression::Unknown))
            if !matches!(bytes.get(8..11), Some(b"mif" | b"msf" | b"mia")) =>
        {
            return sniff_text(bytes);
        }
        Ok(ImageType::Heif(_)) => "image/heic",
        _ => return sniff_text(bytes),
    };
    Ok(MimeType::known(known))
}

fn sniff_text(bytes: &[u8]) -> Result<MimeType, String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(8192)]).to_ascii_lowercase();
    let head = without_bom(head.as_str()).trim_start();
    let svg = head.find("<svg").filter(|_| head.starts_with('<'));
    let html = ["<!doctype html", "<html", "<body"]
        .iter()
        .filter_map(|tag| head.find(tag))
        .min();
    if svg.is_some_and(|svg| html.is_none_or(|html| svg < html)) {
        return Ok(MimeType::SVG);
    }
    let cause = match head {
        _ if bytes.is_empty() => {
            "the image is empty (0 bytes); check that it was written before it was read"
        }
        _ if html.is_some() => {
            "the data is an HTML page, not an image; the download probably got an error or login page"
        }
        _ if head.starts_with("%pdf") => {
            "the data is a PDF, not an image; return it as a `Document`"
        }
        _ if head.starts_with('{') => {
            "the data is JSON, not an image; the source probably answered with an error"
        }
        _ if ["ivbor", "/9j/", "r0lgod", "uklgr", "data:"]
            .iter()
            .any(|start| head.starts_with(start)) =>
        {
            "the data is base64 text, not an image; decode it first, as `Image::from_base64` does"
        }
        _ => {
            "the data is not an image, or is cut off in its header; use PNG, JPEG, GIF, WebP, BMP, TIFF, ICO or SVG"
        }
    };
    Err(cause.to_owned())
}

fn dimensions(bytes: &[u8], mime_type: &MimeType) -> Option<(u32, u32)> {
    if *mime_type == "image/bmp" {
        // imagesize misreads the 16-bit sizes of the oldest header, and the negative height of top-down rows.
        return match *bytes.get(14..26)? {
            [12, _, _, _, w0, w1, h0, h1, ..] => Some((
                u16::from_le_bytes([w0, w1]).into(),
                u16::from_le_bytes([h0, h1]).into(),
            )),
            [_, _, _, _, w0, w1, w2, w3, h0, h1, h2, h3] => Some((
                i32::from_le_bytes([w0, w1, w2, w3]).unsigned_abs(),
                i32::from_le_bytes([h0, h1, h2, h3]).unsigned_abs(),
            )),
            _ => None,
        };
    }
    // Only their decoders know which of the pictures in the file is meant.
    if matches!(
        mime_type.as_str(),
        "image/avif" | "image/heic" | "image/svg+xml"
    ) {
        return None;
    }
    let size = imagesize::blob_size(bytes).ok()?;
    Some((size.width.try_into().ok()?, size.height.try_into().ok()?))
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[image: {}]", self.summary())
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
