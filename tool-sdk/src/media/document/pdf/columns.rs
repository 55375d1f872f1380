//! Gives the rows of a table their empty cells, so that each value stays under its heading.
//!
//! A PDF has no tables, only text at places. A column is where the cells of neighbouring rows overlap.

use hayro::kurbo::Rect;

use super::lines::{Cell, TextLine};

/// In heights of a line. A wider gap ends a table.
const ROW_GAP: f64 = 2.5;
/// A row may have one cell only, as where a long one wraps. More such lines than this in a row are prose.
const MOST_SINGLE_LINES: usize = 2;
/// Each cell is compared with each column, and text in more places than this is a drawing.
const MOST_COLUMNS: usize = 64;

/// A stretch along the line, in the direction of reading.
#[derive(Clone, Copy)]
struct Span {
    start: f64,
    end: f64,
}

impl Span {
    fn of(cell: &Cell, is_right_to_left: bool) -> Self {
        let Rect { x0, x1, .. } = cell.bounds;
        let (start, end) = if is_right_to_left {
            (-x1, -x0)
        } else {
            (x0, x1)
        };
        Self { start, end }
    }

    fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    fn union(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }
}

#[derive(Clone, Copy)]
struct Column {
    span: Span,
    has_heading: bool,
    has_values: bool,
}

pub(super) fn align(mut lines: &mut [TextLine]) {
    while let Some(start) = lines.iter().position(has_several_cells) {
        let length = table_length(&lines[start..]);
        let (table, rest) = lines[start..].split_at_mut(length);
        align_table(table);
        lines = rest;
    }
}

fn is_level(line: &TextLine) -> bool {
    line.direction.x > 0.95
}

fn has_several_cells(line: &TextLine) -> bool {
    line.cells.len() > 1 && is_level(line)
}

/// How many of `lines` belong to the table that starts with the first.
fn table_length(lines: &[TextLine]) -> usize {
    let mut single_lines = 0;
    let rows = lines.windows(2).take_while(|pair| {
        let (above, below) = (pair[0].bounds, pair[1].bounds);
        single_lines = if has_several_cells(&pair[1]) {
            0
        } else {
            single_lines + 1
        };
        let is_near = (below.center().y - above.center().y).abs()
            < (1.0 + ROW_GAP) * above.height().max(below.height());
        is_near && is_level(&pair[1]) && single_lines <= MOST_SINGLE_LINES
    });
    1 + rows.count()
}

fn align_table(rows: &mut [TextLine]) {
    let is_right_to_left = rows[0].is_right_to_left;
    let Some(columns) = columns(rows, is_right_to_left) else {
        return;
    };
    for row in rows {
        // A row of figures runs from left to right even in an Arabic table.
        if row.is_right_to_left != is_right_to_left {
            row.cells.reverse();
        }
        for cell in std::mem::take(&mut row.cells) {
            let span = Span::of(&cell, is_right_to_left);
            let place = columns.iter().position(|column| column.span.overlaps(span));
            while Some(row.cells.len()) < place {
                row.cells.push(Cell {
                    text: String::new(),
                    bounds: cell.bounds,
                });
            }
            row.cells.push(cell);
        }
    }
}

/// In reading order; `None` if `rows` are no table.
fn columns(rows: &[TextLine], is_right_to_left: bool) -> Option<Vec<Column>> {
    let full_rows: Vec<&TextLine> = rows.iter().filter(|row| has_several_cells(row)).collect();
    let most_cells = full_rows.iter().map(|row| row.cells.len()).max()?;
    let headings = full_rows
        .iter()
        .position(|row| row.cells.len() == most_cells)?;
    if full_rows.len() < 2 {
        return None;
    }
    let mut cells: Vec<Column> = Vec::new();
    for (index, row) in full_rows.iter().enumerate() {
        cells.extend(row.cells.iter().map(|cell| Column {
            span: Span::of(cell, is_right_to_left),
            has_heading: index == headings,
            has_values: index != headings,
        }));
    }
    // The narrow ones go first, so that a cell which spans several columns does not join them.
    cells.sort_by(|a, b| (a.span.end - a.span.start).total_cmp(&(b.span.end - b.span.start)));
    let mut columns: Vec<Column> = Vec::new();
    for cell in cells {
        let mut overlapped = columns
            .iter_mut()
            .filter(|column| column.span.overlaps(cell.span));
        match (overlapped.next(), overlapped.next()) {
            (None, _) => columns.push(cell),
            (Some(only), None) => only.take_in(cell),
            (Some(_), Some(_)) => {}
        }
        if columns.len() > MOST_COLUMNS {
            return None;
        }
    }
    columns.sort_by(|a, b| a.span.start.total_cmp(&b.span.start));
    Some(with_headings_joined(columns))
}

/// A heading that is set flush left need not overlap figures that are set flush right, or the other way round.
fn with_headings_joined(columns: Vec<Column>) -> Vec<Column> {
    let mut joined: Vec<Column> = Vec::with_capacity(columns.len());
    for column in columns {
        match joined.last_mut() {
            Some(last)
                if last.has_heading != column.has_heading
                    && last.has_values != column.has_values =>
            {
                last.take_in(column)
            }
            _ => joined.push(column),
        }
    }
    joined
}

impl Column {
    fn take_in(&mut self, other: Self) {
        self.span = self.span.union(other.span);
        self.has_heading |= other.has_heading;
        self.has_values |= other.has_values;
    }
}
