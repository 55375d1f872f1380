//! Moves a transcript's files to the asset store. No other code does.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::assets::{Asset, Retention};
use crate::content::{AssetId, Audience, Blob, Kind};
use crate::run::{Limits, RunContext, Settings};
use crate::transcript::{Role, Transcript};

/// A file that no view will need again.
struct Spare {
    data: Blob,
    /// The indexes of the messages that hold it.
    holders: Vec<usize>,
}

impl Transcript {
    /// Moves the files that have left the model's view to the store of `settings`, and leaves a
    /// [`Content::Stored`](crate::Content::Stored) for each. [`ModelTurn`](crate::ModelTurn) calls it for you.
    ///
    /// A store that is not [durable](Retention::Durable) gets only the oldest, once the transcript holds more than that
    /// store could. A file that the store fails to take stays here, and a warning is logged.
    pub async fn offload(&mut self, settings: &Settings, cx: &RunContext) {
        let mut spares = match settings.store().retention() {
            Retention::Durable => self.spares(),
            Retention::InMemory(capacity) if self.custody().bytes > capacity => {
                self.spares_past(capacity / 8 * 7, &settings.limits)
            }
            Retention::InMemory(_) => return,
        };
        // What has failed most often goes last, so that it cannot block the rest.
        let failures = &self.custody().failures;
        spares.sort_by_key(|spare| failures.get(&spare.data.id()).copied());

        let store = settings.store_for(cx);
        let mut taken = Taken {
            transcript: self,
            keys: HashMap::new(),
            holders: BTreeSet::new(),
        };
        for Spare { data, holders } in spares {
            let (id, custody) = (data.id(), taken.transcript.custody());
            let key = *custody.keys.entry(id).or_insert_with(|| id.new_key());
            if let Err(error) = store.put(&Asset::under(key, &data)).await {
                tracing::warn!(%error, %id, "an asset could not be stored, so it stays in the transcript");
                *custody.failures.entry(id).or_default() += 1;
                // A dead store is thus waited for only once a turn.
                return;
            }
            custody.bytes = custody.bytes.saturating_sub(data.len());
            taken.keys.insert(id, key);
            taken.holders.extend(holders);
        }
    }

    /// Each once, the oldest first.
    fn spares(&mut self) -> Vec<Spare> {
        let mut spares: Vec<Spare> = Vec::new();
        let mut places: HashMap<AssetId, usize> = HashMap::new();
        for index in self.custody().holding.clone() {
            for data in self.spare_files(index) {
                let place = *places.entry(data.id()).or_insert(spares.len());
                match spares.get_mut(place) {
                    Some(spare) => spare.holders.push(index),
                    None => spares.push(Spare {
                        data,
                        holders: vec![index],
                    }),
                }
            }
        }
        spares
    }

    /// The oldest, as many as have to go for the transcript to hold at most `goal` bytes.
    fn spares_past(&mut self, goal: usize, limits: &Limits) -> Vec<Spare> {
        // Equal files are counted once, so they have to be held once.
        let mut distinct: HashMap<AssetId, Blob> = HashMap::new();
        self.change_data(|data| {
            distinct
                .entry(data.id())
                .or_insert_with(|| data.clone())
                .clone()
        });
        let mut bytes: usize = distinct.values().map(|data| data.len()).sum();
        self.custody().bytes = bytes;

        let owed = self.owed_to_caller(limits);
        let mut spares = self.spares();
        spares.retain(|spare| {
            let has_to_go = bytes > goal && !owed.contains(&spare.data.id());
            bytes -= if has_to_go { spare.data.len() } else { 0 };
            has_to_go
        });
        spares
    }

    /// The newest files of results, as many as the caller would get if the run ended now.
    fn owed_to_caller(&self, limits: &Limits) -> HashSet<AssetId> {
        let (mut images, mut others) = (HashSet::new(), HashSet::new());
        for index in (0..self.len())
            .rev()
            .filter(|index| !self[*index].results().is_empty())
        {
            for (part, role) in self.parts_at(index).into_iter().rev() {
                let (files, most) = match part.kind() {
                    Kind::Image => (&mut images, limits.max_result_images()),
                    _ => (&mut others, limits.max_result_files()),
                };
                if matches!(role, Role::Said(_))
                    && part.audience() != Audience::Model
                    && files.len() < most
                {
                    files.extend(part.media_id());
                }
            }
        }
        &images | &others
    }
}

/// What the store has taken. The transcript lets go of it as this is dropped, so also if the work is cancelled.
struct Taken<'a> {
    transcript: &'a mut Transcript,
    keys: HashMap<AssetId, AssetId>,
    holders: BTreeSet<usize>,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        for index in &self.holders {
            self.transcript.release(*index, &self.keys);
        }
    }
}
