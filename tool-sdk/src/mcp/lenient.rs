//! Reads what JavaScript and Python write as JSON, and serde_json refuses.

use serde_json::Value;

use crate::literals::with_controls_escaped;
use crate::text::without_bom;

/// Below serde_json's own limit, with room to put the value inside another.
const DEEPEST: usize = 100;
const DEEP_VALUE: &str = "\"[A value is missing here: it is nested too deeply.]\"";

/// What becomes of a value that is nested too deeply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// A note takes its place, so that the rest of a result arrives.
    Cut,
    /// Reading fails, since a tool must not run on half of its arguments.
    Refused,
}

/// Half a character becomes U+FFFD, and a number that no `f64` holds, such as `NaN`, becomes text.
pub(super) fn parse(bytes: &[u8], depth: Depth) -> serde_json::Result<Value> {
    let bytes = without_bom(bytes);
    serde_json::from_slice(bytes).or_else(|_| {
        let text = with_controls_escaped(&String::from_utf8_lossy(bytes));
        serde_json::from_str(&mended(&text, depth))
    })
}

fn mended(mut rest: &str, depth: Depth) -> String {
    let mut out = String::with_capacity(rest.len());
    let mut level: usize = 0;
    let mut cut_at: Option<usize> = None;
    while let Some(first) = rest.chars().next() {
        let word_length = rest
            .find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
            .unwrap_or(rest.len());
        let token;
        (token, rest) = rest.split_at(word_length.max(first.len_utf8()));
        match token {
            "\"" => rest = copy_string(rest, &mut out),
            "[" | "{" => {
                level += 1;
                if level == DEEPEST + 1 && depth == Depth::Cut {
                    cut_at = Some(out.len());
                }
                out += token;
            }
            "]" | "}" => {
                out += token;
                if let Some(start) = cut_at.take_if(|_| level == DEEPEST + 1) {
                    out.replace_range(start.., DEEP_VALUE);
                }
                level = level.saturating_sub(1);
            }
            _ if token.parse::<f64>().is_ok_and(|number| !number.is_finite()) => {
                out.extend(["\"", token, "\""]);
            }
            _ => out += token,
        }
    }
    out
}

/// Copies the string whose opening quote came just before `rest`, and returns what follows it.
fn copy_string<'a>(mut rest: &'a str, out: &mut String) -> &'a str {
    const ESCAPE_LENGTH: usize = r"\ud83d".len();
    out.push('"');
    while let Some(at) = rest.find(['"', '\\']) {
        *out += &rest[..at];
        rest = &rest[at..];
        let (written, length) = match (rest.as_bytes()[0], code_unit(rest)) {
            (b'"', _) => {
                out.push('"');
                return &rest[1..];
            }
            (_, Some(0xD800..0xDC00))
                if matches!(code_unit(&rest[ESCAPE_LENGTH..]), Some(0xDC00..0xE000)) =>
            {
                (&rest[..ESCAPE_LENGTH * 2], ESCAPE_LENGTH * 2)
            }
            (_, Some(0xD800..0xE000)) => ("\u{FFFD}", ESCAPE_LENGTH),
            _ => {
                let escape = rest.get(..2).unwrap_or("\\");
                (escape, escape.len())
            }
        };
        *out += written;
        rest = &rest[length..];
    }
    *out += rest;
    ""
}

/// The value of the `\uXXXX` that `text` starts with.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}
