//! Takes a conversation through the stages of a model's view.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::budget::Budget;
use super::derive::Derivation;
use super::forwarded::Forwarded;
use super::notes::RECALL;
use super::recipient::{Recipient, narrowed};
use super::scene::Scene;
use super::{derive, plan, prepare, remember, render, report, survey};
use crate::content::{Audience, Part};
use crate::error::Error;
use crate::run::{RunContext, Settings};
use crate::transcript::{Load, Transcript};

/// `preamble` is what the instructions and the tools take of the request.
pub(crate) async fn to_model(
    settings: &Settings,
    transcript: &Transcript,
    recipient: &Recipient,
    preamble: Load,
    cx: &RunContext,
) -> Result<Forwarded, Error> {
    let learned = match &recipient.trial {
        Some(trial) => Cow::Borrowed(trial),
        None => Cow::Owned(transcript.learned(recipient.name())),
    };
    let model = narrowed(recipient.capabilities().clone(), &learned);
    let mut limits = Cow::Borrowed(&settings.limits);
    if recipient.is_outline {
        limits = Cow::Owned(settings.limits.clone().with_max_context_tokens(usize::MAX));
    }
    let (budget, recall) = match &recipient.served {
        Some(room) => (Budget::of_served(&limits, &model, room), room.recall),
        None => (
            Budget::new(&limits, &model, preamble, learned.token_percent)?,
            settings.has_recall().then_some(RECALL),
        ),
    };

    let mut amended = Cow::Borrowed(transcript);
    let (mut derived, mut marks_of_read) = (BTreeMap::new(), BTreeMap::new());
    loop {
        let scene = Scene {
            transcript: &amended,
            settings,
            model: &model,
            learned: &learned,
            budget: &budget,
            cx,
            run: recipient.run.unwrap_or(cx.id()),
            recall,
            is_outline: recipient.is_outline,
        };
        let (survey, mut found) = survey::survey(scene);
        let mut made = derive::lift(&survey, scene).await;
        if made.is_empty() {
            made = derive::open(&survey, &mut found, scene).await?;
        }
        if made.is_empty() {
            let mut media = prepare::prepare(found, scene).await;
            if media.iter().any(|prepared| prepared.form.is_err()) {
                made = Box::pin(derive::convert(&survey, &mut media, scene)).await?;
            }
            if made.is_empty() {
                let plan = plan::plan(&survey, &media, scene);
                let mut rendered = render::render(&survey, &media, &plan, scene);
                let messages = std::mem::take(&mut rendered.messages);
                let report = report::report(&survey, &media, &plan, scene);
                let mut record =
                    remember::remember(&survey, &media, &plan, &report, rendered, scene);
                record.marks.derived = derived;
                record.marks.files.append(&mut marks_of_read);
                return Ok(Forwarded::for_model(
                    messages,
                    report.into_deliveries(),
                    record,
                ));
            }
        }
        for Derivation {
            source,
            contents,
            mark,
        } in made
        {
            if let Some(mark) = mark {
                amended.to_mut().mark_file(source, mark.clone());
                marks_of_read.insert(source, mark);
            }
            let parts = contents
                .into_iter()
                .map(|content| Part::new(content, Audience::Model));
            derived.insert(
                source.place,
                amended.to_mut().add_derived(source, parts.collect()),
            );
        }
    }
}
