//! A sheet as a Markdown table, under its columns' letters and beside its rows' numbers.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::RangeInclusive;

use office_oxide::xlsx::CellRef;

use super::numbers::NumberStyles;
use super::{MOST_TEXT_BYTES, mark_incomplete};
use crate::media::reader::Extract;
use crate::media::reader::markdown::in_cell;
use crate::text::{counted, for_label, shortened, shown_name};

/// With more places than this for each filled cell, a table would be nearly all bars.
const MOST_PLACES_PER_CELL: usize = 20;
const PLACES_ALWAYS_ALLOWED: usize = 10_000;

/// Rows and columns count from 1 here.
#[derive(Default)]
pub(super) struct Hidden {
    pub rows: HashSet<u32>,
    pub columns: Vec<RangeInclusive<u32>>,
}

impl Hidden {
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.columns.is_empty()
    }
}

pub(super) enum CellContent<'a> {
    Text(Cow<'a, str>),
    /// With the index of its style.
    Number(f64, usize),
}

/// Its number, and the cells that are not empty, each with the index of its column from 0.
pub(super) type FilledRow<'a> = (u32, Vec<(u32, CellContent<'a>)>);

pub(super) struct SheetWriter<'a> {
    pub name: &'a str,
    /// Its number, and how many the workbook has.
    pub place: (usize, usize),
    pub is_hidden: bool,
    pub hidden: &'a Hidden,
    pub numbers: &'a NumberStyles,
}

impl SheetWriter<'_> {
    /// Empty rows and columns are left out, as the numbers and letters keep each cell's place.
    pub(super) fn write<'c>(
        &self,
        rows: impl Iterator<Item = FilledRow<'c>> + Clone,
        out: &mut Extract,
    ) {
        let rows = rows.filter(|(_, cells)| !cells.is_empty());
        let (mut columns, mut row_count, mut cell_count) = (BTreeSet::new(), 0, 0);
        for (_, cells) in rows.clone() {
            row_count += 1;
            cell_count += cells.len();
            columns.extend(cells.iter().map(|(column, _)| *column));
        }
        let ((number, count), name) = (self.place, shown_name(self.name));
        let state = if self.is_hidden { ", hidden" } else { "" };
        out.start_page(&format!(
            "[Sheet {number} of {count}: \"{name}\"{state}, {}]",
            counted(row_count, "filled row")
        ));

        let columns = Vec::from_iter(columns);
        let is_table =
            row_count * columns.len() <= cell_count * MOST_PLACES_PER_CELL + PLACES_ALWAYS_ALLOWED;
        if is_table && row_count > 0 {
            let letters: String = columns
                .iter()
                .map(|column| format!(" {} |", self.column_name(*column)))
                .collect();
            out.line(&format!(
                "| Row |{letters}\n|{}",
                "-|".repeat(columns.len() + 1)
            ));
        }
        for (row, mut cells) in rows {
            cells.sort_by_key(|(column, _)| *column);
            let state = if self.hidden.rows.contains(&row) {
                " (hidden)"
            } else {
                ""
            };
            let _ = write!(out.text, "| {row}{state} |");
            let mut written = 0;
            for (column, content) in cells {
                if out.text.len() > MOST_TEXT_BYTES {
                    out.line(
                        "\n[The rest of this sheet is missing: the workbook has too much text.]",
                    );
                    return mark_incomplete(out);
                }
                if is_table {
                    let place = columns.partition_point(|earlier| *earlier < column);
                    out.text
                        .push_str(&" |".repeat(place.saturating_sub(written)));
                    written = place + 1;
                } else {
                    let _ = write!(out.text, " {}{row}:", CellRef::col_name(column));
                }
                self.write_cell(content, &mut out.text);
            }
            let unwritten = if is_table { columns.len() - written } else { 0 };
            out.line(&" |".repeat(unwritten));
        }
    }

    fn column_name(&self, column: u32) -> String {
        let is_hidden = self
            .hidden
            .columns
            .iter()
            .any(|span| span.contains(&(column + 1)));
        CellRef::col_name(column) + if is_hidden { " (hidden)" } else { "" }
    }

    fn write_cell(&self, content: CellContent<'_>, out: &mut String) {
        let text = match content {
            CellContent::Text(text) => text,
            CellContent::Number(number, style) => self.numbers.show(number, style).into(),
        };
        out.push(' ');
        out.push_str(&in_cell(&text));
        out.push_str(" |");
    }
}

/// A line under the table, for what a sheet has besides its cells.
pub(super) fn write_aside(kind: &str, text: &str, out: &mut Extract) {
    if out.text.len() > MOST_TEXT_BYTES {
        return mark_incomplete(out);
    }
    out.line(&format!("{kind}: {}", text.trim()));
}

/// `spans` are such as `A1:C1`.
pub(super) fn write_merges(spans: &[String], out: &mut Extract) {
    if !spans.is_empty() {
        write_aside(
            "Merged cells",
            &for_label(&shortened(&spans.join(", "), 500)),
            out,
        );
    }
}

pub(super) fn write_comment(cell: &str, author: Option<&str>, text: &str, out: &mut Extract) {
    let by = author
        .filter(|name| !name.is_empty())
        .map(|name| format!(" by {}", shown_name(name)));
    write_aside(
        &format!("Comment on {}{}", shown_name(cell), by.unwrap_or_default()),
        text,
        out,
    );
}
