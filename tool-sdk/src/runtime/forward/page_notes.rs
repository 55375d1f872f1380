//! What a model is told with the pages of a PDF, in a view and by `recall`.

use crate::content::{IdPrefix, Image, Page, PageContent, Reading, Unusable};

/// What follows a page that is too long by itself.
pub(super) fn cut(id: IdPrefix, recall: Option<&str>) -> String {
    let way_back = if let Some(recall) = recall {
        format!(" For all of it, call `{recall}` with id {id} and its number in `pages`.")
    } else {
        String::new()
    };
    format!("\n[The rest of this page is left out to save room.{way_back}]")
}

pub(in crate::runtime) fn count(pages: usize) -> String {
    format!("{pages} {}", if pages == 1 { "page" } else { "pages" })
}

pub(in crate::runtime) fn text(page: &Page, page_count: usize) -> String {
    let heading = format!("Page {} of {page_count}", page.number);
    match &page.content {
        PageContent::Text(text) => format!("[{heading}]\n{text}"),
        PageContent::Scan => {
            format!("[{heading} is a scan or a drawing, with no text that can be read out.]")
        }
        PageContent::Blank => format!("[{heading} is blank.]"),
        PageContent::Unreadable(cause) => format!("[{heading} cannot be read: {cause}.]"),
    }
}

pub(in crate::runtime) fn picture(id: IdPrefix, page: &Page, picture: &Image) -> String {
    let (number, (width, height)) = (page.number, page.size);
    match picture.dimensions().filter(|shown| *shown != page.size) {
        Some((x, y)) => {
            format!(
                "[The picture of page {number} of {id}, which is {width}x{height}, shown at {x}x{y}:]"
            )
        }
        None => format!("[The picture of page {number} of {id}, {width}x{height}:]"),
    }
}

pub(in crate::runtime) fn no_picture(page: &Page, cause: &Unusable) -> String {
    format!("[The picture of page {} is missing: {cause}.]", page.number)
}

/// What follows the first `shown` pages, unless they are all that there is.
pub(super) fn closing(
    id: IdPrefix,
    reading: &Reading,
    shown: usize,
    why_no_pictures: Option<&str>,
    recall: Option<&str>,
) -> Option<String> {
    let mut facts = Vec::new();
    if reading.is_cut_off {
        facts.push("The file is cut off, so pages may be missing or incomplete.".to_owned());
    }
    facts.extend(
        why_no_pictures.map(|cause| format!("Pictures of pages are left out, because {cause}.")),
    );
    if shown < reading.page_count {
        facts.push(format!(
            "The document has {} pages, and those after page {shown} are left out.",
            reading.page_count
        ));
    }
    if let Some(recall) = recall
        && !facts.is_empty()
    {
        facts.push(format!(
            "For any `pages`, or to `search` them all, call `{recall}` with id {id}."
        ));
    }
    (!facts.is_empty()).then(|| format!("[{}]", facts.join(" ")))
}
