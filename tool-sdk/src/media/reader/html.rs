//! What a browser would show of a page, as Markdown.

use htmd::HtmlToMarkdown;
use htmd::options::{NestingDepthLimit, Options};

use super::parsers::MemoryClaim;
use crate::media::memory::Halt;
use crate::text::without_payloads;

const UNSEEN: [&str; 6] = ["iframe", "noscript", "script", "style", "svg", "template"];
/// These elements need no end tag.
const NEVER_NESTED: [&str; 24] = [
    "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta",
    "option", "p", "param", "path", "source", "tbody", "td", "th", "tr", "track", "wbr",
];
const MOST_TAGS: usize = 500_000;
const BYTES_PER_TAG: usize = 500;
const DEEPEST_NESTING: usize = 256;
/// The parser's time grows with the square of this. It is far above the depth, as a page may leave tags for the parser to close.
const MOST_OPEN_TAGS: usize = 5_000;

pub(super) fn to_markdown(source: &str, claim: MemoryClaim<'_>) -> Result<String, Halt> {
    let too_deep = || format!("its elements are nested over {DEEPEST_NESTING} deep");
    let tags = memchr::memchr_iter(b'<', source.as_bytes()).count();
    if tags > MOST_TAGS {
        return Err(format!("it has over {MOST_TAGS} tags").into());
    }
    if most_open_tags(source) > MOST_OPEN_TAGS {
        return Err(too_deep().into());
    }
    claim((4 * source.len() + tags * BYTES_PER_TAG) as u64)?;
    let options = Options {
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST_NESTING),
        pad_table_cells: false,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(UNSEEN.into())
        .build();
    let markdown = converter.convert(source).map_err(|_| too_deep())?;
    // A saved page holds its pictures as base64.
    Ok(without_payloads(&markdown).into_owned())
}

fn most_open_tags(source: &str) -> usize {
    let (mut open, mut most): (usize, usize) = (0, 0);
    for tag in source.split('<').skip(1) {
        let name = tag
            .trim_start_matches('/')
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .next();
        let nests = |name: &str| {
            !name.is_empty()
                && !NEVER_NESTED
                    .iter()
                    .any(|flat| flat.eq_ignore_ascii_case(name))
        };
        if name.is_some_and(nests) {
            open = if tag.starts_with('/') {
                open.saturating_sub(1)
            } else {
                open + 1
            };
            most = most.max(open);
        }
    }
    most
}
