//! How far up a file may go. A filter judges it where it is returned or stored, and whatever a tool
//! makes of a file may go no further than that file.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::ForwardPolicy;
use crate::content::{AssetId, Audience, Blob, Part};
use crate::sync::lock;
use crate::transcript::{Holder, Reach, ToolResult, Transcript, Withheld};

/// The policies that a run's results will meet on their way up.
#[derive(Clone, Default)]
pub(crate) struct Policies {
    /// Each with how many delegations it lies above this run.
    above: Vec<(Reach, ForwardPolicy)>,
    /// The marks of the call that started this run, which hears of all that is withheld further up.
    delegation: Option<Arc<Mutex<Withheld>>>,
}

/// The files that a call has loaded, as far as they restrict what it returns.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    /// The least reach among them; `None` if nothing withholds any.
    pub reach: Option<Reach>,
    pub for_model_only: HashSet<AssetId>,
}

impl Sources {
    pub(crate) fn add(&mut self, other: Self) {
        self.reach = self.reach.into_iter().chain(other.reach).min();
        self.for_model_only.extend(other.for_model_only);
    }

    pub(crate) fn restrict_nothing(&self) -> bool {
        self.reach.is_none() && self.for_model_only.is_empty()
    }
}

impl Policies {
    pub(super) fn add(&mut self, policy: &ForwardPolicy) {
        if !policy.allows_everything() {
            self.above.push((Reach::NONE, policy.clone()));
        }
    }

    /// Those of a run that a call starts. All that it makes may come from the call's `sources`.
    pub(super) fn below(&self, sources: &Sources, marks: Arc<Mutex<Withheld>>) -> Self {
        let mut above = self.above.clone();
        let withholding_all = || ForwardPolicy::default().with_caller_filter(|_, _| false);
        above.extend(sources.reach.map(|reach| (reach, withholding_all())));
        for (reach, _) in &mut above {
            *reach = reach.seen_from_below();
        }
        Self {
            above,
            delegation: Some(marks),
        }
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = &ForwardPolicy> {
        self.above.iter().map(|(_, policy)| policy)
    }

    /// `None` if no filter withholds `file`.
    pub(crate) fn reach_of(&self, file: &Part, result: &ToolResult) -> Option<Reach> {
        let withholding = self
            .above
            .iter()
            .filter(|(_, policy)| !policy.lets_caller_see(file, result));
        withholding.map(|(reach, _)| *reach).min()
    }

    pub(crate) fn hand_up(&self, withheld: &Withheld) {
        if let Some(marks) = &self.delegation {
            lock(marks).extend(withheld.seen_from_above());
        }
    }

    /// What the `conversation` says of the file `data`. It may hash files, so call it off the async threads.
    pub(crate) fn trace(&self, id: AssetId, data: &Blob, conversation: &Transcript) -> Sources {
        let (mut reaches, mut audiences) = (Vec::new(), HashSet::new());
        // What a tool has only stored has no audience, though `recall` shows it to the model alone.
        let mut is_stored = false;
        for holder in conversation.holders() {
            if let Some(result) = holder.result() {
                is_stored |= result.stored_ids().any(|stored| stored == id)
                    && holder.parts().all(|part| part.file_id() != Some(id));
                reaches.push(result.withheld().reach_of(id));
            }
            for at in holder.located().filter(|at| at.part.file_id() == Some(id)) {
                // What was made of a file or found in it, such as an attachment, is for whoever that file is for.
                let original = holder.parts().nth(holder.lineage(at.position.part)[0]);
                audiences.insert(original.unwrap_or(at.part).audience());
                reaches.push(self.reach_in(holder, at.position.part, data));
            }
        }
        let is_for_model_only = !is_stored && audiences == HashSet::from([Audience::Model]);
        Sources {
            reach: reaches.into_iter().flatten().min(),
            for_model_only: HashSet::from_iter(is_for_model_only.then_some(id)),
        }
    }

    /// The reach of the part at `index`, whose bytes are `data`. The filters are asked again, as one may be newer than the result.
    fn reach_in(&self, holder: Holder<'_>, index: usize, data: &Blob) -> Option<Reach> {
        let (result, part) = (holder.result()?, holder.parts().nth(index)?);
        let restored = part
            .stored()
            .map(|stored| Part::from(stored.restored(data.clone())));
        let filtered = self.reach_of(restored.as_ref().unwrap_or(part), result);
        // A converter may have made it of another file.
        let original = holder.parts().nth(holder.lineage(index)[0])?;
        let marked = original
            .file_id()
            .and_then(|id| result.withheld().reach_of(id));
        filtered.into_iter().chain(marked).min()
    }
}
