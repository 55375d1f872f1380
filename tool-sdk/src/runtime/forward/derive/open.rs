//! Opens the files that are neither pictures nor sounds: through a converter that accepts them, or else with our own readers.

use std::sync::Arc;

use super::Derivation;
use super::convert::{self, FileToConvert, Recency};
use super::glimpse::Glimpse;
use crate::content::{Audience, Content, File, Kind, Outcome, Part, Unusable};
use crate::error::Error;
use crate::media::reader::{self, Format, Shape};
use crate::runtime::forward::absence::Absence;
use crate::runtime::forward::notes;
use crate::runtime::forward::scene::Scene;
use crate::runtime::forward::survey::{Found, Group, Survey};
use crate::runtime::reading;
use crate::sync::{Grace, blocking};
use crate::transcript::{FileMark, Holder, Located, Seen};

/// An e-mail, one that it forwards, and so on.
const DEEPEST_NESTING: usize = 4;
/// With this many parts made for one prompt or result, the files among them stay closed.
const MOST_DERIVED_PARTS: usize = 500;
/// However many files share a result, each gets this much.
const LEAST_ROOM: usize = 1_500;

/// A file that nothing has been made of yet.
struct Unopened<'a> {
    at: Located<'a>,
    file: File,
    /// Its index among the media. A file that counts as text has none.
    media: Option<usize>,
    /// Why its converter has failed.
    failure: Option<String>,
}

/// Returns what is new. A file that was opened earlier, or that cannot be, gets its absence in `found`.
pub(in crate::runtime::forward) async fn open(
    survey: &Survey<'_>,
    found: &mut [Found<'_>],
    scene: Scene<'_>,
) -> Result<Vec<Derivation>, Error> {
    let mut made = Vec::new();
    for group in &survey.groups {
        let files = unopened(group, found, scene);
        if files.is_empty() {
            continue;
        }
        let recency = Recency::among(found.len(), scene);
        let rest = Box::pin(convert_claimed(
            files,
            group.holder,
            &recency,
            &mut made,
            scene,
        ))
        .await?;
        Box::pin(read_all(rest, group.holder, found, &mut made, scene)).await;
    }
    Ok(made)
}

fn unopened<'a>(group: &Group<'a>, found: &mut [Found<'_>], scene: Scene<'_>) -> Vec<Unopened<'a>> {
    let (holder, mut media) = (group.holder, group.media.clone());
    let mut files = Vec::new();
    for at in holder.located() {
        let index = at.part.is_media().then(|| media.next()).flatten();
        let is_candidate = match index {
            Some(index) => matches!(found[index].kind, Kind::Pdf | Kind::Other),
            None => {
                at.part.holds_text_file()
                    && at.part.audience() != Audience::Caller
                    && group.cap.is_none()
            }
        };
        if !is_candidate {
            continue;
        }
        match (holder.derived_from(at.position.part).next(), index) {
            (Some(first), Some(index)) => note_as_opened(&mut found[index], first),
            (Some(_), None) => {}
            (None, Some(index)) if found[index].original.is_err() => {}
            (None, _) if scene.is_outline => {}
            (None, _) => files.extend(at.part.file().map(|file| Unopened {
                at,
                file,
                media: index,
                failure: None,
            })),
        }
    }
    files
}

/// `first` is the first part that was made of the file. It is blank if the conversation's files have been deleted.
fn note_as_opened(found: &mut Found<'_>, first: &Part) {
    if first.text() == Some("") || matches!(found.original, Err(Absence::TypeNotAllowed(_))) {
        return;
    }
    let was_read = |seen: &&Seen| found.kind == Kind::Other && seen.is_of_reading();
    found.original = Err(match found.mark.seen.as_ref().filter(was_read) {
        Some(seen) => Absence::Read(seen.outcome, seen.reason.clone()),
        None => Absence::Converted,
    });
}

/// Gives back the files that no converter has made anything of.
async fn convert_claimed<'a>(
    files: Vec<Unopened<'a>>,
    holder: Holder<'_>,
    recency: &Recency,
    made: &mut Vec<Derivation>,
    scene: Scene<'_>,
) -> Result<Vec<Unopened<'a>>, Error> {
    let job_for = |file: &Unopened<'_>| {
        let job = FileToConvert::new(file.at.part, scene)?;
        let lineage = holder.lineage(file.at.position.part);
        let source = lineage
            .iter()
            .rev()
            .nth(1)
            .and_then(|index| holder.parts().nth(*index)?.file_info());
        let maker = source.and_then(|source| scene.settings.converter_for(source.mime_type()));
        let is_its_own_work = maker.is_some_and(|maker| Arc::ptr_eq(maker, job.converter));
        let is_recent = file
            .media
            .is_none_or(|index| recency.includes(index, file.at.position));
        (is_recent && !is_its_own_work && lineage.len() <= DEEPEST_NESTING).then_some(job)
    };
    let jobs: Vec<Option<FileToConvert<'_>>> = files.iter().map(job_for).collect();
    let done = convert::run_all(jobs.iter().flatten().collect(), scene).await?;
    let mut rest = Vec::new();
    for (file, job) in files.into_iter().zip(jobs) {
        match job.map(|job| done[&job.id()].clone()) {
            Some(Ok(mut contents)) => {
                // Media has a note that says this.
                if file.media.is_none() {
                    let id = scene.shown_id(file.file.data().id());
                    contents.insert(
                        0,
                        notes::converted(Kind::Other, id, &file.file.summary()).into(),
                    );
                }
                made.push(Derivation::new(file.at.position, contents));
            }
            outcome => rest.push(Unopened {
                failure: outcome.and_then(Result::err),
                ..file
            }),
        }
    }
    Ok(rest)
}

