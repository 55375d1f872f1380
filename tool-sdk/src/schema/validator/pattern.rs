//! A schema's regular expression, which is written as for JavaScript.

use fancy_regex::Regex;

use crate::text::excerpt;

pub(in crate::schema) struct Pattern {
    source: String,
    regex: Regex,
}

impl Pattern {
    pub(in crate::schema) fn new(source: &str) -> Result<Self, String> {
        let regex = Regex::new(&respelt(source)).map_err(|error| {
            format!(
                "the pattern `{}` cannot be read: {error}",
                excerpt(source, 200)
            )
        })?;
        Ok(Self {
            source: source.to_owned(),
            regex,
        })
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// A text that takes too much backtracking does not match.
    pub(in crate::schema) fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text).unwrap_or(false)
    }
}

/// In JavaScript, `\d` and `\w` are ASCII only, and a `[` inside a class is an ordinary character.
fn respelt(source: &str) -> String {
    let mut respelt = String::with_capacity(source.len());
    let mut characters = source.chars();
    let mut is_in_class = false;
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('d') => respelt += "[0-9]",
                Some('D') => respelt += "[^0-9]",
                Some('w') => respelt += "[0-9A-Za-z_]",
                Some('W') => respelt += "[^0-9A-Za-z_]",
                escaped => respelt.extend(['\\'].into_iter().chain(escaped)),
            },
            // Rust's authors may write a POSIX class, such as `[:alpha:]`.
            '[' if is_in_class
                && characters.as_str().starts_with(':')
                && characters.as_str().contains(":]") =>
            {
                respelt.push('[');
                respelt.extend(characters.by_ref().take_while(|c| *c != ']'));
                respelt.push(']');
            }
            '[' | '&' | '~' if is_in_class => respelt.extend(['\\', character]),
            '[' | ']' => {
                is_in_class = character == '[';
                respelt.push(character);
            }
            _ => respelt.push(character),
        }
    }
    respelt
}
