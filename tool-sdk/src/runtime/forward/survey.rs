//! The first stage: what is there. It reads no pixels, and nothing that has left the view for good.

use std::ops::Range;

use super::absence::Absence;
use super::scene::Scene;
use super::screen::{Original, screen, treated_as};
use super::shorten::shortened;
use crate::content::Kind;
use crate::text::floor_boundary;
use crate::transcript::{FileMark, Holder, Located, Message, Reply, Summary, TextCap};

pub(super) struct Survey<'a> {
    pub messages: &'a [Message],
    /// The prompts that stay from before `start`, and then every message from `start` on.
    pub entries: Vec<Surveyed<'a>>,
    pub groups: Vec<Group<'a>>,
    /// The index of the message where the transcript's own mark starts the view; 0 without one.
    pub start: usize,
    /// Of the messages that have left.
    pub summary: Option<Summary>,
}

pub(super) struct Surveyed<'a> {
    /// Its place in `messages`.
    pub index: usize,
    pub message: &'a Message,
    pub groups: Range<usize>,
    /// What stands for a reply that is too large to go as it is.
    pub shortened: Option<Reply>,
}

/// A prompt or one result.
pub(super) struct Group<'a> {
    pub holder: Holder<'a>,
    /// What an earlier view has held its text to.
    pub cap: Option<TextCap>,
    pub media: Range<usize>,
}

/// A part that is or was media.
pub(super) struct Found<'a> {
    pub at: Located<'a>,
    pub mark: &'a FileMark,
    pub group: usize,
    pub kind: Kind,
    /// The original, unless the model cannot have it whatever the budget.
    pub original: Result<Original, Absence>,
    /// What the provider said when it refused its pictures.
    pub rejection: Option<String>,
}

pub(super) fn survey<'a>(scene: Scene<'a>) -> (Survey<'a>, Vec<Found<'a>>) {
    let (transcript, window) = (scene.transcript, scene.budget.window);
    let (messages, marks): (&[Message], _) = (transcript, transcript.marks());
    // The latest mark that holds in this window.
    let marked = marks
        .starts
        .range(1..)
        .rfind(|(_, mark)| window.heeds(mark.made_in));
    let start = marked.map_or(0, |(index, _)| *index);
    let mut kept = Vec::new();
    if let Some((_, mark)) = marked {
        if messages[0].is_from_user() {
            kept.push(0);
        }
        if mark.keeps_prompt {
            kept.extend(
                messages[..start]
                    .iter()
                    .rposition(Message::is_from_user)
                    .filter(|index| *index > 0),
            );
        }
    }

    let mut survey = Survey {
        messages,
        entries: Vec::with_capacity(messages.len() - start + kept.len()),
        groups: Vec::new(),
        start,
        summary: summary(scene),
    };
    let mut found = Vec::new();
    for index in kept.into_iter().chain(start..messages.len()) {
        let first_group = survey.groups.len();
        for holder in transcript.holders_at(index) {
            let first_media = found.len();
            for at in holder.located() {
                let Some(media) = at.part.media() else {
                    continue;
                };
                let mark = marks.file(at.position);
                found.push(Found {
                    at,
                    mark,
                    group: survey.groups.len(),
                    kind: treated_as(at.part, scene),
                    rejection: None,
                    original: screen(at.part, media, mark, scene),
                });
            }
            survey.groups.push(Group {
                holder,
                cap: marks.text_cap(holder.place, window),
                media: first_media..found.len(),
            });
        }
        survey.entries.push(Surveyed {
            index,
            message: &messages[index],
            groups: first_group..survey.groups.len(),
            shortened: match &messages[index] {
                Message::Assistant(reply) => shortened(reply, scene.budget.room),
                Message::User(_) | Message::Results(_) => None,
            },
        });
    }
    (survey, found)
}

fn summary(scene: Scene<'_>) -> Option<Summary> {
    let mut summary = scene.transcript.summaries().last()?.clone();
    let end = floor_boundary(&summary.text, scene.budget.summary_bytes());
    if end < summary.text.len() {
        summary.text = summary.text[..end].into();
    }
    Some(summary)
}
