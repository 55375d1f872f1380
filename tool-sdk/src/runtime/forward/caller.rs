//! Builds what the caller gets.

use std::collections::HashSet;

use super::{Delivery, Forwarded, admitted, notes};
use crate::content::{Audience, Content, Image, Outcome, Part, ToolResponse};
use crate::media::image as fit;
use crate::runtime::stock::Settings;
use crate::transcript::{self, Located, Message};

pub(in crate::runtime) async fn to_caller(settings: &Settings, messages: &[Message]) -> Forwarded {
    if messages
        .iter()
        .all(|message| matches!(message, Message::Results(_)))
    {
        of_results(settings, messages).await
    } else {
        of_run(settings, messages).await
    }
}

/// The parts in their order, as an MCP client or a display wants them.
async fn of_results(settings: &Settings, messages: &[Message]) -> Forwarded {
    let (mut parts, mut deliveries) = (Vec::new(), Vec::new());
    for at in transcript::parts(messages).collect::<Vec<Located<'_>>>() {
        let is_for_caller = at.part.audience() != Audience::Model;
        if !at.part.is_or_was_image() {
            parts.extend(is_for_caller.then(|| at.part.clone()));
            continue;
        }
        let (delivery, image) = vet(settings, at).await;
        parts.extend(match (image, at.part.content()) {
            (Some(_), Content::Resource(_)) => Some(at.part.clone()),
            (Some(image), _) => Some(Part::new(image, at.part.audience())),
            (None, _) => is_for_caller.then(|| notes::missing(&delivery.reason).into()),
        });
        deliveries.push(delivery);
    }
    // The structured value may hold anything that the parts do, so it goes only where they all go.
    let is_whole = !deliveries.iter().any(Delivery::is_dropped)
        && transcript::parts(messages).all(|at| at.part.audience() != Audience::Model);
    let structured = match messages {
        [Message::Results(results)] if results.len() == 1 && is_whole => {
            results[0].response().structured().cloned()
        }
        _ => None,
    };
    Forwarded::from_response(
        parts
            .into_iter()
            .collect::<ToolResponse>()
            .with_structured(structured),
    )
    .with_deliveries(deliveries)
}

/// The final text, then the newest images once each, then the other attachments.
async fn of_run(settings: &Settings, messages: &[Message]) -> Forwarded {
    let most = settings.limits.max_result_images();
    let returned: Vec<Located<'_>> = transcript::parts(messages)
        .filter(|at| at.result.is_some())
        .collect();
    let (mut images, mut deliveries, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    for at in returned
        .iter()
        .rev()
        .filter(|at| at.part.is_or_was_image())
        .copied()
        .collect::<Vec<Located<'_>>>()
    {
        let known_id = at.part.stored().map(|stored| stored.id).or(at
            .part
            .image_data()
            .filter(|data| data.has_id())
            .map(|data| data.id()));
        // Once the quota is full, nothing more needs to be read from the store.
        let (mut delivery, image) = if images.len() < most || at.part.audience() == Audience::Model
        {
            vet(settings, at).await
        } else {
            let mut delivery = Delivery::new(
                at.position,
                at.result,
                Outcome::Evicted,
                format!("the caller gets only the newest {most} images"),
            );
            delivery.summary = at
                .part
                .stored()
                .map(|stored| stored.summary.clone())
                .or(at.part.image().map(|image| image.summary()))
                .unwrap_or_default();
            delivery.id = known_id;
            (delivery, None)
        };
        match (delivery.id, image) {
            (Some(id), _) if taken.contains(&id) => {
                (delivery.outcome, delivery.reason) = (
                    Outcome::Repeated,
                    "a later call returned the same image".to_owned(),
                )
            }
            (Some(id), Some(image)) => {
                taken.insert(id);
                images.push(Part::new(image, at.part.audience()));
            }
            _ => {}
        }
        deliveries.push(delivery);
    }
    deliveries.reverse();

    // Text for the caller alone is not in the model's answer, so this is its only way there.
    let is_attachment = |part: &&Part| match (part.text(), part.audience()) {
        _ if part.is_or_was_image() => false,
        (Some(_), audience) => audience == Audience::Caller,
        (None, audience) => audience != Audience::Model && most > 0,
    };
    let attachments = returned
        .iter()
        .map(|at| at.part)
        .filter(is_attachment)
        .cloned();
    let text = match messages.last() {
        Some(Message::Assistant(reply)) => Some(reply.text()).filter(|text| !text.is_empty()),
        _ => None,
    };
    let parts = text
        .map(Part::from)
        .into_iter()
        .chain(images.into_iter().rev())
        .chain(attachments);
    Forwarded::from_response(parts.collect()).with_deliveries(deliveries)
}

/// The image, if the caller may have it and it is whole.
async fn vet(settings: &Settings, at: Located<'_>) -> (Delivery, Option<Image>) {
    let mut delivery = Delivery::new(at.position, at.result, Outcome::Unchanged, "");
    let withheld = |reason: String| (Outcome::Withheld, reason);
    let unreadable = |reason: String| (Outcome::Unreadable, reason);
    let vetted = async {
        if at.part.audience() == Audience::Model {
            return Err(withheld("it is for the model only".to_owned()));
        }
        let data = match (at.part.image_data(), at.part.stored()) {
            (Some(data), _) => data.clone(),
            (None, Some(stored)) => stored.load(&*settings.store).await.map_err(unreadable)?,
            (None, None) => {
                return Err(unreadable(
                    at.part
                        .trace
                        .as_ref()
                        .and_then(|trace| trace.refused.clone())
                        .unwrap_or_default(),
                ));
            }
        };
        let image = admitted(&data, &settings.limits).map_err(unreadable)?;
        delivery.summary = image.summary();
        settings
            .policy
            .check_type(image.mime_type())
            .map_err(withheld)?;
        if at
            .result
            .is_some_and(|result| !settings.policy.lets_caller_see(&image, result))
        {
            return Err(withheld(
                "the host does not let the caller see it".to_owned(),
            ));
        }
        fit::verify(&image)
            .await
            .map_err(|cause| unreadable(cause.to_string()))?;
        delivery.id = Some(data.id());
        Ok(image)
    };
    match vetted.await {
        Ok(image) => (delivery, Some(image)),
        Err((outcome, reason)) => {
            (delivery.outcome, delivery.reason) = (outcome, reason);
            (delivery, None)
        }
    }
}
