//! The `pages` of a call of `recall`.

use std::collections::BTreeSet;

/// The first `most` of the numbers in a list such as `2, 5-7`, in rising order, and whether there are more.
pub(super) fn parse(list: &str, most: usize) -> Result<(Vec<usize>, bool), String> {
    let wrong = || "Give `pages` as numbers from 1, such as `3`, `21-40` or `2,5-7`.".to_owned();
    let number = |text: &str| {
        text.trim()
            .parse::<usize>()
            .ok()
            .filter(|number| *number > 0)
            .ok_or_else(wrong)
    };
    let mut numbers = BTreeSet::new();
    for item in list.trim_matches(['[', ']', ' ']).split(',') {
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let range = number(first)?..=if last.trim().is_empty() {
            usize::MAX
        } else {
            number(last)?
        };
        if range.is_empty() {
            return Err(wrong());
        }
        numbers.extend(range.take(most.saturating_add(1).min(1 << 16)));
    }
    Ok((
        numbers.iter().copied().take(most).collect(),
        numbers.len() > most,
    ))
}
