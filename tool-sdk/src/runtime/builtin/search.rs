//! Finds words in a long text, so that a model need not page through it.

use regex::RegexBuilder;

use crate::text::floor_boundary;

const MOST_EXCERPTS: usize = 20;
/// On each side of a match.
const CONTEXT_BYTES: usize = 120;

/// The places from byte `start` on where `text` has `words`, in any case and with any white space between them.
pub(super) fn matches(
    text: &str,
    start: usize,
    words: &str,
    max_bytes: usize,
) -> Result<String, String> {
    let escaped: Vec<String> = words.split_whitespace().map(regex::escape).collect();
    let pattern = RegexBuilder::new(&escaped.join(r"\s+"))
        .case_insensitive(true)
        .build()
        .map_err(|_| "The search is too long. Give fewer words.".to_owned())?;

    let mut count = 0;
    let mut excerpts = String::new();
    let mut shown = 0;
    let mut shown_until = 0;
    let mut first_unshown = None;
    for found in pattern.find_iter(&text[start..]) {
        count += 1;
        let at = start + found.start();
        let end = start + found.end();
        if first_unshown.is_some() || end <= shown_until {
            continue;
        }
        let from = floor_boundary(text, at.saturating_sub(CONTEXT_BYTES));
        let until = floor_boundary(text, end + CONTEXT_BYTES);
        let excerpt = format!("\n\nAt byte {at}:\n{}", &text[from..until]);
        if shown == MOST_EXCERPTS || (shown > 0 && excerpts.len() + excerpt.len() > max_bytes) {
            first_unshown = Some(at);
            continue;
        }
        excerpts += &excerpt;
        shown += 1;
        shown_until = until;
    }

    let range = format!("bytes {start} to {}", text.len());
    Ok(match (count, first_unshown) {
        (0, _) => format!("No match in {range}. The words must stand together, so try fewer."),
        (1, _) => format!("1 match in {range}.{excerpts}"),
        (_, None) => format!("{count} matches in {range}.{excerpts}"),
        (_, Some(next)) => format!(
            "{count} matches in {range}. For more, search again with offset {next}.{excerpts}"
        ),
    })
}
