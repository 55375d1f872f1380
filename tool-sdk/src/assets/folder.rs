//! A store on disk.

use std::path::{Path, PathBuf};
use std::{fs, io};

use async_trait::async_trait;

use super::{Asset, AssetStore, Retention};
use crate::content::AssetId;
use crate::error::{Error, ErrorKind};
use crate::files::{self, decode_text};
use crate::sync::blocking;
use crate::text::excerpt;

const VERSION_FILE: &str = "tool-sdk-assets.version";
const VERSION: &str = "1";

/// Keeps each asset as a file named by its id. Writes are atomic, so processes can share the folder.
///
/// A file stays until [`Transcript::delete_files`](crate::Transcript::delete_files) or you remove it.
#[derive(Clone, Debug)]
pub struct FolderStore {
    folder: PathBuf,
}

impl FolderStore {
    /// Opens `folder`, creating it if needed. Fails if a newer release wrote it.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        let folder: PathBuf = folder.into();
        fs::create_dir_all(&folder).map_err(|error| failed("create", &folder, &error))?;
        let marker = folder.join(VERSION_FILE);
        match fs::read(&marker) {
            Ok(bytes) => {
                let version = decode_text(&bytes).unwrap_or_default();
                if version.trim() != VERSION {
                    let (folder, version) = (folder.display(), excerpt(version.trim(), 20));
                    let message = format!(
                        "the assets in {folder} have format version {version}, and this release reads version {VERSION}; upgrade tool-sdk"
                    );
                    return Err(Error::new(ErrorKind::Format, message));
                }
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                files::replace(&marker, None, |file| writeln!(file, "{VERSION}"))
                    .map_err(|error| failed("write", &marker, &error))?;
            }
            Err(error) => return Err(failed("read", &marker, &error)),
        }
        Ok(Self { folder })
    }
}

#[async_trait]
impl AssetStore for FolderStore {
    fn retention(&self) -> Retention {
        Retention::Durable
    }

    async fn put(&self, asset: &Asset) -> Result<(), Error> {
        let (path, data) = (
            self.folder.join(asset.id().to_string()),
            asset.data().clone(),
        );
        blocking(move || {
            if fs::read(&path).is_ok_and(|stored| stored == *data) {
                return Ok(());
            }
            // A link is replaced, as anyone who shares the folder could have made it.
            files::replace(&path, None, |file| file.write_all(&data))
                .map_err(|error| failed("write", &path, &error))
        })
        .await
    }

    async fn get(&self, id: AssetId) -> Result<Option<Asset>, Error> {
        let path = self.folder.join(id.to_string());
        blocking(move || match fs::read(&path) {
            Ok(bytes) => Asset::verified(id, bytes).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed("read", &path, &error)),
        })
        .await
    }

    async fn delete(&self, id: AssetId) -> Result<(), Error> {
        let path = self.folder.join(id.to_string());
        blocking(move || match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(failed("delete", &path, &error))
            }
            _ => Ok(()),
        })
        .await
    }
}

fn failed(action: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!(
            "the asset store cannot {action} {}: {error}",
            path.display()
        ),
    )
}
