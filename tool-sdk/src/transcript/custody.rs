//! The bytes that a transcript holds, those of its delegated runs too, and how it lets go of them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Measurement, Message, Position, Transcript};
use crate::content::{AssetId, Blob, Part};

/// An index of the bytes, so that a turn need not look through the whole conversation. It is not saved.
#[derive(Clone, Default)]
pub(crate) struct Custody {
    /// How many of the first messages it covers.
    counted: usize,
    /// The indexes of the messages that hold bytes.
    pub holding: BTreeSet<usize>,
    /// At least as many as they hold.
    pub bytes: usize,
    /// The keys that this conversation has given its files, so that a store has each once.
    pub keys: HashMap<AssetId, AssetId>,
    /// How often the store has failed to take each file.
    pub failures: HashMap<AssetId, u32>,
}

impl Custody {
    pub(super) fn recount_from(&mut self, index: usize) {
        self.counted = self.counted.min(index);
    }
}

/// What a part is to the conversation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// It is in a prompt or a result, or was made of a part that is.
    Said(Position),
    /// A model made it. It may have to go back with its reply.
    Generated,
    /// The tool of the result with this index gave it to `ToolContext::store`.
    Stored(usize),
    /// It is in a delegate's conversation, which has ended.
    OfEndedRun,
    /// It is in a delegate's conversation, and has to stay there.
    NeededBelow,
}

impl Role {
    /// The role of a `part` of a delegated run, for the conversation above.
    fn seen_from_above(self, part: &Part, is_paused: bool) -> Self {
        match self {
            Self::Said(_) if !is_paused && part.is_media() => Self::OfEndedRun,
            Self::Said(_) | Self::Generated | Self::NeededBelow => Self::NeededBelow,
            Self::Stored(_) | Self::OfEndedRun if is_paused => Self::NeededBelow,
            Self::Stored(_) | Self::OfEndedRun => Self::OfEndedRun,
        }
    }
}

impl Transcript {
    /// Every part that belongs to the message at `index`.
    pub(crate) fn parts_at(&self, index: usize) -> Vec<(&Part, Role)> {
        let mut all: Vec<(&Part, Role)> = Vec::new();
        if let Message::Assistant(reply) = &self[index] {
            all.extend(reply.media().map(|part| (part, Role::Generated)));
        }
        for holder in self.holders_at(index) {
            if let Some(result) = holder.result() {
                if let Some(run) = result.delegated() {
                    let is_paused = result.pause().is_some();
                    let below = (0..run.len()).flat_map(|index| run.parts_at(index));
                    all.extend(
                        below.map(|(part, role)| (part, role.seen_from_above(part, is_paused))),
                    );
                }
                all.extend(
                    result
                        .stored()
                        .iter()
                        .map(|part| (part, Role::Stored(holder.place.result))),
                );
            }
            all.extend(
                holder
                    .located()
                    .map(|at| (at.part, Role::Said(at.position))),
            );
        }
        all
    }

    /// The same to change them, in the same order. What was measured of their text is kept.
    fn parts_mut_at(&mut self, index: usize) -> Vec<&mut Part> {
        let history = self.edit();
        let mut all = Vec::new();
        let place = super::Place::of_message;
        let derived = history
            .marks
            .derived
            .range_mut(place(index)..place(index + 1));
        parts_mut_of(
            &mut history.messages[index],
            derived
                .map(|(place, parts)| (place.result, parts))
                .collect(),
            &mut all,
        );
        all
    }

