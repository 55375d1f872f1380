//! What a browser would show of a page, as Markdown.

use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};

use super::markdown::markdown_table;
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
/// A cell spans no column past this one.
const MOST_COLUMNS: usize = 64;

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
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(UNSEEN.into())
        .add_handler(vec!["table"], table)
        .add_handler(vec!["sup", "s", "del", "strike"], marked)
        .build();
    let markdown = converter.convert(source).map_err(|_| too_deep())?;
    // A saved page holds its pictures as base64.
    Ok(without_payloads(&markdown).into_owned())
}

/// Without a mark, a power or a price that is struck out would read as more digits.
fn marked(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    let marked = match element.tag {
        _ if text.trim().is_empty() => text,
        "sup" => format!("^{text}"),
        _ => format!("~~{text}~~"),
    };
    Some(marked.into())
}

/// The library's tables drop the headers of rows, and take no account of cells that span.
fn table(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let content = |node: &Node<'_>| handlers.walk_children_content(node, Context::BLOCK);
    let (mut caption, mut rows): (String, Vec<Vec<String>>) = (String::new(), Vec::new());
    // For each column, the first row that no cell from above reaches into.
    let mut free_from = [0; MOST_COLUMNS];
    for group in element.node.children().iter() {
        if group.tag_name() == Some("caption") {
            caption = content(&group);
        }
        for row in group
            .children()
            .iter()
            .filter(|row| row.tag_name() == Some("tr"))
        {
            let mut cells = Vec::new();
            for cell in row
                .children()
                .iter()
                .filter(|cell| matches!(cell.tag_name(), Some("td" | "th")))
            {
                while free_from
                    .get(cells.len())
                    .is_some_and(|first| *first > rows.len())
                {
                    cells.push(String::new());
                }
                let span = |name: &str| {
                    cell.attr(name)
                        .and_then(|count| count.trim().parse::<u16>().ok())
                        .map_or(1, usize::from)
                };
                let (start, end) = (
                    cells.len(),
                    (cells.len() + span("colspan")).min(MOST_COLUMNS),
                );
                cells.push(content(&cell));
                cells.resize(end.max(start + 1), String::new());
                free_from[start.min(end)..end].fill(rows.len() + span("rowspan"));
            }
            rows.push(cells);
        }
    }
    // E-mail and old pages use tables for their layout.
    let holds_a_table = rows.iter().flatten().any(|cell| cell.contains("\n|-|"));
    let body = if holds_a_table || rows.iter().all(|row| row.len() < 2) {
        rows.concat()
            .iter()
            .map(|cell| cell.trim())
            .filter(|cell| !cell.is_empty())
            .collect::<Vec<&str>>()
            .join("\n\n")
    } else {
        markdown_table(&rows)
    };
    Some(format!("\n\n{}\n\n", format!("{}\n\n{body}", caption.trim()).trim()).into())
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
        let closes_itself = tag
            .split_once('>')
            .is_some_and(|(inside, _)| inside.ends_with('/'));
        if name.is_some_and(nests) && !closes_itself {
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
