//! An image as a model got it.

use super::{AssetId, Region};

/// Where a picture that `recall` cut out has come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RegionOf {
    pub id: AssetId,
    pub region: Region,
}

/// An image, or one tile of it, as the model got it, with the way back to the original's coordinates.
#[derive(Clone, Debug, PartialEq)]
pub struct SentImage {
    pub(crate) original_id: AssetId,
    pub(crate) tool: Option<String>,
    pub(crate) size: (u32, u32),
    pub(crate) region: Region,
    /// For a region that was recalled: where it came from, and its own size.
    pub(crate) zoom: Option<(RegionOf, (u32, u32))>,
}

impl SentImage {
    /// The width and height that it was shown at.
    pub fn dimensions(&self) -> (u32, u32) {
        self.size
    }

    /// The id of the original. The tiles of one image share it, and so does a recalled region.
    pub fn original_id(&self) -> AssetId {
        self.zoom.map_or(self.original_id, |(source, _)| source.id)
    }

    /// The tool that returned the original; `None` if the user attached it.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// Maps a point in the sent image to the same point in the upright original. Both are measured from the top left
    /// corner, and are neither rounded nor held to the picture's [`dimensions`](Self::dimensions).
    ///
    /// A model is told that tools take the original's pixels. So use this only in a tool whose
    /// description asks for those of the picture as it was shown.
    pub fn to_original(&self, x: f64, y: f64) -> (f64, f64) {
        let point = locate((x, y), self.size, self.region);
        self.zoom
            .map_or(point, |(source, size)| locate(point, size, source.region))
    }
}

/// Where a point of a picture lies, given that the picture shows `region`.
fn locate((x, y): (f64, f64), size: (u32, u32), region: Region) -> (f64, f64) {
    let along = |at: f64, size: u32, start: u32, length: u32| {
        f64::from(start) + at * f64::from(length) / f64::from(size)
    };
    (
        along(x, size.0, region.x, region.width),
        along(y, size.1, region.y, region.height),
    )
}
