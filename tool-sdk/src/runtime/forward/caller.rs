//! Builds what the caller gets.

use std::collections::HashSet;

use super::delivery::{Delivery, Subject};
use super::forwarded::Forwarded;
use super::notes;
use crate::assets::StoreAccess;
use crate::content::{AssetId, Audience, Content, Kind, Media, Outcome, Part, ToolResponse};
use crate::media::image;
use crate::run::{RunContext, Settings};
use crate::sync::blocking;
use crate::transcript::{self, Keeper, Located, Message, Place, Transcript};

const NOT_FOR_CALLER: &str = "the host does not let the caller see it";

/// The parts in their order, as an MCP client or a display wants them.
pub(in crate::runtime) async fn of_results(
    settings: &Settings,
    messages: &Transcript,
    cx: &RunContext,
) -> Forwarded {
    let gate = Gate::new(settings, messages.keeper(), cx);
    let all = produced(messages);
    let mut parts = Vec::new();
    let mut deliveries = Vec::new();
    for at in &all {
        let is_for_caller = gate.is_addressed(at.part);
        let Some(media) = at.part.media() else {
            if is_for_caller && gate.withholds(*at) {
                parts.push(notes::missing(Kind::Other, NOT_FOR_CALLER).into());
                deliveries.push(withheld_resource(*at));
            } else if is_for_caller {
                parts.push(at.part.clone());
            }
            continue;
        };
        let (delivery, content) = gate.pass(*at, media).await;
        match content {
            Some(_) if matches!(at.part.content(), Content::Resource(_) | Content::File(_)) => {
                parts.push(at.part.clone())
            }
            Some(content) => parts.push(Part::new(content, at.part.audience())),
            None if is_for_caller => {
                parts.push(notes::missing(at.part.kind(), &delivery.reason).into())
            }
            None => {}
        }
        deliveries.push(delivery);
    }
    // The structured value may hold anything that the parts do, so it goes only where they all go.
    let is_whole = !deliveries.iter().any(Delivery::is_dropped)
        && all.iter().all(|at| gate.is_addressed(at.part));
    let mut results = messages.iter().flat_map(Message::results);
    let structured = match (results.next(), results.next()) {
        (Some(only), None) if is_whole => only.response().structured().cloned(),
        _ => None,
    };
    Forwarded::from_response(ToolResponse::from_iter(parts).with_structured(structured))
        .with_deliveries(deliveries)
}

/// The final text, then the newest images once each, then the other attachments.
pub(in crate::runtime) async fn to_caller(
    settings: &Settings,
    messages: &[Message],
    cx: &RunContext,
) -> Forwarded {
    let (gate, limits) = (Gate::new(settings, Keeper::Host, cx), &settings.limits);
    let most_files = limits.max_result_files();
    let (mut images, mut attachments, mut deliveries) = (Vec::new(), Vec::new(), Vec::new());
    let mut file_count = 0;
    // The same bytes under two names are two files.
    let mut taken: HashSet<(AssetId, String)> = HashSet::new();
    for at in produced(messages).into_iter().rev() {
        let Some(media) = at.part.media() else {
            match is_attachment(at.part, most_files) {
                true if gate.withholds(at) => deliveries.push(withheld_resource(at)),
                true => attachments.push(at.part.clone()),
                false => {}
            }
            continue;
        };
        let kind = at.part.kind();
        let (count, most, noun) = match kind {
            Kind::Image => (images.len(), limits.max_result_images(), "images"),
            _ => (file_count, most_files, "documents, sounds and other files"),
        };
        // Once the quota is full, nothing more needs to be read from the store.
        let (mut delivery, content) = if count >= most && at.part.audience() != Audience::Model {
            (
                past_quota(
                    at,
                    media,
                    format!("the caller gets only the newest {most} {noun}"),
                ),
                None,
            )
        } else {
            gate.pass(at, media).await
        };
        let key = delivery.id.map(|id| (id, distinguishing_name(at.part)));
        if key.as_ref().is_some_and(|key| taken.contains(key)) {
            delivery.outcome = Outcome::Repeated;
            delivery.reason = format!("a later call returned the same {}", kind.noun());
        } else if let Some(content) = content {
            taken.extend(key);
            file_count += usize::from(kind != Kind::Image);
            let list = if kind == Kind::Image {
                &mut images
            } else {
                &mut attachments
            };
            list.push(Part::new(content, at.part.audience()));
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
    parts.extend(attachments.into_iter().rev());
    Forwarded::from_response(ToolResponse::from_iter(parts)).with_deliveries(deliveries)
}

/// A picture is the same under any name.
fn distinguishing_name(part: &Part) -> String {
    match part.content() {
        _ if part.kind() == Kind::Image => String::new(),
        Content::Resource(resource) => resource.uri().to_owned(),
        Content::Stored(file) => file.uri.clone().unwrap_or_else(|| file.name.clone()),
        _ => part.file_name(),
    }
}

/// What the tools returned and the model generated, in order.
fn produced(messages: &[Message]) -> Vec<Located<'_>> {
    let mut all: Vec<Located<'_>> = transcript::parts(messages)
        .filter(|at| at.result.is_some())
        .collect();
    for (message, content) in messages.iter().enumerate() {
        if let Message::Assistant(reply) = content {
            let position = Place::of_message(message).at(0);
            all.extend(reply.media().map(|part| Located {
                position,
                result: None,
                part,
            }));
        }
    }
    all.sort_by_key(|at| at.position.place.message);
    all
}

/// For a part that is not media.
fn is_attachment(part: &Part, most_files: usize) -> bool {
    // Text for the caller alone is not in the model's answer, so this is its only way there.
    if part.text().is_some() {
        return part.audience() == Audience::Caller;
    }
    part.audience() != Audience::Model && most_files > 0
}

fn delivery(at: Located<'_>, outcome: Outcome, reason: String) -> Delivery {
    let mut delivery = Delivery::new(
        Subject::Media(at.part.kind()),
        Some(at.position.place.message),
        at.result,
        outcome,
        reason,
    );
    delivery.summary = at.part.media_summary();
    delivery
}

/// For a text file or a link.
fn withheld_resource(at: Located<'_>) -> Delivery {
    let reason = NOT_FOR_CALLER.to_owned();
    Delivery::new(
        Subject::Media(Kind::Other),
        Some(at.position.place.message),
        at.result,
        Outcome::Withheld,
        reason,
    )
}

fn past_quota(at: Located<'_>, media: Media<'_>, reason: String) -> Delivery {
    let mut delivery = delivery(at, Outcome::Evicted, reason);
    let needs_hashing = matches!(media, Media::Live(data) if !data.has_id());
    if !needs_hashing {
        delivery.id = at.part.media_id();
    }
    delivery
}

/// Why the caller does not get a file.
enum Hindrance {
    Withheld(String),
    Unreadable(String),
}

struct Gate<'a> {
    settings: &'a Settings,
    keeper: Keeper,
    store: StoreAccess<'a>,
}

