//! A DOCX as Markdown. The library's own has wrong numbers for clauses, and loses the pictures of lists and the places of notes.

use std::collections::HashMap;

use office_oxide::docx::{
    BlockElement, DocxDocument, DrawingInfo, HyperlinkTarget, Paragraph, ParagraphContent, Run,
    RunContent, Table, VerticalAlign,
};

use super::numbering::Counters;
use super::package::Inspection;
use super::pictures::Gallery;
use super::{MOST_TEXT_BYTES, mark_incomplete};
use crate::content::Blob;
use crate::media::reader::markdown::markdown_table;
use crate::media::reader::{Extract, Shape};
use crate::text::{for_label, shortened, shown_name};

/// As in Word.
const MOST_COLUMNS: usize = 63;

pub(super) fn read(
    document: &DocxDocument,
    inspection: &Inspection,
    gallery: &mut Gallery,
) -> Extract {
    let mut writer = WordWriter {
        document,
        gallery,
        short_rows_start_late: inspection.has_late_rows && !inspection.has_early_rows,
        counters: Counters::default(),
        note_numbers: HashMap::new(),
        pictures: HashMap::new(),
        allowance: MOST_TEXT_BYTES,
        out: Extract::new(Shape::Document),
    };
    let margins = |is_header: bool| {
        document
            .headers_footers
            .iter()
            .filter(move |margin| margin.is_header == is_header && margin.active)
    };
    margins(true).for_each(|header| writer.write_aside("Header", &header.content));
    for element in &document.body.elements {
        let block = writer.block(element);
        writer.gallery.write_block(&block, &mut writer.out);
    }
    margins(false).for_each(|footer| writer.write_aside("Footer", &footer.content));
    for (kind, notes) in [
        ("footnote", &document.footnotes),
        ("endnote", &document.endnotes),
        ("comment", &document.comments),
    ] {
        for note in notes {
            let by = note
                .author
                .as_deref()
                .filter(|name| !name.is_empty())
                .map(|name| format!(" by {}", shown_name(name)));
            let is_cited = writer
                .note_numbers
                .get(kind)
                .is_some_and(|numbers| numbers.contains_key(&note.id));
            let mark = if is_cited {
                writer.note_mark(kind, note.id)
            } else {
                format!("[{kind}]")
            };
            writer.write_aside(&(mark + &by.unwrap_or_default()), &note.content);
        }
    }

    let (mut out, is_cut) = (writer.out, writer.allowance == 0);
    if is_cut || !document.unreadable_parts.is_empty() {
        mark_incomplete(&mut out);
    }
    if inspection.has_late_rows && inspection.has_early_rows {
        out.remarks.push(
            "A row of a table that is shorter than the others may belong further right.".to_owned(),
        );
    }
    out
}

struct WordWriter<'a> {
    document: &'a DocxDocument,
    gallery: &'a mut Gallery,
    /// The parser does not keep how many columns a row skips.
    short_rows_start_late: bool,
    counters: Counters,
    /// For each kind of note, by its id. They count in the order that they are cited.
    note_numbers: HashMap<&'static str, HashMap<u32, usize>>,
    /// By their relationship, so that one that is used often is copied and hashed once.
    pictures: HashMap<&'a str, Blob>,
    /// For the text of links and charts, which a file holds once and may use any number of times.
    allowance: usize,
    out: Extract,
}

impl<'a> WordWriter<'a> {
    fn write_aside(&mut self, heading: &str, elements: &'a [BlockElement]) {
        let text = self.blocks(elements);
        if !text.trim().is_empty() {
            self.gallery
                .write_block(&format!("{heading}: {}", text.trim()), &mut self.out);
        }
    }

    fn blocks(&mut self, elements: &'a [BlockElement]) -> String {
        let blocks = elements.iter().map(|element| self.block(element));
        blocks
            .filter(|block| !block.is_empty())
            .collect::<Vec<String>>()
            .join("\n")
    }

    fn block(&mut self, element: &'a BlockElement) -> String {
        match element {
            BlockElement::Paragraph(paragraph) => self.paragraph(paragraph),
            BlockElement::Table(table) => self.table(table),
        }
    }

    fn table(&mut self, table: &'a Table) -> String {
        let mut rows: Vec<Vec<String>> = Vec::new();
        for row in &table.rows {
            let mut cells = Vec::new();
            for cell in row
                .cells
                .iter()
                .filter(|cell| cell.properties.as_ref().is_none_or(|own| !own.deleted))
            {
                let span = cell
                    .properties
                    .as_ref()
                    .and_then(|own| own.grid_span)
                    .unwrap_or(1);
                cells.push(self.blocks(&cell.content));
                cells.extend(
                    (1..span)
                        .take(MOST_COLUMNS.saturating_sub(cells.len()))
                        .map(|_| String::new()),
                );
            }
            rows.push(cells);
        }
        if self.short_rows_start_late {
            let width = rows
                .iter()
                .map(Vec::len)
                .max()
                .unwrap_or(0)
                .min(MOST_COLUMNS);
            for cells in &mut rows {
                cells.splice(..0, vec![String::new(); width.saturating_sub(cells.len())]);
            }
        }
        markdown_table(&rows)
    }

