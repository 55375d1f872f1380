//! The last stage, and the only one with effects: it writes to the store and to the run's context,
//! and lists the changes that `Forwarded::record_in` makes to the transcript.

use std::collections::HashSet;

use super::absence::Absence;
use super::forwarded::Unsummarised;
use super::patch::{Bytes, Keeping, MediaChange, MediaPlace, Patches, TextChange};
use super::plan::{Plan, Text, Verdict};
use super::prepare::Prepared;
use super::render::Rendered;
use super::report::Reporter;
use super::survey::{Group, Survey};
use super::{Delivery, Forwarded, Setting};
use crate::assets::{Offer, Stray};
use crate::content::{AssetId, Audience, Blob, Outcome, Rejection, Seen};
use crate::media::image::SentImage;
use crate::run::InView;
use crate::transcript::{Message, Position, TextCap, ToolResult, ViewStart, stored_media};

pub(super) async fn commit(
    survey: &Survey<'_>,
    media: &[Prepared<'_>],
    plan: &Plan,
    rendered: Rendered,
    setting: Setting<'_>,
) -> Forwarded {
    setting.cx.catalog().turn_to(&setting.runtime.store);
    let reporter = Reporter::new(setting);
    let mut commit = Commit::new(survey, plan, media, setting);
    let mut deliveries: Vec<Delivery> = reporter
        .earlier_messages(survey, plan)
        .into_iter()
        .collect();
    let in_view: Vec<usize> = plan.entries_in_view(survey).collect();
    for (number, entry) in survey.entries.iter().enumerate() {
        let is_in_view = in_view.binary_search(&number).is_ok();
        for index in entry.groups.clone() {
            let group = &survey.groups[index];
            for index in group.media.clone() {
                let delivery = reporter.media(&media[index], plan.media[index]);
                commit.note_media(index, &delivery);
                // Media that left earlier is accounted for with its message.
                if is_in_view || !delivery.was_reported || media[index].form.is_ok() {
                    deliveries.push(delivery);
                }
            }
            commit.offer_delegated(group);
            if is_in_view && let Some(delivery) = reporter.text(group, plan.texts[index]) {
                commit.note_text(group, plan.texts[index], &delivery);
                deliveries.push(delivery);
            }
        }
    }

    let cx = setting.cx;
    let earlier = if plan.departed_count(survey) > 0 {
        plan.start_index(survey)
    } else {
        0
    };
    cx.catalog()
        .observe(survey.messages, earlier, rendered.listings);
    *cx.in_view() = InView {
        images: images_in_view(media, plan),
        text_bytes: Some(setting.budget.comfortable_text_bytes()),
        target: Some(setting.budget.target),
        lacks_vision: !setting.model.vision(),
    };
    let unsummarised = unsummarised(survey, plan, setting);
    let patches = commit.store().await;
    Forwarded::for_model(rendered.messages, deliveries, patches, unsummarised)
}

struct Commit<'a> {
    plan: &'a Plan,
    media: &'a [Prepared<'a>],
    setting: Setting<'a>,
    /// The index of the first message that the model has not answered.
    latest_turn: usize,
    /// Media that the model does not get for another reason than the budget, and that leaves memory all the same.
    surplus: HashSet<usize>,
    patches: Patches,
    offers: Vec<Offer>,
    /// The ids among `offers` of media that was stored before.
    offered_again: HashSet<AssetId>,
    live: Vec<Stray>,
}

