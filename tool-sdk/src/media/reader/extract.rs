//! What was read out of a file: one text, with its pages and the files that lie in it.

use std::ops::Range;

use super::markdown::redacted_under_escapes;
use crate::content::File;

/// What the file is to a reader.
#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(
    not(feature = "office"),
    expect(dead_code, reason = "most need the feature")
)]
pub(crate) enum Shape {
    #[default]
    Text,
    Document,
    Slides,
    Sheets,
    Notebook,
    Mail,
    Listing,
}

#[derive(Clone, Default)]
pub(crate) struct Extract {
    pub shape: Shape,
    /// Every offset that a model is given refers to this.
    pub text: String,
    /// Where each sheet or slide starts, with a line that is its heading. The other shapes have none.
    pub pages: Vec<usize>,
    /// The pictures and attachments, in order.
    pub enclosures: Vec<Enclosure>,
    /// Sentences on how the text differs from the file.
    pub remarks: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Enclosure {
    /// It stands after this many bytes of the text, which are never none.
    pub at: usize,
    pub file: File,
}

impl Extract {
    pub(super) fn new(shape: Shape) -> Self {
        Self {
            shape,
            ..Self::default()
        }
    }

    pub(crate) fn of_text(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    pub(super) fn of_text_file(file: &File) -> Self {
        Self::of_text(file.text().unwrap_or_default().into_owned())
    }

    pub(super) fn line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    #[cfg(feature = "office")]
    pub(super) fn start_page(&mut self, heading: &str) {
        self.pages.push(self.text.len());
        self.line(heading);
    }

    /// Puts `file` after the text so far.
    pub(super) fn enclose(&mut self, file: File) {
        self.enclosures.push(Enclosure {
            at: self.text.len(),
            file,
        });
    }

    /// The span of the page at `index`.
    pub(crate) fn page(&self, index: usize) -> Option<Range<usize>> {
        let end = self
            .pages
            .get(index + 1)
            .map_or(self.text.len(), |next| *next);
        Some(*self.pages.get(index)?..end)
    }

    /// The heading of the page that has the byte at `offset`.
    pub(crate) fn heading_over(&self, offset: usize) -> Option<&str> {
        let index = self
            .pages
            .partition_point(|start| *start <= offset)
            .checked_sub(1)?;
        self.text[self.pages[index]..].lines().next()
    }

    /// Those that follow some of the text in `span`.
    pub(crate) fn enclosures_in(&self, span: &Range<usize>) -> &[Enclosure] {
        let count_until = |offset: usize| {
            self.enclosures
                .partition_point(|enclosure| enclosure.at <= offset)
        };
        &self.enclosures[count_until(span.start)..count_until(span.end)]
    }

    /// The same with what `redact` makes of the text. That is done before any cut, which could split a secret.
    pub(crate) fn redacted(&self, redact: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut new = Self {
            shape: self.shape,
            text: String::with_capacity(self.text.len()),
            pages: self.pages.clone(),
            enclosures: self.enclosures.clone(),
            remarks: self.remarks.clone(),
        };
        let starts = new.pages.iter_mut();
        let mut offsets: Vec<&mut usize> = starts
            .chain(new.enclosures.iter_mut().map(|file| &mut file.at))
            .collect();
        offsets.sort();
        let (mut copied, mut end) = (0, self.text.len());
        for offset in offsets.into_iter().chain([&mut end]) {
            let piece = &self.text[copied..*offset];
            let clean = redact(piece);
            let clean = clean.as_deref().unwrap_or(piece);
            match self.shape {
                Shape::Text => new.text.push_str(clean),
                _ => new.text.push_str(&redacted_under_escapes(clean, redact)),
            }
            copied = std::mem::replace(offset, new.text.len());
        }
        new
    }

    /// About how much memory it holds.
    pub(in crate::media) fn bytes(&self) -> usize {
        let files = self
            .enclosures
            .iter()
            .map(|enclosure| enclosure.file.data().len());
        self.text.len() + files.sum::<usize>()
    }
}
