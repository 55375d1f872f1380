//! The plan as deliveries, for the host.

use super::Setting;
use super::absence::Absence;
use super::delivery::{Delivery, Subject};
use super::notes;
use super::plan::{Plan, Text, Verdict};
use super::prepare::Prepared;
use super::survey::{Group, Survey};
use crate::assets::EarlierMessages;
use crate::content::{Kind, Outcome};
use crate::text::Size;
use crate::transcript::Position;

pub(super) struct Reporter<'a> {
    setting: Setting<'a>,
    /// What the endpoint has shown of its limits, in words.
    learned: Option<String>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Self {
        Self {
            setting,
            learned: setting
                .cx
                .brief()
                .and_then(|brief| brief.learned.describe()),
        }
    }

    pub(super) fn media(&self, prepared: &Prepared<'_>, verdict: Verdict) -> Delivery {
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
            at.position,
            at.result,
            outcome,
            reason,
        );
        delivery.id = prepared.id;
        delivery.summary.clone_from(&prepared.summary);
        let record = at.part.record();
        delivery.was_reported = at.part.stored().is_some()
            || record.has_left_view
            || record
                .seen
                .as_ref()
                .is_some_and(|seen| seen.outcome == outcome);
        if let Ok(rendition) = &prepared.form
            && verdict == Verdict::Shown
        {
            for picture in rendition.pictures() {
                let size = picture.sent.image.dimensions().unwrap_or_default();
                delivery.tokens = delivery
                    .tokens
                    .saturating_add(self.setting.model.image_cost().tokens(size));
                delivery.sent.push(picture.sent.clone());
            }
            if prepared.kind != Kind::Image {
                delivery.tokens = rendition.load.tokens.try_into().unwrap_or(u32::MAX);
            }
            delivery.is_sent_file = rendition.is_file();
        }
        if matches!(outcome, Outcome::Evicted | Outcome::Fitted | Outcome::Tiled)
            || matches!(
                prepared.form,
                Err(Absence::NoVision | Absence::Unsupported(_))
            )
        {
            self.add_learned(&mut delivery);
        }
        delivery
    }

    /// `None` for a text that goes whole.
    pub(super) fn text(&self, group: &Group<'_>, text: Text) -> Option<Delivery> {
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
            group.position,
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
    pub(super) fn earlier_messages(&self, survey: &Survey<'_>, plan: &Plan) -> Option<Delivery> {
        let count = Some(plan.departed_count(survey)).filter(|count| *count > 0)?;
        let mut reason = "they were removed to keep the request within its budget".to_owned();
        if survey.summary.is_some() {
            reason += ", and a summary stands for them";
        }
        let position = Position {
            message: 0,
            result: 0,
            part: 0,
        };
        let mut delivery = Delivery::new(
            Subject::EarlierMessages,
            position,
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
