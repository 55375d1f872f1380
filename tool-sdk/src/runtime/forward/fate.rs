//! Decides what a model gets for each image of a conversation.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::budget::{Budget, Load, Replay, Verdict};
use super::forwarded::Relief;
use super::{Delivery, admitted, notes};
use crate::assets::Asset;
use crate::content::{AssetId, Audience, Blob, Image, Outcome, Part, Seen, Target};
use crate::media::image as fit;
use crate::media::image::{Fitted, SentImage};
use crate::model::Capabilities;
use crate::run::RunContext;
use crate::runtime::stock::Settings;
use crate::transcript::{self, Located, Message, Position};

const FITS_AT_ONCE: usize = 4;
/// Allowed for the JSON and the notes around each part.
const PART_OVERHEAD: usize = 256;
const NO_VISION: &str = "this model cannot see images";
const FOR_CALLER: &str = "it is for the caller only";
const EVICTED: &str = "it was removed to keep the request within its budget";

pub(super) struct Fate {
    pub delivery: Delivery,
    /// What stands in the image's place: a note, or pictures with their labels.
    pub parts: Vec<Part>,
    /// The original, if the transcript still holds it and the model may recall it.
    original: Option<Image>,
    fitted: Option<Arc<Fitted>>,
}

#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub settings: &'a Settings,
    pub model: &'a Capabilities,
    pub cx: &'a RunContext,
}

