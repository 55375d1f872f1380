//! The fourth stage: the plan as messages, with a note for all that is left out.

use std::collections::HashMap;

use super::absence::Absence;
use super::pairing::{self, Answer, Step};
use super::plan::{Plan, Text, Verdict};
use super::prepare::{Piece, Prepared};
use super::survey::Survey;
use super::{Setting, notes};
use crate::content::{AssetId, Audience, Blob, Kind, Part};
use crate::model::Placement;
use crate::transcript::{Holder, Message, Prompt, ToolResult};

pub(super) struct Rendered {
    pub messages: Vec<Message>,
    /// The notes that were summed up, by the id that the view gives for them.
    pub listings: HashMap<AssetId, Blob>,
}

enum Block<'a> {
    Text(String),
    Media(Kind, &'a Piece),
}

pub(super) fn render(
    survey: &Survey<'_>,
    media: &[Prepared<'_>],
    plan: &Plan,
    setting: Setting<'_>,
) -> Rendered {
    let mut renderer = Renderer {
        survey,
        media,
        plan,
        setting,
        listings: HashMap::new(),
    };
    let mut steps: Vec<Step> = plan
        .entries_in_view(survey)
        .map(|entry| renderer.step(entry))
        .collect();
    let departed = plan.departed_count(survey);
    if departed > 0 {
        let note = notes::earlier_messages(
            departed,
            plan.start_index(survey),
            survey.summary.as_ref(),
            setting.runtime.has_recall,
        );
        merge_opening(&mut steps, plan.kept.len(), note);
    }
    Rendered {
        messages: pairing::arrange(steps, setting.model),
        listings: renderer.listings,
    }
}

/// Makes one message of the `kept` prompts, the note and a prompt right after it, as some templates want the roles to alternate.
fn merge_opening(steps: &mut Vec<Step>, kept: usize, note: String) {
    let parts_of = |step: &Step| match step {
        Step::User(prompt) => Some(prompt.parts().to_vec()),
        Step::Assistant(_) | Step::Results(_) => None,
    };
    let kept_parts: Vec<Vec<Part>> = steps[..kept].iter().filter_map(parts_of).collect();
    let mut parts = kept_parts.join(&Part::from(notes::LATER_PROMPT));
    parts.push(note.into());
    let following = steps.get(kept).and_then(parts_of);
    let merged = kept + usize::from(following.is_some());
    parts.extend(following.into_iter().flatten());
    steps.splice(..merged, [Step::User(parts.into_iter().collect())]);
}

struct Renderer<'a> {
    survey: &'a Survey<'a>,
    media: &'a [Prepared<'a>],
    plan: &'a Plan,
    setting: Setting<'a>,
    listings: HashMap<AssetId, Blob>,
}

impl<'a> Renderer<'a> {
    fn step(&mut self, entry: usize) -> Step {
        let entry = &self.survey.entries[entry];
        match entry.message {
            Message::User(prompt) => Step::User(self.prompt(prompt, entry.groups.start)),
            Message::Assistant(reply) => {
                Step::Assistant(entry.shortened.as_ref().unwrap_or(reply).clone())
            }
            Message::Results(results) => Step::Results(
                results
                    .iter()
                    .zip(entry.groups.clone())
                    .map(|(result, group)| self.answer(result, group))
                    .collect(),
            ),
        }
    }

    fn goes_unchanged(&self, group: usize) -> bool {
        self.plan.texts[group] == Text::Whole
            && self.survey.groups[group].holder.measured().is_plain
    }

    fn prompt(&mut self, prompt: &Prompt, group: usize) -> Prompt {
        if self.goes_unchanged(group) {
            return prompt.clone();
        }
        let mut parts = Vec::new();
        for block in self.blocks(group) {
            match block {
                Block::Text(text) => parts.push(text.into()),
                Block::Media(_, piece) => push_piece(&mut parts, piece),
            }
        }
        or_note(parts, notes::EMPTY_PROMPT)
    }

    fn answer(&mut self, result: &ToolResult, group: usize) -> Answer {
        if self.goes_unchanged(group) {
            return Answer {
                result: result.clone(),
                moved: Vec::new(),
            };
        }
        let may_hold_pictures = match self.setting.model.placement() {
            Placement::InResult => true,
            Placement::InResultUnlessError => !result.is_error(),
            Placement::AfterResults => false,
        };
        let may_hold_sound = may_hold_pictures && self.setting.model.audio_follows_placement();
        let mut parts = Vec::new();
        let mut moved = Vec::new();
        for block in self.blocks(group) {
            match block {
                Block::Text(text) => parts.push(text.into()),
                Block::Media(Kind::Sound, piece) if may_hold_sound => push_piece(&mut parts, piece),
                Block::Media(kind, piece) if may_hold_pictures && kind != Kind::Sound => {
                    push_piece(&mut parts, piece)
                }
                Block::Media(kind, piece) => {
                    parts.push(notes::moved(kind).into());
                    push_piece(&mut moved, piece);
                }
            }
        }
        let empty = if result
            .response()
            .parts()
            .iter()
            .any(|part| part.audience() == Audience::Caller)
        {
            notes::ALL_FOR_CALLER
        } else if result.is_error() {
            notes::EMPTY_ERROR
        } else {
            notes::EMPTY_RESULT
        };
        Answer {
            result: result.with_response(or_note(parts, empty)),
            moved,
        }
    }

