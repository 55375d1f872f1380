//! Slides, and a document in the old format, as the library's Markdown with their pictures in place.

use office_oxide::Document;
use office_oxide::ir::{
    DocumentIR, Element, Image, InlineContent, List, Paragraph, Section, TextSpan,
};

use super::mark_incomplete;
use super::pictures::Gallery;
use crate::media::reader::{Extract, Shape};

/// A picture's index stands between two of these while the library writes Markdown. Unicode keeps the character for such uses.
const FENCE: char = '\u{FDD0}';

pub(super) fn read(document: Document, shape: Shape, gallery: &mut Gallery) -> Extract {
    let DocumentIR { metadata, sections } = document.to_ir();
    drop(document);
    let mut out = Extract::new(shape);
    if metadata.text_truncated {
        mark_incomplete(&mut out);
    }
    let count = sections.len();
    for (number, mut section) in (1..).zip(sections) {
        if shape == Shape::Slides {
            let state = if section.hidden { ", hidden" } else { "" };
            out.start_page(&format!("[Slide {number} of {count}{state}]"));
        }
        let mut pictures = Vec::new();
        prepare_section(&mut section, &mut pictures);
        let alone = DocumentIR {
            sections: vec![section],
            ..DocumentIR::default()
        };
        for block in alone.to_markdown().split("\n\n") {
            let block = with_markers(block.trim_start_matches('\n'), &mut pictures, gallery);
            gallery.write_block(&block, &mut out);
        }
    }
    out
}

fn prepare_section(section: &mut Section, pictures: &mut Vec<Image>) {
    let margins = [
        &mut section.first_page_header,
        &mut section.header,
        &mut section.even_page_header,
        &mut section.first_page_footer,
        &mut section.footer,
        &mut section.even_page_footer,
    ];
    let margins = margins
        .into_iter()
        .flatten()
        .map(|margin| &mut margin.content);
    for elements in margins
        .chain([&mut section.elements])
        .chain(&mut section.speaker_notes)
    {
        prepare(elements, pictures);
    }
}

/// Takes out the pictures, and the emphasis, whose marks would split words that a model or a hook looks for.
fn prepare(elements: &mut [Element], pictures: &mut Vec<Image>) {
    for element in elements {
        match element {
            Element::Image(image) if image.data.is_some() => {
                let stand_in = TextSpan::plain(format!("{FENCE}{}{FENCE}", pictures.len()));
                pictures.push(std::mem::take(image));
                *element = Element::Paragraph(Paragraph {
                    content: vec![InlineContent::Text(stand_in)],
                    ..Paragraph::default()
                });
            }
            Element::Paragraph(paragraph) => drop_emphasis(&mut paragraph.content),
            Element::Heading(heading) => drop_emphasis(&mut heading.content),
            Element::Table(table) => {
                for cell in table.rows.iter_mut().flat_map(|row| &mut row.cells) {
                    prepare(&mut cell.content, pictures);
                }
            }
            Element::List(list) => prepare_list(list, pictures),
            Element::TextBox(text_box) => prepare(&mut text_box.content, pictures),
            Element::Footnote(note) | Element::Endnote(note) => {
                prepare(&mut note.content, pictures)
            }
            _ => {}
        }
    }
}

fn prepare_list(list: &mut List, pictures: &mut Vec<Image>) {
    for item in &mut list.items {
        prepare(&mut item.content, pictures);
        if let Some(nested) = &mut item.nested {
            prepare_list(nested, pictures);
        }
    }
}

fn drop_emphasis(line: &mut [InlineContent]) {
    for piece in line {
        if let InlineContent::Text(span) = piece {
            (span.bold, span.italic) = (false, false);
        }
    }
}

fn with_markers(block: &str, pictures: &mut [Image], gallery: &mut Gallery) -> String {
    let mut marked = String::new();
    for (position, piece) in block.split(FENCE).enumerate() {
        let index = piece.parse::<usize>().ok().filter(|_| position % 2 == 1);
        let picture = index.and_then(|index| pictures.get_mut(index));
        match picture.and_then(|picture| Some((picture.data.take()?, picture.alt_text.as_deref())))
        {
            Some((bytes, description)) => marked += &gallery.marker(bytes, description),
            None => marked += piece,
        }
    }
    marked
}
