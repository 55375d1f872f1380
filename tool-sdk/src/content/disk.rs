//! Reading and saving the file behind an image, a document or a sound.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::draft::DraftFile;
use crate::error::{Error, ErrorKind};
use crate::text::excerpt;

/// Gives the file's bytes to `check`, and names the file in any error.
pub(crate) fn read<T>(
    path: &Path,
    check: impl FnOnce(Vec<u8>) -> Result<T, Error>,
) -> Result<T, Error> {
    let failed = |kind, cause: &dyn fmt::Display| {
        let path = excerpt(&path.to_string_lossy(), 300);
        Error::new(kind, format!("cannot read {path}: {cause}"))
    };
    // A device or a pipe may never end.
    let metadata = path
        .metadata()
        .map_err(|error| failed(ErrorKind::Io, &error))?;
    if !metadata.is_file() {
        return Err(failed(ErrorKind::Io, &"it is not a regular file"));
    }
    let bytes = fs::read(path).map_err(|error| failed(ErrorKind::Io, &error))?;
    check(bytes).map_err(|error| failed(error.kind(), &error))
}

/// Writes `STEM-N.EXT`, where `N` is the first free number.
pub(super) fn save_in(
    folder: &Path,
    stem: &str,
    extension: &str,
    data: &[u8],
) -> Result<PathBuf, Error> {
    let failed = |error: io::Error| {
        Error::new(
            ErrorKind::Io,
            format!("cannot save a file in {}: {error}", folder.display()),
        )
    };
    fs::create_dir_all(folder).map_err(failed)?;
    let stem = stem.replace(['/', '\\', ':'], "_");
    let mut draft = DraftFile::new(folder).map_err(failed)?;
    draft.file.write_all(data).map_err(failed)?;
    let mut number: u64 = 1;
    loop {
        let path = folder.join(format!("{stem}-{number}.{extension}"));
        match draft.name_as_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            named => return named.map(|()| path).map_err(failed),
        }
    }
}
