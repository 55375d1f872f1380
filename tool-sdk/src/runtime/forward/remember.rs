//! The last stage: what a transcript has to remember if this view is used. Nothing is written here.

use std::collections::{HashMap, HashSet};

use super::absence::Absence;
use super::delivery::Delivery;
use super::offered::Offers;
use super::plan::{Plan, Text, Verdict};
use super::prepare::Prepared;
use super::render::Rendered;
use super::report::{Concern, Itemised};
use super::scene::Scene;
use super::survey::{Group, Survey};
use crate::content::{AssetId, Blob, Kind, Outcome, SentImage, Serial};
use crate::transcript::{
    FileMark, LastView, Marks, Message, Position, Seen, TextCap, TextMark, ToolResult, ViewStart,
};

#[derive(Clone)]
pub(super) struct ViewRecord {
    /// That of the transcript whose positions these are.
    pub edition: Serial,
    /// Only the new ones.
    pub marks: Marks,
    /// New parts that can hold the bytes of an earlier, equal file.
    pub repeats: Vec<(Position, Blob)>,
    pub view: LastView,
    /// Where each of the view's images has come from.
    pub image_sources: Vec<Position>,
    pub offers: Offers,
    pub departure: Departure,
}

/// What a view has left out of the conversation's text.
#[derive(Clone, Copy, Default)]
pub(crate) struct Departure {
    /// How many of the first messages have left.
    pub earlier: usize,
    /// Whether more have left than before.
    pub has_grown: bool,
    /// Whether some text has left that no view has ever held.
    pub has_unseen_text: bool,
    /// The room for a summary.
    pub summary_bytes: usize,
}

