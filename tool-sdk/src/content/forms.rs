//! The forms that media takes for different models. `media` makes them, and the file's bytes keep them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::{Content, Image, Length, PageForms, RunId};
use crate::sync::lock;

/// Enough for a few models at once, while an image that lives for long cannot pile up forms.
const TARGETS_KEPT: usize = 4;

/// The limits that an image is fitted to. The same bytes and target always give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub side: u32,
    pub short_side: u32,
    pub patch: u32,
    pub patches: u32,
    pub bytes: usize,
    /// For all the tiles of one image together.
    pub total_bytes: usize,
    pub tiles: usize,
    pub source_pixels: u64,
    pub svg_timeout: Duration,
}

impl Target {
    pub(crate) const DEFAULT_SOURCE_PIXELS: u64 = 200_000_000;
    pub(crate) const DEFAULT_SVG_TIMEOUT: Duration = Duration::from_secs(30);

    /// One picture of at most `bytes`, for a reader that is not a model and so sets no other limit.
    #[cfg(feature = "mcp-server")]
    pub(crate) fn of_file_size(bytes: usize) -> Self {
        Self {
            side: 8000,
            short_side: u32::MAX,
            patch: 1,
            patches: u32::MAX,
            bytes,
            total_bytes: usize::MAX,
            tiles: 1,
            source_pixels: Self::DEFAULT_SOURCE_PIXELS,
            svg_timeout: Self::DEFAULT_SVG_TIMEOUT,
        }
    }

    /// Whether whatever is fitted to this target meets `other` too.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.patch == other.patch
            && self.side <= other.side
            && self.short_side <= other.short_side
            && self.patches <= other.patches
            && self.bytes <= other.bytes
            && self.total_bytes <= other.total_bytes
            && self.tiles <= other.tiles
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Region {
    pub(crate) fn whole((width, height): (u32, u32)) -> Self {
        Self {
            x: 0,
            y: 0,
            width,
            height,
        }
    }

    pub(crate) fn within(self, (width, height): (u32, u32)) -> Option<Self> {
        let clipped = Self {
            width: self.width.min(width.checked_sub(self.x)?),
            height: self.height.min(height.checked_sub(self.y)?),
            ..self
        };
        (clipped.width > 0 && clipped.height > 0).then_some(clipped)
    }

    /// The same region of the same picture at another size.
    pub(crate) fn scaled(self, from: (u32, u32), to: (u32, u32)) -> Self {
        let span = |start: u32, length: u32, from: u32, to: u32| {
            let map = |at: u32| (f64::from(at) * f64::from(to) / f64::from(from)).round() as u32;
            let first = map(start).min(to.saturating_sub(1));
            (first, map(start + length).saturating_sub(first).max(1))
        };
        let ((x, width), (y, height)) = (
            span(self.x, self.width, from.0, to.0),
            span(self.y, self.height, from.1, to.1),
        );
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

pub(crate) struct Fitted {
    /// The size of the original once upright, which is the space that regions are in.
    pub original: (u32, u32),
    pub pixels: Pixels,
    pub changes: Vec<String>,
    /// What the model has to be told, because the picture differs from the file.
    pub remarks: Vec<String>,
}

pub(crate) enum Pixels {
    /// The original goes as it is. It holds this value, so this value must not hold it.
    Original,
    /// One picture or several tiles, each with the region that it shows.
    Redrawn(Vec<(Image, Region)>),
}

impl Fitted {
    /// What goes out for `original`, each with the region that it shows.
    pub(crate) fn pieces(&self, original: &Image) -> Vec<(Image, Region)> {
        match &self.pixels {
            Pixels::Original => vec![(original.clone(), Region::whole(self.original))],
            Pixels::Redrawn(pieces) => pieces.clone(),
        }
    }
}

/// Why an image cannot be used, as a clause for a note.
#[derive(Clone, Debug)]
pub(crate) enum Unusable {
    /// The fault is the file's, so trying again is no use.
    Lasting(String),
    /// The host was short of time, threads or memory.
    Passing(String),
}

impl From<String> for Unusable {
    fn from(cause: String) -> Self {
        Self::Lasting(cause)
    }
}

impl std::fmt::Display for Unusable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Lasting(cause) | Self::Passing(cause)) = self;
        f.write_str(cause)
    }
}

pub(crate) type Fit = Result<Arc<Fitted>, Unusable>;

/// What a converter made of a file, or why it failed.
pub(crate) type Conversion = Result<Vec<Content>, String>;

/// What is known of one file's bytes, for as long as they are in use.
#[derive(Default)]
pub(crate) struct Forms {
    /// Whether the file's structure is whole.
    pub verdict: OnceLock<Result<(), String>>,
    fits: Mutex<VecDeque<(Target, Fit)>>,
    pub length: OnceLock<Length>,
    pub pages: PageForms,
    /// Why its reader has given up on it.
    pub read_failure: OnceLock<String>,
    /// For the requests of this run that are made before the transcript has it.
    pub conversion: Mutex<Option<(RunId, Conversion)>>,
}

impl Forms {
    pub(crate) fn get(&self, target: Target) -> Option<Fit> {
        let fits = lock(&self.fits);
        let (_, fit) = fits.iter().find(|(known, _)| *known == target)?;
        Some(fit.clone())
    }

    pub(crate) fn keep(&self, target: Target, fit: &Fit) {
        if let Err(Unusable::Passing(_)) = fit {
            return;
        }
        let mut fits = lock(&self.fits);
        fits.push_front((target, fit.clone()));
        fits.truncate(TARGETS_KEPT);
    }
}
