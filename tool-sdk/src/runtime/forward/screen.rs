//! Every rule about one piece of media that needs neither its content nor a budget.

use super::Setting;
use super::absence::Absence;
use super::survey::Original;
use crate::content::{Audience, Kind, Media, Part, Seen};
use crate::media::check_size;

pub(super) const TOO_LARGE: &str = "it is too large for one request to this model";

pub(super) fn too_long(most_seconds: u32) -> String {
    format!("this model hears at most {most_seconds} s at once")
}

pub(super) fn screen(
    part: &Part,
    media: Media<'_>,
    setting: Setting<'_>,
) -> Result<Original, Absence> {
    let (record, kind) = (part.record(), part.kind());
    let original = match media {
        Media::Refused(cause) => return Err(Absence::Missing(cause.to_owned())),
        Media::Live(data) if kind == Kind::Image => Some(Original::Image(
            setting.runtime.admit(data).map_err(Absence::Unreadable)?,
        )),
        Media::Live(data) if kind == Kind::Pdf => Some(Original::Pdf(data.clone())),
        Media::Live(data) if kind == Kind::Sound => Some(Original::Sound(data.clone())),
        Media::Live(_) | Media::Stored(_) => None,
    };
    // An earlier failure stands, so that the note for it does not change. A passing one stands for its run only.
    let is_stored = matches!(media, Media::Stored(_));
    let earlier = record
        .seen
        .as_ref()
        .filter(|seen| is_stored || seen.target == Some(setting.budget.target));
    if let Some(seen) = earlier {
        // A PDF that could not be read may be readable by a build with the feature, or with other limits.
        if seen.is_unreadable_for_good() && (is_stored || kind == Kind::Image) {
            return Err(Absence::Unreadable(seen.reason.clone()));
        }
        if seen.failed_in == Some(setting.cx.id()) {
            return Err(Absence::Postponed(seen.reason.clone()));
        }
    }
    setting
        .runtime
        .policy
        .check_part(part)
        .map_err(Absence::TypeNotAllowed)?;
    if part.audience() == Audience::Caller {
        return Err(Absence::ForCaller);
    }
    if let Media::Live(data) = media {
        check_size(data, setting.runtime.limits.max_source_bytes()).map_err(Absence::Unreadable)?;
    }
    check_kind(part, kind, setting)?;
    if let Some(rejection) = record.rejection.as_ref().filter(|_| kind != Kind::Pdf) {
        return Err(Absence::Rejected(rejection.message.clone()));
    }
    // A sound that was too long for this model is not evicted by leaving memory.
    if let Some(seen) =
        earlier.filter(|seen| is_stored && kind == Kind::Sound && is_still_too_much(seen, setting))
    {
        return Err(Absence::Unsupported(seen.reason.clone()));
    }
    original
        .filter(|_| !record.has_left_view)
        .ok_or(Absence::Evicted)
}

/// Whether a sound was withheld for a limit that this model has too.
fn is_still_too_much(seen: &Seen, setting: Setting<'_>) -> bool {
    if seen.reason == TOO_LARGE {
        return seen.target == Some(setting.budget.target);
    }
    let most_seconds = setting.model.max_audio_seconds();
    most_seconds.is_some_and(|most| seen.reason == too_long(most))
}

fn check_kind(part: &Part, kind: Kind, setting: Setting<'_>) -> Result<(), Absence> {
    let model = setting.model;
    let cause = match kind {
        Kind::Image if !model.vision() => return Err(Absence::NoVision),
        Kind::Image | Kind::Pdf => return Ok(()),
        Kind::Other => "this model cannot read that kind of file".to_owned(),
        Kind::Sound if !model.audio() => "this model cannot hear sound".to_owned(),
        Kind::Sound
            if part
                .media_type()
                .is_some_and(|mime_type| model.hears(&mime_type)) =>
        {
            return Ok(());
        }
        Kind::Sound => {
            let heard: Vec<&str> = model
                .audio_types()
                .iter()
                .map(|heard| heard.extension())
                .collect();
            format!(
                "this model does not hear that format (it hears: {})",
                heard.join(", ")
            )
        }
    };
    Err(Absence::Unsupported(cause))
}
