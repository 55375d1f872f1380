//! Builds what the caller gets.

use std::collections::HashSet;

use super::delivery::Subject;
use super::{Delivery, Forwarded, notes};
use crate::assets::{StoreAccess, load_media};
use crate::content::{AssetId, Audience, Content, Image, Media, Outcome, Part, ToolResponse};
use crate::media::image;
use crate::run::RunContext;
use crate::runtime::stock::Settings;
use crate::transcript::{self, Located, Message};

pub(in crate::runtime) async fn to_caller(
    settings: &Settings,
    messages: &[Message],
    cx: &RunContext,
) -> Forwarded {
    let store = &settings.store_for(cx);
    // `Destination::Caller` promises both: results alone keep their order, and a run is summed up.
    let is_results_alone = messages
        .iter()
        .all(|message| matches!(message, Message::Results(_)));
    if is_results_alone {
        of_results(settings, store, messages).await
    } else {
        of_run(settings, store, messages).await
    }
}

/// The parts in their order, as an MCP client or a display wants them.
async fn of_results(
    settings: &Settings,
    store: &StoreAccess<'_>,
    messages: &[Message],
) -> Forwarded {
    let all: Vec<Located<'_>> = transcript::parts(messages).collect();
    let mut parts = Vec::new();
    let mut deliveries = Vec::new();
    for at in &all {
        let is_for_caller = at.part.audience() != Audience::Model;
        let Some(media) = at.part.media() else {
            if is_for_caller {
                parts.push(at.part.clone());
            }
            continue;
        };
        let (delivery, image) = vet(settings, store, *at, media).await;
        match image {
            Some(_) if matches!(at.part.content(), Content::Resource(_)) => {
                parts.push(at.part.clone())
            }
            Some(image) => parts.push(Part::new(image, at.part.audience())),
            None if is_for_caller => parts.push(notes::missing(&delivery.reason).into()),
            None => {}
        }
        deliveries.push(delivery);
    }
    // The structured value may hold anything that the parts do, so it goes only where they all go.
    let is_whole = !deliveries.iter().any(Delivery::is_dropped)
        && all.iter().all(|at| at.part.audience() != Audience::Model);
    let structured = match messages {
        [Message::Results(results)] if results.len() == 1 && is_whole => {
            results[0].response().structured().cloned()
        }
        _ => None,
    };
    Forwarded::from_response(ToolResponse::from_iter(parts).with_structured(structured))
        .with_deliveries(deliveries)
}

/// The final text, then the newest images once each, then the other attachments.
async fn of_run(settings: &Settings, store: &StoreAccess<'_>, messages: &[Message]) -> Forwarded {
    let most = settings.limits.max_result_images();
    let returned: Vec<Located<'_>> = transcript::parts(messages)
        .filter(|at| at.result.is_some())
        .collect();
    let mut images = Vec::new();
    let mut deliveries = Vec::new();
    let mut taken: HashSet<AssetId> = HashSet::new();
    for at in returned.iter().rev() {
        let Some(media) = at.part.media() else {
            continue;
        };
        // Once the quota is full, nothing more needs to be read from the store.
        let is_past_quota = images.len() >= most && at.part.audience() != Audience::Model;
        let (mut delivery, image) = if is_past_quota {
            (past_quota(*at, media, most), None)
        } else {
            vet(settings, store, *at, media).await
        };
        if delivery.id.is_some_and(|id| taken.contains(&id)) {
            delivery.outcome = Outcome::Repeated;
            "a later call returned the same image".clone_into(&mut delivery.reason);
        } else if let Some(image) = image {
            taken.insert(image.data().id());
            images.push(Part::new(image, at.part.audience()));
        }
        deliveries.push(delivery);
    }
    deliveries.reverse();

    let mut parts: Vec<Part> = Vec::new();
    if let Some(Message::Assistant(reply)) = messages.last() {
        parts.extend(
            Some(reply.text())
                .filter(|text| !text.is_empty())
                .map(Part::from),
        );
    }
    parts.extend(images.into_iter().rev());
    parts.extend(
        returned
            .iter()
            .map(|at| at.part)
            .filter(|part| is_attachment(part, most))
            .cloned(),
    );
    Forwarded::from_response(ToolResponse::from_iter(parts)).with_deliveries(deliveries)
}

fn is_attachment(part: &Part, max_result_images: usize) -> bool {
    if part.is_media() {
        return false;
    }
    // Text for the caller alone is not in the model's answer, so this is its only way there.
    if part.text().is_some() {
        return part.audience() == Audience::Caller;
    }
    part.audience() != Audience::Model && max_result_images > 0
}

fn past_quota(at: Located<'_>, media: Media<'_>, most: usize) -> Delivery {
    let reason = format!("the caller gets only the newest {most} images");
    let mut delivery = Delivery::new(
        Subject::Media,
        at.position,
        at.result,
        Outcome::Evicted,
        reason,
    );
    delivery.summary = at
        .part
        .describe_media()
        .map(|(_, summary)| summary)
        .unwrap_or_default();
    let needs_hashing = matches!(media, Media::Live(data) if !data.has_id());
    if !needs_hashing {
        delivery.id = at.part.media_id();
    }
    delivery
}

/// Why the caller does not get an image.
enum Hindrance {
    Withheld(String),
    Unreadable(String),
}

/// The image, if the caller may have it and it is whole.
async fn vet(
    settings: &Settings,
    store: &StoreAccess<'_>,
    at: Located<'_>,
    media: Media<'_>,
) -> (Delivery, Option<Image>) {
    let (outcome, reason, image) = match checked(settings, store, at, media).await {
        Ok(image) => (Outcome::Unchanged, String::new(), Some(image)),
        Err(Hindrance::Withheld(reason)) => (Outcome::Withheld, reason, None),
        Err(Hindrance::Unreadable(reason)) => (Outcome::Unreadable, reason, None),
    };
    let mut delivery = Delivery::new(Subject::Media, at.position, at.result, outcome, reason);
    delivery.summary = at
        .part
        .describe_media()
        .map(|(_, summary)| summary)
        .unwrap_or_default();
    delivery.id = image.as_ref().map(|image| image.data().id());
    (delivery, image)
}

async fn checked(
    settings: &Settings,
    store: &StoreAccess<'_>,
    at: Located<'_>,
    media: Media<'_>,
) -> Result<Image, Hindrance> {
    if at.part.audience() == Audience::Model {
        return Err(Hindrance::Withheld("it is for the model only".to_owned()));
    }
    let data = load_media(media, store)
        .await
        .map_err(Hindrance::Unreadable)?;
    let image = settings.admit(&data).map_err(Hindrance::Unreadable)?;
    settings
        .policy
        .check_type(image.mime_type())
        .map_err(Hindrance::Withheld)?;
    if at
        .result
        .is_some_and(|result| !settings.policy.lets_caller_see(&image, result))
    {
        return Err(Hindrance::Withheld(
            "the host does not let the caller see it".to_owned(),
        ));
    }
    image::verify(&image).await.map_err(Hindrance::Unreadable)?;
    Ok(image)
}
