//! Tells the office formats apart by the names inside their containers, in whatever order a program wrote them.

use super::mime;
use super::sniff::tail;

const OLE_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
/// The length of an entry of an OLE file's directory, each of which starts with its name.
const OLE_ENTRY: usize = 128;
/// A ZIP's last record, with the longest comment.
const LONGEST_ZIP_END: usize = 22 + 65_535;

pub(super) fn format(bytes: &[u8]) -> Option<&'static str> {
    if bytes.starts_with(OLE_SIGNATURE) {
        return Some(of_ole(bytes));
    }
    if !bytes.starts_with(b"PK\x03\x04") {
        return None;
    }
    let names = zip_names(bytes)?;
    if !names
        .clone()
        .any(|name| name.eq_ignore_ascii_case(b"[Content_Types].xml"))
    {
        // OpenDocument and EPUB have a signature of their own.
        let has_signature = bytes
            .get(30..)
            .is_some_and(|name| name.starts_with(b"mimetype"));
        return (!has_signature).then_some(mime::ZIP);
    }
    let mut formats = names.filter_map(|name| match name {
        _ if name.starts_with(b"word") => Some(mime::DOCX),
        _ if name.starts_with(b"xl") => Some(mime::XLSX),
        _ if name.starts_with(b"ppt") => Some(mime::PPTX),
        _ => None,
    });
    Some(formats.next().unwrap_or(mime::ZIP))
}

/// A file may embed one of a format that is further down this list.
fn of_ole(bytes: &[u8]) -> &'static str {
    let streams = [
        ("__properties_version1.0", mime::OUTLOOK),
        ("PowerPoint Document", mime::PPT),
        ("WordDocument", mime::DOC),
        ("Workbook", mime::XLS),
        ("Book", mime::XLS),
    ];
    let is_there = |(stream, _): &(&str, &str)| {
        let name: Vec<u8> = stream
            .encode_utf16()
            .chain([0])
            .flat_map(u16::to_le_bytes)
            .collect();
        bytes
            .chunks(OLE_ENTRY)
            .any(|entry| entry.starts_with(&name))
    };
    streams
        .into_iter()
        .find(is_there)
        .map_or(mime::OLE, |(_, format)| format)
}

/// The names in a ZIP's directory; `None` if it has none, as when it is cut off.
fn zip_names(bytes: &[u8]) -> Option<impl Iterator<Item = &[u8]> + Clone> {
    let end = tail(bytes, LONGEST_ZIP_END);
    let record = &end[end.windows(4).rposition(|start| start == b"PK\x05\x06")?..];
    let start = u32::from_le_bytes(*record.get(16..)?.first_chunk()?);
    let mut rest = bytes.get(start as usize..)?;
    Some(std::iter::from_fn(move || {
        let (fixed, after) = rest
            .split_at_checked(46)
            .filter(|_| rest.starts_with(b"PK\x01\x02"))?;
        let length = |at: usize| usize::from(u16::from_le_bytes([fixed[at], fixed[at + 1]]));
        let (name, extra, comment) = (length(28), length(30), length(32));
        rest = after.get(name + extra + comment..)?;
        Some(&after[..name])
    }))
}