impl<'a> Commit<'a> {
    fn new(
        survey: &'a Survey<'a>,
        plan: &'a Plan,
        media: &'a [Prepared<'a>],
        setting: Setting<'a>,
    ) -> Self {
        let runtime = setting.runtime;
        let is_unseen = |prepared: &Prepared<'_>| {
            prepared.at.part.media_data().is_some()
                && !matches!(prepared.form, Ok(_) | Err(Absence::Evicted))
        };
        let unseen = (0..media.len())
            .rev()
            .filter(|index| is_unseen(&media[*index]));
        let keeping = Keeping {
            retention: runtime.store.retention(),
            max_result_images: runtime.limits.max_result_images(),
            max_result_files: runtime.limits.max_result_files(),
            policy: runtime.policy.clone(),
        };
        Self {
            plan,
            media,
            setting,
            latest_turn: survey
                .messages
                .iter()
                .rposition(|message| matches!(message, Message::Assistant(_)))
                .unwrap_or(0),
            // The newest stay, for a change of model.
            surplus: unseen.skip(runtime.limits.max_images_in_view()).collect(),
            patches: Patches {
                amendments: Vec::new(),
                view_start: view_start(survey, plan, setting),
                media: Vec::new(),
                texts: Vec::new(),
                now_in_store: HashSet::new(),
                keeping,
            },
            offers: Vec::new(),
            offered_again: HashSet::new(),
            live: Vec::new(),
        }
    }

    fn note_media(&mut self, index: usize, delivery: &Delivery) {
        let prepared = &self.media[index];
        let at = prepared.at;
        let is_recallable = at.part.audience() != Audience::Caller
            && !matches!(
                prepared.form,
                Err(Absence::TypeNotAllowed(_) | Absence::Unreadable(_))
            );
        if let Some(stored) = at.part.stored() {
            if let Some(data) = self.patches.keeping.retention.awaited(stored) {
                self.offer_again(data, at.position);
            }
            return;
        }

        let verdict = self.plan.media[index];
        let mut change = MediaChange {
            seen: self.new_seen(prepared, delivery),
            rejection: self.new_rejection(prepared),
            leaves_view: delivery.outcome == Outcome::Evicted && !at.part.record().has_left_view,
            bytes: Bytes::Stay,
        };
        let call_id = at.result.map(|result| result.call_id().to_owned());
        if let Some(data) = at.part.media_data() {
            let is_leaving = delivery.outcome == Outcome::Evicted
                || verdict == Verdict::Departed
                || self.surplus.contains(&index);
            if is_leaving {
                change.bytes = Bytes::Release;
            } else if let Ok(rendition) = &prepared.form
                && !rendition.data.is_shared_with(data)
            {
                change.bytes = Bytes::Share(rendition.data.clone());
            }
            // The label of a fitted image names its original, so the store has to have that too.
            if is_leaving || matches!(delivery.outcome, Outcome::Fitted | Outcome::Tiled) {
                self.offers.push(Offer {
                    data: data.clone(),
                    leaving: is_leaving.then_some(at.position),
                    is_recallable,
                });
            }
            self.live.push(Stray {
                data: data.bare(),
                position: at.position,
                call_id: call_id.clone(),
                is_recallable,
            });
        }
        if !change.is_empty() {
            self.patches.media.push((
                MediaPlace {
                    position: at.position,
                    call_id,
                    id: prepared.id,
                },
                change,
            ));
        }
    }

    /// What the model last got of the media. That it left the view later does not change it.
    fn new_seen(&self, prepared: &Prepared<'_>, delivery: &Delivery) -> Option<Seen> {
        let is_passing = matches!(prepared.form, Err(Absence::Postponed(_)));
        let failed_in = is_passing.then(|| self.setting.cx.id());
        if let Some(seen) = &prepared.at.part.record().seen {
            let is_same = seen.outcome == delivery.outcome
                && seen.failed_in == failed_in
                && seen.target == Some(prepared.target);
            // In the latest turn, the earlier record is of a request that got no reply.
            let replaces_it = matches!(
                delivery.outcome,
                Outcome::Unchanged | Outcome::Fitted | Outcome::Tiled | Outcome::Converted
            ) || prepared.at.position.message >= self.latest_turn
                || matches!(delivery.outcome, Outcome::Rejected | Outcome::Unreadable);
            if is_same || !replaces_it {
                return None;
            }
        }
        Some(Seen {
            outcome: delivery.outcome,
            reason: delivery.reason.clone(),
            tokens: delivery.tokens,
            target: Some(prepared.target),
            failed_in,
            pages: prepared
                .form
                .as_ref()
                .ok()
                .filter(|_| delivery.outcome == Outcome::Fitted)
                .and_then(|rendition| rendition.pages.clone()),
        })
    }

    fn new_rejection(&self, prepared: &Prepared<'_>) -> Option<Rejection> {
        let message = prepared.rejection.as_ref()?;
        if prepared.at.part.record().rejection.is_some() {
            return None;
        }
        Some(Rejection {
            id: prepared.id?,
            model: self.setting.cx.brief()?.model.clone(),
            message: message.clone(),
        })
    }

    fn note_text(&mut self, group: &Group<'_>, text: Text, delivery: &Delivery) {
        let holder = group.holder;
        let recorded = holder
            .text_record()
            .cap
            .filter(|cap| self.setting.budget.window.heeds(cap.made_in));
        let bytes = match text {
            Text::Squeezed(bytes) => Some(bytes),
            Text::Evicted => Some(0),
            Text::Whole | Text::Limited(_) => None,
        };
        let cap = bytes
            .filter(|bytes| recorded.is_none_or(|cap| cap.bytes != *bytes))
            .map(|bytes| TextCap {
                bytes,
                made_in: self.setting.budget.window,
            });

        // The first text that the model gets carries the record of a cut.
        let carrier = holder
            .parts()
            .iter()
            .position(|part| !part.is_media() && part.audience() != Audience::Caller);
        let was_recorded = carrier.is_some_and(|part| holder.parts()[part].record().seen.is_some());
        let mut seen = None;
        if delivery.outcome == Outcome::Cut && (!was_recorded || cap.is_some()) {
            seen = carrier.map(|_| Seen {
                outcome: Outcome::Cut,
                reason: delivery.reason.clone(),
                tokens: 0,
                target: None,
                failed_in: None,
                pages: None,
            });
            if !self.setting.cx.catalog().has_stored(holder.text_id()) {
                self.offers.push(Offer {
                    data: holder.whole_text().into(),
                    leaving: None,
                    is_recallable: true,
                });
            }
        }
        if cap.is_some() || seen.is_some() {
            let position = Position {
                part: carrier.unwrap_or(0),
                ..group.position
            };
            self.patches.texts.push(TextChange {
                position,
                identity: holder.measured().clone(),
                cap,
                seen,
            });
        }
    }

    /// A delegate hands up its transcript with the bytes that it has, for this run's store to keep.
    fn offer_delegated(&mut self, group: &Group<'_>) {
        let Some(delegated) = group.holder.result().and_then(ToolResult::delegated) else {
            return;
        };
        for stored in stored_media(delegated) {
            if let Some(data) = self.patches.keeping.retention.awaited(stored) {
                self.offer_again(data, group.position);
            }
        }
    }

    fn offer_again(&mut self, data: &Blob, position: Position) {
        self.offered_again.insert(data.id());
        self.offers.push(Offer {
            data: data.clone(),
            leaving: Some(position),
            is_recallable: false,
        });
    }

    /// Releases the older of the media that was live in an earlier view, and whose message is no longer forwarded.
    fn release_strays(&mut self) {
        let key = |call_id: Option<&str>, position: Position, id: Option<AssetId>| {
            (call_id.map(str::to_owned), position.part, id)
        };
        let mut missing = self.setting.cx.catalog().take_live();
        if missing.is_empty() {
            return;
        }
        let surveyed: HashSet<(Option<String>, usize, Option<AssetId>)> = self
            .media
            .iter()
            .map(|prepared| {
                key(
                    prepared.at.result.map(ToolResult::call_id),
                    prepared.at.position,
                    prepared.id,
                )
            })
            .collect();
        missing.retain(|stray| {
            !surveyed.contains(&key(
                stray.call_id.as_deref(),
                stray.position,
                Some(stray.data.id()),
            ))
        });

        let surplus = missing
            .len()
            .saturating_sub(self.setting.runtime.limits.max_images_in_view());
        for stray in &missing[..surplus] {
            self.offers.push(Offer {
                data: stray.data.clone(),
                leaving: Some(stray.position),
                is_recallable: stray.is_recallable,
            });
            let place = MediaPlace {
                position: stray.position,
                call_id: stray.call_id.clone(),
                id: Some(stray.data.id()),
            };
            self.patches.media.push((
                place,
                MediaChange {
                    bytes: Bytes::Release,
                    ..MediaChange::default()
                },
            ));
        }
        missing.append(&mut self.live);
        self.live = missing;
    }

    /// Puts the offers in the store. Only what it has taken is released.
    async fn store(mut self) -> Patches {
        self.release_strays();
        let catalog = self.setting.cx.catalog();
        let store = self.setting.runtime.store_for(self.setting.cx);
        let taken = catalog.put(&store, self.offers).await;
        let mut released = HashSet::new();
        for (place, change) in &mut self.patches.media {
            if !matches!(change.bytes, Bytes::Release) {
                continue;
            }
            match place.id.filter(|id| taken.contains(id)) {
                Some(id) => _ = released.insert((place.position, id)),
                None => change.bytes = Bytes::Stay,
            }
        }
        self.live
            .retain(|live| !released.contains(&(live.position, live.data.id())));
        catalog.set_live(self.live);
        self.offered_again.retain(|id| taken.contains(id));
        Patches {
            now_in_store: self.offered_again,
            ..self.patches
        }
    }
}

