//! Names that differ only in case style, as `dryRun` does from `dry_run`.

use std::collections::HashMap;

/// In a shorter name, as in `m` and `M`, case is all that tells one thing from another.
const FEWEST_LETTERS_OF_A_WORD: usize = 3;

pub(super) struct Spellings<'a> {
    /// By their folded form. It is `None` where two of them fold alike.
    names: HashMap<String, Option<&'a str>>,
    /// How many of the names end in each folded text after their first letter.
    tails: HashMap<String, usize>,
}

impl<'a> Spellings<'a> {
    pub(super) fn of(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut by_fold: HashMap<String, Option<&'a str>> = HashMap::new();
        for name in names {
            let known = by_fold.entry(folded(name).collect()).or_insert(Some(name));
            if *known != Some(name) {
                *known = None;
            }
        }
        let mut tails = HashMap::new();
        for fold in by_fold.keys() {
            *tails.entry(fold.chars().skip(1).collect()).or_default() += 1;
        }
        Self {
            names: by_fold,
            tails,
        }
    }

    /// The one name that `text` can mean.
    pub(super) fn only_match(&self, text: &str) -> Option<&'a str> {
        let name = (*self.names.get(&folded(text).collect::<String>())?)?;
        let may_be_a_symbol = has_telling_case(text) || has_telling_case(name);
        (has_same_case(text, name) || !may_be_a_symbol).then_some(name)
    }

    /// The same for the values of an `enum`, which are more often units than keys are.
    pub(super) fn only_value(&self, text: &str) -> Option<&'a str> {
        let name = self.only_match(text)?;
        let is_short =
            name.chars().filter(|c| c.is_alphabetic()).count() < FEWEST_LETTERS_OF_A_WORD;
        // Beside `bar` or `kbar`, the first letter of `mbar` is a prefix, and `M` is another one.
        let tail: String = folded(name).skip(1).collect();
        let has_prefix = self.names.contains_key(&tail) || self.tails.get(&tail) > Some(&1);
        (has_same_case(text, name) || !(is_short || has_prefix)).then_some(name)
    }
}

pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    folded(one).eq(folded(other))
}

fn has_same_case(one: &str, other: &str) -> bool {
    without_separators(one).eq(without_separators(other))
}

/// Whether a word is cased as no naming style would have it, like `MWh` or `kPa`.
fn has_telling_case(name: &str) -> bool {
    name.split(|c: char| !c.is_alphabetic()).any(|word| {
        let is_capital: Vec<bool> = word.chars().map(char::is_uppercase).collect();
        let has_capitals_then_small = is_capital
            .windows(3)
            .any(|three| three == [true, true, false]);
        has_capitals_then_small || matches!(is_capital[..], [false, true] | [false, true, _])
    })
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    without_separators(name).flat_map(char::to_lowercase)
}

fn without_separators(name: &str) -> impl Iterator<Item = char> {
    // A leading sign is meaning, not style: `-date` is not `date`.
    let is_style = |at: usize, c: char| {
        at > 0 && matches!(c, '_' | '-') && name[at + 1..].starts_with(char::is_alphabetic)
    };
    let kept = name
        .char_indices()
        .filter(move |(at, c)| !is_style(*at, *c));
    kept.map(|(_, c)| c)
}