pub(super) fn remember(
    survey: &Survey<'_>,
    media: &[Prepared<'_>],
    plan: &Plan,
    report: &Itemised,
    rendered: Rendered,
    scene: Scene<'_>,
) -> ViewRecord {
    let earlier = if plan.departed_count(survey) > 0 {
        plan.start_index(survey)
    } else {
        0
    };
    let seen_until = scene.transcript.last_view().map_or(0, |view| view.length);
    let is_unseen = |(group, text): (&Group<'_>, &Text)| {
        *text == Text::Evicted && group.holder.place.message >= seen_until
    };
    let (image_sources, images) = images_in_view(media, plan).into_iter().unzip();
    ViewRecord {
        edition: scene.transcript.edition(),
        marks: new_marks(survey, media, plan, report, scene),
        repeats: repeats(media),
        view: LastView {
            length: survey.messages.len(),
            earlier,
            images,
            text_bytes: Some(scene.budget.comfortable_text_bytes()),
            target: Some(scene.budget.target),
            lacks_vision: !scene.model.vision(),
            listings: rendered.listings,
        },
        image_sources,
        offers: rendered.offers,
        departure: Departure {
            earlier,
            has_grown: earlier > survey.start,
            has_unseen_text: earlier > seen_until
                || survey.groups.iter().zip(&plan.texts).any(is_unseen),
            summary_bytes: scene.budget.summary_bytes(),
        },
    }
}

fn new_marks(
    survey: &Survey<'_>,
    media: &[Prepared<'_>],
    plan: &Plan,
    report: &Itemised,
    scene: Scene<'_>,
) -> Marks {
    let mut marks = Marks::default();
    marks.starts.extend(view_start(survey, plan, scene));
    let surplus = surplus(media, scene);
    let latest_turn = survey
        .messages
        .iter()
        .rposition(|message| matches!(message, Message::Assistant(_)));
    for (concern, delivery) in &report.lines {
        match *concern {
            Concern::Media(index) | Concern::OldMedia(index) => {
                let prepared = &media[index];
                if prepared.mark.has_left_view || prepared.at.part.stored().is_some() {
                    continue;
                }
                let is_new = Some(prepared.at.position.place.message) >= latest_turn;
                let seen = new_seen(prepared, delivery, is_new, scene);
                let has_left_view = delivery.outcome == Outcome::Evicted
                    || plan.media[index] == Verdict::Departed
                    || surplus.contains(&index)
                    || is_dead_weight(prepared);
                if seen.is_some() || has_left_view {
                    let seen = seen.or_else(|| prepared.mark.seen.clone());
                    marks.files.insert(
                        prepared.at.position,
                        FileMark {
                            seen,
                            has_left_view,
                        },
                    );
                }
            }
            Concern::Text(index) => {
                let group = &survey.groups[index];
                let mark = new_text_mark(group, plan.texts[index], delivery, scene);
                marks
                    .texts
                    .extend(mark.map(|mark| (group.holder.place, mark)));
            }
            Concern::EarlierMessages => {}
        }
    }
    marks
}

/// The mark for the message that the view starts with, unless it has that already.
fn view_start(survey: &Survey<'_>, plan: &Plan, scene: Scene<'_>) -> Option<(usize, ViewStart)> {
    let index = survey.entries.get(plan.start)?.index;
    let mark = ViewStart {
        made_in: scene.budget.window,
        keeps_prompt: plan.kept.iter().any(|kept| survey.entries[*kept].index > 0),
    };
    (plan.departed_count(survey) > 0 && index != survey.start).then_some((index, mark))
}

/// Media that the model does not get for another reason than the budget. The newest of it stays, for a change of model.
fn surplus(media: &[Prepared<'_>], scene: Scene<'_>) -> HashSet<usize> {
    let is_unseen = |index: &usize| {
        let prepared = &media[*index];
        prepared.at.part.media_data().is_some()
            && !matches!(
                prepared.form,
                Ok(_) | Err(Absence::Evicted | Absence::Read(..))
            )
    };
    let unseen = (0..media.len()).rev().filter(is_unseen);
    unseen
        .skip(scene.settings.limits.max_images_in_view())
        .collect()
}

/// Whether it is a large file that no model is likely to get, and so belongs in the store. `recall` tries it again.
fn is_dead_weight(prepared: &Prepared<'_>) -> bool {
    const LARGE_BYTES: usize = 1_000_000;
    prepared.kind == Kind::Other
        && matches!(
            prepared.form,
            Err(Absence::Unreadable(_) | Absence::Unsupported(_) | Absence::Converted)
        )
        && prepared
            .at
            .part
            .media_data()
            .is_some_and(|data| data.len() > LARGE_BYTES)
}

/// What the model got of the media, if that replaces the record. That it left the view later does not.
fn new_seen(
    prepared: &Prepared<'_>,
    delivery: &Delivery,
    is_in_latest_turn: bool,
    scene: Scene<'_>,
) -> Option<Seen> {
    let failed_in = matches!(prepared.form, Err(Absence::Postponed(_))).then_some(scene.run);
    if let Some(seen) = &prepared.mark.seen {
        let is_same = seen.outcome == delivery.outcome
            && seen.failed_in == failed_in
            && seen.target == Some(prepared.target);
        // In the latest turn, the earlier record is of a request that got no reply.
        let replaces_it = is_in_latest_turn
            || !matches!(
                delivery.outcome,
                Outcome::Repeated | Outcome::Evicted | Outcome::Withheld
            );
        if is_same || !replaces_it {
            return None;
        }
    }
    let shown = prepared
        .form
        .as_ref()
        .ok()
        .filter(|_| delivery.outcome == Outcome::Fitted);
    Some(Seen {
        outcome: delivery.outcome,
        reason: delivery.reason.clone(),
        tokens: delivery.tokens,
        target: Some(prepared.target),
        failed_in,
        pages: shown.and_then(|rendition| rendition.pages.clone()),
        excess: match prepared.form {
            Err(Absence::TooMuch(excess)) => Some(excess),
            _ => None,
        },
    })
}

fn new_text_mark(
    group: &Group<'_>,
    text: Text,
    delivery: &Delivery,
    scene: Scene<'_>,
) -> Option<TextMark> {
    let bytes = match text {
        Text::Squeezed(bytes) => Some(bytes),
        Text::Evicted => Some(0),
        Text::Whole | Text::Limited(_) => None,
    };
    let new_bytes = bytes.filter(|bytes| group.cap.is_none_or(|cap| cap.bytes != *bytes));
    let cap = new_bytes.map(|bytes| TextCap {
        bytes,
        made_in: scene.budget.window,
    });
    let old = scene.transcript.marks().texts.get(&group.holder.place);
    let is_first_cut = old.is_none_or(|old| old.cut.is_none());
    let is_new_cut = delivery.outcome == Outcome::Cut && (is_first_cut || cap.is_some());
    (cap.is_some() || is_new_cut).then(|| {
        let old = old.cloned().unwrap_or_default();
        TextMark {
            cap: cap.or(old.cap),
            cut: is_new_cut.then(|| delivery.reason.clone()).or(old.cut),
        }
    })
}

fn repeats(media: &[Prepared<'_>]) -> Vec<(Position, Blob)> {
    let mut first: HashMap<AssetId, &Blob> = HashMap::new();
    let mut repeats = Vec::new();
    for prepared in media.iter().filter(|prepared| !prepared.mark.has_left_view) {
        let Some(data) = prepared.at.part.media_data() else {
            continue;
        };
        match first.get(&data.id()) {
            Some(earlier) if prepared.mark.seen.is_none() => {
                repeats.push((prepared.at.position, Blob::clone(earlier)))
            }
            Some(_) => {}
            None => _ = first.insert(data.id(), data),
        }
    }
    repeats
}

/// Each picture once for each tool that returned it, least recently returned first.
fn images_in_view(media: &[Prepared<'_>], plan: &Plan) -> Vec<(Position, SentImage)> {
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
            for picture in rendition.pictures().rev() {
                let tool = tool.map(str::to_owned);
                newest_first.push((
                    media[shown].at.position,
                    SentImage {
                        tool,
                        ..picture.sent.clone()
                    },
                ));
            }
        }
    }
    newest_first.reverse();
    newest_first
}
