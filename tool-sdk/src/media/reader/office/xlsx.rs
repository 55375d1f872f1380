//! The sheets of an XLSX.

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::core::opc::OpcReader;
use office_oxide::xlsx::{Cell, CellValue, HyperlinkTarget, SheetState, Worksheet, XlsxDocument};

use super::mark_incomplete;
use super::numbers::NumberStyles;
use super::package::Inspection;
use super::pictures::Gallery;
use super::table::{CellContent, Hidden, SheetWriter, write_aside, write_comment};
use crate::media::reader::{Extract, Shape};
use crate::text::{for_label, shortened, shown_name};

pub(super) fn read(workbook: &XlsxDocument, bytes: &[u8], inspection: &Inspection) -> Extract {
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
    let was_calculated = formulas.clone().any(|cell| !lacks_value(cell, false));
    let hidden = hidden_by_sheet(workbook, bytes, inspection).unwrap_or_default();
    let (mut out, mut gallery, nothing_hidden) = (
        Extract::new(Shape::Sheets),
        Gallery::default(),
        Hidden::default(),
    );
    for (number, sheet) in (1..).zip(&workbook.worksheets) {
        let writer = SheetWriter {
            name: &sheet.name,
            place: (number, workbook.worksheets.len()),
            is_hidden: sheet.state != SheetState::Visible,
            hidden: hidden
                .get(sheet.name.as_str())
                .copied()
                .unwrap_or(&nothing_hidden),
            numbers: &numbers,
        };
        let rows = sheet.rows.iter().map(|row| {
            let filled = row.cells.iter().filter_map(|cell| {
                Some((cell.reference.col, content(cell, workbook, was_calculated)?))
            });
            (row.index, filled.collect())
        });
        writer.write(rows, &mut out);
        write_asides(sheet, &mut gallery, &mut out);
    }

    if formulas.any(|cell| lacks_value(cell, was_calculated)) {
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

/// Programs that do not calculate write an empty value, which is also what a real formula may give.
fn lacks_value(formula: &Cell, was_calculated: bool) -> bool {
    match &formula.value {
        CellValue::Empty => true,
        CellValue::String(text) => text.is_empty() && !was_calculated,
        _ => false,
    }
}

fn content<'a>(
    cell: &'a Cell,
    workbook: &'a XlsxDocument,
    was_calculated: bool,
) -> Option<CellContent<'a>> {
    if let Some(formula) = cell.formula().filter(|_| lacks_value(cell, was_calculated)) {
        return Some(CellContent::Text(format!("={formula}").into()));
    }
    let text = match &cell.value {
        CellValue::Number(number) => {
            return Some(CellContent::Number(
                *number,
                cell.style_index.unwrap_or(0) as usize,
            ));
        }
        CellValue::String(text) => text.into(),
        CellValue::SharedString(index) => workbook.shared_strings.get(*index)?.into(),
        _ => std::borrow::Cow::from(workbook.format_cell_value(cell)),
    };
    (!text.is_empty()).then_some(CellContent::Text(text))
}

fn write_asides(sheet: &Worksheet, gallery: &mut Gallery, out: &mut Extract) {
    if !sheet.merged_cells.is_empty() {
        write_aside(
            "Merged cells",
            &for_label(&shortened(&sheet.merged_cells.join(", "), 500)),
            out,
        );
    }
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
    for picture in sheet.images.iter().chain(&sheet.cell_images) {
        let (marker, file) = gallery.add(picture.data.to_vec(), picture.alt_text.as_deref());
        out.line(&marker);
        file.into_iter().for_each(|file| out.enclose(file));
    }
    out.line("");
}

/// The parser does not keep what is hidden, nor which part a sheet came from.
fn hidden_by_sheet<'a>(
    workbook: &'a XlsxDocument,
    bytes: &[u8],
    inspection: &'a Inspection,
) -> Option<HashMap<&'a str, &'a Hidden>> {
    if inspection.hidden.is_empty() {
        return None;
    }
    let mut package = OpcReader::new(Cursor::new(bytes)).ok()?;
    let main_part = package.main_document_part().ok()?;
    let relationships = package.read_rels_for(&main_part).ok()?;
    let by_sheet = workbook.workbook.sheets.iter().filter_map(|sheet| {
        let part = relationships
            .resolve_target(&sheet.rel_id, &main_part)
            .ok()?;
        let hidden = inspection
            .hidden
            .get(&part.as_str().trim_start_matches('/').to_lowercase())?;
        Some((sheet.name.as_str(), hidden))
    });
    Some(by_sheet.collect())
}
