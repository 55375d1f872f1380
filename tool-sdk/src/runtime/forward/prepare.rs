//! The second stage: each piece of media in the form that the model would get.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::absence::Absence;
use super::survey::Found;
use super::{Setting, notes};
use crate::content::{AssetId, Blob, Fit, Fitted, Image, Media, Target, Unusable};
use crate::media::image::{self, SentImage};
use crate::model::image_load;
use crate::runtime::builtin::recall;
use crate::sync::{Grace, blocking};
use crate::transcript::{Load, Located};

/// It is also how many places one run can hold in the queue for memory, which is served in order.
const FITS_AT_ONCE: usize = 4;

pub(super) struct Prepared<'a> {
    pub at: Located<'a>,
    pub group: usize,
    pub summary: String,
    /// `None` if it was never taken in.
    pub id: Option<AssetId>,
    /// What it was fitted to, or would have been.
    pub target: Target,
    pub form: Result<Rendition, Absence>,
    /// What stands in its place if it is absent, or if the budget takes it out.
    pub note: String,
}

pub(super) struct Rendition {
    pub id: AssetId,
    /// The first equal image of the view. Its bytes hold the fitted forms.
    pub original: Image,
    pub fitted: Arc<Fitted>,
    pub pictures: Vec<Picture>,
    pub load: Load,
}

/// A whole image or one tile.
pub(super) struct Picture {
    /// How it differs from the original. It goes wherever the picture goes.
    pub label: Option<String>,
    pub sent: SentImage,
}

pub(super) async fn prepare<'a>(
    mut found: Vec<Found<'a>>,
    setting: Setting<'_>,
) -> Vec<Prepared<'a>> {
    hash(&found).await;
    apply_rejections(&mut found, setting);

    let mut fitter = Fitter {
        setting,
        originals: HashMap::new(),
        fits: HashMap::new(),
        grace: Grace::default(),
    };
    let mut targets = vec![setting.budget.target; found.len()];
    fitter.fit(&found, &targets).await;
    let mut next = 0;
    for siblings in found.chunk_by(|a, b| a.at.position.message == b.at.position.message) {
        fitter.share_room(siblings, &mut targets[next..next + siblings.len()]);
        next += siblings.len();
    }
    fitter.fit(&found, &targets).await;

    let prepare_one = |(found, target): (Found<'a>, Target)| {
        let form = fitter.rendition(&found, target);
        let id = found.at.part.media_id();
        let absence = form.as_ref().err().unwrap_or(&Absence::Evicted);
        let note = notes::absent(id, &found.summary, absence, setting.runtime.has_recall);
        Prepared {
            at: found.at,
            group: found.group,
            summary: found.summary,
            id,
            target,
            form,
            note,
        }
    };
    found.into_iter().zip(targets).map(prepare_one).collect()
}

