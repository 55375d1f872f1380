//! What one piece of media has become.

use crate::content::{AssetId, Blob, Content, Image, Kind, Outcome, SentImage, Target};
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::notes;
use crate::runtime::forward::scene::Scene;
use crate::transcript::{FileMark, Load, Located, ShownPages};

/// It is also how many places one run can hold in the queue for memory, which is served in order.
pub(super) const JOBS_AT_ONCE: usize = 4;

pub(in crate::runtime::forward) struct Prepared<'a> {
    pub at: Located<'a>,
    pub mark: &'a FileMark,
    pub group: usize,
    pub kind: Kind,
    /// Its type and size in a few words; empty if it was never taken in.
    pub summary: String,
    /// `None` if it was never taken in.
    pub id: Option<AssetId>,
    /// What its pictures were fitted to, or would have been.
    pub target: Target,
    pub form: Result<Rendition, Absence>,
    /// What stands in its place if it is absent, or if the budget takes it out.
    pub note: String,
}

pub(in crate::runtime::forward) struct Rendition {
    pub id: AssetId,
    pub pieces: Vec<Portion>,
    pub load: Load,
    pub outcome: Outcome,
    pub reason: String,
    pub pages: Option<ShownPages>,
}

pub(in crate::runtime::forward) enum Portion {
    Text(String),
    Picture(Picture),
    /// A PDF, a sound or a video, as it is.
    File {
        label: String,
        content: Content,
    },
}

/// A whole image, one tile, or one page.
pub(in crate::runtime::forward) struct Picture {
    /// Its id and its size, and how it differs from the original. It goes wherever the picture goes.
    pub label: String,
    pub image: Image,
    pub sent: SentImage,
}

/// What one piece of media becomes, and the target for its pictures.
pub(super) type Form = (Result<Rendition, Absence>, Target);

impl Rendition {
    pub(in crate::runtime::forward) fn pictures(
        &self,
    ) -> impl DoubleEndedIterator<Item = &Picture> {
        self.pieces.iter().filter_map(|piece| match piece {
            Portion::Picture(picture) => Some(picture),
            Portion::Text(_) | Portion::File { .. } => None,
        })
    }

    pub(in crate::runtime::forward) fn is_file(&self) -> bool {
        matches!(self.pieces[..], [Portion::File { .. }])
    }

    pub(super) fn of_file(data: &Blob, label: String, content: Content, load: Load) -> Self {
        Self {
            id: data.id(),
            load: load + notes::load(&label),
            pieces: vec![Portion::File { label, content }],
            outcome: Outcome::Unchanged,
            reason: String::new(),
            pages: None,
        }
    }
}

impl Prepared<'_> {
    /// Puts `absence` in the place of whatever the model would have got.
    pub(in crate::runtime::forward) fn leave_out(&mut self, absence: Absence, scene: Scene<'_>) {
        self.form = Err(absence);
        self.write_note(scene);
    }

    pub(super) fn write_note(&mut self, scene: Scene<'_>) {
        let absence = self.form.as_ref().err().unwrap_or(&Absence::Evicted);
        self.note = notes::absent(self.kind, self.id, &self.summary, absence, scene);
    }
}
