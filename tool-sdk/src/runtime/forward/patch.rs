//! The changes that a view asks of the transcript that it was made from.
//!
//! A wrapping runtime may have forwarded only some of the messages, so each change says how to
//! recognise its place, and its position is only the first guess.

use std::collections::HashSet;
use std::sync::Arc;

use super::derive::Amendment;
use crate::assets::Retention;
use crate::content::{AssetId, Audience, Blob, Kept, Kind, Media, Rejection, Seen, Stored};
use crate::run::ForwardPolicy;
use crate::transcript::{
    self, Holder, Located, Measured, Message, Position, TextCap, ToolResult, Transcript, ViewStart,
};

#[derive(Clone)]
pub(super) struct Patches {
    pub amendments: Vec<Amendment>,
    pub view_start: Option<(usize, Message, ViewStart)>,
    pub media: Vec<(MediaPlace, MediaChange)>,
    pub texts: Vec<TextChange>,
    /// Stored media that the store has just taken, wherever it is.
    pub now_in_store: HashSet<AssetId>,
    pub keeping: Keeping,
}

/// What decides which copies of stored media the transcript keeps.
#[derive(Clone)]
pub(super) struct Keeping {
    pub retention: Retention,
    pub max_result_images: usize,
    pub max_result_files: usize,
    pub policy: ForwardPolicy,
}

#[derive(Clone)]
pub(super) struct MediaPlace {
    pub position: Position,
    pub call_id: Option<String>,
    pub id: Option<AssetId>,
}

#[derive(Clone, Default)]
pub(super) struct MediaChange {
    pub seen: Option<Seen>,
    pub rejection: Option<Rejection>,
    pub leaves_view: bool,
    pub bytes: Bytes,
}

#[derive(Clone, Default)]
pub(super) enum Bytes {
    #[default]
    Stay,
    /// Those of an equal image can serve.
    Share(Blob),
    /// The store has them, and the model no longer needs them.
    Release,
}

#[derive(Clone)]
pub(super) struct TextChange {
    pub position: Position,
    /// Shared by every clone of the text's holder, and by nothing else.
    pub identity: Arc<Measured>,
    pub cap: Option<TextCap>,
    pub seen: Option<Seen>,
}

impl MediaChange {
    pub(super) fn is_empty(&self) -> bool {
        self.seen.is_none()
            && self.rejection.is_none()
            && !self.leaves_view
            && matches!(self.bytes, Bytes::Stay)
    }
}

impl Patches {
    /// The index in `transcript` of the message that the view now starts with, and its mark.
    pub(super) fn start_in(&self, transcript: &Transcript) -> Option<(usize, &ViewStart)> {
        let (guess, message, mark) = self.view_start.as_ref()?;
        let is_it = |candidate: &Message| candidate.is_clone_of(message);
        if transcript.get(*guess).is_some_and(is_it) {
            return Some((*guess, mark));
        }
        Some((transcript.iter().rposition(is_it)?, mark))
    }

    pub(super) fn apply(&self, transcript: &mut Transcript) {
        for Amendment {
            position,
            identity,
            message,
        } in &self.amendments
        {
            if let Some(place) = find(transcript, *position, |holder| {
                Arc::ptr_eq(holder.measured(), identity)
            }) {
                transcript.adopt(place, message, position.result);
            }
        }
        // This goes before the other changes, since a message is no longer a clone once one of its parts has changed.
        if let Some((index, mark)) = self.start_in(transcript) {
            transcript.start_view_at(index, mark.clone());
        }
        for change in &self.texts {
            change.apply(transcript);
        }
        let mut spare_bytes = 0;
        for (place, change) in &self.media {
            spare_bytes += self.change_media(place, change, transcript);
        }
        if !self.now_in_store.is_empty() {
            let stored = transcript::stored_media(transcript);
            let taken = stored
                .into_iter()
                .filter(|stored| self.newly_kept(stored).is_some());
            spare_bytes += taken
                .filter_map(|stored| stored.kept.data())
                .map(|data| data.len())
                .sum::<usize>();
            transcript.update_kept(&|stored| self.newly_kept(stored));
        }
        self.keeping.trim(transcript, spare_bytes);
    }

    fn newly_kept(&self, stored: &Stored) -> Option<Kept> {
        let data = self.keeping.retention.awaited(stored)?;
        self.now_in_store
            .contains(&stored.id)
            .then(|| self.keeping.retention.kept(data.clone()))
    }

