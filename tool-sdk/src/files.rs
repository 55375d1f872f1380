//! Reading and writing the library's own files.

use std::borrow::Cow;

/// Writes a file under another name and then renames it, so that a reader never finds half of it.
pub(crate) fn write_atomically(
    path: &std::path::Path,
    write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(".".as_ref());
    let mut writer = std::io::BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    write(&mut writer)?;
    let file = writer.into_inner()?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// Reads a text file as editors save it: UTF-8 or, with a byte-order mark, UTF-16.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, &'static str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<u16>>())
            .ok()
            .filter(|_| rest.is_empty())
            .map(Cow::Owned)
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => std::str::from_utf8(rest).ok().map(Cow::Borrowed),
    }
    .ok_or("it is not UTF-8 or UTF-16 text; save it as UTF-8")
}
