//! Takes out of a message the parts of its URLs where keys and passwords are kept.

const HIDDEN: &str = "[hidden]";

/// `text` with the user, the password, the query and the fragment of each URL hidden.
pub(crate) fn without_url_secrets(text: &str) -> String {
    let ends_url = |c: char| c.is_whitespace() || matches!(c, '"' | '<' | '>' | '`');
    let mut safe = String::with_capacity(text.len());
    // A URL that nobody has escaped may have spaces in its query.
    let mut line_has_query = false;
    for piece in text.split_inclusive(ends_url) {
        // What closes a bracket or a sentence is not part of the URL.
        let word = piece.trim_end_matches(|c: char| ends_url(c) || ")'.,;:!?".contains(c));
        let url = without_users(word);
        let start = match query_start(&url) {
            Some(start) => {
                line_has_query = true;
                Some(start)
            }
            None => url
                .find('&')
                .filter(|at| line_has_query && url[*at..].contains('=')),
        };
        match start {
            Some(at) => safe.extend([&url[..=at], HIDDEN]),
            None => safe += &url,
        }
        safe += &piece[word.len()..];
        line_has_query &= !piece.ends_with('\n');
    }
    safe
}

/// A word may hold several URLs, and JSON may have escaped their slashes.
fn without_users(word: &str) -> String {
    let separator = if word.contains(r":\/\/") {
        r":\/\/"
    } else {
        "://"
    };
    let mut pieces = word.split(separator);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |safe, rest| safe + separator + &without_user(rest))
}

/// `rest` is what follows the scheme.
fn without_user(rest: &str) -> String {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    // A password that nobody has escaped may hold a `/`, a `?` or a `#`. It then stands where a port should.
    let has_no_port = authority
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_err() && !port.ends_with(']'));
    let searched = if has_no_port && !authority.contains('@') {
        rest
    } else {
        authority
    };
    match searched.rfind('@') {
        Some(at) => format!("{HIDDEN}{}", &rest[at..]),
        None => rest.to_owned(),
    }
}

/// Where the query or the fragment begins, if `word` is a URL with one.
fn query_start(word: &str) -> Option<usize> {
    // A fragment is most often a place on a page, but OAuth puts tokens there.
    let fragment = word.find('#').filter(|at| word[*at..].contains('='));
    let start = word.find('?').into_iter().chain(fragment).min()?;
    let (before, after) = word.split_at(start);
    // Some libraries give only the path, or leave out the scheme.
    let is_path = before.trim_start_matches(['(', '\'']).starts_with('/');
    let is_url = before.contains("://") || is_path || (before.contains('/') && after.contains('='));
    is_url.then_some(start)
}