    /// The bytes of `part` if no view will need them again.
    fn spare<'a>(&self, part: &'a Part, role: Role) -> Option<&'a Blob> {
        let is_spare = match role {
            Role::Said(position) => self.marks().file(position).has_left_view,
            Role::Stored(_) | Role::OfEndedRun => true,
            Role::Generated | Role::NeededBelow => false,
        };
        Some(part.labelled_data().filter(|_| is_spare)?.0)
    }

    /// The files of the message at `index` that a store could take.
    pub(crate) fn spare_files(&self, index: usize) -> Vec<Blob> {
        let parts = self.parts_at(index).into_iter();
        parts
            .filter_map(|(part, role)| self.spare(part, role))
            .cloned()
            .collect()
    }

    /// How many bytes the message at `index` holds that a store could take, now or later.
    pub(crate) fn bytes_at(&self, index: usize) -> usize {
        let held = |(part, role): (&Part, Role)| match role {
            Role::Said(_) => part.media_data().map(|data| data.len()),
            _ => self.spare(part, role).map(|data| data.len()),
        };
        self.parts_at(index).into_iter().filter_map(held).sum()
    }

    /// The index of the bytes, brought up to date.
    pub(crate) fn custody(&mut self) -> &mut Custody {
        for index in self.history().custody.counted..self.len() {
            let bytes = self.bytes_at(index);
            let stored = self
                .parts_at(index)
                .into_iter()
                .filter_map(|(part, _)| part.stored());
            let keys: Vec<(AssetId, AssetId)> = stored
                .filter(|file| file.key != file.id)
                .map(|file| (file.id, file.key))
                .collect();
            let custody = &mut self.edit().custody;
            custody.counted = index + 1;
            custody.keys.extend(keys);
            custody.bytes += bytes;
            custody.holding.extend((bytes > 0).then_some(index));
        }
        &mut self.edit().custody
    }

    /// Lets go of the spare files of the message at `index` that a store has taken under these `keys`.
    pub(crate) fn release(&mut self, index: usize, keys: &HashMap<AssetId, AssetId>) {
        let key_of = |(part, role): (&Part, Role)| keys.get(&self.spare(part, role)?.id()).copied();
        let taken: Vec<Option<AssetId>> = self.parts_at(index).into_iter().map(key_of).collect();
        if taken.iter().all(Option::is_none) {
            return;
        }
        for (part, key) in self.parts_mut_at(index).into_iter().zip(taken) {
            if let Some(key) = key {
                part.refer_to(key);
            }
        }
        if self.bytes_at(index) == 0 {
            self.edit().custody.holding.remove(&index);
        }
    }

    /// Replaces the bytes of each file by what `change` makes of them, which must be equal ones.
    pub(crate) fn change_data(&mut self, mut change: impl FnMut(&Blob) -> Blob) {
        for index in 0..self.len() {
            if self
                .parts_at(index)
                .iter()
                .any(|(part, _)| part.labelled_data().is_some())
            {
                for data in self
                    .parts_mut_at(index)
                    .into_iter()
                    .filter_map(Part::data_mut)
                {
                    *data = change(data);
                }
            }
        }
    }

    /// Frees the base64 and the fitted forms of every file, for a run that has ended. Equal files then share their bytes.
    pub(crate) fn drop_forms(&mut self) {
        let mut bare: HashMap<AssetId, Blob> = HashMap::new();
        self.change_data(|data| bare.entry(data.id()).or_insert_with(|| data.bare()).clone());
    }

    /// Leaves only the descriptions of the files, and nothing of what was made of them.
    pub(crate) fn erase_files(&mut self) {
        for index in 0..self.len() {
            for part in self.parts_mut_at(index) {
                if let Some(id) = part.file_id().filter(|_| part.stored().is_none()) {
                    part.refer_to(id.new_key());
                }
            }
        }
        self.forget_derived();
    }

    fn forget_derived(&mut self) {
        let history = self.edit();
        history.edition = crate::content::Serial::default();
        history.custody = Custody::default();
        for derived in history.marks.derived.values_mut().map(Arc::make_mut) {
            // A file keeps its place, so that it can be deleted from another store too.
            for (_, part) in derived
                .parts
                .iter_mut()
                .filter(|(_, part)| !part.is_media())
            {
                *part = Part::new("", part.audience());
            }
            derived.measurement = Measurement::default();
        }
        for message in &mut history.messages {
            match message {
                Message::User(prompt) => {
                    Arc::make_mut(&mut prompt.0).measurement = Measurement::default()
                }
                Message::Results(results) => {
                    for fields in results.iter_mut().map(super::ToolResult::fields) {
                        fields.measurement = Measurement::default();
                        fields
                            .delegated
                            .as_deref_mut()
                            .into_iter()
                            .for_each(Self::forget_derived);
                    }
                }
                Message::Assistant(_) => {}
            }
        }
    }
}

/// `derived` has the parts that were made for the prompt, or for each result by its index.
fn parts_mut_of<'a>(
    message: &'a mut Message,
    mut derived: HashMap<usize, &'a mut Arc<super::Derived>>,
    all: &mut Vec<&'a mut Part>,
) {
    let mut derived_for = |index: usize| {
        let parts = derived
            .remove(&index)
            .map(|derived| &mut Arc::make_mut(derived).parts);
        parts.into_iter().flatten().map(|(_, part)| part)
    };
    match message {
        Message::Assistant(reply) => all.extend(reply.media_mut()),
        Message::User(prompt) => all.extend(
            Arc::make_mut(&mut prompt.0)
                .parts
                .iter_mut()
                .chain(derived_for(0)),
        ),
        Message::Results(results) => {
            for (index, result) in results.iter_mut().enumerate() {
                let fields = result.fields();
                if let Some(run) = &mut fields.delegated {
                    every_part_mut(run, all);
                }
                all.extend(&mut fields.stored);
                all.extend(
                    fields
                        .response
                        .parts_in_place()
                        .iter_mut()
                        .chain(derived_for(index)),
                );
            }
        }
    }
}

fn every_part_mut<'a>(run: &'a mut Transcript, all: &mut Vec<&'a mut Part>) {
    let history = run.edit();
    let mut derived = history.marks.derived.iter_mut().peekable();
    for (index, message) in history.messages.iter_mut().enumerate() {
        let own = std::iter::from_fn(|| derived.next_if(|(place, _)| place.message == index));
        parts_mut_of(
            message,
            own.map(|(place, parts)| (place.result, parts)).collect(),
            all,
        );
    }
}
