//! Opens a ZIP within the limit on entries, and lists it. Nothing is unpacked here.

use std::io::Cursor;

use zip::ZipArchive;

use super::{Extract, Shape};
use crate::text::{Size, for_label};

/// Each takes a few hundred bytes of memory.
const MOST_ENTRIES: usize = 100_000;

pub(super) const DAMAGED: &str = "it is damaged or cut off";

pub(super) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(super) fn open(bytes: &[u8]) -> Result<Archive<'_>, String> {
    // Opening reads the whole directory, so its entries are counted by their signature first.
    if memchr::memmem::find_iter(bytes, b"PK\x01\x02")
        .nth(MOST_ENTRIES)
        .is_some()
    {
        return Err(format!(
            "it has over {MOST_ENTRIES} entries, which is the limit"
        ));
    }
    ZipArchive::new(Cursor::new(bytes)).map_err(|_| DAMAGED.to_owned())
}

pub(super) fn list(bytes: &[u8]) -> Result<Extract, String> {
    let archive = open(bytes)?;
    let mut out = Extract::new(Shape::Listing);
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(|_| DAMAGED)?;
        let name = for_label(&entry.name().map_err(|_| DAMAGED)?);
        let size = Size(entry.size().try_into().unwrap_or(usize::MAX));
        out.line(&match (entry.is_dir(), entry.encrypted()) {
            (true, _) => name,
            (false, true) => format!("{name} ({size}, locked with a password)"),
            (false, false) => format!("{name} ({size})"),
        });
    }
    Ok(out)
}
