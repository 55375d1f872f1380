//! Opens a PDF and reads some of its pages, without drawing them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro::hayro_interpret::InterpreterCache;
use hayro::hayro_syntax::object::Dict;
use hayro::hayro_syntax::page::Page as PdfPage;

use super::glyphs::{self, PageMarks, TooComplex};
use super::lines::TextLine;
use super::selection::{self, StandIn};
use super::source::{PageSource, SharedLists};
use super::streams::{self, Census};
use super::{STOPPED_THE_READER, annotations, columns, lines, order};
use crate::content::{Blob, Page, PageContent, Reading, Unusable, sniff};
use crate::media::document::Wanted;
use crate::media::image::TILING_ASPECT;
use crate::media::memory::{Halt, LARGEST_SMALL_JOB, MEBIBYTE};
use crate::media::worker::abandoned;

/// Two pixels for each point are 144 to the inch, at which small print can be read.
const PIXELS_PER_POINT: f32 = 2.0;
const SHORTEST_SIDE: f32 = 512.0;
const LONGEST_SIDE: f32 = 2000.0;
const LONGEST_STRIP: f32 = 32_000.0;
/// For the reader's tables, and one page's glyphs.
const WORKING_BYTES: u64 = 16 * MEBIBYTE;
const CLAIM_STEP: u64 = 8 * MEBIBYTE;
/// Far more than can be printed on a page. A page with more is read again, with the memory for that.
const USUAL_GLYPHS: usize = 100_000;
const MOST_GLYPHS: usize = 1_000_000;
/// For the glyph, its text, and its place in the set that finds doubled ones.
const BYTES_PER_GLYPH: u64 = 320;
/// A stream's buffer grows by doubling, and is then copied.
const BYTES_PER_STREAM_BYTE: u64 = 3;
/// Each is compared with every line of the page. Any more follow its text.
const MOST_ANNOTATED_CELLS: usize = 2000;
const MOST_BYTES_FOR_A_PAGE: u64 = 1024 * MEBIBYTE;
/// hayro holds the lists of each of the twenty pages that are drawn together.
const BYTES_PER_LISTED_RESOURCE: u64 = 20 * 100;
const TOO_COMPLEX: &str = "it has too many shapes or characters to draw";

pub(super) enum ReadingProgress {
    /// The file has been opened, or another page read.
    Advanced,
    Ended(Result<Reading, Halt>),
}

pub(super) fn read(
    data: &Blob,
    wanted: &Wanted,
    claim: &dyn Fn(u64) -> Result<(), Halt>,
    is_awaited: &dyn Fn() -> bool,
) -> Result<Reading, Halt> {
    let tables = streams::in_tables(data).ok_or_else(|| too_large("its tables"))?;
    let held = |streams: u64| {
        WORKING_BYTES + data.len() as u64 + (tables + streams) * BYTES_PER_STREAM_BYTE
    };
    // A long job stays out of the lane for small ones. A claim that has to wait starts the reading again, so it grows in few steps.
    let least = if wanted.is_many() {
        LARGEST_SMALL_JOB + 1
    } else {
        0
    };
    let claim = |bytes: u64| claim(bytes.max(least).next_multiple_of(CLAIM_STEP));
    claim(held(0))?;
    let selection = selection::open(data, &|number| wanted.has(number), StandIn::Frame)?;
    if selection.page_count == 0 {
        return Err("the PDF has no pages".to_owned().into());
    }

    let cache = InterpreterCache::new();
    let (mut census, mut lists) = (Census::default(), SharedLists::default());
    let mut pages = Vec::with_capacity(selection.pages.len());
    let mut is_provisional = false;
    for selected in &selection.pages {
        if !is_awaited() {
            return Err(abandoned().into());
        }
        let page = lists.source_of(selected, &selection);
        let streams = census.admit(&page).map(held);
        let read = match streams.map(|held| read_page(&page, &cache, &|more| claim(held + more))) {
            Some(Ok(read)) => read,
            Some(Err(waits @ Halt::Waits(_))) => return Err(waits),
            Some(Err(Halt::Fails(Unusable::Passing(cause)))) => {
                is_provisional = true;
                Err(cause)
            }
            Some(Err(Halt::Fails(_))) | None => Err(too_large("its content")),
        };
        let is_too_complex = read.as_ref().is_err_and(|cause| cause == TOO_COMPLEX);
        let mut finished = finish(selected.number, &page, read, streams.unwrap_or(0));
        if is_too_complex && let Some(text) = text_beside_drawings(page, &cache) {
            finished.content = PageContent::TextBesideDrawings(text);
        }
        pages.push(finished);
    }
    let is_cut_off = !sniff::has_pdf_ending(data);
    if is_cut_off {
        // A page whose content was in the missing part looks blank.
        for page in &mut pages {
            if matches!(page.content, PageContent::Blank) {
                page.content = PageContent::Unreadable("the file is cut off".to_owned());
            }
        }
        if pages.len() == selection.page_count && !pages.iter().any(Page::can_be_drawn) {
            return Err("the PDF is cut off, and no page of it is left"
                .to_owned()
                .into());
        }
    }
    Ok(Reading {
        page_count: selection.page_count,
        is_encrypted: memchr::memmem::find(data, b"/Encrypt").is_some(),
        is_cut_off,
        is_provisional,
        pages,
    })
}

