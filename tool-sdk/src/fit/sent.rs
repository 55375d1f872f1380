//! An image as a model got it.

use super::Region;
use crate::content::{AssetId, Image};

/// An image, or one tile of it, as the model got it, with the way back to the original's coordinates.
#[derive(Clone, Debug, PartialEq)]
pub struct SentImage {
    pub(crate) original_id: AssetId,
    pub(crate) tool: Option<String>,
    pub(crate) image: Image,
    pub(crate) region: Region,
}

impl SentImage {
    /// The PNG or JPEG that was sent.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The id of the original. The tiles of one image share it.
    pub fn original_id(&self) -> AssetId {
        self.original_id
    }

    /// The tool that returned the original; `None` if the user attached it.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// Maps a point in the sent image to the same point in the upright original.
    pub fn to_original(&self, x: f64, y: f64) -> (f64, f64) {
        let Region { x: left, y: top, width, height } = self.region;
        let sent = self.image.dimensions().unwrap_or((width, height));
        (
            f64::from(left) + x * f64::from(width) / f64::from(sent.0),
            f64::from(top) + y * f64::from(height) / f64::from(sent.1),
        )
    }
}
