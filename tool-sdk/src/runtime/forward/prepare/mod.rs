//! The second stage: each piece of media in the form that the model would get.

mod as_it_is;
mod documents;
mod images;
mod rendition;

pub(super) use rendition::{Portion, Prepared, Rendition};

use super::absence::Absence;
use super::notes::RECALL;
use super::scene::Scene;
use super::screen::Original;
use super::survey::Found;
use crate::content::{Blob, Kind};
use crate::sync::{Grace, blocking};

pub(super) async fn prepare<'a>(mut found: Vec<Found<'a>>, scene: Scene<'_>) -> Vec<Prepared<'a>> {
    if found.is_empty() {
        return Vec::new();
    }
    examine(&found).await;
    apply_rejections(&mut found, scene);
    let grace = Grace::default();
    let mut forms = images::fit_all(&found, scene, &grace).await;
    forms.extend(Box::pin(documents::read_all(&found, scene, &grace)).await);

    let prepare_one = |(index, found): (usize, Found<'a>)| {
        let (form, target) = forms.remove(&index).unwrap_or_else(|| {
            let form = match &found.original {
                Ok(Original::Sound(data)) => as_it_is::sound(&found, data, scene),
                Ok(_) => as_it_is::other(&found, scene),
                Err(absence) => Err(absence.clone()),
            };
            (form, scene.budget.target)
        });
        let mut prepared = Prepared {
            at: found.at,
            mark: found.mark,
            group: found.group,
            kind: found.kind,
            summary: found.at.part.media_summary(),
            id: found.at.part.media_id(),
            target,
            form,
            note: String::new(),
        };
        prepared.write_note(scene);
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

/// Leaves out the pictures, sounds and videos that the endpoint has refused.
fn apply_rejections(found: &mut [Found<'_>], scene: Scene<'_>) {
    for found in found {
        let id = found.at.part.media_id();
        let Some(blame) = scene.learned.blamed().find(|blame| Some(blame.id) == id) else {
            continue;
        };
        // Recalling is how a model asks for another try.
        let is_recalled = found.at.position.place.message >= blame.length
            && found
                .at
                .result
                .is_some_and(|result| result.name() == RECALL);
        if is_recalled {
            continue;
        }
        found.rejection = Some(blame.words.clone());
        // A document still has its text.
        if found.kind != Kind::Pdf && matches!(found.original, Ok(_) | Err(Absence::Evicted)) {
            found.original = Err(Absence::Rejected(blame.words.clone()));
        }
    }
}