impl Judge<'_> {
    /// One fate for each part that is or was an image, in order.
    pub(super) async fn judge(self, messages: &[Message]) -> Vec<Fate> {
        let images: Vec<Located<'_>> = transcript::parts(messages)
            .filter(|at| at.part.is_or_was_image())
            .collect();
        if images.is_empty() {
            self.cx.set_images_in_view(Vec::new());
            return Vec::new();
        }
        let target = super::target(&self.settings.limits, self.model);
        let mut fates: Vec<Fate> = images.iter().map(|at| self.screen(*at)).collect();
        self.fit(&images, &mut fates, target).await;
        self.apply_budget(messages, &mut fates, target);

        // Images that the model never gets would pile up too. The newest stay, for a change of model.
        let unseen = fates
            .iter_mut()
            .rev()
            .filter(|fate| fate.original.is_some() && fate.delivery.outcome == Outcome::Withheld);
        unseen
            .skip(self.settings.limits.max_images_in_view())
            .for_each(|fate| fate.delivery.relief = Some(Relief::Release));

        let mut is_store_well = true;
        for (at, fate) in images.iter().zip(&mut fates) {
            let delivery = &mut fate.delivery;
            if let Some(data) = fate.original.as_ref().map(Image::data) {
                if at.part.audience() != Audience::Caller {
                    self.cx.know(data.id(), data.downgrade());
                }
                // A store may have let go of an earlier copy, so an image is put there as it leaves.
                let is_leaving = matches!(delivery.relief, Some(Relief::Release));
                if is_leaving || matches!(delivery.outcome, Outcome::Fitted | Outcome::Tiled) {
                    // After one failure, the rest wait for the next turn rather than for a dead store.
                    is_store_well =
                        is_store_well && self.keep(data, is_leaving.then_some(at.position)).await;
                }
                if is_leaving && !is_store_well {
                    delivery.relief = None;
                }
            }
            let seen = at.part.trace.as_ref().and_then(|trace| trace.seen.as_ref());
            delivery.is_old_news = at.part.stored().is_some()
                || seen.is_some_and(|seen| seen.outcome == delivery.outcome);
            if seen.is_none() && at.part.stored().is_none() {
                delivery.record = Some(Seen {
                    outcome: delivery.outcome,
                    reason: delivery.reason.clone(),
                    tokens: delivery.tokens,
                    target: Some(target),
                });
            }
        }
        fates
    }

    /// Puts `data` in the store, once per run and place that it is `leaving`, and says whether that worked.
    pub(super) async fn keep(self, data: &Blob, leaving: Option<Position>) -> bool {
        let id = data.id();
        if self.cx.stored().contains(&(id, leaving)) {
            return true;
        }
        if let Err(error) = self.settings.store.put(&Asset::new(data.clone())).await {
            tracing::warn!(%error, %id, "an asset could not be stored, so it stays in the transcript");
            return false;
        }
        self.cx.stored().insert((id, leaving));
        true
    }

    /// Applies all that needs no pixels. A fate with no parts is still to be fitted.
    fn screen(self, at: Located<'_>) -> Fate {
        let trace = at.part.trace.as_deref();
        let is_for_caller = at.part.audience() == Audience::Caller;
        let described = match (at.part.image_data(), at.part.stored()) {
            (Some(data), _) => admitted(data, &self.settings.limits)
                .map(|image| (image.summary(), image.mime_type().clone(), Some(image))),
            (None, Some(stored)) => Ok((stored.summary.clone(), stored.mime_type.clone(), None)),
            (None, None) => Err(trace
                .and_then(|trace| trace.refused.clone())
                .unwrap_or_default()),
        };
        let mut fate = Fate {
            delivery: Delivery::new(at.position, at.result, Outcome::Unchanged, ""),
            parts: Vec::new(),
            original: None,
            fitted: None,
        };
        let (summary, mime_type, image) = match described {
            Ok(described) => described,
            Err(cause) => {
                fate.omit(Outcome::Unreadable, &cause, notes::missing(&cause));
                return fate;
            }
        };
        fate.delivery.summary.clone_from(&summary);
        // A region is our own PNG, of an image whose type was checked.
        if let (Err(cause), None) = (
            self.settings.policy.check_type(&mime_type),
            trace.and_then(|trace| trace.region_of),
        ) {
            fate.omit(
                Outcome::Withheld,
                &cause,
                notes::not_shown(&summary, &cause),
            );
            return fate;
        }
        fate.original = image;
        if let (Some(stored), false) = (
            at.part.stored().filter(|_| fate.original.is_none()),
            is_for_caller,
        ) {
            self.cx.know(stored.id, stored.weak.clone());
        }

        if is_for_caller {
            fate.omit(Outcome::Withheld, FOR_CALLER, notes::FOR_CALLER.to_owned());
        } else if !self.model.vision() {
            fate.omit(
                Outcome::Withheld,
                NO_VISION,
                notes::not_shown(&summary, NO_VISION),
            );
        } else if let Some(refusal) = trace.and_then(|trace| trace.rejected.as_ref()) {
            let cause = format!("the provider refused it: {}", refusal.message);
            fate.omit(
                Outcome::Rejected,
                &cause,
                notes::recallable(refusal.id, &summary, &cause, self.settings.has_recall),
            );
        } else if let Some(stored) = at.part.stored().filter(|_| fate.original.is_none()) {
            fate.omit(
                Outcome::Evicted,
                EVICTED,
                notes::recallable(stored.id, &summary, EVICTED, self.settings.has_recall),
            );
        }
        fate.delivery.id = at.part.stored().map(|stored| stored.id);
        fate
    }

    async fn fit(self, images: &[Located<'_>], fates: &mut [Fate], target: Target) {
        // Hashing comes first, so that identical images are fitted only once.
        let unhashed: Vec<Blob> = fates
            .iter()
            .filter_map(|fate| Some(fate.original.as_ref()?.data()))
            .filter(|data| !data.has_id())
            .cloned()
            .collect();
        if !unhashed.is_empty() {
            crate::sync::blocking(move || unhashed.iter().map(Blob::id).collect::<Vec<AssetId>>())
                .await;
        }
        let mut distinct: HashMap<AssetId, Image> = HashMap::new();
        for fate in fates.iter_mut() {
            let Some(original) = &fate.original else {
                continue;
            };
            fate.delivery.id = Some(original.data().id());
            if fate.parts.is_empty() {
                distinct
                    .entry(original.data().id())
                    .or_insert_with(|| original.clone());
            }
        }
        let fitting = stream::iter(distinct)
            .map(|(id, image)| async move { (id, (fit::fit(&image, target).await, image)) });
        let fitted: HashMap<AssetId, _> = fitting.buffer_unordered(FITS_AT_ONCE).collect().await;

        for (at, fate) in images
            .iter()
            .zip(fates)
            .filter(|(_, fate)| fate.parts.is_empty())
        {
            let Some((&original_id, (outcome, first))) =
                fate.delivery.id.and_then(|id| fitted.get_key_value(&id))
            else {
                continue;
            };
            match outcome {
                Ok(fitted) => {
                    let tool = at.result.map(|result| result.name().to_owned());
                    let zoom = at
                        .part
                        .trace
                        .as_ref()
                        .and_then(|trace| Some((trace.region_of?, fitted.original)));
                    let sent = |(image, region)| SentImage {
                        original_id,
                        tool: tool.clone(),
                        image,
                        region,
                        zoom,
                    };
                    fate.delivery.sent = fitted.pieces(first).into_iter().map(sent).collect();
                    fate.fitted = Some(fitted.clone());
                }
                Err(cause) => fate.omit(
                    Outcome::Unreadable,
                    cause,
                    notes::not_shown(&fate.delivery.summary, cause),
                ),
            }
            if fate
                .original
                .as_ref()
                .is_some_and(|original| !original.data().is_shared_with(first.data()))
            {
                fate.delivery.relief = Some(Relief::Share(first.data().clone()));
                fate.original = Some(first.clone());
            }
        }
    }

    fn budget(self, target: Target) -> Budget {
        let limits = &self.settings.limits;
        let crowd = self
            .model
            .many_image_rule()
            .filter(|(_, side)| target.side > *side)
            .map_or(usize::MAX, |(count, _)| count);
        // A twentieth is left for the instructions and the tools.
        let hard = Load {
            images: self.model.max_images().min(crowd),
            bytes: self.model.max_request_bytes() / 20 * 19,
        };
        let trigger = Load {
            images: limits.max_images_in_view().min(hard.images),
            ..hard
        };
        Budget {
            goal: Load {
                images: limits.images_after_eviction().min(trigger.images),
                bytes: hard.bytes / 2,
            },
            trigger,
            hard,
        }
    }

    fn apply_budget(self, messages: &[Message], fates: &mut [Fate], target: Target) {
        let mut replay = Replay::new(self.budget(target), fates.len());
        let mut upcoming = fates.iter().enumerate().peekable();
        for (index, message) in messages.iter().enumerate() {
            if let Message::Assistant(_) = message {
                replay.end_turn();
            }
            replay.add_text(super::text::weight(
                message,
                self.settings.limits.max_text_bytes(),
                PART_OVERHEAD,
            ));
            while let Some((number, fate)) =
                upcoming.next_if(|(_, fate)| fate.delivery.position.message == index)
            {
                if let (Some(id), sent @ [_, ..]) =
                    (fate.delivery.id, fate.delivery.sent.as_slice())
                {
                    let bytes = sent
                        .iter()
                        .map(|piece| piece.image.data().len().div_ceil(3) * 4 + PART_OVERHEAD)
                        .sum();
                    replay.add_image(
                        number,
                        id,
                        Load {
                            images: sent.len(),
                            bytes,
                        },
                    );
                }
            }
        }
        let (verdicts, in_view) = replay.finish();
        self.cx.set_images_in_view(
            in_view
                .iter()
                .flat_map(|index| fates[*index].delivery.sent.clone())
                .collect(),
        );

        for (index, verdict) in verdicts.into_iter().enumerate() {
            let (earlier, [fate, ..]) = fates.split_at_mut(index) else {
                continue;
            };
            let (Some(fitted), Some(id)) = (fate.fitted.take(), fate.delivery.id) else {
                continue;
            };
            match verdict {
                Verdict::Shown => fate.show(&fitted, self.model),
                Verdict::RepeatOf(first) => {
                    let note = notes::repeated(id, earlier[first].delivery.call_id());
                    fate.omit(Outcome::Repeated, "the same image is already in view", note);
                }
                Verdict::Evicted => {
                    fate.omit(
                        Outcome::Evicted,
                        EVICTED,
                        notes::recallable(
                            id,
                            &fate.delivery.summary,
                            EVICTED,
                            self.settings.has_recall,
                        ),
                    );
                    fate.delivery.relief = Some(Relief::Release);
                }
            }
        }
    }
}

impl Fate {
    fn omit(&mut self, outcome: Outcome, reason: &str, note: String) {
        self.delivery.outcome = outcome;
        reason.clone_into(&mut self.delivery.reason);
        self.delivery.sent.clear();
        self.parts = vec![note.into()];
    }

    fn show(&mut self, fitted: &Fitted, model: &Capabilities) {
        let delivery = &mut self.delivery;
        delivery.outcome = match delivery.sent.len() {
            _ if fitted.is_unchanged() => Outcome::Unchanged,
            1 => Outcome::Fitted,
            _ => Outcome::Tiled,
        };
        delivery.reason = [fitted.changes.as_slice(), &fitted.remarks]
            .concat()
            .join("; ");
        for (index, piece) in delivery.sent.iter().enumerate() {
            delivery.tokens = delivery.tokens.saturating_add(
                model
                    .image_cost()
                    .tokens(piece.image.dimensions().unwrap_or_default()),
            );
            self.parts
                .extend(notes::label(fitted, &delivery.sent, index).map(Part::from));
            self.parts.push(piece.image.clone().into());
        }
    }
}