impl<'a> Gate<'a> {
    fn new(settings: &'a Settings, keeper: Keeper, cx: &'a RunContext) -> Self {
        Self {
            settings,
            keeper,
            store: settings.store_for(cx),
        }
    }

    /// Whether the part's audience has the caller in it. An MCP client holds the model too.
    fn is_addressed(&self, part: &Part) -> bool {
        part.audience() != Audience::Model || self.keeper == Keeper::Client
    }

    /// Whether a filter keeps the part from the caller. Plain text always passes.
    fn withholds(&self, at: Located<'_>) -> bool {
        let Some(result) = at.result.filter(|_| at.part.text().is_none()) else {
            return false;
        };
        result.withheld().keeps_back(at.part)
            || !self.settings.policy.lets_caller_see(at.part, result)
    }

    /// The same for media, whose `content` may have come from the store.
    fn check_filter(&self, at: Located<'_>, content: &Content) -> Result<(), Hindrance> {
        let part = &Part::new(content.clone(), at.part.audience());
        if self.withholds(Located { part, ..at }) {
            return Err(Hindrance::Withheld(NOT_FOR_CALLER.to_owned()));
        }
        Ok(())
    }

    /// The original, if the caller may have it.
    async fn pass(&self, at: Located<'_>, media: Media<'_>) -> (Delivery, Option<Content>) {
        match self.checked(at, media).await {
            Ok((id, content)) => {
                let mut delivery = delivery(at, Outcome::Unchanged, String::new());
                delivery.id = Some(id);
                (delivery, Some(content))
            }
            Err(Hindrance::Withheld(reason)) => (delivery(at, Outcome::Withheld, reason), None),
            Err(Hindrance::Unreadable(reason)) => (delivery(at, Outcome::Unreadable, reason), None),
        }
    }

    async fn checked(
        &self,
        at: Located<'_>,
        media: Media<'_>,
    ) -> Result<(AssetId, Content), Hindrance> {
        if !self.is_addressed(at.part) {
            return Err(Hindrance::Withheld("it is for the model only".to_owned()));
        }
        let data = self
            .store
            .load_media(media)
            .await
            .map_err(Hindrance::Unreadable)?;
        let content = match at.part.stored() {
            Some(stored) => stored.restored(data.clone()),
            None => at.part.content().clone(),
        };
        // A file that we cannot read, such as a locked PDF, may be just what the caller wants.
        if Part::from(content.clone()).image_data().is_none() {
            let id = if data.has_id() {
                data.id()
            } else {
                blocking(move || data.id()).await
            };
            self.check_filter(at, &content)?;
            return Ok((id, content));
        }
        let policy = &self.settings.policy;
        // An MCP server explains a picture that cannot be shown, and still links to it. A `File` is owed as it is.
        if self.keeper == Keeper::Client || matches!(content, Content::File(_)) {
            policy
                .check_part(&content.clone().into())
                .map_err(Hindrance::Withheld)?;
            self.check_filter(at, &content)?;
            return Ok((blocking(move || data.id()).await, content));
        }
        let image = self.settings.admit(&data).map_err(Hindrance::Unreadable)?;
        policy
            .check_type(image.mime_type())
            .map_err(Hindrance::Withheld)?;
        self.check_filter(at, &image.clone().into())?;
        image::verify(&image).await.map_err(Hindrance::Unreadable)?;
        Ok((data.id(), image.into()))
    }
}
