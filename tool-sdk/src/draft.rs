//! A file that gets its name only when it is whole, so that a full disk or a kill leaves no half of it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) struct DraftFile {
    pub file: File,
    folder: PathBuf,
    /// `None` for a file with no name, which the system deletes however the process ends.
    temporary: Option<PathBuf>,
}

impl DraftFile {
    /// It has the permissions of any new file.
    pub(crate) fn new(folder: &Path) -> io::Result<Self> {
        let (file, temporary) = match unnamed::create(folder) {
            Some(file) => (file, None),
            None => {
                let (file, path) = under_a_free_name(folder, |path| File::create_new(path))?;
                (file, Some(path))
            }
        };
        Ok(Self {
            file,
            folder: folder.to_owned(),
            temporary,
        })
    }

    /// Fails with `AlreadyExists` if `path` is taken, and can then be tried with another.
    pub(crate) fn name_as_new(&mut self, path: &Path) -> io::Result<()> {
        let Some(temporary) = &self.temporary else {
            return unnamed::link(&self.file, path);
        };
        // Not every file system has links, so the name is taken first.
        File::create_new(path)?;
        fs::rename(temporary, path).inspect_err(|_| drop(fs::remove_file(path)))?;
        self.temporary = None;
        Ok(())
    }

    /// Takes the place of whatever is at `path`.
    #[cfg(feature = "runtime")]
    pub(crate) fn replace(mut self, path: &Path) -> io::Result<()> {
        let temporary = match self.temporary.take() {
            Some(temporary) => temporary,
            None => match unnamed::link(&self.file, path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    under_a_free_name(&self.folder, |path| unnamed::link(&self.file, path))?.1
                }
                linked => return linked,
            },
        };
        fs::rename(&temporary, path).inspect_err(|_| drop(fs::remove_file(&temporary)))
    }
}

impl Drop for DraftFile {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            drop(fs::remove_file(
                self.folder.join(temporary.file_name().unwrap_or_default()),
            ));
        }
    }
}

fn under_a_free_name<T>(
    folder: &Path,
    create: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<(T, PathBuf)> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    loop {
        let path = folder.join(format!(
            ".tmp-{}-{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        ));
        match create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return Ok((created?, path)),
        }
    }
}

#[cfg(all(target_os = "linux", feature = "runtime"))]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, io};

    const OPEN_FILES: &str = "/proc/self/fd";

    /// `None` where the file system has no such files, or one could not be given a name.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = Path::new(OPEN_FILES)
            .exists()
            .then(|| open(folder, flags, Mode::from_raw_mode(0o666)))?;
        Some(file.ok()?.into())
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        let source = format!("{OPEN_FILES}/{}", file.as_raw_fd());
        Ok(linkat(CWD, source, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(all(target_os = "linux", feature = "runtime")))]
mod unnamed {
    use super::{File, Path, io};

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
