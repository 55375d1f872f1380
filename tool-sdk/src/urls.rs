//! Takes out of a message the parts of its URLs where keys and passwords are kept.

const HIDDEN: &str = "[hidden]";

/// `text` with the user, the password, the query and the fragment of each URL hidden.
pub(crate) fn without_url_secrets(text: &str) -> String {
    let ends_url = |c: char| c.is_whitespace() || matches!(c, '"' | '<' | '>' | '`');
    let mut safe = String::with_capacity(text.len());
    for piece in text.split_inclusive(ends_url) {
        // What closes a bracket or a sentence is not part of the URL.
        let word = piece.trim_end_matches(|c: char| ends_url(c) || ")'.,;:!?".contains(c));
        match word.split_once("://") {
            Some((scheme, rest)) if !scheme.contains('?') => {
                safe.extend([scheme, "://", &without_query(&without_user(rest))]);
            }
            // Some libraries give only the path.
            _ if word.trim_start_matches(['(', '\'']).starts_with('/') => {
                safe += &without_query(word)
            }
            _ => safe += word,
        }
        safe += &piece[word.len()..];
    }
    safe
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

fn without_query(url: &str) -> String {
    // A fragment is most often a place on a page, but OAuth puts tokens there.
    let fragment = url.find('#').filter(|at| url[*at..].contains('='));
    match url.find('?').into_iter().chain(fragment).min() {
        Some(at) => format!("{}{HIDDEN}", &url[..=at]),
        None => url.to_owned(),
    }
}
