//! What a transcript remembers about a part besides its content.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{AssetId, Blob, MimeType, Outcome, Region, Target};

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Set when text has taken the place of the part's media.
    pub stand_in: Option<StandIn>,
    /// How the model got the media, or that it got only some of the text.
    pub seen: Option<Seen>,
    /// Whether the budget has taken the media out of the model's view.
    pub has_left_view: bool,
    pub rejection: Option<Rejection>,
    /// Set on a region that `recall` cut out.
    pub region_of: Option<RegionOf>,
    /// Set on a part that forwarding made for the model. Such parts follow all the others, and the host does not see them.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Origin {
    /// The index of the part that this one was made from.
    pub part: usize,
    pub derivation: Derivation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Derivation {
    /// A converter made it of a file.
    Converted,
    /// It is a file that a text held as base64, or that text without its files.
    Lifted,
}

/// What the model got of a PDF that did not go as a file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ShownPages {
    /// It got the text of this many of the first pages.
    pub count: usize,
    /// The numbers of those whose pictures it got too.
    pub drawn: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct StandIn {
    /// Once the host changes the part's text to anything else, the part is ordinary text.
    pub text: String,
    pub stands_for: Departed,
}

#[derive(Clone, Debug)]
pub(crate) enum Departed {
    Stored(Stored),
    Refused { cause: String },
}

/// The state of a part that is or was media.
#[derive(Clone, Copy)]
pub(crate) enum Media<'a> {
    /// The part holds the bytes.
    Live(&'a Blob),
    /// The bytes have left the part, and are found by their id.
    Stored(&'a Stored),
    /// The bytes were never taken in, for this cause.
    Refused(&'a str),
}

#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub id: AssetId,
    pub mime_type: MimeType,
    pub summary: String,
    /// Of the resource that held a file, so that the caller can have it as it was.
    pub uri: Option<String>,
    pub kept: Kept,
}

/// What the transcript itself keeps of stored media, and so saves.
#[derive(Clone, Debug)]
pub(crate) enum Kept {
    /// No store is known to have the bytes.
    OnlyCopy(Blob),
    /// A store has them, but only for as long as its process lives.
    SpareCopy(Blob),
    /// The store alone has them.
    Nothing,
}

impl Kept {
    pub(crate) fn data(&self) -> Option<&Blob> {
        match self {
            Self::OnlyCopy(data) | Self::SpareCopy(data) => Some(data),
            Self::Nothing => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    pub outcome: Outcome,
    pub reason: String,
    pub tokens: u32,
    pub target: Option<Target>,
    /// Set if the host was short of time or memory. That stands only for the run that it happened in.
    pub failed_in: Option<RunId>,
    pub pages: Option<ShownPages>,
}

/// Tells the runs of one process apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RunId(u64);

impl Default for RunId {
    /// One that no other run has.
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Seen {
    /// Whether the file itself was at fault.
    pub(crate) fn is_unreadable_for_good(&self) -> bool {
        self.outcome == Outcome::Unreadable && self.failed_in.is_none()
    }
}

/// What a provider said when it would not take the media.
#[derive(Clone, Debug)]
pub(crate) struct Rejection {
    pub id: AssetId,
    pub model: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RegionOf {
    pub id: AssetId,
    pub region: Region,
}
