//! Has the host's converters work on files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Derivation;
use crate::content::{
    AssetId, Audience, Blob, Content, Conversion, File, Kind, Part, ToolResponse,
};
use crate::error::Error;
use crate::run::{Converter, redacted};
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::prepare::Prepared;
use crate::runtime::forward::scene::Scene;
use crate::runtime::forward::survey::Survey;
use crate::sync::{Grace, Interruption, lock};
use crate::text::excerpt;
use crate::transcript::{Holder, Message, Position, Transcript};

const CONVERSIONS_AT_ONCE: usize = 4;
/// A file, what was made of it, and what was made of that, as when a video's sound is transcribed.
const LONGEST_LINEAGE: usize = 3;

/// For the media that the model cannot take. Returns what is new. Media that was converted earlier, or that cannot be, gets its note here.
/// The error is that of a hook around a converter's request.
pub(in crate::runtime::forward) async fn convert(
    survey: &Survey<'_>,
    media: &mut [Prepared<'_>],
    scene: Scene<'_>,
) -> Result<Vec<Derivation>, Error> {
    let recency = Recency::among(media.len(), scene);
    let mut wanted: Vec<(usize, FileToConvert<'_>)> = Vec::new();
    for (index, prepared) in media
        .iter_mut()
        .enumerate()
        .filter(|(_, prepared)| is_in_need(prepared))
    {
        let (holder, position) = (survey.groups[prepared.group].holder, prepared.at.position);
        if holder.derived_from(position.part).next().is_some() {
            prepared.leave_out(Absence::Converted, scene);
        } else if recency.includes(index, position)
            && !scene.transcript.marks().file(position).has_left_view
            && holder.lineage(position.part).len() < LONGEST_LINEAGE
        {
            wanted.extend(FileToConvert::new(prepared.at.part, scene).map(|job| (index, job)));
        }
    }

    let done = run_all(wanted.iter().map(|(_, job)| job).collect(), scene).await?;
    let mut derived = Vec::new();
    for (index, job) in wanted {
        let prepared = &mut media[index];
        match done[&job.id()].clone() {
            Ok(contents) => derived.push(Derivation::new(prepared.at.position, contents)),
            Err(cause) => {
                let need = prepared
                    .form
                    .as_ref()
                    .err()
                    .map(Absence::reason)
                    .unwrap_or_default();
                prepared.leave_out(
                    Absence::Postponed(format!("{need}, and converting it failed: {cause}")),
                    scene,
                );
            }
        }
    }
    Ok(derived)
}

/// Which media is new enough to convert. An older file would only leave the view at once.
pub(super) struct Recency {
    first_index: usize,
    last_reply: Option<usize>,
}

impl Recency {
    pub(super) fn among(media_count: usize, scene: Scene<'_>) -> Self {
        let is_reply = |message: &Message| matches!(message, Message::Assistant(_));
        Self {
            first_index: media_count.saturating_sub(scene.settings.limits.max_images_in_view()),
            last_reply: scene.transcript.iter().rposition(is_reply),
        }
    }

    pub(super) fn includes(&self, index: usize, position: Position) -> bool {
        index >= self.first_index || Some(position.place.message) > self.last_reply
    }
}

/// Converts equal files once.
pub(super) async fn run_all(
    mut jobs: Vec<&FileToConvert<'_>>,
    scene: Scene<'_>,
) -> Result<HashMap<AssetId, Conversion>, Error> {
    let (grace, mut ids) = (Grace::default(), HashSet::new());
    jobs.retain(|job| ids.insert(job.id()));
    let running: Vec<_> = jobs.iter().map(|job| job.run(scene, &grace)).collect();
    stream::iter(running)
        .buffer_unordered(CONVERSIONS_AT_ONCE)
        .try_collect()
        .await
}

fn is_in_need(prepared: &Prepared<'_>) -> bool {
    match &prepared.form {
        Err(
            Absence::Unreadable(_)
            | Absence::NoVision
            | Absence::Unsupported(_)
            | Absence::TooMuch(_),
        ) => true,
        // An image is left out for a try while the cause of a refusal is sought.
        Err(Absence::Rejected(_)) => prepared.kind != Kind::Image,
        _ => false,
    }
}

pub(super) struct FileToConvert<'a> {
    file: File,
    pub converter: &'a Arc<dyn Converter>,
}

impl<'a> FileToConvert<'a> {
    pub(super) fn new(part: &Part, scene: Scene<'a>) -> Option<Self> {
        let settings = scene.settings;
        // Being unreadable is found out before these are.
        if settings.converters.is_empty()
            || part.audience() == Audience::Caller
            || settings.policy.check_part(part).is_err()
        {
            return None;
        }
        let file = part
            .file()
            .filter(|file| file.data().len() <= settings.limits.max_source_bytes())?;
        let mime_type = part
            .media_type()
            .unwrap_or_else(|| file.mime_type().clone());
        Some(Self {
            converter: settings.converter_for(&mime_type)?,
            file: File::of_type(file.name(), file.data().clone(), mime_type),
        })
    }

    pub(super) fn id(&self) -> AssetId {
        self.file.data().id()
    }

    async fn run(&self, scene: Scene<'_>, grace: &Grace) -> Result<(AssetId, Conversion), Error> {
        let (id, cx) = (self.id(), scene.cx);
        let kept = &self.file.data().forms().conversion;
        let known = lock(kept).clone().filter(|(run, _)| *run == scene.run);
        if let Some(conversion) = known
            .map(|(_, conversion)| conversion)
            .or_else(|| earlier(id, scene.transcript).map(Ok))
        {
            return Ok((id, conversion));
        }
        let own = cx.fork().under(scene.settings);
        // Whatever the converter has left running is no longer wanted once this ends.
        let _stop = own.cancellation().clone().drop_guard();
        let redact = |text: &str| redacted(own.hooks(), text);
        let converting = async { self.converter.convert(&self.file, &own).await };
        let conversion = match grace
            .wait(
                converting,
                scene.settings.limits.converter_timeout(),
                cx.cancellation(),
            )
            .await
        {
            Ok(Ok(mut response)) => {
                response.redact(&redact);
                for_model(&response, self.file.data())
            }
            Ok(Err(error)) => {
                if let Some(stop) = error
                    .source()
                    .downcast_ref::<Error>()
                    .filter(|cause| cause.is_final())
                {
                    return Err(Error::new(stop.kind(), stop.to_string()).into_final());
                }
                tracing::warn!(?error, "a converter failed");
                let message = error.to_string();
                Err(excerpt(
                    redact(&message).unwrap_or(message).trim_end_matches('.'),
                    300,
                ))
            }
            Err(Interruption::Cancelled) => Err("the run was cancelled".to_owned()),
            Err(Interruption::TimedOut(limit)) => Err(format!(
                "it took over {limit:?}, which is the host's `converter_timeout`"
            )),
            Err(Interruption::Panicked(panic)) => {
                tracing::error!(panic, "a converter panicked");
                Err("the converter had an internal error".to_owned())
            }
        };
        *lock(kept) = Some((scene.run, conversion.clone()));
        Ok((id, conversion))
    }
}

fn for_model(response: &ToolResponse, source: &Blob) -> Conversion {
    // Its own source is of no more use than it was, and would keep itself in memory for ever.
    let is_useful = |part: &&Part| {
        part.audience() != Audience::Caller
            && part.labelled_data().is_none_or(|(data, _)| data != source)
            && part.text().is_none_or(|text| !text.trim().is_empty())
    };
    let contents: Vec<Content> = response
        .parts()
        .iter()
        .filter(is_useful)
        .map(|part| part.content().clone())
        .collect();
    Some(contents)
        .filter(|contents| !contents.is_empty())
        .ok_or_else(|| "it gave nothing".to_owned())
}

/// What was made of the same bytes earlier in the conversation, if all of that is still at hand.
fn earlier(id: AssetId, transcript: &Transcript) -> Option<Vec<Content>> {
    let made_of = |holder: Holder<'_>| {
        let index = holder
            .parts()
            .position(|part| part.media_id() == Some(id))?;
        let contents = holder.derived_from(index).map(|part| {
            (part.stored().is_none() && part.text() != Some("")).then(|| part.content().clone())
        });
        contents
            .collect::<Option<Vec<Content>>>()
            .filter(|contents| !contents.is_empty())
    };
    let converted = transcript.marks().derived.keys().rev();
    converted
        .filter_map(|place| transcript.holders_at(place.message).nth(place.result))
        .find_map(made_of)
}
