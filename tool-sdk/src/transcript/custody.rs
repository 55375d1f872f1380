//! The copies that a transcript keeps of its stored media, in delegated runs too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Message, Transcript};
use crate::content::{AssetId, Blob, Kept, Stored};

/// Every stored piece of media in `messages` and in the runs that they delegated to, oldest first.
pub(crate) fn stored_media(messages: &[Message]) -> Vec<&Stored> {
    let mut found = Vec::new();
    for holder in messages.iter().flat_map(Message::holders) {
        if let Some(delegated) = holder.result().and_then(|result| result.delegated()) {
            found.extend(stored_media(delegated));
        }
        found.extend(holder.parts().iter().filter_map(|part| part.stored()));
    }
    found
}

impl Transcript {
    /// Turns all live media into stored media, of which this transcript has the only copy.
    pub(crate) fn release_media(&mut self) {
        self.change_parts(
            |part| part.media_data().is_some(),
            |part| part.release(Kept::OnlyCopy),
        );
    }

    /// Replaces what is kept of each stored piece of media for which `update` gives something.
    pub(crate) fn update_kept(&mut self, update: &dyn Fn(&Stored) -> Option<Kept>) {
        self.change_parts(
            |part| part.stored().and_then(update).is_some(),
            |part| {
                if let Some(stored) = part.stored_mut()
                    && let Some(kept) = update(stored)
                {
                    stored.kept = kept;
                }
            },
        );
        let needs_update = |run: &Transcript| {
            stored_media(run)
                .into_iter()
                .any(|stored| update(stored).is_some())
        };
        for message in &mut self.messages {
            let Message::Results(results) = message else {
                continue;
            };
            for result in results
                .iter_mut()
                .filter(|result| result.delegated().is_some_and(needs_update))
            {
                if let Some(delegated) = &mut result.fields().delegated {
                    Arc::make_mut(delegated).update_kept(update);
                }
            }
        }
    }

    /// Counts new spare copies, and says whether enough have come to look at them all again.
    pub(crate) fn count_spares(&mut self, bytes: usize, capacity: usize) -> bool {
        let Some(uncounted) = &mut self.uncounted_spares else {
            return true;
        };
        *uncounted += bytes;
        *uncounted > capacity / 8
    }

    /// Keeps the newest `capacity` bytes of spare copies, and those that are `owed` to the caller.
    pub(crate) fn trim_spares(&mut self, capacity: usize, owed: &HashSet<AssetId>) {
        self.uncounted_spares = Some(0);
        let mut staying: HashMap<AssetId, Blob> = HashMap::new();
        let mut bytes = 0;
        for stored in stored_media(self).into_iter().rev() {
            let Kept::SpareCopy(data) = &stored.kept else {
                continue;
            };
            if staying.contains_key(&stored.id) {
                continue;
            }
            bytes += data.len();
            if bytes <= capacity || owed.contains(&stored.id) {
                staying.insert(stored.id, data.clone());
            }
        }
        self.update_kept(&|stored| {
            let Kept::SpareCopy(data) = &stored.kept else {
                return None;
            };
            match staying.get(&stored.id) {
                Some(newest) if newest.is_shared_with(data) => None,
                // Equal bytes were counted once, so they have to be held once.
                Some(newest) => Some(Kept::SpareCopy(newest.clone())),
                None => Some(Kept::Nothing),
            }
        });
    }
}
