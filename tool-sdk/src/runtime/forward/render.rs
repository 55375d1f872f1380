//! The fourth stage: the plan as messages, with a note for all that is left out.

use super::absence::Absence;
use super::notes;
use super::offered::{Offered, OfferedFile, OfferedText, Offers};
use super::pairing::{self, PairedResult, Unplaced};
use super::plan::{Plan, Text, Verdict};
use super::prepare::{Portion, Prepared};
use super::scene::Scene;
use super::survey::Survey;
use crate::content::{Audience, Blob, Kind, Part};
use crate::model::Placement;
use crate::transcript::{Holder, Message, Place, Prompt, ToolResult};

pub(super) struct Rendered {
    pub messages: Vec<Message>,
    /// The notes that were summed up.
    pub listings: Vec<Blob>,
    pub offers: Offers,
}

enum Element<'a> {
    Text(String),
    Media(Kind, &'a Portion),
}

pub(super) fn render(
    survey: &Survey<'_>,
    media: &[Prepared<'_>],
    plan: &Plan,
    scene: Scene<'_>,
) -> Rendered {
    let mut renderer = Renderer {
        survey,
        media,
        plan,
        scene,
        listings: Vec::new(),
        offers: Offers::default(),
        has_explained_eviction: false,
    };
    let mut steps: Vec<Unplaced> = plan
        .entries_in_view(survey)
        .map(|entry| renderer.step(entry))
        .collect();
    let departed = plan.departed_count(survey);
    if departed > 0 {
        let note = notes::earlier_messages(
            departed,
            plan.start_index(survey),
            survey.summary.as_ref(),
            scene.recall,
        );
        merge_opening(&mut steps, plan.kept.len(), note);
    }
    let (messages, displaced) = pairing::arrange(steps, scene.model);
    Rendered {
        messages,
        listings: renderer.listings,
        offers: Offers {
            displaced,
            ..renderer.offers
        },
    }
}

/// Makes one message of the `kept` prompts, the note and a prompt right after it, as some templates want the roles to alternate.
fn merge_opening(steps: &mut Vec<Unplaced>, kept: usize, note: String) {
    let parts_of = |step: &Unplaced| match step {
        Unplaced::User(prompt) => Some(prompt.parts().to_vec()),
        Unplaced::Assistant(_) | Unplaced::Results(_) => None,
    };
    let kept_parts: Vec<Vec<Part>> = steps[..kept].iter().filter_map(parts_of).collect();
    let mut parts = kept_parts.join(&Part::from(notes::LATER_PROMPT));
    parts.push(note.into());
    let following = steps.get(kept).and_then(parts_of);
    let merged = kept + usize::from(following.is_some());
    parts.extend(following.into_iter().flatten());
    steps.splice(..merged, [Unplaced::User(parts.into_iter().collect())]);
}

struct Renderer<'a> {
    survey: &'a Survey<'a>,
    media: &'a [Prepared<'a>],
    plan: &'a Plan,
    scene: Scene<'a>,
    listings: Vec<Blob>,
    offers: Offers,
    has_explained_eviction: bool,
}

impl<'a> Renderer<'a> {
    fn step(&mut self, entry: usize) -> Unplaced {
        let entry = &self.survey.entries[entry];
        match entry.message {
            Message::User(prompt) => {
                let shown = self.prompt(prompt, entry.groups.start);
                self.offer(entry.groups.start, Offered::Prompt(shown.clone()));
                Unplaced::User(shown)
            }
            Message::Assistant(reply) => {
                let shown = entry.shortened.as_ref().unwrap_or(reply);
                self.offers.texts.push(OfferedText {
                    place: Place::of_message(entry.index),
                    shown: Offered::Reply(shown.clone()),
                    is_whole: entry.shortened.is_none(),
                });
                Unplaced::Assistant(shown.clone())
            }
            Message::Results(results) => {
                let answer = |(result, group)| {
                    let answer = self.answer(result, group);
                    self.offer(group, Offered::Result(answer.result.clone()));
                    answer
                };
                Unplaced::Results(
                    results
                        .iter()
                        .zip(entry.groups.clone())
                        .map(answer)
                        .collect(),
                )
            }
        }
    }

    fn offer(&mut self, group: usize, shown: Offered) {
        self.offers.texts.push(OfferedText {
            place: self.survey.groups[group].holder.place,
            shown,
            is_whole: matches!(self.plan.texts[group], Text::Whole | Text::Limited(_)),
        });
    }