/// The mark for the message that the view starts with, unless it has that already.
fn view_start(
    survey: &Survey<'_>,
    plan: &Plan,
    setting: Setting<'_>,
) -> Option<(usize, Message, ViewStart)> {
    let entry = survey.entries.get(plan.start)?;
    let has_new_summary = setting
        .cx
        .brief()
        .is_some_and(|brief| brief.summary.is_some());
    if plan.departed_count(survey) == 0 || (entry.index == survey.start && !has_new_summary) {
        return None;
    }
    let mark = ViewStart {
        made_in: setting.budget.window,
        keeps_prompt: plan.kept.iter().any(|kept| survey.entries[*kept].index > 0),
        summary: survey.summary.as_ref().map(|summary| summary.text.clone()),
        unsummarised: survey
            .summary
            .as_ref()
            .map_or(0, |summary| entry.index.saturating_sub(summary.covers)),
    };
    Some((entry.index, entry.message.clone(), mark))
}

/// What a summariser has to read, at the point where more messages leave.
fn unsummarised(survey: &Survey<'_>, plan: &Plan, setting: Setting<'_>) -> Option<Unsummarised> {
    let start = plan.start_index(survey);
    let covered = survey.summary.as_ref().map_or(0, |summary| summary.covers);
    let is_wanted = setting.cx.brief()?.has_summariser && plan.departed_count(survey) > 0;
    (is_wanted && start > survey.start && start > covered).then(|| Unsummarised {
        earlier: survey.summary.clone(),
        messages: survey.messages[covered..start].to_vec(),
        covers: start,
        max_bytes: setting.budget.summary_bytes(),
    })
}

/// Each picture once for each tool that returned it, least recently returned first.
fn images_in_view(media: &[Prepared<'_>], plan: &Plan) -> Vec<SentImage> {
    let mut listed = HashSet::new();
    let mut newest_first = Vec::new();
    for (index, prepared) in media.iter().enumerate().rev() {
        let shown = match plan.media[index] {
            Verdict::Shown => index,
            Verdict::RepeatOf(first) => first,
            Verdict::Evicted | Verdict::Absent | Verdict::Departed => continue,
        };
        let tool = prepared.at.result.map(ToolResult::name);
        if let Ok(rendition) = &media[shown].form
            && listed.insert((rendition.id, tool))
        {
            let pictures = rendition.pictures().rev();
            newest_first.extend(pictures.map(|picture| SentImage {
                tool: tool.map(str::to_owned),
                ..picture.sent.clone()
            }));
        }
    }
    newest_first.reverse();
    newest_first
}