    fn paragraph(&mut self, paragraph: &'a Paragraph) -> String {
        let (styles, own) = (self.document.styles.as_ref(), paragraph.properties.as_ref());
        let inherited = styles.map(|styles| styles.effective_paragraph_properties(own));
        let properties = inherited.as_ref().or(own);
        let style = own.and_then(|own| own.style_id.as_deref());
        let place = properties.and_then(|properties| properties.numbering_ref.as_ref());
        let label = place
            .zip(self.document.numbering.as_ref())
            .and_then(|(place, rules)| self.counters.next(rules, place.num_id, place.ilvl));

        let mut text = String::new();
        for content in &paragraph.content {
            match content {
                ParagraphContent::Run(run) => text += &self.run(run, style),
                ParagraphContent::Hyperlink(link) => {
                    let words: String = link.runs.iter().map(|run| self.run(run, style)).collect();
                    match &link.target {
                        HyperlinkTarget::External(address)
                            if **address != words && self.may_add(address.len()) =>
                        {
                            let fragment = link
                                .fragment
                                .as_ref()
                                .map(|fragment| format!("#{fragment}"));
                            text +=
                                &format!("[{words}]({address}{})", fragment.unwrap_or_default());
                        }
                        _ => text += &words,
                    }
                }
            }
        }
        if text.trim().is_empty() {
            return String::new();
        }
        let named_level = || {
            style?
                .strip_prefix("Heading")?
                .parse::<u8>()
                .ok()?
                .checked_sub(1)
        };
        let level = properties
            .and_then(|properties| properties.outline_level)
            .or_else(named_level);
        let start = match (
            level.filter(|level| *level < 9),
            place.filter(|_| label.is_some()),
        ) {
            (Some(level), _) => "#".repeat(usize::from(level.min(5)) + 1) + " ",
            (None, Some(place)) => "  ".repeat(place.ilvl.into()),
            (None, None) => String::new(),
        };
        format!(
            "{start}{}{}",
            label.map(|label| label + " ").unwrap_or_default(),
            text.replace("~~~~", "").trim()
        )
    }

    /// Bold and italic are dropped, as their marks would split words that a model or a hook looks for.
    fn run(&mut self, run: &'a Run, style: Option<&str>) -> String {
        let own = run.properties.as_ref();
        let inherited = self
            .document
            .styles
            .as_ref()
            .map(|styles| styles.effective_run_properties(style, own));
        let properties = inherited.as_ref().or(own);
        if properties.is_some_and(|properties| properties.hidden == Some(true)) {
            return String::new();
        }
        let text: String = run
            .content
            .iter()
            .map(|content| self.run_content(content))
            .collect();
        let is_number =
            text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '-' | '−'));
        match properties.filter(|_| !text.trim().is_empty()) {
            Some(looks) if looks.strike == Some(true) || looks.dstrike == Some(true) => {
                format!("~~{text}~~")
            }
            Some(looks)
                if is_number && looks.vertical_align == Some(VerticalAlign::Superscript) =>
            {
                format!("^{text}")
            }
            _ => text,
        }
    }

    fn run_content(&mut self, content: &'a RunContent) -> String {
        match content {
            RunContent::Text(text) => text.clone(),
            RunContent::Break(_) => "\n".to_owned(),
            RunContent::Tab => "\t".to_owned(),
            RunContent::Drawing(drawing) => self.drawing(drawing),
            RunContent::TextBox(elements) => format!("\n{}\n", self.blocks(elements)),
            RunContent::FootnoteRef(id, _) => self.note_mark("footnote", *id),
            RunContent::EndnoteRef(id, _) => self.note_mark("endnote", *id),
            RunContent::CommentRef(id) => self.note_mark("comment", *id),
            RunContent::FormField(field) => field.display_text.clone().unwrap_or_default(),
            RunContent::CommentRangeStart(_) | RunContent::DeferredPart(_) => String::new(),
        }
    }

    fn note_mark(&mut self, kind: &'static str, id: u32) -> String {
        let numbers = self.note_numbers.entry(kind).or_default();
        let next = numbers.len() + 1;
        format!("[{kind} {}]", numbers.entry(id).or_insert(next))
    }

    fn drawing(&mut self, drawing: &'a DrawingInfo) -> String {
        let mut text = String::new();
        if let Some((bytes, _)) = self.document.images.get(&drawing.relationship_id) {
            let data = self
                .pictures
                .entry(&drawing.relationship_id)
                .or_insert_with(|| Blob::from(&**bytes));
            text += &self
                .gallery
                .marker(data.clone(), drawing.description.as_deref());
        } else if let Some(address) = &drawing.linked_image {
            text += &format!(
                "[A picture that is not in the file: {}]",
                for_label(&shortened(address, 300))
            );
        }
        for line in drawing.chart_text.iter().chain(drawing.dgm_text.iter()) {
            if !self.may_add(line.len() + 1) {
                break;
            }
            text += &format!("\n{line}\n");
        }
        text.replace("\n\n", "\n")
    }

    fn may_add(&mut self, bytes: usize) -> bool {
        self.allowance = self.allowance.saturating_sub(bytes);
        self.allowance > 0
    }
}