    /// Returns how many bytes it released.
    fn change_media(
        &self,
        place: &MediaPlace,
        change: &MediaChange,
        transcript: &mut Transcript,
    ) -> usize {
        let Some(position) = place.find_in(transcript) else {
            return 0;
        };
        if let Some(rejection) = &change.rejection {
            transcript.reject(position, rejection.clone());
        }
        let Some(part) = transcript.part_mut(position) else {
            return 0;
        };
        part.record_mut().has_left_view |= change.leaves_view;
        if let Some(seen) = &change.seen {
            part.record_mut().seen = Some(seen.clone());
        }
        match &change.bytes {
            Bytes::Stay => 0,
            Bytes::Share(shared) => {
                if let Some(data) = part.file_mut() {
                    *data = shared.clone();
                }
                0
            }
            Bytes::Release => {
                let size = part.media_data().map_or(0, |data| data.len());
                part.release(|data| self.keeping.retention.kept(data));
                size
            }
        }
    }
}

impl Keeping {
    fn trim(&self, transcript: &mut Transcript, new_bytes: usize) {
        let Retention::InMemory(capacity) = self.retention else {
            return;
        };
        if new_bytes > 0 && transcript.count_spares(new_bytes, capacity) {
            transcript.trim_spares(capacity, &self.owed(transcript));
        }
    }

    /// The files that the caller would get if the run ended now.
    fn owed(&self, transcript: &Transcript) -> HashSet<AssetId> {
        let (mut images, mut files) = (HashSet::new(), HashSet::new());
        let returned = transcript.iter().rev().flat_map(|message| {
            let parts: Vec<Located<'_>> =
                transcript::parts(std::slice::from_ref(message)).collect();
            parts.into_iter().rev()
        });
        for at in returned {
            let Some(result) = at.result.filter(|_| at.part.audience() != Audience::Model) else {
                continue;
            };
            let data = match at.part.media() {
                Some(Media::Live(data)) => Some(data),
                Some(Media::Stored(stored)) => stored.kept.data(),
                Some(Media::Refused(_)) | None => None,
            };
            let Some(data) = data else { continue };
            if at.part.kind() != Kind::Image {
                if files.len() < self.max_result_files {
                    files.insert(data.id());
                }
                continue;
            }
            let is_unreadable = at
                .part
                .record()
                .seen
                .as_ref()
                .is_some_and(Seen::is_unreadable_for_good);
            if images.len() < self.max_result_images
                && !is_unreadable
                && self.policy.lets_caller_have(data, result)
            {
                images.insert(data.id());
            }
        }
        &images | &files
    }
}

impl MediaPlace {
    pub(super) fn find_in(&self, transcript: &Transcript) -> Option<Position> {
        find(transcript, self.position, |holder| {
            let has_it = holder
                .parts()
                .get(self.position.part)
                .is_some_and(|part| part.is_media() && part.media_id() == self.id);
            has_it && holder.result().map(ToolResult::call_id) == self.call_id.as_deref()
        })
    }
}

impl TextChange {
    fn apply(&self, transcript: &mut Transcript) {
        let Some(position) = find(transcript, self.position, |holder| {
            Arc::ptr_eq(holder.measured(), &self.identity)
        }) else {
            return;
        };
        if let Some(cap) = self.cap {
            transcript.cap_text(position, cap);
        }
        if let Some(seen) = &self.seen
            && let Some(part) = transcript.part_mut(position)
        {
            part.record_mut().seen = Some(seen.clone());
        }
    }
}

/// The position `guess` if its holder `is_it`, and else the same part of the newest holder that is.
fn find(
    transcript: &Transcript,
    guess: Position,
    is_it: impl Fn(Holder<'_>) -> bool,
) -> Option<Position> {
    let guessed = match transcript.get(guess.message) {
        Some(Message::User(prompt)) => Some(Holder::Prompt(prompt)),
        Some(Message::Results(results)) => results.get(guess.result).map(Holder::Result),
        Some(Message::Assistant(_)) | None => None,
    };
    if guessed.is_some_and(&is_it) {
        return Some(guess);
    }
    transcript
        .iter()
        .enumerate()
        .rev()
        .find_map(|(message, content)| {
            let result = content.holders().position(&is_it)?;
            Some(Position {
                message,
                result,
                part: guess.part,
            })
        })
}
