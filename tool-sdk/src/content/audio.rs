//! A sound whose type was read from its bytes.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Blob, Content, File, MimeType, disk, sniff};
use crate::error::{Error, ErrorKind};

/// An encoded sound: WAV, MP3, M4A, AAC, Ogg, FLAC, AIFF or WebM.
///
/// Its type comes from its bytes. A model that hears gets the file, and any other a converter's
/// transcript or a note. Cloning is cheap.
///
/// ```
/// use tool_sdk::Audio;
///
/// let silence = Audio::from_base64("UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==")?;
/// assert_eq!(silence.to_string(), "[audio: audio/wav, 46 B]");
/// # Ok::<(), tool_sdk::Error>(())
/// ```
///
#[doc = include_str!("../reference/Audio.md")]
#[derive(Clone, PartialEq, Eq)]
pub struct Audio(File);

impl Audio {
    /// Takes the bytes of a sound file.
    ///
    /// # Errors
    ///
    /// It fails if they are not a sound, and says what they look like.
    pub fn from_bytes(bytes: impl Into<Blob>) -> Result<Self, Error> {
        let data: Blob = bytes.into();
        let Some(mime_type) = sniff::audio(&data) else {
            let message = format!(
                "the data is not a sound file: {}; use WAV, MP3, M4A, AAC, Ogg, FLAC, AIFF or WebM",
                sniff::impression(&data)
            );
            return Err(Error::new(ErrorKind::InvalidContent, message));
        };
        Ok(Self(File::of_type("", data, mime_type)))
    }

    /// Takes base64 in any spelling that [`Blob::from_base64`] reads.
    pub fn from_base64(text: &str) -> Result<Self, Error> {
        Self::from_bytes(Blob::from_base64(text)?)
    }

    /// Reads a file, blocking the thread while it does.
    ///
    /// # Errors
    ///
    /// It fails if the file cannot be read, or is not a sound.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        disk::read(path.as_ref(), Self::from_bytes)
    }

    /// Writes the sound to a new file `STEM-N.EXT` in `folder`, as [`Image::save_in`](crate::Image::save_in) does.
    pub fn save_in(&self, folder: impl AsRef<Path>, stem: &str) -> Result<PathBuf, Error> {
        self.0.save_in(folder, stem)
    }

    /// The encoded bytes.
    pub fn data(&self) -> &Blob {
        self.0.data()
    }

    /// The type that the bytes really have.
    pub fn mime_type(&self) -> &MimeType {
        self.0.mime_type()
    }

    pub(super) fn of(data: &Blob) -> Option<Self> {
        Some(Self(File::of_type("", data.clone(), sniff::audio(data)?)))
    }
}

impl From<Audio> for Content {
    fn from(
        Audio(File {
            data, mime_type, ..
        }): Audio,
    ) -> Self {
        Self::Audio { data, mime_type }
    }
}

impl fmt::Display for Audio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[audio: {}]", self.0.summary())
    }
}

impl fmt::Debug for Audio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
