//! What kind of media some bytes are, and what their headers say. Each answer is worked out once.

use std::io::Cursor;
use std::panic::catch_unwind;
use std::time::Duration;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::{AudioFile, TaggedFile};
use lofty::probe::Probe;

use super::{Blob, Image, MimeType, sniff};
use crate::files::decode_text;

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
            name if name.starts_with("image/") => Self::Image,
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

pub(crate) enum Nature {
    Text,
    Typed(MimeType),
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) enum Length {
    Known(Duration),
    /// We cannot read the headers of its format.
    Unknown,
    Damaged,
}

impl Blob {
    pub(crate) fn nature(&self) -> &Nature {
        self.forms().nature.get_or_init(|| {
            if let Ok(image) = Image::from_bytes(self.clone()) {
                return Nature::Typed(image.mime_type().clone());
            }
            // Text may start with what is another format's signature. A PDF may be all ASCII.
            if !sniff::is_pdf(self) && decode_text(self).is_ok_and(|text| !text.contains('\0')) {
                return Nature::Text;
            }
            sniff::file(self).map_or(Nature::Unknown, Nature::Typed)
        })
    }

    /// How long the sound in these bytes lasts. It may read all of them.
    pub(crate) fn length(&self) -> Length {
        *self.forms().length.get_or_init(|| {
            let Some(mime_type) = sniff::audio(self).filter(|mime_type| *mime_type != "audio/webm")
            else {
                return Length::Unknown;
            };
            let bytes: &[u8] = self;
            let Ok(Some(file)) = catch_unwind(|| read_headers(bytes)) else {
                return Length::Damaged;
            };
            let stated = file.properties().duration();
            match file.properties().audio_bitrate().filter(|rate| *rate > 0) {
                // A WAV that was streamed states the greatest length that there is.
                Some(kilobits) if mime_type == MimeType::WAV => {
                    let held = Duration::from_millis(bytes.len() as u64 * 8 / u64::from(kilobits));
                    Length::Known(if stated > held * 2 { held } else { stated })
                }
                // So do other streams, as no length at all.
                _ if stated.is_zero() => Length::Unknown,
                _ => Length::Known(stated),
            }
        })
    }
}

fn read_headers(bytes: &[u8]) -> Option<TaggedFile> {
    let options = ParseOptions::new()
        .read_tags(false)
        .parsing_mode(ParsingMode::Relaxed);
    Probe::new(Cursor::new(bytes))
        .options(options)
        .guess_file_type()
        .ok()?
        .read()
        .ok()
}

/// A length as people read it: "3.2 s" or "12 min 5 s".
pub(crate) fn spoken(length: Duration) -> String {
    match length.as_secs() {
        ..60 => format!("{:.1} s", length.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
