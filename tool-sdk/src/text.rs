//! Text for messages, notes and logs.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Index, RangeFrom};

/// A byte count as people read it.
pub(crate) struct Size(pub usize);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..1_000 => write!(f, "{bytes} B"),
            bytes @ ..999_500 => write!(f, "{} KB", (bytes + 500) / 1_000),
            bytes => write!(f, "{:.1} MB", bytes as f64 / 1e6),
        }
    }
}

/// Text, or its bytes, without the byte-order marks that editors and some servers put first.
pub(crate) fn without_bom<T>(mut text: &T) -> &T
where
    T: AsRef<[u8]> + Index<RangeFrom<usize>, Output = T> + ?Sized,
{
    const BOM: &[u8] = "\u{feff}".as_bytes();
    while text.as_ref().starts_with(BOM) {
        text = &text[BOM.len()..];
    }
    text
}

/// For logs and errors: replaces each long run of base64 with its length. Servers and parsers like to quote their input.
pub(crate) fn without_payloads(text: &str) -> Cow<'_, str> {
    without_runs(text, is_payload)
}

/// For a model: replaces only the base64 of a file, since the model may need a cursor or a token.
pub(crate) fn without_files(text: &str) -> Cow<'_, str> {
    const LONGEST_TOKEN: usize = 10_000;
    // How PNG, JPEG, GIF, RIFF (WebP, WAV) and PDF files start, in base64.
    const FILE_STARTS: [&str; 5] = ["iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "JVBERi0"];
    without_runs(text, |run| {
        is_payload(run)
            && (run.len() > LONGEST_TOKEN || FILE_STARTS.iter().any(|start| run.starts_with(start)))
    })
}

/// Rules, hex digests and paths use base64's alphabet too, but not all of it.
fn is_payload(run: &str) -> bool {
    const SHORTEST_PAYLOAD: usize = 200;
    run.len() >= SHORTEST_PAYLOAD
        && run.contains(|c: char| c.is_ascii_uppercase())
        && run.contains(|c: char| c.is_ascii_lowercase())
}

fn without_runs(text: &str, is_unwanted: impl Fn(&str) -> bool) -> Cow<'_, str> {
    let is_other =
        |c: char| !(c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=' | '-' | '_'));
    if !text.split(is_other).any(&is_unwanted) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::new();
    for piece in text.split_inclusive(is_other) {
        let run = piece.trim_end_matches(is_other);
        if is_unwanted(run) {
            safe += &format!("[{} of base64]{}", Size(run.len()), &piece[run.len()..]);
        } else {
            safe += piece;
        }
    }
    Cow::Owned(safe)
}

/// The start of `text`, without payloads, for quoting in a message.
pub(crate) fn excerpt(text: &str, max_chars: usize) -> String {
    shortened(&without_payloads(text), max_chars)
}

/// The start of `text`, with an ellipsis if there is more.
pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Somebody's words for a place inside a label, which they must not be able to end or to reorder.
pub(crate) fn for_label(text: &str) -> String {
    let harmless = |letter: char| match letter {
        '[' => '(',
        ']' => ')',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
        _ if letter.is_control() => ' ',
        _ => letter,
    };
    text.chars().map(harmless).collect()
}

/// A file's name, or the like, as a label shows it.
pub(crate) fn shown_name(name: &str) -> String {
    for_label(&excerpt(name, 100))
}

/// A number with its noun, as in "1 page" or "12 pages".
#[cfg(feature = "runtime")]
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The last character boundary at or before `index`.
#[cfg(feature = "runtime")]
pub(crate) fn floor_boundary(text: &str, index: usize) -> usize {
    (0..=index.min(text.len()))
        .rev()
        .find(|at| text.is_char_boundary(*at))
        .unwrap_or(0)
}

/// An error with its causes, which is where HTTP clients keep the useful part.
#[cfg(any(feature = "providers", feature = "mcp-server"))]
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string)
    {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    excerpt(&text, 600)
}

/// The candidate that `wanted` is most likely a misspelling of.
pub(crate) fn nearest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let wanted = excerpt(wanted, 128).to_lowercase();
    let scored = candidates.into_iter().map(|candidate| {
        let lower = candidate.to_lowercase();
        let is_part = wanted.len().min(lower.len()) >= 3
            && (wanted.contains(&lower) || lower.contains(&wanted));
        (
            strsim::normalized_damerau_levenshtein(&wanted, &lower).max(if is_part {
                0.6
            } else {
                0.0
            }),
            candidate,
        )
    });
    scored
        .filter(|(score, _)| *score >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
