//! Finds a phrase in a long text, so that a model need not page through it.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use crate::media::reader::{Extract, Shape};
use crate::text::floor_boundary;

const MOST_LINES: usize = 50;
const LONGEST_LINE: usize = 1_000;
/// Of a longer line, this much is shown on each side of a match.
const CONTEXT_BYTES: usize = 120;

/// The lines in `span` that have `words`, as many as fit in `max_bytes`.
pub(super) fn matches(
    extract: &Extract,
    span: Range<usize>,
    words: &str,
    max_bytes: usize,
) -> Result<String, String> {
    let text = &extract.text;
    let (mut count, mut shown, mut shown_until) = (0, 0, 0);
    let (mut lines, mut first_unshown) = (String::new(), None);
    let mut only = None;
    let (mut heading, mut line_number, mut counted_until) = (None, 1, 0);
    for found in pattern(words, extract.shape)?.find_iter(&text[span.clone()]) {
        count += 1;
        let found = span.start + found.start()..span.start + found.end();
        if first_unshown.is_some() || found.end <= shown_until {
            continue;
        }
        let longest = LONGEST_LINE.min(max_bytes / 2);
        let whole = Some(line_around(text, &found, longest)).filter(|line| line.len() <= longest);
        let line = whole.unwrap_or_else(|| line_around(text, &found, CONTEXT_BYTES));
        let mut entry = String::new();
        if heading != extract.heading_over(found.start) {
            heading = extract.heading_over(found.start);
            entry += &format!("\n{}", heading.unwrap_or_default());
        }
        entry += &format!("\nAt byte {}", line.start);
        // In any other shape, the lines are our own.
        if extract.shape == Shape::Text {
            line_number +=
                memchr::memchr_iter(b'\n', &text.as_bytes()[counted_until..found.start]).count();
            counted_until = found.start;
            entry += &format!(", line {line_number}");
        }
        entry += &format!(": {}", quoted(text, &line));
        if shown == MOST_LINES || (shown > 0 && lines.len() + entry.len() > max_bytes) {
            first_unshown = Some(found.start);
            continue;
        }
        lines += &entry;
        shown += 1;
        shown_until = line.end;
        only = Some(line);
    }

    if let Some(only) = only.filter(|_| count == 1 && extract.shape == Shape::Text) {
        lines += &surroundings(text, &only, max_bytes / 8).unwrap_or_default();
    }
    let range = if span.len() == text.len() {
        "the whole text".to_owned()
    } else {
        format!("bytes {} to {}", span.start, span.end)
    };
    if count == 0 {
        return Ok(format!(
            "No match in {range}. A search looks for one literal phrase, in upper or lower case. Try fewer words."
        ));
    }
    let noun = if count == 1 { "match" } else { "matches" };
    let more = first_unshown.map(|next| format!(" For more, search again with offset {next}."));
    Ok(format!(
        "{count} {noun} in {range}.{} To read around one, give an `offset` a little before its byte, with no `search`.{lines}",
        more.unwrap_or_default()
    ))
}

/// It matches in any case, and with any white space between the words.
fn pattern(words: &str, shape: Shape) -> Result<Regex, String> {
    // In text of our making, a backslash may stand before punctuation, and a number has its separators.
    let is_ours = shape != Shape::Text;
    let of_letter = |letter: char| match letter {
        '\'' | '‘' | '’' => "['‘’]".to_owned(),
        '"' | '“' | '”' => "[\"“”]".to_owned(),
        '-' => r"\\?[-‐‑–]".to_owned(),
        '0'..='9' if is_ours => format!(",?{letter}"),
        _ if is_ours && letter.is_ascii_punctuation() => {
            r"\\?".to_owned() + &regex::escape(&letter.to_string())
        }
        _ => regex::escape(&letter.to_string()),
    };
    let each: Vec<String> = words
        .split_whitespace()
        .map(|word| word.chars().map(of_letter).collect())
        .collect();
    RegexBuilder::new(&each.join(if is_ours { r"(?:[\s*]|<br>)+" } else { r"\s+" }))
        .case_insensitive(true)
        .build()
        .map_err(|_| "The search is too long. Give fewer words.".to_owned())
}

/// The whole line of what was `found`, up to `context` bytes from it.
fn line_around(text: &str, found: &Range<usize>, context: usize) -> Range<usize> {
    let earliest = floor_boundary(text, found.start.saturating_sub(context));
    // A match may hold any amount of white space.
    let end = floor_boundary(text, found.end.min(found.start + LONGEST_LINE));
    let latest = floor_boundary(text, end + context);
    let start = text[earliest..found.start]
        .rfind('\n')
        .map_or(earliest, |at| earliest + at + 1);
    start..text[end..latest].find('\n').map_or(latest, |at| end + at)
}

/// `line` with the two before it and the two after it, unless those are long or there are none.
fn surroundings(text: &str, line: &Range<usize>, most: usize) -> Option<String> {
    let most = most.min(LONGEST_LINE);
    let start = text[..line.start]
        .rmatch_indices('\n')
        .nth(2)
        .map_or(0, |(at, _)| at + 1);
    let end = text[line.end..]
        .match_indices('\n')
        .nth(2)
        .map_or(text.len(), |(at, _)| line.end + at);
    let around = text[start..end].trim_end();
    (around.len() > line.len() && around.len() - line.len() <= most)
        .then(|| format!("\nWith the lines around it:\n{around}"))
}

/// With an ellipsis where the line goes on.
fn quoted(text: &str, line: &Range<usize>) -> String {
    let before = if line.start == 0 || text[..line.start].ends_with('\n') {
        ""
    } else {
        "…"
    };
    let after = if line.end == text.len() || text[line.end..].starts_with('\n') {
        ""
    } else {
        "…"
    };
    format!(
        "{before}{}{after}",
        text[line.clone()].trim_end_matches('\r')
    )
}
