//! What kind of media some bytes are, and what their headers say. Each answer is worked out once.

use std::time::Duration;

use super::{Blob, MimeType, sniff};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Image,
    Pdf,
    Sound,
    /// Only a converter can make anything of it.
    Other,
}

impl Kind {
    pub(crate) fn of(mime_type: &MimeType) -> Self {
        match mime_type.as_str() {
            "application/pdf" => Self::Pdf,
            // Drawings and layered files, such as DWG and PSD, are called images too.
            name if name.starts_with("image/") && mime_type.extension() != "bin" => Self::Image,
            name if name.starts_with("audio/") => Self::Sound,
            _ => Self::Other,
        }
    }

    /// The word for it at the start of a note, as in "Image 1f3a".
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Image => "Image",
            Self::Pdf => "Document",
            Self::Sound => "Sound",
            Self::Other => "File",
        }
    }

    pub(crate) fn noun(self) -> String {
        self.title().to_lowercase()
    }

    /// As in "An image".
    pub(crate) fn indefinite(self) -> String {
        format!(
            "{} {}",
            if self == Self::Image { "An" } else { "A" },
            self.noun()
        )
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Length {
    Known(Duration),
    /// We cannot read the headers of its format.
    Unknown,
    Damaged,
}

impl Blob {
    /// How long the sound in these bytes lasts. It may read all of them.
    pub(crate) fn length(&self) -> Length {
        *self.forms().length.get_or_init(|| {
            let Some(mime_type) = sniff::audio(self).filter(|mime_type| *mime_type != "audio/webm")
            else {
                return Length::Unknown;
            };
            if mime_type == MimeType::WAV {
                return wav_length(self).map_or(Length::Damaged, Length::Known);
            }
            compressed_length(self)
        })
    }
}

/// A WAV that was streamed states a size of 0 or 4 GB, which lofty refuses, so we count what it holds.
fn wav_length(bytes: &[u8]) -> Option<Duration> {
    let number =
        |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let (mut chunks, mut bytes_per_second) = (bytes.get(12..)?, None);
    loop {
        let (size, body) = (number(chunks, 4)? as usize, chunks.get(8..)?);
        if chunks.starts_with(b"data") {
            let held = if size == 0 {
                body.len()
            } else {
                size.min(body.len())
            };
            return Duration::try_from_secs_f64(held as f64 / f64::from(bytes_per_second?)).ok();
        }
        if chunks.starts_with(b"fmt ") {
            bytes_per_second = number(body, 8);
        }
        chunks = body.get(size.checked_next_multiple_of(2)?..)?;
    }
}

#[cfg(feature = "audio")]
fn compressed_length(bytes: &[u8]) -> Length {
    use lofty::config::{ParseOptions, ParsingMode};
    use lofty::file::AudioFile;

    let read = || {
        let options = ParseOptions::new()
            .read_tags(false)
            .parsing_mode(ParsingMode::Relaxed);
        let probe = lofty::probe::Probe::new(std::io::Cursor::new(bytes)).options(options);
        Some(
            probe
                .guess_file_type()
                .ok()?
                .read()
                .ok()?
                .properties()
                .duration(),
        )
    };
    match std::panic::catch_unwind(read) {
        // A stream states no length.
        Ok(Some(length)) if length.is_zero() => Length::Unknown,
        Ok(Some(length)) => Length::Known(length),
        Ok(None) | Err(_) => Length::Damaged,
    }
}

#[cfg(not(feature = "audio"))]
fn compressed_length(_: &[u8]) -> Length {
    Length::Unknown
}

/// A length as people read it: "3.2 s" or "12 min 5 s".
pub(crate) fn spoken(length: Duration) -> String {
    match length.as_secs() {
        ..60 => format!("{:.1} s", length.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
