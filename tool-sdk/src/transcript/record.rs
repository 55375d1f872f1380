//! How a view is taken into a transcript. Nothing else writes marks.

use std::sync::Arc;

use super::{Derived, FileMark, LastView, Marks, Measurement, Place, Position, Transcript};
use crate::content::{Blob, Part};

/// More than any model has in view.
const MOST_IMAGES_REMEMBERED: usize = 1000;

/// Whether a text or a file that a view held has reached the model, after any wrapping runtime.
pub(crate) enum Sighting {
    Text { place: Place, is_hidden: bool },
    File { position: Position, is_hidden: bool },
}

impl Transcript {
    /// Takes on the `new` marks of a view, and with them what the model has before it.
    pub(crate) fn record(&mut self, new: &Marks, view: LastView) {
        let history = self.edit();
        history.marks.add(new, 0);
        history.last_view = Some(view);
        for (position, mark) in &new.files {
            if mark.has_left_view
                && let Some(data) = self.data_mut(*position)
            {
                // Its base64 and its fitted forms are of no more use.
                *data = data.bare();
            }
        }
    }

    pub(crate) fn take_last_view_of(&mut self, other: &Self) {
        self.edit().last_view = other.last_view().cloned();
    }

    /// Has each of these parts hold the bytes of an equal file, so that they are in memory once.
    pub(crate) fn share(&mut self, repeats: &[(Position, Blob)]) {
        for (position, shared) in repeats {
            if let Some(data) = self.data_mut(*position) {
                *data = shared.clone();
            }
        }
    }

    pub(crate) fn note_hidden(&mut self, sightings: impl IntoIterator<Item = Sighting>) {
        let marks = &mut self.edit().marks;
        for sighting in sightings {
            match sighting {
                Sighting::Text {
                    place,
                    is_hidden: true,
                } => marks.hidden_texts.insert(place),
                Sighting::Text { place, .. } => marks.hidden_texts.remove(&place),
                Sighting::File {
                    position,
                    is_hidden: true,
                } => marks.hidden_files.insert(position),
                Sighting::File { position, .. } => marks.hidden_files.remove(&position),
            };
        }
    }

    /// Adds `parts` that were made of the one at `source`, and gives all that its holder now has.
    pub(crate) fn add_derived(&mut self, source: Position, parts: Vec<Part>) -> Arc<Derived> {
        let all = self.edit().marks.derived.entry(source.place).or_default();
        let derived = Arc::make_mut(all);
        derived
            .parts
            .extend(parts.into_iter().map(|part| (source.part, part)));
        derived.measurement = Measurement::default();
        all.clone()
    }

    pub(crate) fn mark_file(&mut self, position: Position, mark: FileMark) {
        self.edit().marks.files.insert(position, mark);
    }

    /// Appends a `turn` that had a view to itself. The model still has what it was shown before.
    pub(crate) fn append_shown(&mut self, turn: &Self) {
        self.abandon_pending();
        let history = self.edit();
        let first = history.messages.len();
        history.messages.extend_from_slice(turn);
        history.marks.add(turn.marks(), first);
        let mut view = turn.last_view().cloned().unwrap_or_default();
        let LastView {
            mut images,
            mut listings,
            ..
        } = history.last_view.take().unwrap_or_default();
        images.retain(|earlier| !view.images.contains(earlier));
        images.append(&mut view.images);
        images.drain(..images.len().saturating_sub(MOST_IMAGES_REMEMBERED));
        listings.append(&mut view.listings);
        history.last_view = Some(LastView {
            length: history.messages.len(),
            earlier: 0,
            images,
            listings,
            ..view
        });
        for index in first..self.len() {
            self.leave_view(index);
        }
    }

    /// Marks the files of the message at `index` as shown for the last time.
    fn leave_view(&mut self, index: usize) {
        let media = self
            .holders_at(index)
            .flat_map(super::Holder::located)
            .filter(|at| at.part.is_media());
        let positions: Vec<Position> = media.map(|at| at.position).collect();
        for position in positions {
            let mut mark = self.marks().file(position).clone();
            mark.has_left_view = true;
            self.edit().marks.files.insert(position, mark);
            if let Some(data) = self.data_mut(position) {
                *data = data.bare();
            }
        }
    }

    fn data_mut(&mut self, position: Position) -> Option<&mut Blob> {
        let Position { place, part } = position;
        let history = self.edit();
        let own = history
            .messages
            .get_mut(place.message)?
            .parts_in_place(place.result)?;
        let Some(index) = part.checked_sub(own.len()) else {
            return own[part].data_mut();
        };
        let derived = Arc::make_mut(history.marks.derived.get_mut(&place)?);
        derived.parts.get_mut(index)?.1.data_mut()
    }
}
