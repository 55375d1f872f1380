//! Fits the images of a view.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};

use super::rendition::{Form, JOBS_AT_ONCE, Picture, Portion, Rendition};
use crate::content::{
    AssetId, Fit, Fitted, Image, Kind, Media, Outcome, Pixels, SentImage, Target,
};
use crate::media::image;
use crate::model::image_load;
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::notes;
use crate::runtime::forward::scene::Scene;
use crate::runtime::forward::screen::Original;
use crate::runtime::forward::survey::Found;
use crate::sync::Grace;
use crate::transcript::Load;

/// The form of each image, by its index in `found`.
pub(super) async fn fit_all(
    found: &[Found<'_>],
    scene: Scene<'_>,
    grace: &Grace,
) -> HashMap<usize, Form> {
    let (indexes, images): (Vec<usize>, Vec<&Found<'_>>) = found
        .iter()
        .enumerate()
        .filter(|(_, found)| found.kind == Kind::Image)
        .unzip();
    let mut fitter = Fitter {
        scene,
        grace,
        originals: HashMap::new(),
        fits: HashMap::new(),
    };
    let mut targets = vec![scene.budget.target; images.len()];
    fitter.fit(&images, &targets).await;
    let documents = found.iter().filter(|found| found.kind == Kind::Pdf);
    let with_pages: HashSet<usize> = documents
        .map(|found| found.at.position.place.message)
        .collect();
    let mut next = 0;
    for siblings in
        images.chunk_by(|a, b| a.at.position.place.message == b.at.position.place.message)
    {
        let targets = &mut targets[next..next + siblings.len()];
        fitter.share_room(siblings, targets);
        let has_pages = with_pages.contains(&siblings[0].at.position.place.message);
        fitter.keep_to_many_image_rule(siblings, has_pages, targets);
        next += siblings.len();
    }
    fitter.fit(&images, &targets).await;
    let forms = images
        .iter()
        .zip(targets)
        .map(|(found, target)| (fitter.rendition(found, target), target));
    indexes.into_iter().zip(forms).collect()
}

struct Fitter<'a> {
    scene: Scene<'a>,
    grace: &'a Grace,
    originals: HashMap<AssetId, Image>,
    fits: HashMap<(AssetId, Target), Fit>,
}

impl Fitter<'_> {
    async fn fit(&mut self, found: &[&Found<'_>], targets: &[Target]) {
        let mut wanted: HashMap<(AssetId, Target), Image> = HashMap::new();
        for (found, target) in found.iter().zip(targets) {
            let Ok(Original::Image(image)) = &found.original else {
                continue;
            };
            let id = image.data().id();
            let first = self.originals.entry(id).or_insert_with(|| image.clone());
            if !self.fits.contains_key(&(id, *target)) {
                wanted.insert((id, *target), first.clone());
            }
        }
        let (grace, scene) = (self.grace, self.scene);
        let fitting = stream::iter(wanted).map(|((id, target), image)| async move {
            let fit = scene
                .unless_cancelled(image::fit(&image, target), grace)
                .await;
            ((id, target), fit.and_then(|fit| fit))
        });
        let fits: Vec<((AssetId, Target), Fit)> =
            fitting.buffer_unordered(JOBS_AT_ONCE).collect().await;
        self.fits.extend(fits);
    }

    /// Where the images of one message do not fit together, the large ones share the room, as that loses less than leaving some out.
    fn share_room(&self, siblings: &[&Found<'_>], targets: &mut [Target]) {
        let budget = self.scene.budget;
        if siblings.len() < 2 {
            return;
        }
        // Those that remain keep their size, or the request would change again after an eviction.
        let has_left = |found: &&Found<'_>| {
            found.mark.has_left_view || matches!(found.at.part.media(), Some(Media::Stored(_)))
        };
        if siblings.iter().any(has_left) {
            for (found, target) in siblings.iter().zip(targets) {
                let recorded = found.mark.seen.as_ref().and_then(|seen| seen.target);
                *target = recorded
                    .filter(|recorded| recorded.is_within(target))
                    .unwrap_or(*target);
            }
            return;
        }
        let mut counted = HashSet::new();
        let mut loads: Vec<Load> = Vec::new();
        let mut total = Load::default();
        for found in siblings.iter().rev() {
            if total.images < budget.room.images
                && let Ok(rendition) = self.rendition(found, budget.target)
                && counted.insert(rendition.id)
            {
                total += rendition.load;
                loads.push(rendition.load);
            }
        }
        if loads.len() > 1 && !total.fits(budget.room_for_images) {
            targets.fill(budget.shared_target(&loads));
        }
    }

    /// Where one message may have too many pictures for large ones, they are made smaller, as that loses less than leaving some out.
    fn keep_to_many_image_rule(
        &self,
        siblings: &[&Found<'_>],
        has_pages: bool,
        targets: &mut [Target],
    ) {
        let budget = self.scene.budget;
        let Some((count, side)) = budget.many_image_rule else {
            return;
        };
        let pictures = |found: &&Found<'_>| {
            self.rendition(found, budget.target)
                .map_or(1, |rendition| rendition.load.images)
        };
        if has_pages || siblings.iter().map(pictures).sum::<usize>() > count {
            for target in targets {
                target.side = target.side.min(side);
            }
        }
    }

    fn rendition(&self, found: &Found<'_>, target: Target) -> Result<Rendition, Absence> {
        let id = found.original.as_ref().map_err(Absence::clone)?.data().id();
        let original = &self.originals[&id];
        let fitted = self.fits[&(id, target)].clone()?;
        let pictures = fitted.pieces(original);
        let mut pieces = Vec::with_capacity(pictures.len());
        let mut load = Load::default();
        for (index, (image, region)) in pictures.iter().enumerate() {
            let sent = SentImage {
                original_id: id,
                tool: found.at.result.map(|result| result.name().to_owned()),
                size: image.dimensions().unwrap_or_default(),
                region: *region,
                zoom: found
                    .at
                    .part
                    .region_of()
                    .map(|source| (source, fitted.original)),
            };
            let label = notes::label(
                &found.at.part.file_name(),
                &fitted,
                &sent,
                index,
                pictures.len(),
                self.scene,
            );
            load += image_load(image, self.scene.model.image_cost());
            load += notes::load(&label);
            pieces.push(Portion::Picture(Picture {
                label,
                image: image.clone(),
                sent,
            }));
        }
        Ok(Rendition {
            id,
            pieces,
            load,
            outcome: outcome(&fitted),
            reason: [fitted.changes.as_slice(), &fitted.remarks]
                .concat()
                .join("; "),
            pages: None,
        })
    }
}

fn outcome(fitted: &Fitted) -> Outcome {
    match &fitted.pixels {
        Pixels::Original => Outcome::Unchanged,
        Pixels::Redrawn(pieces) if pieces.len() == 1 => Outcome::Fitted,
        Pixels::Redrawn(_) => Outcome::Tiled,
    }
}
