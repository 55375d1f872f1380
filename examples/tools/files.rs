//! Files, confined to one folder.

use std::io;
use std::path::{Path, PathBuf};

use tool_sdk::{Image, Resource, ToolError, tool};

const LARGEST_FILE: u64 = 128 << 20;

pub struct Files {
    root: PathBuf,
}

#[tool]
impl Files {
    pub fn in_working_folder() -> io::Result<Self> {
        Ok(Self {
            root: std::env::current_dir()?.canonicalize()?,
        })
    }

    /// Shows you an image file.
    #[tool(read_only, open_world = false)]
    fn read_image(
        &self,
        /// The file, relative to the working folder.
        path: &Path,
    ) -> Result<Image, ToolError> {
        Ok(Image::from_path(self.resolve(path)?)?)
    }

    /// Reads you any file: a PDF, an office file, an e-mail, a sound, an image or a text.
    #[tool(read_only, open_world = false)]
    fn read_file(
        &self,
        /// The file, relative to the working folder.
        path: &Path,
    ) -> Result<Resource, ToolError> {
        let resolved = self.resolve(path)?;
        let metadata = resolved.metadata()?;
        if !metadata.is_file() || metadata.len() > LARGEST_FILE {
            return Err(format!(
                "{} is not a regular file of at most 128 MiB.",
                path.display()
            )
            .into());
        }
        // The runtime tells from the bytes what kind of file it is.
        let uri =
            reqwest::Url::from_file_path(Path::new("/").join(resolved.strip_prefix(&self.root)?));
        Ok(Resource::from_bytes(
            uri.map_or_else(|()| "file:///".to_owned(), String::from),
            std::fs::read(resolved)?,
        ))
    }

    /// Links and `..` are resolved first. One answer for both cases keeps what exists outside a secret.
    fn resolve(&self, path: &Path) -> Result<PathBuf, String> {
        let resolved = self.root.join(path).canonicalize().ok();
        resolved
            .filter(|resolved| resolved.starts_with(&self.root))
            .ok_or_else(|| format!("There is no file {} in the working folder.", path.display()))
    }
}
