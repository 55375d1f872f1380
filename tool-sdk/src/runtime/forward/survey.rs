//! The first stage: what is there. It reads no pixels, and nothing that has left the view for good.

use std::ops::Range;

use super::Setting;
use super::absence::Absence;
use super::screen::screen;
use super::shorten::shortened;
use crate::content::{Blob, Image, Kind};
use crate::text::floor_boundary;
use crate::transcript::{Holder, Located, Message, Position, Reply, Summary, ViewStart};

pub(super) struct Survey<'a> {
    pub messages: &'a [Message],
    /// The prompts that stay from before `start`, and then every message from `start` on.
    pub entries: Vec<Entry<'a>>,
    pub groups: Vec<Group<'a>>,
    /// The index of the message where the transcript's own mark starts the view; 0 without one.
    pub start: usize,
    /// Of the messages that have left.
    pub summary: Option<Summary>,
}

pub(super) struct Entry<'a> {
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
    /// Of its first part.
    pub position: Position,
    pub media: Range<usize>,
}

/// A part that is or was media.
pub(super) struct Found<'a> {
    pub at: Located<'a>,
    pub group: usize,
    pub kind: Kind,
    /// The original, unless the model cannot have it whatever the budget.
    pub original: Result<Original, Absence>,
    /// What the provider said when it refused its pictures.
    pub rejection: Option<String>,
}

pub(super) enum Original {
    Image(Image),
    Pdf(Blob),
    Sound(Blob),
}

impl Original {
    pub(super) fn data(&self) -> &Blob {
        match self {
            Self::Image(image) => image.data(),
            Self::Pdf(data) | Self::Sound(data) => data,
        }
    }
}

pub(super) fn survey<'a>(
    messages: &'a [Message],
    setting: Setting<'_>,
) -> (Survey<'a>, Vec<Found<'a>>) {
    let marked = recorded_start(messages, setting);
    let start = marked.map_or(0, |(index, _)| index);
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
        summary: summary(marked, setting),
    };
    let mut found = Vec::new();
    for index in kept.into_iter().chain(start..messages.len()) {
        let first_group = survey.groups.len();
        for (result, holder) in messages[index].holders().enumerate() {
            let position = Position {
                message: index,
                result,
                part: 0,
            };
            let first_media = found.len();
            for (number, part) in holder.parts().iter().enumerate() {
                let Some(media) = part.media() else { continue };
                found.push(Found {
                    at: Located {
                        position: Position {
                            part: number,
                            ..position
                        },
                        result: holder.result(),
                        part,
                    },
                    group: survey.groups.len(),
                    kind: part.kind(),
                    rejection: None,
                    original: screen(part, media, setting),
                });
            }
            survey.groups.push(Group {
                holder,
                position,
                media: first_media..found.len(),
            });
        }
        survey.entries.push(Entry {
            index,
            message: &messages[index],
            groups: first_group..survey.groups.len(),
            shortened: match &messages[index] {
                Message::Assistant(reply) => shortened(reply, setting.budget.room),
                Message::User(_) | Message::Results(_) => None,
            },
        });
    }
    (survey, found)
}

/// The latest mark that holds in this window. A wrapping runtime may have passed on nothing before it.
fn recorded_start<'a>(
    messages: &'a [Message],
    setting: Setting<'_>,
) -> Option<(usize, &'a ViewStart)> {
    messages
        .iter()
        .enumerate()
        .skip(1)
        .rev()
        .find_map(|(index, message)| {
            let mark = message.view_start()?;
            setting
                .budget
                .window
                .heeds(mark.made_in)
                .then_some((index, mark))
        })
}

fn summary(marked: Option<(usize, &ViewStart)>, setting: Setting<'_>) -> Option<Summary> {
    let recorded = || {
        let (index, mark) = marked?;
        Some(Summary {
            text: mark.summary.clone()?,
            covers: index.saturating_sub(mark.unsummarised),
        })
    };
    let newer = setting.cx.brief().and_then(|brief| brief.summary.clone());
    let mut summary = newer.or_else(recorded)?;
    let end = floor_boundary(&summary.text, setting.budget.summary_bytes());
    if end < summary.text.len() {
        summary.text = summary.text[..end].into();
    }
    Some(summary)
}
