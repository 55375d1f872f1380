//! Word, Excel and PowerPoint, old and new, through office_oxide.
//!
//! | File | Job |
//! |---|---|
//! | `package` | Measures a new file before it is parsed |
//! | `docx`, `numbering` | A Word document, and the labels of its clauses |
//! | `prose` | Slides, and a document in the old format |
//! | `xlsx`, `sheet_parts`, `xls` | The cells of each format of workbook |
//! | `table`, `numbers` | A sheet as Markdown, and a number as the sheet shows it |
//! | `pictures` | The pictures of any of them |

mod docx;
mod numbering;
mod numbers;
mod package;
mod pictures;
mod prose;
mod sheet_parts;
mod table;
mod xls;
mod xlsx;

use std::io::Cursor;

use office_oxide::cfb::CfbReader;
use office_oxide::options::ParseOptions;
use office_oxide::{Document, DocumentFormat, OfficeError};

use super::archive::DAMAGED;
use super::parsers::MemoryClaim;
use super::{Extract, Shape};
use crate::content::{Blob, Nature, mime};
use crate::media::memory::Halt;
use crate::text::excerpt;
use package::Inspection;
use pictures::Gallery;

/// Shared strings and formats let a small file stand for any amount of text.
const MOST_TEXT_BYTES: usize = 64_000_000;
/// What an old format takes in memory for each byte of its file, as measured on workbooks.
const BYTES_PER_OLD_BYTE: u64 = 8;
const LOCKED: &str = "it is locked with a password; ask for a copy without one";

pub(super) fn read(data: &Blob, claim: MemoryClaim<'_>) -> Result<Extract, Halt> {
    let (format, inspection) = match new_format(data) {
        Some(format) => (format, package::inspect(data, format)?),
        None => (
            old_format(data)?,
            Inspection::of_size(data.len() as u64 * BYTES_PER_OLD_BYTE)?,
        ),
    };
    claim(inspection.memory)?;
    let mut options = ParseOptions::default();
    options.limits.package_bytes = package::MOST_EXPANDED_BYTES;
    options.limits.part_bytes = package::MOST_EXPANDED_BYTES;
    options.limits.memory_bytes = package::MOST_MEMORY;
    options.limits.text_chars = MOST_TEXT_BYTES;
    // An embedded file has not been measured.
    options.limits.embedded_depth = 0;
    let document =
        Document::from_reader_with(Cursor::new(data.clone()), format, &options).map_err(explain)?;
    claim(inspection.memory)?;

    let (gallery, has_slides) = (
        &mut Gallery::default(),
        matches!(format, DocumentFormat::Pptx | DocumentFormat::Ppt),
    );
    let mut extract = match (document.as_docx(), document.as_xlsx(), document.as_xls()) {
        (Some(parsed), ..) => docx::read(parsed, &inspection, gallery),
        (_, Some(workbook), _) => xlsx::read(workbook, data, &inspection, gallery),
        (.., Some(workbook)) => xls::read(workbook, data, gallery),
        _ if has_slides => prose::read(document, Shape::Slides, gallery),
        _ => prose::read(document, Shape::Document, gallery),
    };
    if new_format(data).is_some() {
        gallery.write_the_rest(data, &mut extract);
    }
    if inspection.has_gaps_in_charts {
        extract.remarks.push(
            "A chart has gaps, so its values may not line up with its categories.".to_owned(),
        );
    }
    if inspection.has_bad_xml {
        mark_incomplete(&mut extract);
    }
    if inspection.has_equations {
        extract
            .remarks
            .push("Its equations have lost their layout, such as powers and fractions.".to_owned());
    }
    Ok(extract)
}

fn new_format(data: &Blob) -> Option<DocumentFormat> {
    match data.nature() {
        Nature::Typed(found) if *found == mime::DOCX => Some(DocumentFormat::Docx),
        Nature::Typed(found) if *found == mime::XLSX => Some(DocumentFormat::Xlsx),
        Nature::Typed(found) if *found == mime::PPTX => Some(DocumentFormat::Pptx),
        _ => None,
    }
}

/// Its type may be that of a file that it embeds, so this goes by the top of its directory.
fn old_format(bytes: &[u8]) -> Result<DocumentFormat, String> {
    let container = CfbReader::new(Cursor::new(bytes)).map_err(|_| DAMAGED)?;
    if container.has_root_entry("EncryptedPackage") {
        return Err(LOCKED.to_owned());
    }
    let streams = [
        ("WordDocument", DocumentFormat::Doc),
        ("Workbook", DocumentFormat::Xls),
        ("Book", DocumentFormat::Xls),
        ("PowerPoint Document", DocumentFormat::Ppt),
    ];
    let found = streams
        .into_iter()
        .find(|(stream, _)| container.has_root_entry(stream));
    let (_, format) =
        found.ok_or("it is not a file of Word, Excel or PowerPoint, or it is damaged")?;
    Ok(format)
}

fn explain(error: OfficeError) -> String {
    use office_oxide::{doc::DocError, ppt::PptError, xls::XlsError};
    match error {
        OfficeError::Doc(DocError::Encrypted)
        | OfficeError::Ppt(PptError::Encrypted)
        | OfficeError::Xls(XlsError::Encrypted | XlsError::EncryptionNotSupported(_)) => {
            LOCKED.to_owned()
        }
        other => format!(
            "{DAMAGED} ({})",
            crate::text::for_label(&excerpt(&other.to_string(), 120))
        ),
    }
}

fn mark_incomplete(extract: &mut Extract) {
    const REMARK: &str = "Some of it is damaged or past a limit, and may be missing.";
    if !extract.remarks.iter().any(|remark| remark == REMARK) {
        extract.remarks.push(REMARK.to_owned());
    }
}
