//! Marks the files of a result that a caller may not have.

use super::call::Call;
use crate::content::{Audience, Part};
use crate::run::{Policies, Sources};
use crate::sync::{blocking, lock};
use crate::transcript::{Reach, ToolResult, Withheld};

const FOR_MODEL_ONLY: &str =
    "[A file here was made for the model only, so the caller does not get it.]";

impl Call<'_> {
    pub(super) fn needs_restricting(&self) -> bool {
        let record = self.cx.record();
        self.cx.run().policies().each().next().is_some()
            || !record.sources.restrict_nothing()
            || record.withheld.is_some()
            || self.asked.resumption().is_some()
    }

    pub(super) async fn restrict(&self, mut result: ToolResult) -> ToolResult {
        let (sources, mut withheld) = {
            let record = self.cx.record();
            let withheld = record.withheld.as_deref().map(|marks| lock(marks).clone());
            (record.sources.clone(), withheld.unwrap_or_default())
        };
        // A resumed delegate also hands up what it made before its pause.
        if let Some(resumption) = self.asked.resumption() {
            withheld.extend(resumption.paused.withheld().each());
        }
        let policies = self.cx.run().policies().clone();
        let has_files = result
            .response()
            .parts()
            .iter()
            .any(|part| part.text().is_none());
        let marking = move || {
            mark(&mut result, &sources, &policies, withheld);
            result
        };
        // Files have to be hashed.
        if has_files {
            blocking(marking).await
        } else {
            marking()
        }
    }
}

fn mark(result: &mut ToolResult, sources: &Sources, policies: &Policies, mut withheld: Withheld) {
    for part in result.response().parts() {
        if let Some(id) = part.file_id() {
            let reaches = policies
                .reach_of(part, result)
                .into_iter()
                .chain(sources.reach);
            withheld.extend(reaches.map(|reach| (id, reach)));
        }
    }
    if let Some(reach) = sources.reach {
        withheld.extend(result.stored_ids().map(|id| (id, reach)));
    }
    withheld.extend(result.withheld().each());
    let stored_for_model_only = result
        .stored_ids()
        .filter(|id| sources.for_model_only.contains(id));
    withheld.extend(stored_for_model_only.map(|id| (id, Reach::NONE)));
    let mut has_narrowed = false;
    for part in result.parts_in_place() {
        let came_for_model_only = part
            .file_id()
            .is_some_and(|id| sources.for_model_only.contains(&id));
        if came_for_model_only && part.audience() != Audience::Model {
            *part = Part::new(part.content().clone(), Audience::Model);
            has_narrowed = true;
        }
    }
    if has_narrowed {
        result.add_note(FOR_MODEL_ONLY.to_owned());
    }
    policies.hand_up(&withheld);
    result.withhold(withheld);
}
