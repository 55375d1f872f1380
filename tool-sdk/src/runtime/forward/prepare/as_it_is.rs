//! A sound or a video goes as it is or not at all.

use super::rendition::Rendition;
use crate::content::{Blob, Content, Kind, Length, sniff};
use crate::model::{other_load, sound_load};
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::notes;
use crate::runtime::forward::scene::Scene;
use crate::runtime::forward::screen::unsupported;
use crate::runtime::forward::survey::Found;
use crate::transcript::Excess;

/// For a sound of a type that the model hears.
pub(super) fn sound(
    found: &Found<'_>,
    data: &Blob,
    scene: Scene<'_>,
) -> Result<Rendition, Absence> {
    let damaged = || {
        Absence::Unreadable(
            "the file is damaged or cut off, or is not what its label says".to_owned(),
        )
    };
    let mime_type = sniff::audio(data).ok_or_else(damaged)?;
    match (data.length(), scene.model.max_audio_seconds()) {
        (Length::Damaged, _) => return Err(damaged()),
        (Length::Known(length), Some(most)) if length.as_secs() > most.into() => {
            return Err(Absence::TooMuch(Excess::Length(most)));
        }
        _ => {}
    }
    let load = sound_load(data);
    if !load.fits(scene.budget.room_for_sound) {
        return Err(Absence::TooMuch(Excess::Size));
    }
    let label = notes::file_label(
        Kind::Sound,
        scene.shown_id(data.id()),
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

/// For a file of another kind that nothing was made of.
pub(super) fn other(found: &Found<'_>, scene: Scene<'_>) -> Result<Rendition, Absence> {
    let file = found
        .at
        .part
        .file()
        .filter(|file| scene.model.takes(file.mime_type()));
    let file = file.ok_or_else(|| unsupported(found.at.part, scene))?;
    let (data, load) = (file.data().clone(), other_load(file.data()));
    if !load.fits(scene.budget.room_for_sound) {
        return Err(Absence::TooMuch(Excess::Size));
    }
    let label = notes::file_label(Kind::Other, scene.shown_id(data.id()), &file.summary());
    Ok(Rendition::of_file(&data, label, file.into(), load))
}
