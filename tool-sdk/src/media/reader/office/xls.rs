//! The sheets of an XLS. The parser keeps neither formats nor hidden rows, so those are read from the file's records (section 2.4 of MS-XLS).

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::cfb::CfbReader;
use office_oxide::xls::{CellValue, XlsDocument};
use office_oxide::xlsx::CellRef;

use super::mark_incomplete;
use super::numbers::NumberStyles;
use super::pictures::Gallery;
use super::table::{CellContent, Hidden, SheetWriter, write_aside, write_comment, write_merges};
use crate::media::reader::{Extract, Shape};

const BEGINNING: u16 = 0x0809;
const SHEET: u16 = 0x0085;
const DATE_MODE: u16 = 0x0022;
const FORMAT: u16 = 0x041E;
const STYLE: u16 = 0x00E0;
const ROW: u16 = 0x0208;
const COLUMNS: u16 = 0x007D;

pub(super) fn read(workbook: &XlsDocument, bytes: &[u8], gallery: &mut Gallery) -> Extract {
    let stream = CfbReader::new(Cursor::new(bytes))
        .and_then(|mut container| container.open_stream("Workbook"));
    let looks = Looks::of(&stream.unwrap_or_default());
    let styles = looks
        .format_ids
        .iter()
        .map(|id| (u32::from(*id), looks.codes.get(id).map(String::as_str)));
    let numbers = NumberStyles::new(styles, looks.counts_from_1904);
    let (mut out, nothing_hidden) = (Extract::new(Shape::Sheets), Hidden::default());
    for (number, sheet) in (1..).zip(&workbook.sheets) {
        let writer = SheetWriter {
            name: &sheet.name,
            place: (number, workbook.sheets.len()),
            is_hidden: sheet.hidden,
            hidden: looks.hidden.get(&sheet.name).unwrap_or(&nothing_hidden),
            numbers: &numbers,
        };
        let content = |row: usize, column: usize| match (
            &sheet.rows[row][column],
            sheet.xf.get(row).and_then(|styles| styles.get(column)),
        ) {
            (CellValue::Empty, _) => None,
            // A file from before 1997 has other records, and the parser's own formatting has to do.
            (CellValue::Number(number), Some(style)) if !looks.format_ids.is_empty() => {
                Some(CellContent::Number(*number, (*style).into()))
            }
            _ => sheet
                .display_text(row, column)
                .filter(|text| !text.is_empty())
                .map(CellContent::Text),
        };
        let rows = sheet.rows.iter().enumerate().map(|(row, cells)| {
            let filled =
                (0..cells.len()).filter_map(|column| Some((column as u32, content(row, column)?)));
            (row as u32 + 1, filled.collect())
        });
        writer.write(rows, &mut out);
        let span = |&(top, bottom, left, right): &(u16, u16, u16, u16)| {
            format!("{}:{}", cell_name(top, left), cell_name(bottom, right))
        };
        write_merges(
            &sheet.merged_cells.iter().map(span).collect::<Vec<String>>(),
            &mut out,
        );
        for comment in &sheet.comments {
            let cell = cell_name(comment.row, comment.col);
            write_comment(&cell, comment.author.as_deref(), &comment.text, &mut out);
        }
        for chart in &sheet.chart_text {
            write_aside("Chart", chart, &mut out);
        }
        out.line("");
    }
    for words in workbook.chart_text() {
        write_aside("In a chart on one of the sheets", words, &mut out);
    }
    for picture in workbook.images() {
        gallery.write("", picture.data.clone(), None, &mut out);
    }
    if workbook.truncated() {
        mark_incomplete(&mut out);
    }
    out
}

fn cell_name(row: u16, column: u16) -> String {
    format!("{}{}", CellRef::col_name(column.into()), u32::from(row) + 1)
}

#[derive(Default)]
struct Looks {
    /// Of each style.
    format_ids: Vec<u16>,
    codes: HashMap<u16, String>,
    counts_from_1904: bool,
    /// By the sheet's name.
    hidden: HashMap<String, Hidden>,
}

impl Looks {
    fn of(stream: &[u8]) -> Self {
        let mut looks = Self::default();
        let mut names_by_start: HashMap<usize, String> = HashMap::new();
        let (mut at, mut sheet) = (0, String::new());
        while let Some((kind, body)) = record(&stream[at..]) {
            let field = |offset: usize| word(body, offset).unwrap_or(0);
            match kind {
                // A chart inside a sheet has a beginning too.
                BEGINNING => sheet = names_by_start.remove(&at).unwrap_or(sheet),
                SHEET => {
                    let start = usize::from(field(0)) | usize::from(field(2)) << 16;
                    names_by_start.insert(start, string(body, 7, usize::from(field(6) & 0xFF)));
                }
                DATE_MODE => looks.counts_from_1904 = field(0) == 1,
                FORMAT => {
                    _ = looks
                        .codes
                        .insert(field(0), string(body, 4, field(2).into()))
                }
                STYLE => looks.format_ids.push(field(2)),
                ROW if field(12) & 0x20 != 0 => {
                    _ = looks.hidden_in(&sheet).rows.insert(u32::from(field(0)) + 1)
                }
                COLUMNS if field(8) & 1 != 0 => looks
                    .hidden_in(&sheet)
                    .columns
                    .push(u32::from(field(0)) + 1..=u32::from(field(2)) + 1),
                _ => {}
            }
            at += 4 + body.len();
        }
        looks
    }

    fn hidden_in(&mut self, sheet: &str) -> &mut Hidden {
        self.hidden.entry(sheet.to_owned()).or_default()
    }
}

fn record(bytes: &[u8]) -> Option<(u16, &[u8])> {
    Some((
        word(bytes, 0)?,
        bytes.get(4..4 + usize::from(word(bytes, 2)?))?,
    ))
}

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The byte at `at` says whether each of the `length` characters that follow takes two bytes.
fn string(body: &[u8], at: usize, length: usize) -> String {
    let Some((flags, letters)) = body.get(at..).and_then(<[u8]>::split_first) else {
        return String::new();
    };
    let units: Vec<u16> = match flags & 1 {
        0 => letters
            .iter()
            .take(length)
            .map(|byte| (*byte).into())
            .collect(),
        _ => letters
            .as_chunks()
            .0
            .iter()
            .take(length)
            .map(|pair| u16::from_le_bytes(*pair))
            .collect(),
    };
    String::from_utf16_lossy(&units)
}