fn too_large(what: &str) -> String {
    format!("{what} would take too much memory")
}

/// `held` is what its streams take.
fn finish(
    number: usize,
    page: &PageSource<'_>,
    read: Result<PageMarks, String>,
    held: u64,
) -> Page {
    let marks = read.as_ref().ok();
    let shared_lists = (page.resources.x_objects.len() + page.resources.fonts.len()) as u64
        * BYTES_PER_LISTED_RESOURCE;
    let mut finished = Page {
        number,
        size: size(page.frame),
        is_plain: marks.is_some_and(|marks| !marks.has_more_than_letters)
            && !annotations::has_marks(&page.entries),
        lacks_font: marks.is_some_and(|marks| marks.lacks_font),
        drawing_bytes: marks
            .map_or(0, |marks| marks.drawing_bytes)
            .saturating_add(held + shared_lists),
        scaling_bytes: marks.map_or(0, |marks| marks.scaling_bytes),
        content: read.map_or_else(PageContent::Unreadable, |marks| content(page, marks)),
    };
    if finished.text().is_empty()
        && finished
            .drawing_bytes
            .saturating_add(finished.scaling_bytes)
            > MOST_BYTES_FOR_A_PAGE
    {
        finished.content = PageContent::Unreadable(too_large("its pictures and shapes"));
    }
    finished
}

/// What is on the page, or why that cannot be told. `claim_more` is for what it holds besides its streams.
fn read_page<'a>(
    page: &PageSource<'a>,
    cache: &InterpreterCache<'a>,
    claim_more: &dyn Fn(u64) -> Result<(), Halt>,
) -> Result<Result<PageMarks, String>, Halt> {
    claim_more(0)?;
    let mut marks = collect(page, cache, USUAL_GLYPHS);
    if let Ok(PageMarks { glyph_count, .. }) = marks
        && glyph_count > USUAL_GLYPHS
    {
        claim_more(glyph_count.min(MOST_GLYPHS) as u64 * BYTES_PER_GLYPH)?;
        marks = collect(page, cache, MOST_GLYPHS);
    }
    Ok(marks)
}

fn collect<'a>(
    page: &PageSource<'a>,
    cache: &InterpreterCache<'a>,
    most_glyphs: usize,
) -> Result<PageMarks, String> {
    match catch_unwind(AssertUnwindSafe(|| {
        glyphs::collect(page, size(page.frame), cache, most_glyphs)
    })) {
        Ok(marks) if marks.glyph_count > MOST_GLYPHS => {
            Err(format!("it has over {MOST_GLYPHS} characters"))
        }
        Ok(marks) => Ok(marks),
        Err(panic) if panic.is::<TooComplex>() => Err(TOO_COMPLEX.to_owned()),
        Err(_) => Err(STOPPED_THE_READER.to_owned()),
    }
}

/// Each point of a chart may be a form, and its title and axes can be read without them.
fn text_beside_drawings<'a>(
    mut page: PageSource<'a>,
    cache: &InterpreterCache<'a>,
) -> Option<String> {
    page.resources.x_objects = Dict::default();
    match content(&page, collect(&page, cache, USUAL_GLYPHS).ok()?) {
        PageContent::Text(text) => Some(text),
        _ => None,
    }
}

fn content(page: &PageSource<'_>, marks: PageMarks) -> PageContent {
    let mut rows = order::arrange(lines::assemble(marks.of_page));
    let (values, comments) = annotations::read(page);
    // A field's own value is the truth. What it shows may be stale, clipped, or a symbol's letter.
    let mut shown = marks.of_annotations;
    shown.retain(|glyph| {
        !values
            .iter()
            .any(|value| value.bounds.contains(glyph.origin))
    });
    let mut shown = lines::assemble(shown)
        .into_iter()
        .flat_map(|line| line.cells);
    columns::align(&mut rows);
    for cell in values
        .into_iter()
        .chain(shown.by_ref().take(MOST_ANNOTATED_CELLS))
    {
        order::insert(cell, &mut rows);
    }
    let unplaced = shown.map(|cell| cell.text);
    let texts = rows
        .iter()
        .map(TextLine::text)
        .chain(unplaced)
        .chain(comments);
    let text = texts.collect::<Vec<String>>().join("\n");
    match text.is_empty() {
        false => PageContent::Text(text),
        true if marks.has_ink => PageContent::Scan,
        true => PageContent::Blank,
    }
}

fn size(page: &PdfPage<'_>) -> (u32, u32) {
    let (width, height) = page.render_dimensions();
    let (longer, shorter) = (width.max(height), width.min(height));
    // A page as long as a whole web page is cut into tiles, and keeps a breadth at which it can be read.
    let longest = if longer >= shorter * TILING_ASPECT as f32 {
        (LONGEST_SIDE * longer / shorter / TILING_ASPECT as f32).min(LONGEST_STRIP)
    } else {
        LONGEST_SIDE
    };
    let scale =
        (longer * PIXELS_PER_POINT).clamp(SHORTEST_SIDE, longest.max(LONGEST_SIDE)) / longer;
    let pixels = |length: f32| ((length * scale).round() as u32).clamp(1, LONGEST_STRIP as u32);
    (pixels(width), pixels(height))
}