    fn offer_file(&mut self, index: usize, line: &str, is_label: bool) {
        self.offers.files.push(OfferedFile {
            position: self.media[index].at.position,
            line: line.to_owned(),
            is_label,
            is_whole: self.plan.media[index] == Verdict::Shown,
        });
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
                Element::Text(text) => parts.push(text.into()),
                Element::Media(_, piece) => push_piece(&mut parts, piece),
            }
        }
        or_note(parts, notes::EMPTY_PROMPT)
    }

    fn answer(&mut self, result: &ToolResult, group: usize) -> PairedResult {
        let place = Some(self.survey.groups[group].holder.place);
        if self.goes_unchanged(group) && result.pause().is_none() {
            return PairedResult {
                place,
                result: result.clone(),
                moved: Vec::new(),
            };
        }
        let may_hold_pictures = match self.scene.model.placement() {
            Placement::InResult => true,
            Placement::InResultUnlessError => !result.is_error(),
            Placement::AfterResults => false,
        };
        let may_hold_sound = may_hold_pictures && self.scene.model.audio_follows_placement();
        let mut parts = Vec::from_iter(result.pause().map(|_| notes::PENDING.into()));
        let mut moved = Vec::new();
        for block in self.blocks(group) {
            match block {
                Element::Text(text) => parts.push(text.into()),
                Element::Media(Kind::Sound, piece) if may_hold_sound => {
                    push_piece(&mut parts, piece)
                }
                Element::Media(Kind::Image | Kind::Pdf, piece) if may_hold_pictures => {
                    push_piece(&mut parts, piece)
                }
                Element::Media(kind, piece) => {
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
        PairedResult {
            place,
            result: result.with_response(or_note(parts, empty)),
            moved,
        }
    }

    /// The text, the pictures and the notes of a prompt or a result, in the order of its parts.
    fn blocks(&mut self, group: usize) -> Vec<Element<'a>> {
        let mut blocks: Vec<(usize, Element<'a>)> = Vec::new();
        for (part, text) in self.texts(self.survey.groups[group].holder, self.plan.texts[group]) {
            if !text.trim().is_empty() {
                blocks.push((part, Element::Text(text)));
            }
        }
        let mut notes: Vec<(usize, String)> = Vec::new();
        for index in self.survey.groups[group].media.clone() {
            let prepared = &self.media[index];
            match (self.plan.media[index], &prepared.form) {
                (Verdict::Shown, Ok(rendition)) => {
                    match rendition.pieces.first() {
                        Some(Portion::Text(heading)) => self.offer_file(index, heading, false),
                        Some(Portion::Picture(picture)) => {
                            self.offer_file(index, &picture.label, true)
                        }
                        Some(Portion::File { label, .. }) => self.offer_file(index, label, true),
                        None => {}
                    }
                    let block = |piece: &'a Portion| match piece {
                        Portion::Text(text) => Element::Text(text.clone()),
                        Portion::Picture(_) => Element::Media(Kind::Image, piece),
                        Portion::File { .. } => Element::Media(prepared.kind, piece),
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
                            self.scene.shown_id(rendition.id),
                            first_call,
                        ),
                    ));
                }
                // Its label is in the text.
                (_, Err(Absence::Read(..))) => {}
                _ => notes.push((index, prepared.note.clone())),
            }
        }
        let summed_up = (notes.len() > notes::MOST_NOTES).then(|| self.sum_up(&notes));
        for (index, note) in &notes {
            self.offer_file(
                *index,
                summed_up.as_ref().map_or(note, |(_, all)| all),
                false,
            );
        }
        if let Some(one) = summed_up {
            notes = vec![one];
        } else if !self.has_explained_eviction
            && let Some((_, note)) = notes
                .iter_mut()
                .find(|(index, _)| self.is_out_of_view(*index))
        {
            *note += &format!("\n{}", notes::why_out_of_view(self.scene));
            self.has_explained_eviction = true;
        }
        blocks.extend(
            notes
                .into_iter()
                .map(|(index, note)| (self.media[index].at.position.part, Element::Text(note))),
        );
        let holder = self.survey.groups[group].holder;
        blocks.sort_by_cached_key(|(part, _)| holder.lineage(*part));
        blocks.into_iter().map(|(_, block)| block).collect()
    }

    fn is_out_of_view(&self, index: usize) -> bool {
        self.plan.media[index] == Verdict::Evicted
            || matches!(self.media[index].form, Err(Absence::Evicted))
    }

    /// What is shown of each passage, by the index of its part.
    fn texts(&self, holder: Holder<'_>, text: Text) -> Vec<(usize, String)> {
        let (recall, id) = (self.scene.recall, || self.scene.shown_id(holder.text_id()));
        let total = holder.measured().length;
        match text {
            Text::Whole => holder
                .passages()
                .map(|passage| (passage.part, passage.text.into_owned()))
                .collect(),
            Text::Evicted => vec![(0, notes::evicted_text(id(), total, self.scene))],
            Text::Limited(bytes) | Text::Squeezed(bytes) => {
                let excerpt = holder.excerpt(bytes);
                let note = notes::cut(id(), &excerpt.gap, total, recall);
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
            self.scene.shown_id(listing.id()),
            self.scene.recall,
        );
        self.listings.push(listing);
        (first, note)
    }
}

fn push_piece(parts: &mut Vec<Part>, piece: &Portion) {
    match piece {
        Portion::Text(text) => parts.push(text.into()),
        Portion::Picture(picture) => {
            parts.extend([Part::from(&picture.label), picture.image.clone().into()]);
        }
        Portion::File { label, content } => {
            parts.extend([Part::from(label), content.clone().into()])
        }
    }
}

/// Providers refuse empty content.
fn or_note<T: FromIterator<Part>>(mut parts: Vec<Part>, note: &str) -> T {
    if parts.is_empty() {
        parts.push(note.into());
    }
    parts.into_iter().collect()
}
