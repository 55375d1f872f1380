//! Reading and writing the library's own files.

use std::borrow::Cow;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};

use crate::draft::DraftFile;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Writes to a path that the user named. A link is followed, and a file that exists keeps its permissions.
pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let permissions = match fs::metadata(path) {
        Ok(existing) if existing.is_file() => Some(existing.permissions()),
        // A pipe or a device cannot be replaced.
        Ok(_) => {
            let mut writer = BufWriter::new(File::create(path)?);
            write(&mut writer)?;
            return writer.flush();
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    replace(&behind_links(path), permissions, write)
}

/// Unlike `fs::canonicalize`, it also finds a file that does not exist yet.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path = folder_of(&path).join(target);
    }
    path
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(".".as_ref())
}

/// Writes a file so that a reader never finds half of it.
/// Without `permissions`, it gets those of any new file.
pub(crate) fn replace(
    path: &Path,
    permissions: Option<Permissions>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let draft = DraftFile::new(folder_of(path))?;
    // It has them before it has any content.
    if let Some(permissions) = permissions {
        draft.file.set_permissions(permissions)?;
    }
    let mut writer = BufWriter::new(&draft.file);
    write(&mut writer)?;
    writer.into_inner()?.sync_data()?;
    draft.replace(path)
}

/// Reads a text file as editors save it: UTF-8 or, with a byte-order mark, UTF-16.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, &'static str> {
    let (encoding, mark_bytes) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    // Decoding with replacement would take three times the size of a file that is no text.
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_bytes..]);
    text.ok_or("it is not UTF-8 or UTF-16 text; save it as UTF-8")
}
