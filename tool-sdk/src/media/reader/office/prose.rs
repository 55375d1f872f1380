//! A document or a deck of slides as Markdown, with its pictures in place.

use office_oxide::Document;
use office_oxide::ir::{DocumentIR, Element, InlineContent, List, Paragraph, Section, TextSpan};

use super::mark_incomplete;
use super::pictures::Gallery;
use crate::content::File;
use crate::media::reader::{Extract, Shape};

/// A picture's index stands between two of these while the library writes Markdown. Unicode keeps the character for such uses.
const FENCE: char = '\u{FDD0}';

pub(super) fn read(document: Document, shape: Shape) -> Extract {
    let DocumentIR { metadata, sections } = document.to_ir();
    drop(document);
    let mut out = Extract::new(shape);
    if metadata.text_truncated {
        mark_incomplete(&mut out);
    }
    let mut pictures = TakenPictures::default();
    let count = sections.len();
    for (number, mut section) in (1..).zip(sections) {
        if shape == Shape::Slides {
            let state = if section.hidden { ", hidden" } else { "" };
            out.start_page(&format!("[Slide {number} of {count}{state}]"));
        }
        pictures.take_from_section(&mut section);
        let alone = DocumentIR {
            sections: vec![section],
            ..DocumentIR::default()
        };
        for block in alone
            .to_markdown()
            .split("\n\n")
            .filter(|block| !block.trim().is_empty())
        {
            pictures.write(block.trim_matches('\n'), &mut out);
        }
    }
    out
}

#[derive(Default)]
struct TakenPictures {
    gallery: Gallery,
    /// The marker and the file of each.
    taken: Vec<(String, Option<File>)>,
}

impl TakenPictures {
    fn take_from_section(&mut self, section: &mut Section) {
        let margins = [
            &mut section.first_page_header,
            &mut section.header,
            &mut section.even_page_header,
            &mut section.first_page_footer,
            &mut section.footer,
            &mut section.even_page_footer,
        ];
        self.take_from(&mut section.elements);
        for margin in margins.into_iter().flatten() {
            self.take_from(&mut margin.content);
        }
        if let Some(notes) = &mut section.speaker_notes {
            self.take_from(notes);
        }
    }

    fn take_from(&mut self, elements: &mut [Element]) {
        for element in elements {
            match element {
                Element::Image(image) => {
                    let Some(bytes) = image.data.take() else {
                        continue;
                    };
                    let stand_in = TextSpan::plain(format!("{FENCE}{}{FENCE}", self.taken.len()));
                    self.taken
                        .push(self.gallery.add(bytes, image.alt_text.as_deref()));
                    *element = Element::Paragraph(Paragraph {
                        content: vec![InlineContent::Text(stand_in)],
                        ..Paragraph::default()
                    });
                }
                Element::Table(table) => {
                    for cell in table.rows.iter_mut().flat_map(|row| &mut row.cells) {
                        self.take_from(&mut cell.content);
                    }
                }
                Element::Paragraph(paragraph) => keep_words_whole(&mut paragraph.content),
                Element::Heading(heading) => keep_words_whole(&mut heading.content),
                Element::List(list) => self.take_from_list(list),
                Element::TextBox(text_box) => self.take_from(&mut text_box.content),
                Element::Footnote(note) | Element::Endnote(note) => {
                    self.take_from(&mut note.content)
                }
                _ => {}
            }
        }
    }

    fn take_from_list(&mut self, list: &mut List) {
        for item in &mut list.items {
            self.take_from(&mut item.content);
            if let Some(nested) = &mut item.nested {
                self.take_from_list(nested);
            }
        }
    }

    /// Writes a paragraph, a list or a table, and then its pictures, so that they break none of those.
    fn write(&mut self, block: &str, out: &mut Extract) {
        let mut files = Vec::new();
        for (position, piece) in block.split(FENCE).enumerate() {
            let index = piece.parse::<usize>().ok().filter(|_| position % 2 == 1);
            match index.and_then(|index| self.taken.get_mut(index)) {
                Some((marker, file)) => {
                    out.text.push_str(marker);
                    files.extend(file.take());
                }
                None => out.text.push_str(piece),
            }
        }
        out.line("\n");
        files.into_iter().for_each(|file| out.enclose(file));
    }
}

/// Drops the emphasis of a line in which it starts or ends inside a word, as nobody could search for that word.
fn keep_words_whole(line: &mut [InlineContent]) {
    let splits_a_word = |pair: &[InlineContent]| match pair {
        [InlineContent::Text(left), InlineContent::Text(right)] => {
            (left.bold, left.italic) != (right.bold, right.italic)
                && left.text.ends_with(char::is_alphanumeric)
                && right.text.starts_with(char::is_alphanumeric)
        }
        _ => false,
    };
    if line.windows(2).any(splits_a_word) {
        for piece in line {
            if let InlineContent::Text(span) = piece {
                (span.bold, span.italic) = (false, false);
            }
        }
    }
}
