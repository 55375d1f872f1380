//! What is read out of a file, on its way to a model: in a view, and through `recall`.

use std::ops::Range;
use std::sync::Arc;

use crate::content::{Content, File, ToolResponse, Unusable};
use crate::media::reader::{self, Extract, Format, Shape};
use crate::run::{Hook, RunContext, Settings, redacted};
use crate::sync::blocking;

/// Reads `file`, less what the hooks take out.
pub(super) async fn read(
    file: &File,
    format: Format,
    settings: &Settings,
    cx: &RunContext,
) -> Result<Arc<Extract>, Unusable> {
    let extract = reader::read(file, format, settings.document_bounds()).await?;
    let hooks: Vec<Arc<dyn Hook>> = settings.hooks_with(cx).cloned().collect();
    if hooks.is_empty() {
        return Ok(extract);
    }
    let clean = move || {
        let redact = |text: &str| redacted(&hooks, text);
        let mut clean = extract.redacted(&redact);
        for enclosure in &mut clean.enclosures {
            let mut alone = ToolResponse::from(enclosure.file.clone());
            alone.redact(&redact);
            if let Some(file) = alone.files().pop() {
                enclosure.file = file;
            }
        }
        Arc::new(clean)
    };
    Ok(blocking(clean).await)
}

/// Puts notes and spans of one file's text together, with the files that lie in those spans.
pub(super) struct Collage<'a> {
    extract: &'a Extract,
    /// What the model knows the file by.
    source: String,
    contents: Vec<Content>,
    text: String,
    places_for_files: usize,
    /// Where the line of the first file that found no place starts.
    pub first_left_out: Option<usize>,
}

impl<'a> Collage<'a> {
    pub(super) fn new(extract: &'a Extract, source: String, most_files: usize) -> Self {
        Self {
            extract,
            source,
            contents: Vec::new(),
            text: String::new(),
            places_for_files: most_files,
            first_left_out: None,
        }
    }

    pub(super) fn places_for_files(&self) -> usize {
        self.places_for_files
    }

    /// Adds a line of our own.
    pub(super) fn note(&mut self, note: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.push_str(note);
        self.text.push('\n');
    }

    pub(super) fn span(&mut self, span: Range<usize>) {
        let (whole, mut start) = (&self.extract.text, span.start);
        for enclosure in self.extract.enclosures_in(&span) {
            if self.places_for_files == 0 {
                let line = whole[..enclosure.at]
                    .trim_end()
                    .rfind('\n')
                    .map_or(0, |at| at + 1);
                self.first_left_out.get_or_insert(line);
                break;
            }
            self.places_for_files -= 1;
            self.text.push_str(&whole[start..enclosure.at]);
            start = enclosure.at;
            self.end_text();
            let file = &enclosure.file;
            let name = match self.extract.shape {
                Shape::Mail => file.name().to_owned(),
                _ => format!("{} of {}", file.name(), self.source),
            };
            // On bare bytes, so that the cache does not come to hold their fitted forms.
            self.contents
                .push(File::of_type(name, file.data().bare(), file.mime_type().clone()).into());
        }
        self.text.push_str(&whole[start..span.end]);
    }

    fn end_text(&mut self) {
        if !self.text.is_empty() {
            self.contents.push(std::mem::take(&mut self.text).into());
        }
    }

    pub(super) fn finish(mut self) -> Vec<Content> {
        self.end_text();
        self.contents
    }
}

/// The end of at most `most` bytes of `text` from `start` on: after a line, unless that would cost over half of them.
pub(super) fn end_within(text: &str, start: usize, most: usize) -> usize {
    let end = crate::text::floor_boundary(text, start.saturating_add(most));
    let line_end = text[start..end]
        .rfind('\n')
        .filter(|at| end < text.len() && *at >= most / 2);
    line_end.map_or(end, |at| start + at + 1)
}

/// What a model knows a file by: its name, or else its id.
pub(super) fn title(file: &File, id: impl ToString) -> String {
    match file.name() {
        "" => id.to_string(),
        name => name.to_owned(),
    }
}
