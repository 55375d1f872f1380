//! What the parser does not keep of an XLSX's sheets: what is hidden in each, and the cell that each picture lies on.

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::core::opc::{OpcReader, PartName};
use office_oxide::xlsx::{CellRef, XlsxDocument};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::package::Inspection;
use super::table::Hidden;
use crate::content::Blob;

const LAST_COLUMN: u32 = 16_383;

pub(super) struct SheetParts<'a> {
    package: OpcReader<Cursor<&'a [u8]>>,
    by_name: HashMap<&'a str, PartName>,
    /// Each is unpacked once, however often it is shown.
    pictures: HashMap<String, Blob>,
}

impl<'a> SheetParts<'a> {
    pub(super) fn open(workbook: &'a XlsxDocument, bytes: &'a [u8]) -> Option<Self> {
        let mut package = OpcReader::new(Cursor::new(bytes)).ok()?;
        let main_part = package.main_document_part().ok()?;
        let relationships = package.read_rels_for(&main_part).ok()?;
        let sheets = workbook.workbook.sheets.iter();
        let parts = sheets.filter_map(|sheet| {
            Some((
                sheet.name.as_str(),
                relationships
                    .resolve_target(&sheet.rel_id, &main_part)
                    .ok()?,
            ))
        });
        Some(Self {
            by_name: parts.collect(),
            package,
            pictures: HashMap::new(),
        })
    }

    pub(super) fn hidden<'i>(&self, sheet: &str, inspection: &'i Inspection) -> Option<&'i Hidden> {
        let part = self.by_name.get(sheet)?.as_str().trim_start_matches('/');
        inspection.hidden.get(&part.to_lowercase())
    }

    /// Each with the name of the cell under its top left corner, row by row.
    pub(super) fn pictures(&mut self, sheet: &str) -> Option<Vec<(String, Blob)>> {
        let part = self.by_name.get(sheet)?;
        let of_sheet = self.package.read_rels_for(part).ok()?;
        let link = of_sheet
            .all()
            .iter()
            .find(|link| link.rel_type.ends_with("/drawing"))?;
        let drawing = of_sheet.resolve_target(&link.id, part).ok()?;
        let of_drawing = self.package.read_rels_for(&drawing).ok()?;
        let mut anchors = anchors_in(&self.package.read_part(&drawing).ok()?);
        anchors.sort();
        let load = |(row, column, link): (u32, u32, String)| {
            let part = of_drawing.resolve_target(&link, &drawing).ok()?;
            if !self.pictures.contains_key(part.as_str()) {
                self.pictures.insert(
                    part.as_str().to_owned(),
                    self.package.read_part(&part).ok()?.into(),
                );
            }
            let cell = format!(
                "{}{}",
                CellRef::col_name(column.min(LAST_COLUMN)),
                u64::from(row) + 1
            );
            Some((cell, self.pictures[part.as_str()].clone()))
        };
        Some(anchors.into_iter().filter_map(load).collect())
    }
}

/// The row, the column and the relationship of each picture of a drawing.
fn anchors_in(xml: &[u8]) -> Vec<(u32, u32, String)> {
    let (mut reader, mut anchors) = (Reader::from_reader(xml), Vec::new());
    // An anchor names its first corner first.
    let (mut row, mut column): (Option<u32>, Option<u32>) = (None, None);
    loop {
        let element = match reader.read_event() {
            Ok(Event::Start(element) | Event::Empty(element)) => element,
            Ok(Event::Eof) | Err(_) => return anchors,
            Ok(_) => continue,
        };
        let mut number = || match reader.read_event() {
            Ok(Event::Text(text)) => text.into_inner().trim().parse().ok(),
            _ => None,
        };
        match element.local_name().as_ref() {
            "oneCellAnchor" | "twoCellAnchor" | "absoluteAnchor" => (row, column) = (None, None),
            "row" if row.is_none() => row = number(),
            "col" if column.is_none() => column = number(),
            "blip" => {
                let link = element
                    .attributes()
                    .flatten()
                    .find(|attribute| attribute.key.local_name().as_ref() == "embed");
                anchors.extend(
                    row.zip(column)
                        .zip(link)
                        .map(|((row, column), link)| (row, column, link.value.into_owned())),
                );
            }
            _ => {}
        }
    }
}
