//! What was read and drawn of a PDF. `media::document` makes it, and the file's bytes keep it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::{Image, Region, RunId, Target, Unusable};
use crate::sync::lock;

/// Enough for a few models at once.
const DRAWINGS_KEPT: usize = 4;

/// Some pages of a PDF, and the facts about all of it.
pub(crate) struct Reading {
    pub page_count: usize,
    pub is_encrypted: bool,
    pub is_cut_off: bool,
    /// Whether a page was left unread for want of memory that the host may have another time.
    pub is_provisional: bool,
    pub pages: Vec<Page>,
}

impl Reading {
    /// Whether the pages that were read show something, and have no text.
    pub(crate) fn is_scan(&self) -> bool {
        self.pages.iter().all(|page| page.text().is_empty())
            && self.pages.iter().any(Page::can_be_drawn)
    }
}

#[derive(Clone)]
pub(crate) struct Page {
    /// Counted from 1.
    pub number: usize,
    /// Its size in pixels, which is the space that regions of it are in.
    pub size: (u32, u32),
    pub content: PageContent,
    /// Whether it shows nothing but ordinary letters, so that its picture would only repeat its text.
    pub is_plain: bool,
    /// Whether it names a font that neither the file nor the renderer has.
    pub lacks_font: bool,
    /// What drawing it takes besides the canvas.
    pub drawing_bytes: u64,
    /// What it takes besides that at the page's own size, and in proportion at another.
    pub scaling_bytes: u64,
}

#[cfg_attr(
    not(feature = "pdf"),
    expect(dead_code, reason = "no page is read without the feature")
)]
#[derive(Clone)]
pub(crate) enum PageContent {
    Text(String),
    /// The text outside its drawings, which have too many shapes to read or to draw.
    TextBesideDrawings(String),
    /// It shows something, but has no text that can be read out.
    Scan,
    Blank,
    /// It can be neither read nor drawn, for this cause.
    Unreadable(String),
}

impl Page {
    pub(crate) fn text(&self) -> &str {
        match &self.content {
            PageContent::Text(text) | PageContent::TextBesideDrawings(text) => text,
            PageContent::Scan | PageContent::Blank | PageContent::Unreadable(_) => "",
        }
    }

    pub(crate) fn can_be_drawn(&self) -> bool {
        matches!(self.content, PageContent::Text(_) | PageContent::Scan)
    }
}

/// The picture of a page.
pub(crate) struct PagePicture {
    /// One, or several for a very long page, each with the region that it shows.
    pub tiles: Vec<(Image, Region)>,
    /// Whether an image in it could not be decoded.
    pub lacks_image: bool,
}

/// One outcome for each page that was asked for.
pub(crate) type Drawings = Arc<Vec<Result<PagePicture, Unusable>>>;

type ReadingOutcome = Result<Arc<Reading>, Unusable>;

#[derive(Default)]
pub(crate) struct PageForms {
    /// With the number of pages that were asked for.
    reading: Mutex<Option<(usize, ReadingOutcome)>>,
    drawn: Mutex<VecDeque<Drawn>>,
}

struct Drawn {
    target: Target,
    numbers: Vec<usize>,
    /// Set if the host was short of time or memory. That stands only for the run that it happened in.
    failed_in: Option<RunId>,
    drawings: Drawings,
}

impl PageForms {
    pub(crate) fn reading(&self, most_pages: usize) -> Option<ReadingOutcome> {
        let known = lock(&self.reading).clone()?;
        (known.0 == most_pages).then_some(known.1)
    }

    pub(crate) fn latest_reading(&self) -> Option<Arc<Reading>> {
        lock(&self.reading).clone()?.1.ok()
    }

    pub(crate) fn keep_reading(&self, most_pages: usize, reading: &ReadingOutcome) {
        let is_passing = match reading {
            Ok(reading) => reading.is_provisional,
            Err(cause) => matches!(cause, Unusable::Passing(_)),
        };
        if !is_passing {
            *lock(&self.reading) = Some((most_pages, reading.clone()));
        }
    }

    pub(crate) fn drawings(
        &self,
        target: Target,
        numbers: &[usize],
        run: RunId,
    ) -> Option<Drawings> {
        let is_it = |drawn: &&Drawn| {
            drawn.target == target
                && drawn.numbers == numbers
                && drawn.failed_in.is_none_or(|failed| failed == run)
        };
        lock(&self.drawn)
            .iter()
            .find(is_it)
            .map(|drawn| drawn.drawings.clone())
    }

    pub(crate) fn keep_drawings(
        &self,
        target: Target,
        numbers: &[usize],
        run: RunId,
        drawings: &Drawings,
    ) {
        let has_failed = drawings
            .iter()
            .any(|drawing| matches!(drawing, Err(Unusable::Passing(_))));
        let mut drawn = lock(&self.drawn);
        drawn.push_front(Drawn {
            target,
            numbers: numbers.to_vec(),
            failed_in: has_failed.then_some(run),
            drawings: drawings.clone(),
        });
        drawn.truncate(DRAWINGS_KEPT);
    }
}
