//! Decides which images stay in the model's view.
//!
//! The conversation is replayed turn by turn, so a view depends on the history alone, and between
//! evictions each one extends the one before.

use std::collections::VecDeque;

use crate::content::AssetId;

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub images: usize,
    pub bytes: usize,
}

impl Load {
    fn exceeds(self, limit: Self) -> bool {
        self.images > limit.images || self.bytes > limit.bytes
    }
}

pub(super) struct Budget {
    /// Passing this starts an eviction.
    pub trigger: Load,
    /// An eviction goes on until this is reached, sparing the latest turn.
    pub goal: Load,
    /// What the provider would refuse. Not even the latest turn may pass it.
    pub hard: Load,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Shown,
    /// The image with this index is the same, and is shown.
    RepeatOf(usize),
    Evicted,
}

struct InView {
    id: AssetId,
    load: Load,
    /// The first occurrence, then its repeats.
    occurrences: Vec<usize>,
    is_fresh: bool,
}

pub(super) struct Replay {
    budget: Budget,
    load: Load,
    /// Least recently returned first.
    in_view: VecDeque<InView>,
    verdicts: Vec<Verdict>,
}

impl Replay {
    pub(super) fn new(budget: Budget, images: usize) -> Self {
        Self {
            budget,
            load: Load::default(),
            in_view: VecDeque::new(),
            verdicts: vec![Verdict::Shown; images],
        }
    }

    pub(super) fn add_text(&mut self, bytes: usize) {
        self.load.bytes += bytes;
    }

    pub(super) fn add_image(&mut self, index: usize, id: AssetId, load: Load) {
        let earlier = self
            .in_view
            .iter()
            .rposition(|entry| entry.id == id)
            .and_then(|at| self.in_view.remove(at));
        let mut entry = earlier.unwrap_or_else(|| {
            self.load = Load {
                images: self.load.images + load.images,
                bytes: self.load.bytes + load.bytes,
            };
            InView {
                id,
                load,
                occurrences: Vec::new(),
                is_fresh: true,
            }
        });
        if let Some(first) = entry.occurrences.first() {
            self.verdicts[index] = Verdict::RepeatOf(*first);
        }
        entry.occurrences.push(index);
        // A repeat counts as new, or its reference could point at an image that has just left.
        entry.is_fresh = true;
        self.in_view.push_back(entry);
    }

    /// Marks the point where a request was made.
    pub(super) fn end_turn(&mut self) {
        if self.load.exceeds(self.budget.trigger) {
            while let Some(oldest) = self.in_view.front()
                && self.load.exceeds(if oldest.is_fresh {
                    self.budget.hard
                } else {
                    self.budget.goal
                })
            {
                self.load = Load {
                    images: self.load.images - oldest.load.images,
                    bytes: self.load.bytes - oldest.load.bytes,
                };
                for index in &oldest.occurrences {
                    self.verdicts[*index] = Verdict::Evicted;
                }
                self.in_view.pop_front();
            }
        }
        self.in_view
            .iter_mut()
            .rev()
            .take_while(|entry| entry.is_fresh)
            .for_each(|entry| entry.is_fresh = false);
    }

    /// The verdict on each image, and the indexes of those in view, least recently returned first.
    pub(super) fn finish(mut self) -> (Vec<Verdict>, Vec<usize>) {
        self.end_turn();
        (
            self.verdicts,
            self.in_view
                .iter()
                .filter_map(|entry| entry.occurrences.first().copied())
                .collect(),
        )
    }
}