/// The files of one prompt or result share its room for text. The smallest go first, and leave the rest to the others.
async fn read_all(
    files: Vec<Unopened<'_>>,
    holder: Holder<'_>,
    found: &mut [Found<'_>],
    made: &mut Vec<Derivation>,
    scene: Scene<'_>,
) {
    let room = scene.budget.comfortable_text_bytes();
    let with_format = files
        .into_iter()
        .filter_map(|file| Some((format_to_read(&file, room, scene)?, file)));
    let mut files: Vec<(Format, Unopened<'_>)> = with_format.collect();
    files.sort_by_key(|(_, file)| file.file.data().len());
    let inline = files.iter().filter(|(_, file)| file.media.is_none());
    let replaced: usize = inline.map(|(_, file)| file.file.data().len()).sum();
    let mut left = room.saturating_sub(holder.measured().length.saturating_sub(replaced));
    let (count, grace, mut parts) = (files.len(), Grace::default(), holder.derived_parts().len());
    for (done, (format, file)) in files.into_iter().enumerate() {
        let depth = holder.lineage(file.at.position.part).len();
        let outcome = if depth > DEEPEST_NESTING || (depth > 1 && parts > MOST_DERIVED_PARTS) {
            Err(Unusable::Passing(
                "it lies too deep in other files, or among too many".to_owned(),
            ))
        } else {
            let share = (left / (count - done)).max(LEAST_ROOM.min(room));
            scene
                .unless_cancelled(read(&file, format, share, scene), &grace)
                .await
                .and_then(|outcome| outcome)
        };
        match (outcome, file.media) {
            (Ok(derivation), _) => {
                let text_bytes = |content: &Content| {
                    if let Content::Text(text) = content {
                        text.len()
                    } else {
                        0
                    }
                };
                left = left.saturating_sub(derivation.contents.iter().map(text_bytes).sum());
                parts += derivation.contents.len();
                made.push(derivation);
            }
            (Err(cause), Some(index)) => found[index].original = Err(cause.into()),
            // It goes as the text that it is.
            (Err(_), None) => {}
        }
    }
}

/// `None` for a file that goes as it is, or that we cannot read.
fn format_to_read(file: &Unopened<'_>, room: usize, scene: Scene<'_>) -> Option<Format> {
    let format = Format::of(&file.file)?;
    let goes_as_it_is = match file.media {
        Some(_) => scene.model.takes(file.file.mime_type()) && !scene.is_refused(&file.file),
        None => {
            matches!(format, Format::Text | Format::Html)
                && file.file.data().len() <= room
                && file.failure.is_none()
        }
    };
    (!goes_as_it_is).then_some(format)
}

async fn read(
    unopened: &Unopened<'_>,
    format: Format,
    room: usize,
    scene: Scene<'_>,
) -> Result<Derivation, Unusable> {
    let (file, limits) = (unopened.file.clone(), &scene.settings.limits);
    let extract = reading::read(&file, format, scene.settings, scene.cx).await?;
    let data = file.data().clone();
    let mut glimpse = Glimpse {
        id: scene.shown_id(blocking(move || data.id()).await),
        file,
        room,
        most_files: limits.max_document_pages(),
        recall: scene.recall,
        remarks: Vec::from_iter(
            unopened
                .failure
                .iter()
                .map(|cause| format!("Converting it failed: {cause}.")),
        ),
    };
    let mut readable = None;
    if format == Format::Html && !glimpse.has_room_for(&extract) {
        match reader::readable_text(
            glimpse.file.data().id(),
            extract.clone(),
            scene.settings.document_bounds(),
        )
        .await
        {
            Ok(text) if !text.trim().is_empty() => readable = Some(redacted_anew(text, scene)),
            Ok(_) => glimpse
                .remarks
                .push("This is its HTML, as it shows no text without its scripts.".to_owned()),
            Err(cause) => glimpse
                .remarks
                .push(format!("This is its HTML, as {cause}.")),
        }
    }
    let shape = extract.shape;
    let (contents, outcome, reason) = match readable {
        Some(text) => (
            glimpse.of_web_page(text),
            Outcome::Fitted,
            "its readable text",
        ),
        None => match blocking(move || glimpse.of(&extract)).await {
            (contents, true) if shape == Shape::Text => (contents, Outcome::Unchanged, ""),
            (contents, true) => (contents, Outcome::Fitted, "all that was read out of it"),
            (contents, false) => (contents, Outcome::Cut, "only some of its text is shown"),
        },
    };
    let mark = FileMark {
        seen: Some(Seen::of_reading(outcome, reason)),
        has_left_view: true,
    };
    Ok(Derivation {
        source: unopened.at.position,
        contents,
        mark: unopened.media.map(|_| mark),
    })
}

/// The hooks have seen the HTML, in which tags may have hidden a secret from them.
fn redacted_anew(markdown: String, scene: Scene<'_>) -> String {
    let markdown = scene.redacted(&markdown).unwrap_or(markdown);
    reader::redacted_under_escapes(&markdown, &|text| scene.redacted(text))
}
