//! Every rule about one piece of media that needs neither its content nor a budget.

use super::absence::Absence;
use super::scene::Scene;
use crate::content::{Audience, Blob, Image, Kind, Media, MimeType, Outcome, Part, mime};
use crate::media::check_size;
use crate::transcript::{Excess, FileMark, Seen};

pub(super) enum Original {
    Image(Image),
    Pdf(Blob),
    Sound(Blob),
    Other(Blob),
}

impl Original {
    pub(super) fn data(&self) -> &Blob {
        match self {
            Self::Image(image) => image.data(),
            Self::Pdf(data) | Self::Sound(data) | Self::Other(data) => data,
        }
    }
}

/// A picture that the model can decode and we cannot goes like any other file that it takes.
pub(super) fn treated_as(part: &Part, scene: Scene<'_>) -> Kind {
    let is_passed_on = |mime_type: MimeType| {
        let is_beyond_us =
            mime_type == "image/avif" || (mime_type == "image/heic" && !cfg!(feature = "heic"));
        is_beyond_us && scene.model.takes(&mime_type)
    };
    let may_take_it = scene.model.vision() && !scene.model.file_types().is_empty();
    match part.kind() {
        Kind::Image if may_take_it && part.media_type().is_some_and(is_passed_on) => Kind::Other,
        kind => kind,
    }
}

pub(super) fn screen(
    part: &Part,
    media: Media<'_>,
    mark: &FileMark,
    scene: Scene<'_>,
) -> Result<Original, Absence> {
    let kind = treated_as(part, scene);
    let original = match media {
        Media::Refused(cause) => return Err(Absence::Missing(cause.to_owned())),
        _ if scene.is_outline && part.audience() != Audience::Caller => {
            return Err(Absence::Evicted);
        }
        Media::Live(data) if kind == Kind::Image => Some(Original::Image(
            scene.settings.admit(data).map_err(Absence::Unreadable)?,
        )),
        Media::Live(data) if kind == Kind::Pdf => Some(Original::Pdf(data.clone())),
        Media::Live(data) if kind == Kind::Sound => Some(Original::Sound(data.clone())),
        Media::Live(data) => Some(Original::Other(data.clone())),
        Media::Stored(_) => None,
    };
    // An earlier failure stands, so that the note for it does not change. A passing one stands for its run only.
    let has_left = mark.has_left_view || matches!(media, Media::Stored(_));
    let earlier = mark
        .seen
        .as_ref()
        .filter(|seen| has_left || seen.target == Some(scene.budget.target));
    if let Some(seen) = earlier {
        // A PDF that could not be read may be readable by a build with the feature, or with other limits.
        if seen.is_unreadable_for_good() && (has_left || kind == Kind::Image) {
            return Err(Absence::Unreadable(seen.reason.clone()));
        }
        if seen.failed_in == Some(scene.run) {
            return Err(Absence::Postponed(seen.reason.clone()));
        }
    }
    scene
        .settings
        .policy
        .check_part(part)
        .map_err(Absence::TypeNotAllowed)?;
    if part.audience() == Audience::Caller {
        return Err(Absence::ForCaller);
    }
    if let Media::Live(data) = media {
        check_size(data, scene.settings.limits.max_source_bytes()).map_err(Absence::Unreadable)?;
    }
    check_kind(part, kind, scene)?;
    if !has_left {
        return original.ok_or(Absence::Evicted);
    }
    let was_unsupported =
        earlier.is_some_and(|seen| seen.outcome == Outcome::Withheld && seen.excess.is_none());
    if kind == Kind::Other && was_unsupported {
        return Err(unsupported(part, scene));
    }
    // A sound that was too much for this model was not evicted, and its note stays as it was.
    Err(earlier
        .and_then(|seen| standing_excess(seen, scene))
        .map_or(Absence::Evicted, Absence::TooMuch))
}

/// The limit that a sound has passed, if this model has it too.
fn standing_excess(seen: &Seen, scene: Scene<'_>) -> Option<Excess> {
    seen.excess.filter(|excess| match *excess {
        Excess::Size => seen.target == Some(scene.budget.target),
        Excess::Length(most) => scene.model.max_audio_seconds() == Some(most),
    })
}

fn check_kind(part: &Part, kind: Kind, scene: Scene<'_>) -> Result<(), Absence> {
    let model = scene.model;
    let cause = match kind {
        Kind::Image if !model.vision() => return Err(Absence::NoVision),
        Kind::Image | Kind::Pdf | Kind::Other => return Ok(()),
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

/// For a file that neither the model nor our readers take.
pub(super) fn unsupported(part: &Part, scene: Scene<'_>) -> Absence {
    let mime_type = part.media_type().unwrap_or(mime::UNKNOWN.into());
    let mut cause = if mime_type.is_text() || mime_type == mime::UNKNOWN {
        "it is neither of a known format nor text in an encoding that can be told".to_owned()
    } else {
        "this model cannot read that kind of file".to_owned()
    };
    if scene.settings.converter_for(&mime_type).is_none() {
        cause += ", and the host has no converter for it";
    }
    Absence::Unsupported(cause)
}
