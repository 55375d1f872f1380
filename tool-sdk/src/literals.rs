//! Looks at the strings and numbers of JSON text, for what a parser would refuse or round.

use std::ops::Range;

use serde_json::{Number, Value};

use crate::text::shortened;

/// From here on a float no longer holds every whole number.
pub(crate) const EXACT_FLOATS: f64 = 9_007_199_254_740_992.0;

/// Where each string and each number is. A string has its quotes.
fn literals(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end
            + bytes[end..]
                .iter()
                .position(|byte| matches!(byte, b'"' | b'-' | b'0'..=b'9'))?;
        end = start + 1;
        if bytes[start] == b'"' {
            while let Some(byte) = bytes.get(end).filter(|byte| **byte != b'"') {
                end += if *byte == b'\\' { 2 } else { 1 };
            }
            end = bytes.len().min(end + 1);
        } else {
            end += bytes[end..]
                .iter()
                .take_while(|byte| b"0123456789.eE+-".contains(byte))
                .count();
        }
        Some(start..end)
    })
}

/// `text` with each literal replaced for which `rewrite` gives something.
pub(crate) fn rewritten(text: &str, rewrite: impl Fn(&str) -> Option<String>) -> String {
    let (mut new, mut copied) = (String::with_capacity(text.len()), 0);
    for place in literals(text) {
        if let Some(literal) = rewrite(&text[place.clone()]) {
            new.extend([&text[copied..place.start], &literal]);
            copied = place.end;
        }
    }
    new + &text[copied..]
}

/// `text` without the Markdown fence that a model may have put around it.
pub(crate) fn unfenced(text: &str) -> &str {
    let inner = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    inner.map_or(text, |inner| {
        inner
            .trim_start_matches(|c: char| c.is_ascii_alphabetic())
            .trim()
    })
}

/// Models and sloppy servers write line breaks and tabs into strings as they are.
pub(crate) fn with_controls_escaped(text: &str) -> String {
    rewritten(text, |literal| {
        if literal.bytes().all(|byte| byte >= b' ') {
            return None;
        }
        let mut escaped = String::with_capacity(literal.len());
        let mut characters = literal.chars();
        while let Some(character) = characters.next() {
            match character {
                // Escaping a line break after a backslash would turn both into the text `\u000a`.
                '\\' => escaped.extend(std::iter::once(character).chain(characters.next())),
                ..' ' => escaped += &format!("\\u{:04x}", u32::from(character)),
                _ => escaped.push(character),
            }
        }
        Some(escaped)
    })
}

/// `text` with each integer that parsing would round as a string of its digits.
#[cfg(feature = "mcp")]
pub(crate) fn with_long_integers_quoted(text: &str) -> String {
    rewritten(text, |literal| {
        is_rounded_integer(literal).then(|| format!("\"{literal}\""))
    })
}

/// The first whole number of `text` that is not in `parsed` digit for digit.
pub(crate) fn rounded_integer<'a>(text: &'a str, parsed: &Value) -> Option<&'a str> {
    if !has_float(parsed, is_past_exact) {
        return None;
    }
    literals(text)
        .map(|place| &text[place])
        .find(|literal| is_rounded_integer(literal))
}

/// `None` if `text` is not JSON, or holds an integer that parsing would round.
pub(crate) fn parse_exactly(text: &str) -> Option<Value> {
    let parsed = serde_json::from_str(text).ok()?;
    rounded_integer(text, &parsed).is_none().then_some(parsed)
}

/// What to tell whoever sent such a `number`.
pub(crate) fn too_long(number: &str) -> String {
    format!(
        "The number {} is too long to be kept exactly. Send it as a string, or with an exponent if it may be rounded.",
        shortened(number, 60)
    )
}

fn is_rounded_integer(literal: &str) -> bool {
    let is_integer = literal
        .trim_start_matches('-')
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    is_integer
        && literal.parse::<Number>().is_ok_and(|number| {
            number.is_f64()
                && number
                    .as_f64()
                    .is_some_and(|float| format!("{float:.0}") != literal)
        })
}

/// Whether `number`, which was parsed from `literal`, has all its digits.
pub(crate) fn keeps_digits(literal: &str, number: &Number) -> bool {
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa
            .replace(['-', '.'], "")
            .trim_matches('0')
            .to_owned()
    };
    digits(literal) == digits(&number.to_string())
}

pub(crate) fn has_float(value: &Value, test: fn(f64) -> bool) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(test),
        Value::Array(items) => items.iter().any(|item| has_float(item, test)),
        Value::Object(fields) => fields.values().any(|field| has_float(field, test)),
        _ => false,
    }
}

pub(crate) fn is_past_exact(float: f64) -> bool {
    float.abs() >= EXACT_FLOATS
}
