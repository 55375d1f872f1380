//! The sheets of an XLSX.

use std::borrow::Cow;

use office_oxide::xlsx::{Cell, CellValue, HyperlinkTarget, SheetState, Worksheet, XlsxDocument};

use super::mark_incomplete;
use super::numbers::NumberStyles;
use super::package::Inspection;
use super::pictures::Gallery;
use super::sheet_parts::SheetParts;
use super::table::{CellContent, Hidden, SheetWriter, write_aside, write_comment, write_merges};
use crate::media::reader::{Extract, Shape};
use crate::text::shown_name;

pub(super) fn read(
    workbook: &XlsxDocument,
    bytes: &[u8],
    inspection: &Inspection,
    gallery: &mut Gallery,
) -> Extract {
    let styles = workbook.styles.iter().flat_map(|styles| {
        let each = (0..).zip(&styles.cell_formats);
        each.map(|(index, style)| {
            (
                style.number_format_id,
                styles.number_format_override_for(index),
            )
        })
    });
    let numbers = NumberStyles::new(styles, workbook.workbook.date1904);
    let rows = workbook.worksheets.iter().flat_map(|sheet| &sheet.rows);
    let mut formulas = rows
        .flat_map(|row| &row.cells)
        .filter(|cell| cell.formula().is_some());
    let was_calculated = !formulas
        .clone()
        .all(|formula| has_stand_in(formula, inspection));
    let lacks_value = |formula: &Cell| !was_calculated || matches!(formula.value, CellValue::Empty);

    let mut parts = SheetParts::open(workbook, bytes);
    let (mut out, nothing_hidden) = (Extract::new(Shape::Sheets), Hidden::default());
    for (number, sheet) in (1..).zip(&workbook.worksheets) {
        let hidden = parts
            .as_ref()
            .and_then(|parts| parts.hidden(&sheet.name, inspection));
        let writer = SheetWriter {
            name: &sheet.name,
            place: (number, workbook.worksheets.len()),
            is_hidden: sheet.state != SheetState::Visible,
            hidden: hidden.unwrap_or(&nothing_hidden),
            numbers: &numbers,
        };
        let rows = sheet.rows.iter().map(|row| {
            let filled = row.cells.iter().filter_map(|cell| {
                match cell.formula().filter(|_| lacks_value(cell)) {
                    Some(formula) => Some((
                        cell.reference.col,
                        CellContent::Text(format!("={formula}").into()),
                    )),
                    None => Some((cell.reference.col, value(cell, workbook)?)),
                }
            });
            (row.index, filled.collect())
        });
        writer.write(rows, &mut out);
        write_asides(sheet, &mut out);
        write_pictures(sheet, parts.as_mut(), gallery, &mut out);
    }
    // The parser knows the sheet only of a chart that is a sheet of its own.
    for chart in &workbook.chart_text {
        write_aside("Chart on one of the sheets", chart, &mut out);
    }

    if formulas.any(lacks_value) {
        out.remarks
            .push("A formula is shown where the file has no value for it.".to_owned());
    }
    let lost = workbook.unreadable_sheets.iter().take(10);
    out.remarks.extend(
        lost.map(|(name, _)| format!("The sheet {} is damaged, and is missing.", shown_name(name))),
    );
    if !workbook.unreadable_parts.is_empty()
        || workbook
            .worksheets
            .iter()
            .any(|sheet| sheet.damage.is_some())
    {
        mark_incomplete(&mut out);
    }
    out
}

/// Programs that do not calculate give every formula nothing or zero. One such value alone may be real.
fn has_stand_in(formula: &Cell, inspection: &Inspection) -> bool {
    match &formula.value {
        CellValue::Empty => true,
        CellValue::String(text) => text.is_empty(),
        CellValue::Number(number) => *number == 0.0 && inspection.asks_for_calculation,
        _ => false,
    }
}

fn value<'a>(cell: &'a Cell, workbook: &'a XlsxDocument) -> Option<CellContent<'a>> {
    let text = match &cell.value {
        CellValue::Number(number) => {
            return Some(CellContent::Number(
                *number,
                cell.style_index.unwrap_or(0) as usize,
            ));
        }
        CellValue::String(text) => unescaped(text),
        CellValue::SharedString(index) => unescaped(workbook.shared_strings.get(*index)?),
        _ => workbook.format_cell_value(cell).into(),
    };
    (!text.is_empty()).then_some(CellContent::Text(text))
}

/// A character that XML cannot hold is written as `_x000D_`.
fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains("_x00") {
        return text.into();
    }
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("_x00") {
        let digits = after.get(..3).and_then(|end| end.strip_suffix('_'));
        plain += before;
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => {
                (plain, rest) = (
                    plain + char::from(code).encode_utf8(&mut [0; 2]),
                    &after[3..],
                )
            }
            None => (plain, rest) = (plain + "_x00", after),
        }
    }
    (plain + rest).into()
}

fn write_asides(sheet: &Worksheet, out: &mut Extract) {
    write_merges(&sheet.merged_cells, out);
    for comment in sheet.comments.iter() {
        write_comment(
            &comment.cell_ref,
            comment.author.as_deref(),
            &comment.text,
            out,
        );
    }
    for link in &sheet.hyperlinks {
        if let HyperlinkTarget::External(address) = &link.target {
            write_aside(
                &format!("Link in {}", shown_name(&link.cell_ref)),
                address,
                out,
            );
        }
    }
    for shape in sheet.text_shapes.iter() {
        write_aside("Text box", &shape.text, out);
    }
    for chart in &sheet.chart_text {
        write_aside("Chart", chart, out);
    }
    out.line("");
}

fn write_pictures(
    sheet: &Worksheet,
    parts: Option<&mut SheetParts<'_>>,
    gallery: &mut Gallery,
    out: &mut Extract,
) {
    let anchored = parts
        .filter(|_| !sheet.images.is_empty())
        .and_then(|parts| parts.pictures(&sheet.name));
    for (cell, data) in anchored.into_iter().flatten() {
        gallery.write(&format!("At {cell}: "), data, None, out);
    }
    for picture in sheet.images.iter().chain(&sheet.cell_images) {
        if !gallery.has(&picture.data) {
            gallery.write(
                "Somewhere on this sheet: ",
                &*picture.data,
                picture.alt_text.as_deref(),
                out,
            );
        }
    }
}
