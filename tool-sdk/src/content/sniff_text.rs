//! Whether some bytes are text, in whatever encoding, and which kind of text.

use super::sniff::{has, head, tail};
use super::{MimeType, mime};
use crate::text::without_bom;

/// How much of a file's start it is judged by.
const SAMPLE: usize = 8 << 10;
/// A message that has passed many servers has this much before its sender.
const LONGEST_HEADERS: usize = 64 << 10;

/// Whether nothing speaks against text.
pub(super) fn is_clean(bytes: &[u8]) -> bool {
    let sample = head(bytes, SAMPLE);
    if let [0xFF, 0xFE, rest @ ..] | [0xFE, 0xFF, rest @ ..] = sample {
        return !rest.as_chunks().0.contains(&[0, 0]);
    }
    control_count(sample) == 0 || (!sample.contains(&0) && std::str::from_utf8(bytes).is_ok())
}

/// Whether it is text with a few stray bytes. In compressed data, a tenth of them are controls.
pub(super) fn is_nearly_clean(bytes: &[u8]) -> bool {
    const SHORTEST: usize = 20;
    let sample = head(bytes, SAMPLE);
    sample.len() >= SHORTEST && control_count(sample) <= (sample.len() / 100).max(1)
}

/// Tabs, line breaks, page breaks and a terminal's escapes do not count.
fn control_count(bytes: &[u8]) -> usize {
    let is_control = |byte: &&u8| matches!(byte, 0..=8 | 0x0E..=0x1A | 0x1C..=0x1F);
    bytes.iter().filter(is_control).count()
}

pub(super) fn kind(bytes: &[u8]) -> MimeType {
    let bytes = without_bom(bytes).trim_ascii_start();
    let opening = head(bytes, 1024).to_ascii_lowercase();
    let ends = [head(bytes, 256), tail(bytes, 256)];
    MimeType::known(match bytes.first() {
        Some(b'<') if has(&opening, b"<!doctype html") || has(&opening, b"<html") => mime::HTML,
        Some(b'{') if ends.iter().any(|end| has(end, b"\"nbformat\"")) => mime::NOTEBOOK,
        _ if is_mail(head(bytes, LONGEST_HEADERS)) => mime::MAIL,
        _ => mime::PLAIN,
    })
}

/// It has to start with headers, of which one is the sender and one is such as only a program writes.
fn is_mail(start: &[u8]) -> bool {
    let (mut has_sender, mut is_from_a_program) = (false, false);
    let lines = start.split(|byte| *byte == b'\n');
    for line in lines.filter(|line| !matches!(line.first(), Some(b' ' | b'\t'))) {
        let colon = line.iter().position(|byte| *byte == b':');
        let Some(name) = colon
            .map(|at| &line[..at])
            .filter(|name| name.iter().all(u8::is_ascii_graphic))
        else {
            break;
        };
        match name.to_ascii_lowercase().as_slice() {
            b"from" => has_sender = true,
            b"mime-version" | b"message-id" | b"received" => is_from_a_program = true,
            _ => {}
        }
    }
    has_sender && is_from_a_program
}