/// Hashing comes first, so that equal images are fitted only once.
async fn hash(found: &[Found<'_>]) {
    let unhashed: Vec<Blob> = found
        .iter()
        .filter_map(|found| found.at.part.image_data())
        .filter(|data| !data.has_id())
        .cloned()
        .collect();
    if !unhashed.is_empty() {
        blocking(move || unhashed.iter().map(Blob::id).collect::<Vec<AssetId>>()).await;
    }
}

/// Leaves out what the loop blames for a refusal, and later copies of what was refused before.
fn apply_rejections(found: &mut [Found<'_>], setting: Setting<'_>) {
    let blame = setting.cx.brief().and_then(|brief| brief.blame.as_ref());
    let mut rejected: HashMap<AssetId, &str> = HashMap::new();
    for found in found {
        if let Some(rejection) = &found.at.part.record().rejection {
            rejected.insert(rejection.id, &rejection.message);
        }
        let Ok(image) = &found.original else { continue };
        let id = image.data().id();
        // Recalling an image is how a model asks for another try.
        let is_recalled = found
            .at
            .result
            .is_some_and(|result| result.name() == recall::NAME);
        if let Some(blame) = blame.filter(|blame| blame.images.contains(&id)) {
            found.original = Err(Absence::Rejected(blame.refusal.clone()));
        } else if let Some(message) = rejected.get(&id).filter(|_| !is_recalled) {
            found.original = Err(Absence::Rejected((*message).to_owned()));
        }
    }
}

struct Fitter<'a> {
    setting: Setting<'a>,
    originals: HashMap<AssetId, Image>,
    fits: HashMap<(AssetId, Target), Fit>,
    grace: Grace,
}

impl Fitter<'_> {
    async fn fit(&mut self, found: &[Found<'_>], targets: &[Target]) {
        let mut wanted: HashMap<(AssetId, Target), Image> = HashMap::new();
        for (found, target) in found.iter().zip(targets) {
            let Ok(image) = &found.original else { continue };
            let id = image.data().id();
            let first = self.originals.entry(id).or_insert_with(|| image.clone());
            if !self.fits.contains_key(&(id, *target)) {
                wanted.insert((id, *target), first.clone());
            }
        }
        let (grace, cancellation) = (&self.grace, self.setting.cx.cancellation());
        let fitting = stream::iter(wanted).map(|((id, target), image)| async move {
            // Fitting has its own limits on time.
            let fit = grace
                .wait(image::fit(&image, target), Duration::MAX, cancellation)
                .await;
            let cancelled = |_| {
                Err(Unusable::Passing(
                    "the run was cancelled before it was ready".to_owned(),
                ))
            };
            ((id, target), fit.unwrap_or_else(cancelled))
        });
        let fits: Vec<((AssetId, Target), Fit)> =
            fitting.buffer_unordered(FITS_AT_ONCE).collect().await;
        self.fits.extend(fits);
    }

    /// Where the images of one message do not fit together, each gets an equal share, as that loses less than leaving some out.
    fn share_room(&self, siblings: &[Found<'_>], targets: &mut [Target]) {
        let budget = self.setting.budget;
        if siblings.len() < 2 {
            return;
        }
        // Those that remain keep their size, or the request would change again after an eviction.
        let has_left = |found: &Found<'_>| {
            found.at.part.record().has_left_view
                || matches!(found.at.part.media(), Some(Media::Stored(_)))
        };
        if siblings.iter().any(has_left) {
            for (found, target) in siblings.iter().zip(targets) {
                let recorded = found
                    .at
                    .part
                    .record()
                    .seen
                    .as_ref()
                    .and_then(|seen| seen.target);
                *target = recorded
                    .filter(|recorded| recorded.is_within(target))
                    .unwrap_or(*target);
            }
            return;
        }
        let mut counted = HashSet::new();
        let mut load = Load::default();
        for found in siblings.iter().rev() {
            if load.images < budget.room.images
                && let Ok(rendition) = self.rendition(found, budget.target)
                && counted.insert(rendition.id)
            {
                load += rendition.load;
            }
        }
        if counted.len() > 1 && !load.fits(budget.room_for_images()) {
            targets.fill(budget.shared_target(counted.len()));
        }
    }

    fn rendition(&self, found: &Found<'_>, target: Target) -> Result<Rendition, Absence> {
        let id = found.original.as_ref().map_err(Absence::clone)?.data().id();
        let original = self.originals[&id].clone();
        let fitted = self.fits[&(id, target)].clone()?;
        let pieces = fitted.pieces(&original);
        let mut pictures = Vec::with_capacity(pieces.len());
        let mut load = Load::default();
        for (index, (image, region)) in pieces.iter().enumerate() {
            let sent = SentImage {
                original_id: id,
                tool: found.at.result.map(|result| result.name().to_owned()),
                image: image.clone(),
                region: *region,
                zoom: found
                    .at
                    .part
                    .record()
                    .region_of
                    .map(|source| (source, fitted.original)),
            };
            let label = notes::label(&fitted, &sent, index, pieces.len());
            load += image_load(image, self.setting.model.image_cost());
            load += label.as_deref().map(notes::load).unwrap_or_default();
            pictures.push(Picture { label, sent });
        }
        Ok(Rendition {
            id,
            original,
            fitted,
            pictures,
            load,
        })
    }
}