    /// The text, the pictures and the notes of a prompt or a result, in the order of its parts.
    fn blocks(&mut self, group: usize) -> Vec<Block<'a>> {
        let mut blocks: Vec<(usize, Block<'a>)> = Vec::new();
        for (part, text) in self.texts(self.survey.groups[group].holder, self.plan.texts[group]) {
            if !text.trim().is_empty() {
                blocks.push((part, Block::Text(text)));
            }
        }
        let mut notes: Vec<(usize, String)> = Vec::new();
        for index in self.survey.groups[group].media.clone() {
            let prepared = &self.media[index];
            match (self.plan.media[index], &prepared.form) {
                (Verdict::Shown, Ok(rendition)) => {
                    let block = |piece: &'a Piece| match piece {
                        Piece::Text(text) => Block::Text(text.clone()),
                        Piece::Picture(_) => Block::Media(Kind::Image, piece),
                        Piece::File { .. } => Block::Media(prepared.kind, piece),
                    };
                    blocks.extend(
                        rendition
                            .pieces
                            .iter()
                            .map(|piece| (prepared.at.position.part, block(piece))),
                    );
                }
                (Verdict::RepeatOf(first), Ok(rendition)) => {
                    let first_call = self.media[first].at.result.map(ToolResult::call_id);
                    notes.push((
                        index,
                        notes::repeated(
                            prepared.kind,
                            self.setting.shown(rendition.id),
                            first_call,
                        ),
                    ));
                }
                _ => notes.push((index, prepared.note.clone())),
            }
        }
        if notes.len() > notes::MOST_NOTES {
            notes = vec![self.sum_up(&notes)];
        }
        blocks.extend(
            notes
                .into_iter()
                .map(|(index, note)| (self.media[index].at.position.part, Block::Text(note))),
        );
        let holder = self.survey.groups[group].holder;
        blocks.sort_by_cached_key(|(part, _)| holder.lineage(*part));
        blocks.into_iter().map(|(_, block)| block).collect()
    }

    /// What is shown of each passage, by the index of its part.
    fn texts(&self, holder: Holder<'_>, text: Text) -> Vec<(usize, String)> {
        let has_recall = self.setting.runtime.has_recall;
        let total = holder.measured().length;
        match text {
            Text::Whole => holder
                .passages()
                .map(|passage| (passage.part, passage.text.into_owned()))
                .collect(),
            Text::Evicted => vec![(0, notes::evicted_text(holder.text_id(), total, has_recall))],
            Text::Limited(bytes) | Text::Squeezed(bytes) => {
                let excerpt = holder.excerpt(bytes);
                let note = notes::cut(holder.text_id(), &excerpt.gap, total, has_recall);
                let pieces = excerpt.pieces.iter().map(|piece| {
                    let note = if piece.has_gap_start {
                        note.as_str()
                    } else {
                        ""
                    };
                    (
                        piece.part,
                        [&piece.before_gap, note, &piece.after_gap].concat(),
                    )
                });
                pieces.collect()
            }
        }
    }

    /// One note in the place of the first. The others can be recalled as a list.
    fn sum_up(&mut self, notes: &[(usize, String)]) -> (usize, String) {
        let lines: Vec<&str> = notes.iter().map(|(_, note)| note.as_str()).collect();
        let listing = Blob::from(lines.join("\n"));
        let first = notes[0].0;
        let reason = match (self.plan.media[first], &self.media[first].form) {
            (Verdict::RepeatOf(_), _) => notes::same_in_view(self.media[first].kind),
            (_, Err(absence)) => absence.reason(),
            (_, Ok(_)) => Absence::Evicted.reason(),
        };
        let are_images = notes
            .iter()
            .all(|(index, _)| self.media[*index].kind == Kind::Image);
        let note = notes::summed_up(
            notes.len(),
            if are_images { "images" } else { "files" },
            &reason,
            listing.id(),
            self.setting.runtime.has_recall,
        );
        self.listings.insert(listing.id(), listing);
        (first, note)
    }
}

fn push_piece(parts: &mut Vec<Part>, piece: &Piece) {
    match piece {
        Piece::Text(text) => parts.push(text.into()),
        Piece::Picture(picture) => {
            parts.extend(picture.label.as_ref().map(Part::from));
            parts.push(picture.sent.image.clone().into());
        }
        Piece::File { label, content } => parts.extend([Part::from(label), content.clone().into()]),
    }
}

/// Providers refuse empty content.
fn or_note<T: FromIterator<Part>>(mut parts: Vec<Part>, note: &str) -> T {
    if parts.is_empty() {
        parts.push(note.into());
    }
    parts.into_iter().collect()
}
