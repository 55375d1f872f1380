//! What a model first gets of a file that was read: all of it if that fits, and otherwise enough to know what to ask for.

use std::ops::Range;

use crate::content::{Content, File, GLIMPSE_BYTES, IdPrefix};
use crate::media::reader::{Extract, Shape};
use crate::runtime::reading::{Collage, end_within, title};
use crate::text::{Size, counted, floor_boundary, shown_name};

/// What the label and the notes may take.
const FRAME_BYTES: usize = 700;
/// A sheet's heading and its first row or two.
const LEAST_FOR_A_SHEET: usize = 600;

pub(super) struct Glimpse {
    pub file: File,
    pub id: IdPrefix,
    /// For the text, with its label and notes.
    pub room: usize,
    pub most_files: usize,
    pub recall: Option<&'static str>,
    /// Sentences for the label.
    pub remarks: Vec<String>,
}

impl Glimpse {
    pub(super) fn has_room_for(&self, extract: &Extract) -> bool {
        extract.text.len() <= self.room_for_text()
    }

    fn room_for_text(&self) -> usize {
        self.room.saturating_sub(FRAME_BYTES).max(self.room / 2)
    }

    /// The contents, and whether they are all that was read.
    pub(super) fn of(&self, extract: &Extract) -> (Vec<Content>, bool) {
        let total = extract.text.len();
        let fits = self.has_room_for(extract);
        let spans = if fits {
            vec![0..total; 1]
        } else {
            self.spans(extract)
        };
        let mut collage = Collage::new(extract, title(&self.file, self.id), self.most_files);
        collage.note(&self.label(extract, fits));
        let mut shown_until = 0;
        for span in spans.into_iter().chain([total..total; 1]) {
            if span.start > shown_until {
                collage.note(&format!(
                    "[Bytes {shown_until} to {} of its {total} bytes of text are left out here.]",
                    span.start
                ));
            }
            shown_until = span.end;
            collage.span(span);
        }
        let left_out = collage.first_left_out;
        if let Some(offset) = left_out {
            let noun = if extract.shape == Shape::Mail {
                "attachments"
            } else {
                "pictures"
            };
            let way_on = self.recall.map(|recall| {
                format!(
                    " For the others, call `{recall}` with id {} and offset {offset}.",
                    self.id
                )
            });
            collage.note(&format!(
                "[Only the first {} {noun} are shown.{}]",
                self.most_files,
                way_on.unwrap_or_default()
            ));
        }
        (collage.finish(), fits && left_out.is_none())
    }

    /// For a page whose `readable` text goes in the place of its source.
    pub(super) fn of_web_page(&self, readable: String) -> Vec<Content> {
        let way_back = self.recall.map(|recall| {
            format!(
                " To read or search its HTML, call `{recall}` with id {}.",
                self.id
            )
        });
        let label = format!(
            "[File {} ({}) is a long web page. Its readable text follows as a file of its own.{}]",
            self.id,
            self.file.summary(),
            way_back.unwrap_or_default()
        );
        let name = format!("the text of {}", title(&self.file, self.id));
        vec![
            label.into(),
            File::of_type(name, readable.into(), "text/markdown; charset=utf-8".into()).into(),
        ]
    }

    fn spans(&self, extract: &Extract) -> Vec<Range<usize>> {
        let (text, room) = (&extract.text, self.room_for_text());
        match extract.shape {
            Shape::Text | Shape::Listing => start_and_end(text, 0..text.len(), room).into(),
            Shape::Sheets => some_of_each_sheet(extract, room),
            Shape::Document | Shape::Slides | Shape::Notebook | Shape::Mail => {
                vec![0..end_within(text, 0, room); 1]
            }
        }
    }

    fn label(&self, extract: &Extract, is_whole: bool) -> String {
        let (id, pages) = (self.id, extract.pages.len());
        let facts = match (extract.shape, self.file.name()) {
            (Shape::Text, _) => self.file.summary(),
            (_, "") => Size(self.file.data().len()).to_string(),
            (_, name) => format!("{}, {}", shown_name(name), Size(self.file.data().len())),
        };
        let remarks = self.remarks.iter().chain(&extract.remarks);
        if is_whole && extract.shape == Shape::Text && remarks.clone().next().is_none() {
            return format!("[File {id} ({facts}):]");
        }
        let lines = || extract.text.lines().count();
        let nature = match extract.shape {
            Shape::Text => format!("has {}", counted(lines(), "line")),
            Shape::Document => "is a Word document, shown as Markdown".to_owned(),
            Shape::Slides => format!("is a presentation of {}", counted(pages, "slide")),
            Shape::Sheets => format!("is a workbook of {}", counted(pages, "sheet")),
            Shape::Notebook => "is a notebook".to_owned(),
            Shape::Mail => "is an e-mail".to_owned(),
            Shape::Listing => format!(
                "is a ZIP archive, of which only the names and sizes of the {} are read",
                counted(lines(), "item")
            ),
        };
        let mut sentences = vec![format!("File {id} ({facts}) {nature}.")];
        sentences.extend(remarks.cloned());
        if extract.text.trim().is_empty() {
            sentences.push("It has no text.".to_owned());
        } else if !is_whole {
            sentences.push("It is too long to show whole.".to_owned());
            sentences.extend(self.recall.map(|recall| {
                let by_page = match extract.shape {
                    Shape::Sheets => ", or a sheet's number in `pages`",
                    Shape::Slides => ", or slides' numbers in `pages`",
                    _ => "",
                };
                format!("For more, call `{recall}` with its id and a `search`, or a byte `offset`{by_page}.")
            }));
            sentences.push(
                "If you have a tool that takes files, it gets all of it by its id.".to_owned(),
            );
        }
        format!("[{}]", sentences.join(" "))
    }
}

/// Two thirds of a glimpse from the start of `span`, and one third from its end, in whole lines where they are short.
fn start_and_end(text: &str, span: Range<usize>, room: usize) -> [Range<usize>; 2] {
    let most = room.min(GLIMPSE_BYTES).min(span.len());
    let head_end = end_within(text, span.start, most / 3 * 2);
    let earliest = floor_boundary(text, span.end - most / 3).max(head_end);
    let line_start = text[earliest..span.end]
        .trim_end()
        .find('\n')
        .map(|at| earliest + at + 1);
    [
        span.start..head_end,
        line_start.unwrap_or(earliest)..span.end,
    ]
}

/// Small sheets go whole, and the others share the rest of the room.
fn some_of_each_sheet(extract: &Extract, room: usize) -> Vec<Range<usize>> {
    let reached = extract.pages.len().min((room / LEAST_FOR_A_SHEET).max(1));
    let mut sheets: Vec<Range<usize>> = (0..reached)
        .filter_map(|index| extract.page(index))
        .collect();
    sheets.sort_by_key(Range::len);
    let (mut spans, mut left) = (Vec::new(), room);
    for (done, sheet) in sheets.into_iter().enumerate() {
        let share = left / (reached - done);
        if sheet.len() <= share {
            left -= sheet.len();
            spans.push(sheet);
        } else {
            left -= share.min(GLIMPSE_BYTES);
            // The note between the two takes some of the share.
            spans.extend(start_and_end(
                &extract.text,
                sheet,
                share - share.min(120) / 2,
            ));
        }
    }
    spans.sort_by_key(|span| (span.start, span.end));
    spans
}
