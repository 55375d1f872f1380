//! What a model is told with the pages of a PDF, in a view and by `recall`.

use crate::content::{IdPrefix, Page, PageContent, PagePicture, Reading, Unusable};

/// What follows a page that is too long by itself.
pub(super) fn cut(id: IdPrefix, recall: Option<&str>) -> String {
    let way_back = if let Some(recall) = recall {
        format!(" For all of it, call `{recall}` with id {id} and its number in `pages`.")
    } else {
        String::new()
    };
    format!("\n[The rest of this page is left out to save room.{way_back}]")
}

pub(in crate::runtime) fn text(page: &Page, page_count: usize) -> String {
    let heading = format!("Page {} of {page_count}", page.number);
    match &page.content {
        PageContent::Text(text) => format!("[{heading}]\n{text}"),
        PageContent::TextBesideDrawings(text) => format!(
            "[{heading}, without its drawings and any text in them, as they have too many shapes to show]\n{text}"
        ),
        PageContent::Scan => {
            format!("[{heading} is a scan or a drawing, with no text layer.]")
        }
        PageContent::Blank => format!("[{heading} is blank.]"),
        PageContent::Unreadable(cause) => format!("[{heading} cannot be read: {cause}.]"),
    }
}

/// What goes before the tile at `index` of the page's `picture`.
pub(super) fn label(id: IdPrefix, page: &Page, picture: &PagePicture, index: usize) -> String {
    let (number, (width, height), (tile, region)) = (page.number, page.size, &picture.tiles[index]);
    let (x, y) = tile.dimensions().unwrap_or_default();
    let start = format!("The picture of page {number} of {id}");
    match picture.tiles.len() {
        1 if (x, y) == page.size => format!("[{start}, {width}x{height}:]"),
        1 => format!("[{start}, which is {width}x{height}, shown at {x}x{y}:]"),
        count => format!(
            "[{start}, which is {width}x{height}: tile {} of {count}, from x={}, y={}, shown at {x}x{y}:]",
            index + 1,
            region.x,
            region.y
        ),
    }
}

/// A note on what the `picture` does not show of the page, if there is anything.
pub(in crate::runtime) fn flaws(page: &Page, picture: &PagePicture) -> Option<String> {
    let flaws = [
        page.lacks_font
            .then_some("letters are missing, as the file does not hold their font"),
        picture
            .lacks_image
            .then_some("an image is missing, as it cannot be decoded"),
    ];
    let flaws: Vec<&str> = flaws.into_iter().flatten().collect();
    (!flaws.is_empty()).then(|| {
        format!(
            "[In the picture of page {}, {}.]",
            page.number,
            flaws.join(", and ")
        )
    })
}

/// How to find a page of a scan that has more than the `most` that one call brings.
pub(in crate::runtime) fn way_to_overview(page_count: usize, most: usize) -> Option<String> {
    (page_count > most).then(|| format!("To find a page, ask for more than {most} `pages`, such as `1-{page_count}`, which gives thumbnails."))
}

pub(in crate::runtime) fn no_picture(page: &Page, cause: &Unusable) -> String {
    format!("[The picture of page {} is missing: {cause}.]", page.number)
}

/// What the model has got of a PDF's first pages.
pub(super) struct Closing<'a> {
    pub id: IdPrefix,
    pub reading: &'a Reading,
    pub shown: usize,
    pub why_no_pictures: Option<String>,
    /// Whether some pages go without a picture as they are plain text.
    pub has_plain_pages: bool,
    pub recall: Option<&'a str>,
    /// How many pages one call of it brings.
    pub most_pages: usize,
}

impl Closing<'_> {
    /// What follows those pages, unless they are all that there is.
    pub(super) fn note(self) -> Option<String> {
        let Self {
            id, reading, shown, ..
        } = self;
        let mut facts = Vec::new();
        if reading.is_cut_off {
            facts.push("The file is cut off, so pages may be missing or incomplete.".to_owned());
        }
        match self.why_no_pictures {
            Some(cause) => facts.push(format!("Pictures of pages are left out, because {cause}.")),
            None if self.has_plain_pages => {
                facts.push("A page of plain text has no picture until it is recalled.".to_owned())
            }
            None => {}
        }
        if shown < reading.page_count {
            facts.push(format!(
                "The document has {} pages, and those after page {shown} are left out.",
                reading.page_count
            ));
        }
        if let Some(recall) = self.recall.filter(|_| !facts.is_empty()) {
            if reading.is_scan() {
                facts.push(format!(
                    "It is a scan. For any `pages`, call `{recall}` with id {id}."
                ));
                facts.extend(way_to_overview(reading.page_count, self.most_pages));
            } else {
                facts.push(format!(
                    "For any `pages`, or to `search` them all, call `{recall}` with id {id}."
                ));
            }
        }
        (!facts.is_empty()).then(|| format!("[{}]", facts.join(" ")))
    }
}
