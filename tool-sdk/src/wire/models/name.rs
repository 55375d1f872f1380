//! Finds a model's own name in a name as people type it.

use std::collections::BTreeMap;

pub(super) type Version = (u32, u32);

/// Larger numbers are dates and sizes.
const HIGHEST_NUMBER: u32 = 99;

pub(super) struct Name {
    /// In lower case, without a vendor's prefix or what a fine-tune or a deployment adds before it.
    pub bare: String,
    pub version: Option<Version>,
    /// The `anthropic` of `anthropic/claude-sonnet-5.6`; empty if there is none.
    pub vendor: String,
}

impl Name {
    pub(super) fn read(
        typed: &str,
        families: &[String],
        spellings: &BTreeMap<String, String>,
    ) -> Self {
        let mut name = typed.to_lowercase();
        for (other, usual) in spellings {
            name = name.replace(other, usual);
        }
        // OpenRouter marks an alias with a tilde.
        let vendor = name
            .rsplit('/')
            .nth(1)
            .unwrap_or_default()
            .trim_start_matches('~');
        let name = match name.strip_prefix("ft:") {
            Some(tuned) => tuned.split(':').next().unwrap_or(tuned),
            None => name.rsplit('/').next().unwrap_or(&name),
        };
        let starts_a_word = |at: &usize| !name[..*at].ends_with(char::is_alphanumeric);
        let start = families
            .iter()
            .filter_map(|family| name.find(family))
            .filter(starts_a_word)
            .min();
        let bare = &name[start.unwrap_or(0)..];
        Self {
            version: version_in(bare),
            bare: bare.to_owned(),
            vendor: vendor.to_owned(),
        }
    }
}

/// `(4, 7)` for `claude-opus-4-7`, and `(2, 5)` for `gemini-2.5-pro`. It is the second word or the third.
fn version_in(bare: &str) -> Option<Version> {
    let numbers: Vec<Option<u32>> = bare
        .split(['-', '.', ':', '@', '_'])
        .map(|word| word.parse().ok().filter(|number| *number <= HIGHEST_NUMBER))
        .collect();
    let at = numbers.iter().take(3).position(Option::is_some)?;
    Some((
        numbers[at]?,
        numbers.get(at + 1).copied().flatten().unwrap_or(0),
    ))
}
