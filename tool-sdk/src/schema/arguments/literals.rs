//! Looks at the strings and numbers of JSON text, for what a parser would refuse or round.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Number;

use super::repair::parse_exactly;

/// A string, or else a number.
static LITERAL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).ok());

/// Models write line breaks and tabs into strings as they are.
pub(super) fn with_controls_escaped(text: &str) -> String {
    let escape = |literal: &Captures<'_>| {
        let mut escaped = String::with_capacity(literal[0].len());
        for character in literal[0].chars() {
            match character {
                ..' ' => escaped += &format!("\\u{:04x}", u32::from(character)),
                _ => escaped.push(character),
            }
        }
        escaped
    };
    LITERAL.as_ref().map_or_else(
        || text.to_owned(),
        |literal| literal.replace_all(text, escape).into_owned(),
    )
}

/// The first whole number that parsing does not keep digit for digit.
pub(super) fn rounded_integer(text: &str) -> Option<&str> {
    let is_rounded = |literal: &&str| {
        let is_integer = literal
            .trim_start_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit());
        let is_kept = || {
            literal
                .parse::<Number>()
                .is_ok_and(|number| number.to_string() == *literal)
        };
        is_integer && !is_kept() && parse_exactly(literal).is_none()
    };
    LITERAL
        .as_ref()?
        .find_iter(text)
        .map(|found| found.as_str())
        .find(is_rounded)
}
