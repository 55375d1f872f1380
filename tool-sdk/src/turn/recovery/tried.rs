//! All that a turn has tried after a refusal, as plain data.

use std::mem::{Discriminant, discriminant};

use super::sent::Sent;
use crate::content::{AssetId, RunId};
use crate::error::Complaint;
use crate::transcript::{Learned, Load};

/// What to do next.
pub(super) enum Step {
    /// Send the conversation on these terms, unless that would cost it one of the files in `keeping`.
    Send {
        remedy: Remedy,
        terms: Learned,
        keeping: Vec<AssetId>,
    },
    /// Send a small request with only this.
    Test(Sample),
    GiveUp,
}

/// Why a request is sent again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy {
    /// A guess that was being tried holds again.
    Restore,
    /// Nothing is changed, as the fault may have passed.
    Repeat,
    /// An earlier remedy again, as its refusal may have been such a fault.
    SecondTry,
    /// It keeps to the limit that the refusal is about.
    Heed,
    Pages,
    FewerOldImages,
    Smaller,
    WithoutCulprits,
    FewerAtOnce,
    SmallerThanTaken,
    /// Two causes may share one wording.
    PagesWithoutCulprits,
    SmallerAtAnyCost,
    WithoutSuspects,
}

#[derive(Clone, PartialEq)]
pub(super) enum Sample {
    Files(Vec<AssetId>),
    PlainPicture,
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub terms: Learned,
    pub sent: Sent,
    pub complaint: Complaint,
    /// What the endpoint said, short enough for a note.
    pub words: String,
    pub is_server_fault: bool,
    /// Which of the turn's requests it answered, from 0.
    pub request: usize,
}

/// What stays the same throughout a turn.
#[derive(Clone, Copy)]
pub(in crate::turn) struct Occasion {
    /// The instructions and the tools.
    pub preamble: Load,
    /// How many messages the conversation has.
    pub length: usize,
    pub run: RunId,
}

pub(super) struct Tried {
    pub occasion: Occasion,
    /// The refusal that is being worked on. Each remedy starts from its terms, so one that has not helped is not kept.
    pub base: Refusal,
    /// The remedies for it so far. One that was not worth sending has no refusal.
    trials: Vec<(Remedy, Learned, Option<Refusal>)>,
    /// The kinds of complaint that a request was repeated for.
    repeated: Vec<Discriminant<Complaint>>,
    /// Each with whether it was taken.
    pub tests: Vec<(Sample, bool)>,
    /// How many remedies there have been, and how many of them took a request.
    pub steps: usize,
    pub requests: usize,
}

impl Tried {
    pub(super) fn new(first: Refusal, occasion: Occasion) -> Self {
        Self {
            occasion,
            base: first,
            trials: Vec::new(),
            repeated: Vec::new(),
            tests: Vec::new(),
            steps: 0,
            requests: 0,
        }
    }

    pub(super) fn note(&mut self, remedy: Remedy, terms: Learned, refusal: Option<Refusal>) {
        self.steps += 1;
        self.requests = refusal
            .as_ref()
            .map_or(0, |refusal| refusal.request)
            .max(self.requests);
        if remedy == Remedy::Repeat {
            self.repeated.push(discriminant(&self.base.complaint));
        }
        let is_kept = matches!(remedy, Remedy::Restore | Remedy::PagesWithoutCulprits);
        match refusal {
            // Another complaint shows that the remedy has met the first.
            Some(refusal) if is_kept || !refusal.is_like(&self.base) => {
                self.base = refusal;
                self.trials.clear();
            }
            refusal => self.trials.push((remedy, terms, refusal)),
        }
    }

    /// How often a request was repeated for the kind of complaint that is being worked on.
    pub(super) fn repeats(&self) -> usize {
        let kind = discriminant(&self.base.complaint);
        self.repeated
            .iter()
            .filter(|repeated| **repeated == kind)
            .count()
    }

    /// How often the very request that is being worked on was repeated.
    pub(super) fn repeats_of_base(&self) -> usize {
        self.trials
            .iter()
            .filter(|(remedy, ..)| *remedy == Remedy::Repeat)
            .count()
    }

    /// The terms of a remedy that has been refused once, and perhaps in passing. One in other words than the first is the likeliest, and then the latest.
    pub(super) fn doubtfully_refused(&self) -> Option<&Learned> {
        let refused = || {
            self.trials
                .iter()
                .filter_map(|(remedy, _, refusal)| Some((*remedy, refusal.as_ref()?)))
        };
        let was_repeated = |terms: &Learned| {
            let is_repeat = |(remedy, known, _): &(Remedy, Learned, _)| {
                *remedy == Remedy::SecondTry && known == terms
            };
            self.trials.iter().any(is_repeat)
        };
        let doubtful = refused().filter(|(remedy, refusal)| {
            *remedy != Remedy::Repeat && refusal.may_pass() && !was_repeated(&refusal.terms)
        });
        let (_, refusal) = doubtful.max_by_key(|(_, refusal)| refusal.words != self.base.words)?;
        Some(&refusal.terms)
    }

    /// The refusal that the next step of `remedy` starts from; `None` if its last step was not worth sending.
    pub(super) fn latest(&self, remedy: Remedy) -> Option<&Refusal> {
        match self.trials.iter().rfind(|(tried, ..)| *tried == remedy) {
            Some((.., refusal)) => refusal.as_ref(),
            None => Some(&self.base),
        }
    }

    /// The step that sends the conversation on these `terms`, unless they restrict nothing new.
    pub(super) fn send(
        &self,
        remedy: Remedy,
        terms: Learned,
        keeping: Vec<AssetId>,
    ) -> Option<Step> {
        let is_same = |known: &Learned| {
            known.rules().eq(terms.rules()) && known.token_percent == terms.token_percent
        };
        let was_tried = |(tried, known, _): &(Remedy, Learned, Option<Refusal>)| {
            *tried == remedy && is_same(known)
        };
        let is_new = !is_same(&self.base.terms) && !self.trials.iter().any(was_tried);
        is_new.then_some(Step::Send {
            remedy,
            terms,
            keeping,
        })
    }

    /// Whether the endpoint took `sample`; `None` if it was not asked.
    pub(super) fn has_taken(&self, sample: &Sample) -> Option<bool> {
        self.tests
            .iter()
            .find(|(tested, _)| tested == sample)
            .map(|(_, is_taken)| *is_taken)
    }
}

impl Refusal {
    /// The same words are read differently once a request has no files.
    fn is_like(&self, other: &Self) -> bool {
        discriminant(&self.complaint) == discriminant(&other.complaint) || self.words == other.words
    }

    /// Whether it names no figure and no part of the request, or is the server's own fault.
    pub(super) fn may_pass(&self) -> bool {
        self.is_server_fault
            || matches!(
                self.complaint,
                Complaint::Unexplained
                    | Complaint::TooManyBytes { limit: None }
                    | Complaint::TooManyTokens { limit: None, .. }
            )
    }
}
