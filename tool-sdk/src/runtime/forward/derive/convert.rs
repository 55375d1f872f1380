//! Has the host's converters work on the files that the model cannot take.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::content::{
    AssetId, Audience, Blob, Content, Conversion, Kind, MimeType, Part, ToolResponse,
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

/// Returns what is new. Media that was converted earlier, or that cannot be, gets its note here.
/// The error is that of a hook around a converter's request.
pub(in crate::runtime::forward) async fn convert(
    survey: &Survey<'_>,
    media: &mut [Prepared<'_>],
    scene: Scene<'_>,
) -> Result<Vec<(Position, Vec<Content>)>, Error> {
    // An older file would only be converted to leave the view at once.
    let newest = media
        .len()
        .saturating_sub(scene.settings.limits.max_images_in_view());
    let last_reply = scene
        .transcript
        .iter()
        .rposition(|message| matches!(message, Message::Assistant(_)));
    let mut wanted: Vec<(usize, FileToConvert<'_>)> = Vec::new();
    for (index, prepared) in media
        .iter_mut()
        .enumerate()
        .filter(|(_, prepared)| is_in_need(prepared))
    {
        let (holder, position) = (survey.groups[prepared.group].holder, prepared.at.position);
        if holder.derived_from(position.part).next().is_some() {
            prepared.leave_out(Absence::Converted, scene);
        } else if (index >= newest || Some(position.place.message) > last_reply)
            && !scene.transcript.marks().file(position).has_left_view
            && holder.lineage(position.part).len() < LONGEST_LINEAGE
        {
            wanted.extend(FileToConvert::new(prepared.at.part, scene).map(|job| (index, job)));
        }
    }

    let grace = Grace::default();
    let mut ids = HashSet::new();
    let distinct = wanted
        .iter()
        .map(|(_, job)| job)
        .filter(|job| ids.insert(job.data.id()));
    let jobs: Vec<_> = distinct.map(|job| job.run(scene, &grace)).collect();
    let done: HashMap<AssetId, Conversion> = stream::iter(jobs)
        .buffer_unordered(CONVERSIONS_AT_ONCE)
        .try_collect()
        .await?;

    let mut derived = Vec::new();
    for (index, job) in wanted {
        let prepared = &mut media[index];
        match done[&job.data.id()].clone() {
            Ok(contents) => derived.push((prepared.at.position, contents)),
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

struct FileToConvert<'a> {
    data: Blob,
    mime_type: MimeType,
    converter: &'a dyn Converter,
}

impl<'a> FileToConvert<'a> {
    fn new(part: &Part, scene: Scene<'a>) -> Option<Self> {
        let settings = scene.settings;
        let data = part
            .media_data()
            .filter(|data| data.len() <= settings.limits.max_source_bytes())?;
        // Being unreadable is found out before these are.
        if part.audience() == Audience::Caller || settings.policy.check_part(part).is_err() {
            return None;
        }
        let mime_type = part.media_type()?;
        let accepts = |converter: &&dyn Converter| {
            catch_unwind(AssertUnwindSafe(|| converter.accepts(&mime_type))).unwrap_or(false)
        };
        let converter = settings
            .converters
            .iter()
            .map(|converter| &**converter)
            .find(accepts)?;
        Some(Self {
            data: data.clone(),
            mime_type,
            converter,
        })
    }

    async fn run(&self, scene: Scene<'_>, grace: &Grace) -> Result<(AssetId, Conversion), Error> {
        let (id, cx) = (self.data.id(), scene.cx);
        let kept = &self.data.forms().conversion;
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
        let converting = async {
            self.converter
                .convert(&self.data, &self.mime_type, &own)
                .await
        };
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
                for_model(&response, &self.data)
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
            && part.media_data() != Some(source)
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
