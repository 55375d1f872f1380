//! Names that differ only in case style, as `dryRun` does from `dry_run`.

use std::collections::HashMap;

/// Names by their folded form. It is `None` where two of them fold alike.
pub(super) struct Spellings<'a>(HashMap<String, Option<&'a str>>);

impl<'a> Spellings<'a> {
    pub(super) fn of(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut by_fold = HashMap::new();
        for name in names {
            let known = by_fold.entry(folded(name).collect()).or_insert(Some(name));
            if *known != Some(name) {
                *known = None;
            }
        }
        Self(by_fold)
    }

    /// The one name that `text` can mean.
    pub(super) fn only_match(&self, text: &str) -> Option<&'a str> {
        *self.0.get(&folded(text).collect::<String>())?
    }
}

pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    folded(one).eq(folded(other))
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    // A leading sign is meaning, not style: `-date` is not `date`.
    let is_style = |at: usize, c: char| {
        at > 0 && matches!(c, '_' | '-') && name[at + 1..].starts_with(char::is_alphabetic)
    };
    let kept = name
        .char_indices()
        .filter(move |(at, c)| !is_style(*at, *c));
    kept.flat_map(|(_, c)| c.to_lowercase())
}
