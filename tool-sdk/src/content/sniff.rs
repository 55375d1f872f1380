//! The type of a document, a sound or another file, from its bytes.

use super::{MimeType, mime, sniff_office};
use crate::text::without_bom;

/// Readers look this far for a PDF's first and last line.
const PDF_SLACK: usize = 1024;
/// Containers name their tracks near their start, or else at their end.
const TRACKS_WITHIN: usize = 256 << 10;

pub(crate) fn is_pdf(bytes: &[u8]) -> bool {
    if without_bom(bytes).trim_ascii_start().starts_with(b"%PDF-") {
        return true;
    }
    // Some servers put a warning before the file. Text that only mentions the signature has no such end.
    has(head(bytes, PDF_SLACK), b"\n%PDF-") && bytes.trim_ascii_end().ends_with(b"%%EOF")
}

#[cfg(feature = "runtime")]
pub(crate) fn has_pdf_ending(bytes: &[u8]) -> bool {
    has(tail(bytes, PDF_SLACK), b"%%EOF")
}

pub(crate) fn document(bytes: &[u8]) -> Option<MimeType> {
    if is_pdf(bytes) {
        return Some(MimeType::PDF);
    }
    if let Some(format) = sniff_office::format(bytes) {
        return (format != mime::ZIP).then_some(MimeType::known(format));
    }
    let found = infer::get(bytes)?;
    let is_document = matches!(
        found.matcher_type(),
        infer::MatcherType::Doc | infer::MatcherType::Book
    );
    is_document.then(|| MimeType::known(found.mime_type()))
}

/// infer misses most MP3 without tags, and takes a container that holds only sound for a video.
pub(crate) fn audio(bytes: &[u8]) -> Option<MimeType> {
    let has_tracks = |marks: &[&[u8]]| {
        let ends = [head(bytes, TRACKS_WITHIN), tail(bytes, TRACKS_WITHIN)];
        marks
            .iter()
            .any(|mark| ends.iter().any(|end| has(end, mark)))
    };
    let name = match bytes.get(..12)? {
        [b'R', b'I', b'F', b'F', .., b'W', b'A', b'V', b'E'] => "audio/wav",
        [b'F', b'O', b'R', b'M', .., b'A', b'I', b'F', b'F' | b'C'] => "audio/aiff",
        [b'f', b'L', b'a', b'C', ..] => "audio/flac",
        [b'O', b'g', b'g', b'S', ..] if !has(head(bytes, 4096), b"\x80theora") => "audio/ogg",
        [b'I', b'D', b'3', 2..=4, ..] => "audio/mpeg",
        [0xFF, 0xE2 | 0xE3 | 0xF2 | 0xF3 | 0xFA | 0xFB, ..] => "audio/mpeg",
        [0xFF, 0xF0 | 0xF1 | 0xF8 | 0xF9, ..] => "audio/aac",
        [
            _,
            _,
            _,
            _,
            b'f',
            b't',
            b'y',
            b'p',
            b'M',
            b'4',
            b'A' | b'B',
            _,
        ] => "audio/mp4",
        [_, _, _, _, b'f', b't', b'y', b'p', ..]
            if has_tracks(&[b"\0soun\0"]) && !has_tracks(&[b"\0vide\0", b"\0pict\0"]) =>
        {
            "audio/mp4"
        }
        [0x1A, 0x45, 0xDF, 0xA3, ..]
            if has_tracks(&[b"A_OPUS", b"A_VORBIS"])
                && !has_tracks(&[b"V_VP", b"V_AV1", b"V_MPEG"]) =>
        {
            "audio/webm"
        }
        _ => return None,
    };
    Some(MimeType::known(name))
}

/// Anything but an image. `None` if the bytes have no signature that we know.
pub(crate) fn file(bytes: &[u8]) -> Option<MimeType> {
    let other = || {
        if let Some(format) = sniff_office::format(bytes) {
            return Some(MimeType::known(format));
        }
        let found =
            infer::get(bytes).filter(|found| found.matcher_type() != infer::MatcherType::Text)?;
        Some(MimeType::known(found.mime_type()))
    };
    document(bytes).or_else(|| audio(bytes)).or_else(other)
}

/// What bytes that were refused look like, for an error's message.
pub(super) fn impression(bytes: &[u8]) -> String {
    let start = without_bom(bytes).trim_ascii_start();
    let is_base64 = [&b"JVBER"[..], b"UklGR", b"SUQz", b"data:"]
        .iter()
        .any(|mark| start.starts_with(mark));
    match (file(bytes), start.first()) {
        (Some(found), _) => format!("it is {found}"),
        (None, None) => "it is empty".to_owned(),
        (None, Some(b'<')) => "it is HTML or XML, perhaps an error or login page".to_owned(),
        (None, Some(b'{')) => "it is JSON, perhaps an error".to_owned(),
        (None, _) if is_base64 => "it is base64 text, which `from_base64` reads".to_owned(),
        (None, _) => "it has no signature that we know".to_owned(),
    }
}

pub(super) fn has(bytes: &[u8], mark: &[u8]) -> bool {
    bytes.windows(mark.len()).any(|window| window == mark)
}

pub(super) fn head(bytes: &[u8], length: usize) -> &[u8] {
    &bytes[..bytes.len().min(length)]
}

pub(super) fn tail(bytes: &[u8], length: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(length)..]
}
