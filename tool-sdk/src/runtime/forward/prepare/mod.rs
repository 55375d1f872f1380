//! The second stage: each piece of media in the form that the model would get.

mod documents;
mod images;
mod sound;

use std::collections::HashMap;

use super::absence::Absence;
use super::survey::{Found, Original};
use super::{Setting, notes};
use crate::content::{AssetId, Blob, Content, Kind, Outcome, ShownPages, Target, Unusable};
use crate::media::image::SentImage;
use crate::runtime::builtin::recall;
use crate::sync::{Grace, blocking};
use crate::transcript::{Load, Located};

/// It is also how many places one run can hold in the queue for memory, which is served in order.
const JOBS_AT_ONCE: usize = 4;

pub(super) struct Prepared<'a> {
    pub at: Located<'a>,
    pub group: usize,
    pub kind: Kind,
    /// Its type and size in a few words; empty if it was never taken in.
    pub summary: String,
    /// `None` if it was never taken in.
    pub id: Option<AssetId>,
    /// What its pictures were fitted to, or would have been.
    pub target: Target,
    pub form: Result<Rendition, Absence>,
    /// What the provider said when it refused the sound or its pictures.
    pub rejection: Option<String>,
    /// What stands in its place if it is absent, or if the budget takes it out.
    pub note: String,
}

pub(super) struct Rendition {
    pub id: AssetId,
    /// The first equal bytes of the view, which hold the forms that were made of them.
    pub data: Blob,
    pub pieces: Vec<Piece>,
    pub load: Load,
    pub outcome: Outcome,
    pub reason: String,
    pub pages: Option<ShownPages>,
}

pub(super) enum Piece {
    Text(String),
    Picture(Picture),
    /// A PDF or a sound, as it is.
    File {
        label: String,
        content: Content,
    },
}

/// A whole image, one tile, or one page.
pub(super) struct Picture {
    /// How it differs from the original. It goes wherever the picture goes.
    pub label: Option<String>,
    pub sent: SentImage,
}

/// What one piece of media becomes, and the target for its pictures.
type Form = (Result<Rendition, Absence>, Target);

impl Rendition {
    pub(super) fn pictures(&self) -> impl DoubleEndedIterator<Item = &Picture> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Picture(picture) => Some(picture),
            Piece::Text(_) | Piece::File { .. } => None,
        })
    }

    pub(super) fn is_file(&self) -> bool {
        matches!(self.pieces[..], [Piece::File { .. }])
    }

    fn of_file(data: &Blob, label: String, content: Content, load: Load) -> Self {
        Self {
            id: data.id(),
            data: data.clone(),
            load: load + notes::load(&label),
            pieces: vec![Piece::File { label, content }],
            outcome: Outcome::Unchanged,
            reason: String::new(),
            pages: None,
        }
    }
}

impl Prepared<'_> {
    /// Puts `absence` in the place of whatever the model would have got.
    pub(super) fn leave_out(&mut self, absence: Absence, setting: Setting<'_>) {
        self.form = Err(absence);
        self.write_note(setting);
    }

    fn write_note(&mut self, setting: Setting<'_>) {
        let absence = self.form.as_ref().err().unwrap_or(&Absence::Evicted);
        self.note = notes::absent(self.kind, self.id, &self.summary, absence, setting);
    }
}

pub(super) async fn prepare<'a>(
    mut found: Vec<Found<'a>>,
    setting: Setting<'_>,
) -> Vec<Prepared<'a>> {
    if found.is_empty() {
        return Vec::new();
    }
    examine(&found).await;
    apply_rejections(&mut found, setting);
    let grace = Grace::default();
    let mut forms = images::fit_all(&found, setting, &grace).await;
    forms.extend(Box::pin(documents::read_all(&found, setting, &grace)).await);

    let prepare_one = |(index, found): (usize, Found<'a>)| {
        let (form, target) = forms.remove(&index).unwrap_or_else(|| {
            let form = match &found.original {
                Ok(original) => sound::rendition(&found, original.data(), setting),
                Err(absence) => Err(absence.clone()),
            };
            (form, setting.budget.target)
        });
        let mut prepared = Prepared {
            at: found.at,
            group: found.group,
            kind: found.kind,
            summary: found.at.part.media_summary(),
            id: found.at.part.media_id(),
            target,
            form,
            rejection: found.rejection,
            note: String::new(),
        };
        prepared.write_note(setting);
        prepared
    };
    found.into_iter().enumerate().map(prepare_one).collect()
}

/// Hashes new files, so that equal ones are worked on only once, and reads the length of sounds.
async fn examine(found: &[Found<'_>]) {
    let is_new = |(kind, data): &(Kind, &Blob)| {
        !data.has_id() || (*kind == Kind::Sound && data.forms().length.get().is_none())
    };
    let files = found
        .iter()
        .filter_map(|found| Some((found.kind, found.at.part.media_data()?)));
    let new: Vec<(Kind, Blob)> = files
        .filter(is_new)
        .map(|(kind, data)| (kind, data.clone()))
        .collect();
    if new.is_empty() {
        return;
    }
    blocking(move || {
        for (kind, data) in new {
            data.id();
            if kind == Kind::Sound {
                data.length();
            }
        }
    })
    .await;
}

/// Leaves out the pictures and sounds that the loop blames for a refusal, and later copies of what was refused before.
fn apply_rejections(found: &mut [Found<'_>], setting: Setting<'_>) {
    let blame = setting.cx.brief().and_then(|brief| brief.blame.as_ref());
    let mut rejected: HashMap<AssetId, &str> = HashMap::new();
    for found in found {
        let own = found.at.part.record().rejection.as_ref();
        if let Some(rejection) = own {
            rejected.insert(rejection.id, &rejection.message);
        }
        let Ok(original) = &found.original else {
            continue;
        };
        let id = original.data().id();
        // Recalling is how a model asks for another try.
        let is_recalled = own.is_none()
            && found
                .at
                .result
                .is_some_and(|result| result.name() == recall::NAME);
        found.rejection = match blame.filter(|blame| blame.falls_on(id)) {
            Some(blame) => Some(blame.refusal.clone()),
            None => rejected
                .get(&id)
                .filter(|_| !is_recalled)
                .map(|message| (*message).to_owned()),
        };
        // A document still has its text.
        if let (Original::Image(_) | Original::Sound(_), Some(message)) =
            (original, &found.rejection)
        {
            found.original = Err(Absence::Rejected(message.clone()));
        }
    }
}

/// Waits for work that has its own limits on time, unless the run is cancelled.
async fn unless_cancelled<T>(
    work: impl Future<Output = T>,
    grace: &Grace,
    setting: Setting<'_>,
) -> Result<T, Unusable> {
    let outcome = grace
        .wait(work, std::time::Duration::MAX, setting.cx.cancellation())
        .await;
    outcome.map_err(|_| Unusable::Passing("the run was cancelled before it was ready".to_owned()))
}
