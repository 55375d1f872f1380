//! Image files, confined to one folder.

use std::io;
use std::path::{Path, PathBuf};

use tool_sdk::{Image, ToolError, tool};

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
        // Links and `..` are resolved first. One answer for both cases keeps what exists outside a secret.
        let resolved = self
            .root
            .join(path)
            .canonicalize()
            .ok()
            .filter(|resolved| resolved.starts_with(&self.root));
        let resolved = resolved
            .ok_or_else(|| format!("There is no file {} in the working folder.", path.display()))?;
        Ok(Image::from_path(resolved)?)
    }
}
