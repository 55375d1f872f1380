//! Goes through the parts of a DOCX, XLSX or PPTX once before they are parsed, holding none of them.
//! It measures them, and notes what the parser will not keep.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use office_oxide::DocumentFormat;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::table::Hidden;
use crate::media::reader::archive::{self, DAMAGED};
use crate::text::Size;

pub(super) const MOST_EXPANDED_BYTES: u64 = 160_000_000;
/// What a process of 512 MiB has to spare.
pub(super) const MOST_MEMORY: u64 = 400_000_000;
/// A binary workbook's records are far smaller than what they become.
const BYTES_PER_BINARY_SHEET_BYTE: u64 = 12;

#[derive(Default)]
pub(super) struct Inspection {
    /// What parsing it will take at most.
    pub memory: u64,
    pub has_equations: bool,
    pub has_bad_xml: bool,
    /// Whether a series of a chart lacks a value. The parser then closes the gap.
    pub has_gaps_in_charts: bool,
    /// Whether a row of a table starts after the first column, or ends before the last.
    pub has_late_rows: bool,
    pub has_early_rows: bool,
    /// Whether a workbook wants its formulas calculated when it is opened.
    pub asks_for_calculation: bool,
    /// By the name of the sheet's part, in lower case.
    pub hidden: HashMap<String, Hidden>,
}

impl Inspection {
    pub(super) fn of_size(memory: u64) -> Result<Self, String> {
        let mut inspection = Self::default();
        inspection.add(memory)?;
        Ok(inspection)
    }

    fn add(&mut self, bytes: u64) -> Result<(), String> {
        self.memory += bytes;
        if self.memory > MOST_MEMORY {
            return Err(format!(
                "reading it would take over {} of memory, which is the limit",
                Size(MOST_MEMORY as usize)
            ));
        }
        Ok(())
    }

    /// A fault in the XML is no error here, since the parser keeps what it can.
    fn scan(&mut self, xml: impl BufRead, format: DocumentFormat) -> Result<Hidden, String> {
        let mut reader = Reader::from_reader(xml);
        let (mut buffer, mut hidden, mut row) = (Vec::new(), Hidden::default(), 0);
        let mut next_point = 0;
        loop {
            buffer.clear();
            let element = match reader.read_event_into(&mut buffer) {
                Ok(Event::Start(element) | Event::Empty(element)) => element,
                Ok(Event::Eof) => return Ok(hidden),
                Ok(_) => continue,
                Err(error) => {
                    self.has_bad_xml = true;
                    if matches!(error, quick_xml::Error::IllFormed(_)) {
                        continue;
                    }
                    return Ok(hidden);
                }
            };
            let name = element.local_name();
            self.add(cost_of(name.as_ref(), format))?;
            match name.as_ref() {
                "oMath" => self.has_equations = true,
                "gridBefore" => self.has_late_rows = true,
                "gridAfter" => self.has_early_rows = true,
                "calcPr" => self.asks_for_calculation = is_set(&element, "fullCalcOnLoad"),
                "ptCount" => next_point = 0,
                "pt" => {
                    let index = number(&element, "idx");
                    self.has_gaps_in_charts |= index.is_some_and(|index| index > next_point);
                    next_point = index.unwrap_or(0).saturating_add(1);
                }
                "row" => {
                    row = number(&element, "r").unwrap_or(row + 1).min(u32::MAX - 1);
                    hidden
                        .rows
                        .extend(is_set(&element, "hidden").then_some(row));
                }
                "col" if is_set(&element, "hidden") => {
                    let span = number(&element, "min").zip(number(&element, "max"));
                    hidden
                        .columns
                        .extend(span.map(|(first, last)| first..=last));
                }
                _ => {}
            }
        }
    }
}

pub(super) fn inspect(bytes: &[u8], format: DocumentFormat) -> Result<Inspection, String> {
    let too_large = || {
        format!(
            "it expands to over {}, which is the limit",
            Size(MOST_EXPANDED_BYTES as usize)
        )
    };
    let mut package = archive::open(bytes)?;
    if package
        .decompressed_size()
        .is_some_and(|stated| stated > MOST_EXPANDED_BYTES.into())
    {
        return Err(too_large());
    }
    let mut inspection = Inspection::default();
    // The stated sizes may be false.
    let mut allowance = MOST_EXPANDED_BYTES + 1;
    for index in 0..package.len() {
        // The parser reports a part that it needs and cannot open.
        let Ok(part) = package.by_index(index) else {
            continue;
        };
        let name = part
            .name()
            .map_err(|_| DAMAGED)?
            .to_lowercase()
            .replace('\\', "/");
        let mut part = BufReader::new(part.take(allowance));
        let start = part.fill_buf().unwrap_or_default();
        if crate::text::without_bom(start)
            .trim_ascii_start()
            .starts_with(b"<")
        {
            let had_bad_xml = inspection.has_bad_xml;
            let hidden = inspection.scan(&mut part, format)?;
            // Old drawings and embedded pages need not be XML, and properties hold none of the text.
            if !name.ends_with(".xml")
                || name.starts_with("docprops/")
                || name.starts_with("customxml/")
            {
                inspection.has_bad_xml = had_bad_xml;
            }
            if !hidden.is_empty() {
                inspection.hidden.insert(name.clone(), hidden);
            }
        }
        let _ = io::copy(&mut part, &mut io::sink());
        let size = allowance - part.into_inner().limit();
        allowance -= size;
        if allowance == 0 {
            return Err(too_large());
        }
        let is_binary_sheet = name.starts_with("xl/worksheets/") && name.ends_with(".bin");
        inspection.add(match format {
            _ if is_binary_sheet => size * BYTES_PER_BINARY_SHEET_BYTE,
            DocumentFormat::Xlsx => size * 5 / 4,
            // It is held as it is, as parsed, and as Markdown.
            _ => size * 3,
        })?;
    }
    Ok(inspection)
}

/// The memory that an element becomes, as measured on files that have little else.
fn cost_of(element: &str, format: DocumentFormat) -> u64 {
    match (format, element) {
        (DocumentFormat::Xlsx, "v" | "t" | "is") => 0,
        (DocumentFormat::Xlsx, "c") => 100,
        (DocumentFormat::Xlsx, _) => 200,
        (_, "p" | "tc" | "tbl" | "sp" | "pic" | "drawing" | "sectPr") => 2_500,
        (_, "r" | "tr" | "br" | "cr" | "tab" | "sym" | "hyperlink") => 700,
        _ => 100,
    }
}

fn number(element: &BytesStart<'_>, attribute: &str) -> Option<u32> {
    element
        .try_get_attribute(attribute)
        .ok()??
        .value
        .parse()
        .ok()
}

fn is_set(element: &BytesStart<'_>, attribute: &str) -> bool {
    let flag = element.try_get_attribute(attribute).ok().flatten();
    flag.is_some_and(|flag| matches!(&*flag.value, "1" | "true"))
}
