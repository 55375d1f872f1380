//! A file's bytes as text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::{File, Nature};

/// The detector is slow, and is sure long before this.
const SAMPLE: usize = 32 << 10;
/// Windows-1252's currencies, units, fractions, dashes and quotation marks.
const WESTERN_SIGNS: &[u8] = b"\x80\x85\x91\x92\x93\x94\x95\x96\x97\x99\xA0\xA2\xA3\xA5\xA7\xA9\xAE\xB0\xB1\xB2\xB3\xB5\xB7\xBC\xBD\xBE\xD7";

impl File {
    /// Its text, as a model gets it; `None` if it is not a text file.
    ///
    /// The encoding is the one that its byte-order mark or its type declares, and is otherwise detected.
    /// A byte that has no meaning in that encoding becomes U+FFFD. If every line ends in a bare carriage return, those become line feeds.
    ///
    /// ```
    /// let from_excel = tool_sdk::File::from_bytes("towns.csv", b"M\xFCnchen;K\xF6ln");
    /// assert_eq!(from_excel.text().unwrap(), "München;Köln");
    /// ```
    pub fn text(&self) -> Option<Cow<'_, str>> {
        if !self.is_text() {
            return None;
        }
        let encoding = self
            .declared_encoding()
            .unwrap_or_else(|| detect(&self.data));
        let (text, ..) = encoding.decode(&self.data);
        let has_old_mac_lines = !text.contains('\n') && text.contains('\r');
        Some(if has_old_mac_lines {
            text.replace('\r', "\n").into()
        } else {
            text
        })
    }

    pub(crate) fn is_text(&self) -> bool {
        match self.data.nature() {
            Nature::Text(_) => true,
            Nature::Typed(_) => false,
            // UTF-16 with no byte-order mark looks like any other bytes.
            Nature::Unknown => self.mime_type.is_text() && self.declared_encoding().is_some(),
        }
    }

    fn declared_encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_label_no_replacement(self.mime_type.charset()?.as_bytes())
    }
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    // A word's first letters help the detector, so the sample starts a little before the first that is not ASCII.
    let rest = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(64)..];
    let sample = &rest[..rest.len().min(SAMPLE)];
    // The detector rules out UTF-8 for one bad byte, which would garble all the other letters.
    if is_mostly_utf_8(sample) {
        return UTF_8;
    }
    // It also goes by words, and so takes a lone pound or degree sign for a Polish or a Chinese letter.
    if sample
        .iter()
        .all(|byte| byte.is_ascii() || WESTERN_SIGNS.contains(byte))
    {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == rest.len());
    detector.guess(None, Utf8Detection::Deny)
}

fn is_mostly_utf_8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    let mut chunks = bytes.utf8_chunks().peekable();
    while let Some(chunk) = chunks.next() {
        good += chunk
            .valid()
            .bytes()
            .filter(|byte| !byte.is_ascii())
            .count();
        let is_cut_character = chunks.peek().is_none() && chunk.invalid().len() > 1;
        bad += if is_cut_character {
            0
        } else {
            chunk.invalid().len()
        };
    }
    good >= 2 * bad
}
