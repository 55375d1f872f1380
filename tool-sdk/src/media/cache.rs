//! The forms that were last made of files, by the files' ids. The bytes themselves keep theirs only
//! while they are in use, and a server loads a conversation anew for each prompt.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex};

use super::document::Wanted;
use super::reader::{Extract, Format};
use crate::content::{AssetId, Drawings, Fitted, Image, Pixels, Reading, Target};
use crate::shelf::Shelf;
use crate::sync::lock;

const CAPACITY: usize = 64 << 20;
/// What an entry is taken to need besides its pictures and its text.
const ENTRY_BYTES: usize = 4096;

static KEPT: LazyLock<Mutex<Shelf<(AssetId, Recipe), Made>>> =
    LazyLock::new(|| Mutex::new(Shelf::new(CAPACITY)));

/// All that a form depends on, besides the file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    Fit(Target),
    /// These pages, under this limit on pixels.
    Read(Wanted, u64),
    /// The pages with these numbers.
    Draw(Target, Vec<usize>),
    Extract(Format),
}

#[derive(Clone)]
pub(super) enum Made {
    Fitted(Arc<Fitted>),
    #[cfg_attr(
        not(feature = "pdf"),
        expect(dead_code, reason = "nothing is read without the feature")
    )]
    Reading(Arc<Reading>),
    Drawings(Drawings),
    Extract(Arc<Extract>),
}

impl Made {
    fn bytes(&self) -> usize {
        // A picture that was sent also holds its base64.
        let picture = |image: &Image| image.data().len() / 3 * 7;
        let content: usize = match self {
            Self::Fitted(fitted) => match &fitted.pixels {
                Pixels::Original => 0,
                Pixels::Redrawn(pieces) => pieces.iter().map(|(image, _)| picture(image)).sum(),
            },
            Self::Reading(reading) => reading
                .pages
                .iter()
                .map(|page| size_of_val(page) + page.text().len())
                .sum(),
            Self::Drawings(drawings) => drawings
                .iter()
                .flatten()
                .flat_map(|page| &page.tiles)
                .map(|(tile, _)| picture(tile))
                .sum(),
            Self::Extract(extract) => extract.bytes(),
        };
        ENTRY_BYTES + content
    }
}

pub(super) fn find(id: AssetId, recipe: &Recipe) -> Option<Made> {
    let made = lock(&KEPT).get(&(id, recipe.clone()))?.clone();
    keep(id, recipe.clone(), made.clone());
    Some(made)
}

pub(super) fn keep(id: AssetId, recipe: Recipe, made: Made) {
    let bytes = made.bytes();
    lock(&KEPT).put((id, recipe), made, bytes);
}

/// Drops all that was made of these files.
pub(crate) fn forget(ids: &HashSet<AssetId>) {
    let mut kept = lock(&KEPT);
    let keys: Vec<(AssetId, Recipe)> = kept
        .keys()
        .filter(|(id, _)| ids.contains(id))
        .cloned()
        .collect();
    keys.iter().for_each(|key| kept.remove(key));
}
