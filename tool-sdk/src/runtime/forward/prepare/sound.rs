//! A sound goes as it is or not at all.

use super::Rendition;
use crate::content::{Blob, Content, Kind, Length, sniff};
use crate::model::sound_load;
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::screen::{TOO_LARGE, too_long};
use crate::runtime::forward::survey::Found;
use crate::runtime::forward::{Setting, notes};

/// For a sound of a type that the model hears.
pub(super) fn rendition(
    found: &Found<'_>,
    data: &Blob,
    setting: Setting<'_>,
) -> Result<Rendition, Absence> {
    let damaged = || {
        Absence::Unreadable(
            "the file is damaged or cut off, or is not what its label says".to_owned(),
        )
    };
    let mime_type = sniff::audio(data).ok_or_else(damaged)?;
    match (data.length(), setting.model.max_audio_seconds()) {
        (Length::Damaged, _) => return Err(damaged()),
        (Length::Known(length), Some(most)) if length.as_secs() > most.into() => {
            return Err(Absence::Unsupported(too_long(most)));
        }
        _ => {}
    }
    let load = sound_load(data);
    if !load.fits(setting.budget.room_for_images()) {
        return Err(Absence::Unsupported(TOO_LARGE.to_owned()));
    }
    let label = notes::file_label(
        Kind::Sound,
        setting.shown(data.id()),
        &found.at.part.media_summary(),
    );
    Ok(Rendition::of_file(
        data,
        label,
        Content::Audio {
            data: data.clone(),
            mime_type,
        },
        load,
    ))
}
