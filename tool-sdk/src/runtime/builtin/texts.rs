//! Brings back some of a text, or of what was read out of a file, for `recall`.

use std::ops::Range;

use super::room::RecallRoom;
use super::{page_list, search};
use crate::content::Content;
use crate::media::reader::{Extract, Shape};
use crate::runtime::reading::{Collage, end_within};
use crate::text::{counted, floor_boundary};

/// Room for the line that says which bytes follow, so that a recalled range is never cut again.
const HEADING_BYTES: usize = 200;
/// What the label of each picture or attachment may take.
const LABEL_BYTES: usize = 300;
const MOST_PAGES: usize = 10_000;

/// One call of `recall` for a file with text.
pub(super) struct TextQuery {
    /// What the model knows the file by.
    pub title: String,
    pub pages: Option<String>,
    pub offset: usize,
    pub length: Option<usize>,
    pub search: Option<String>,
    pub room: RecallRoom,
    pub most_files: usize,
}

impl TextQuery {
    pub(super) fn answer(&self, extract: &Extract) -> Result<Vec<Content>, String> {
        let (text, total) = (&extract.text, extract.text.len());
        if self.offset > 0 && self.offset >= total {
            return Err(format!(
                "It has {total} bytes of text. Give an offset below that."
            ));
        }
        let spans = self.spans(extract)?;
        let mut bytes = self.room.text_bytes.saturating_sub(HEADING_BYTES);
        if let Some(words) = &self.search {
            let share = bytes / spans.len();
            let each = spans
                .into_iter()
                .map(|span| search::matches(extract, span, words, share));
            return Ok(vec![
                each.collect::<Result<Vec<String>, String>>()?
                    .join("\n")
                    .into(),
            ]);
        }
        bytes -= (self.most_files.min(extract.enclosures.len()) * LABEL_BYTES).min(bytes / 2);
        let mut collage = Collage::new(extract, self.title.clone(), self.most_files);
        let mut lines = self.room.text_lines;
        for Range {
            start,
            end: wanted_end,
        } in spans
        {
            // Four bytes hold any one character, so a range is never empty.
            let mut end = wanted_end.min(match self.length {
                Some(length) => floor_boundary(text, start + length.min(bytes).max(4)),
                None => end_within(text, start, bytes.max(4)),
            });
            if let Some((at, _)) = text[start..end].match_indices('\n').nth(lines) {
                end = start + at + 1;
            }
            let files = extract.enclosures_in(&(start..end));
            if files.len() > collage.places_for_files() {
                end = files[collage.places_for_files().saturating_sub(1)].at;
            }
            let way_on = if end < wanted_end {
                format!(" (to read on, give offset {end})")
            } else {
                String::new()
            };
            collage.note(&format!("Bytes {start} to {end} of {total}{way_on}:"));
            collage.span(start..end);
            if end < wanted_end {
                break;
            }
            bytes = bytes.saturating_sub(end - start + HEADING_BYTES / 4);
            lines = lines.saturating_sub(text[start..end].lines().count() + 1);
        }
        Ok(collage.finish())
    }

    /// What `pages` names, with neighbours joined, from `offset` on. There is at least one.
    fn spans(&self, extract: &Extract) -> Result<Vec<Range<usize>>, String> {
        let start = floor_boundary(&extract.text, self.offset);
        let all = vec![start..extract.text.len(); 1];
        let Some(list) = &self.pages else {
            return Ok(all);
        };
        let (numbers, _) = page_list::parse(list, MOST_PAGES)?;
        let noun = match extract.shape {
            Shape::Sheets => "sheet",
            Shape::Slides => "slide",
            _ if numbers.contains(&1) => return Ok(all),
            _ => {
                return Err(
                    "It has no pages of its own. Give a `search` or an `offset`.".to_owned(),
                );
            }
        };
        let mut spans: Vec<Range<usize>> = Vec::new();
        let pages = numbers.iter().filter_map(|number| extract.page(number - 1));
        for page in pages.filter(|page| page.end > start) {
            match spans.last_mut().filter(|last| last.end == page.start) {
                Some(last) => last.end = page.end,
                None => spans.push(page.start.max(start)..page.end),
            }
        }
        if spans.is_empty() {
            let count = counted(extract.pages.len(), noun);
            return Err(format!(
                "It has only {count}, and an offset counts from the start of the first."
            ));
        }
        Ok(spans)
    }
}
