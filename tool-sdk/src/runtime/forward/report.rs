//! The plan as deliveries, for the host.

use super::absence::Absence;
use super::delivery::{Delivery, Subject};
use super::notes;
use super::plan::{Plan, Text, Verdict};
use super::prepare::Prepared;
use super::scene::Scene;
use super::survey::{Group, Survey};
use crate::content::{Kind, Outcome};
use crate::text::Size;
use crate::transcript::EarlierMessages;

/// Every delivery of a view, in the order of the conversation.
pub(super) struct Itemised {
    pub lines: Vec<(Concern, Delivery)>,
}

/// What a delivery is about, by its index in the survey.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Concern {
    EarlierMessages,
    Media(usize),
    /// Media that left with its message earlier, and is accounted for with that.
    OldMedia(usize),
    Text(usize),
}

impl Itemised {
    pub(super) fn into_deliveries(self) -> Vec<Delivery> {
        let told = self
            .lines
            .into_iter()
            .filter(|(concern, _)| !matches!(concern, Concern::OldMedia(_)));
        told.map(|(_, delivery)| delivery).collect()
    }
}

pub(super) fn report(
    survey: &Survey<'_>,
    media: &[Prepared<'_>],
    plan: &Plan,
    scene: Scene<'_>,
) -> Itemised {
    let reporter = Reporter {
        scene,
        learned: scene.learned.describe(),
    };
    let mut lines = Vec::new();
    lines.extend(
        reporter
            .earlier_messages(survey, plan)
            .map(|delivery| (Concern::EarlierMessages, delivery)),
    );
    for (number, entry) in survey.entries.iter().enumerate() {
        let is_in_view = number >= plan.start || plan.kept.contains(&number);
        for group in entry.groups.clone() {
            for index in survey.groups[group].media.clone() {
                let delivery = reporter.media(&media[index], plan.media[index]);
                let is_old = !is_in_view && delivery.was_reported && media[index].form.is_err();
                lines.push((
                    if is_old {
                        Concern::OldMedia(index)
                    } else {
                        Concern::Media(index)
                    },
                    delivery,
                ));
            }
            if is_in_view
                && let Some(delivery) = reporter.text(&survey.groups[group], plan.texts[group])
            {
                lines.push((Concern::Text(group), delivery));
            }
        }
    }
    Itemised { lines }
}

struct Reporter<'a> {
    scene: Scene<'a>,
    /// What the endpoint has shown of its limits, in words.
    learned: Option<String>,
}

impl Reporter<'_> {
    fn media(&self, prepared: &Prepared<'_>, verdict: Verdict) -> Delivery {
        let Prepared { at, .. } = prepared;
        let (outcome, reason) = match (verdict, &prepared.form) {
            (_, Err(absence)) => (absence.outcome(), absence.reason()),
            (Verdict::Shown, Ok(rendition)) => (rendition.outcome, rendition.reason.clone()),
            (Verdict::RepeatOf(_), Ok(_)) => {
                (Outcome::Repeated, notes::same_in_view(prepared.kind))
            }
            (Verdict::Evicted | Verdict::Departed | Verdict::Absent, Ok(_)) => {
                (Outcome::Evicted, Absence::Evicted.reason())
            }
        };
        let mut delivery = Delivery::new(
            Subject::Media(prepared.kind),
            Some(at.position.place.message),
            at.result,
            outcome,
            reason,
        );
        delivery.id = prepared.id;
        delivery.summary.clone_from(&prepared.summary);
        delivery.was_reported = at.part.stored().is_some()
            || prepared.mark.has_left_view
            || prepared
                .mark
                .seen
                .as_ref()
                .is_some_and(|seen| seen.outcome == outcome);
        if let Ok(rendition) = &prepared.form
            && verdict == Verdict::Shown
        {
            for picture in rendition.pictures() {
                let size = picture.sent.size;
                delivery.tokens = delivery
                    .tokens
                    .saturating_add(self.scene.model.image_cost().tokens(size));
                delivery.sent.push(picture.sent.clone());
                delivery.images.push(picture.image.clone());
            }
            if prepared.kind != Kind::Image {
                delivery.tokens = rendition.load.tokens.try_into().unwrap_or(u32::MAX);
            }
            delivery.is_sent_file = rendition.is_file();
        }
        if matches!(outcome, Outcome::Evicted | Outcome::Fitted | Outcome::Tiled)
            || matches!(
                prepared.form,
                Err(Absence::NoVision | Absence::Unsupported(_) | Absence::TooMuch(_))
            )
        {
            self.add_learned(&mut delivery);
        }
        delivery
    }

    /// `None` for a text that goes whole.
    fn text(&self, group: &Group<'_>, text: Text) -> Option<Delivery> {
        let holder = group.holder;
        let (outcome, reason) = match text {
            Text::Whole => return None,
            Text::Evicted => (Outcome::Evicted, Absence::Evicted.reason()),
            Text::Limited(bytes) | Text::Squeezed(bytes) => {
                let gap = &holder.excerpt(bytes).gap;
                let owner = if holder.result().is_some() {
                    "result"
                } else {
                    "prompt"
                };
                (
                    Outcome::Cut,
                    format!(
                        "bytes {} to {} of this {owner}'s text are left out",
                        gap.start, gap.end
                    ),
                )
            }
        };
        let mut delivery = Delivery::new(
            Subject::Text,
            Some(holder.place.message),
            holder.result(),
            outcome,
            reason,
        );
        delivery.id = Some(holder.text_id());
        delivery.summary = format!("text, {}", Size(holder.measured().length));
        if !matches!(text, Text::Limited(_)) {
            self.add_learned(&mut delivery);
        }
        Some(delivery)
    }

    /// `None` while every message is in view.
    fn earlier_messages(&self, survey: &Survey<'_>, plan: &Plan) -> Option<Delivery> {
        let count = Some(plan.departed_count(survey)).filter(|count| *count > 0)?;
        let mut reason = "they were removed to keep the request within its budget".to_owned();
        if survey.summary.is_some() {
            reason += ", and a summary stands for them";
        }
        let mut delivery = Delivery::new(
            Subject::EarlierMessages,
            None,
            None,
            Outcome::Evicted,
            reason,
        );
        delivery.id = Some(EarlierMessages::id());
        delivery.summary = format!("{count} earlier messages");
        self.add_learned(&mut delivery);
        Some(delivery)
    }

    fn add_learned(&self, delivery: &mut Delivery) {
        if let Some(learned) = &self.learned {
            delivery.reason += &format!("; the endpoint has shown that it takes {learned}");
        }
    }
}
