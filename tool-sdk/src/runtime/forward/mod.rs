//! Decides what each destination gets. A model's view is made in five stages:
//!
//! | Stage | Job |
//! |---|---|
//! | `survey` | Lists what is there, from where the view last started |
//! | `prepare` | Fits each piece of media to the model; the results are cached on its bytes |
//! | `plan` | Decides what stays within the budget, from sizes alone |
//! | `render` | Writes the messages and the notes |
//! | `commit` | Writes to the store and the context, and lists the changes for the transcript |
//!
//! Where `derive` makes new parts, by lifting base64 or through a converter, the first two stages run again.

mod absence;
mod budget;
mod caller;
mod commit;
mod delivery;
mod derive;
mod forwarded;
mod notes;
mod observer;
pub(super) mod page_notes;
mod pairing;
mod patch;
mod plan;
mod prepare;
mod render;
mod report;
mod screen;
mod shorten;
mod survey;

pub use delivery::Delivery;
pub use forwarded::Forwarded;

pub(crate) use forwarded::Unsummarised;

pub(super) use budget::model_target;
pub(super) use caller::to_caller;
pub(super) use notes::missing;
pub(super) use observer::to_observer;

use super::stock::Settings;
use crate::content::{AssetId, IdPrefix};
use crate::error::Error;
use crate::model::Capabilities;
use crate::run::{RunContext, redacted};
use crate::transcript::{Load, Message};
use budget::Budget;
use derive::Amended;

/// What every stage may read.
#[derive(Clone, Copy)]
struct Setting<'a> {
    runtime: &'a Settings,
    model: &'a Capabilities,
    budget: &'a Budget,
    cx: &'a RunContext,
    /// Whether every piece of media shows an id, as the model may want to pass it to a tool.
    labels_all: bool,
}

impl Setting<'_> {
    /// What the hooks make of a text that was read out of a file; `None` if they leave it as it is.
    fn redacted(self, text: &str) -> Option<String> {
        redacted(self.runtime.hooks.and_those_of(self.cx), text)
    }

    /// How `id` is shown to the model. It copies a short one more reliably.
    fn shown(self, id: AssetId) -> IdPrefix {
        if self.labels_all {
            IdPrefix::short(id)
        } else {
            IdPrefix::whole(id)
        }
    }
}

/// What a request holds besides the conversation.
pub(super) struct Offer {
    /// What the instructions and the tools take of it.
    pub preamble: Load,
    pub has_tools_for_files: bool,
}

pub(super) async fn to_model(
    runtime: &Settings,
    messages: &[Message],
    model: &Capabilities,
    offer: Offer,
    cx: &RunContext,
) -> Result<Forwarded, Error> {
    let token_percent = cx.brief().map_or(100, |brief| brief.learned.token_percent);
    let budget = Budget::new(&runtime.limits, model, offer.preamble, token_percent)?;
    let setting = Setting {
        runtime,
        model,
        budget: &budget,
        cx,
        labels_all: offer.has_tools_for_files,
    };

    let mut amended = Amended::new(messages);
    loop {
        let (survey, found) = survey::survey(amended.messages(), setting);
        let mut derived = derive::lift(&survey, setting).await;
        if derived.is_empty() {
            let mut media = prepare::prepare(found, setting).await;
            if media.iter().any(|prepared| prepared.form.is_err()) {
                derived = Box::pin(derive::convert(&survey, &mut media, setting)).await?;
            }
            if derived.is_empty() {
                let plan = plan::plan(&survey, &media, setting);
                let rendered = render::render(&survey, &media, &plan, setting);
                let view = commit::commit(&survey, &media, &plan, rendered, setting).await;
                return Ok(view.with_amendments(amended.amendments()));
            }
        }
        amended.add(derived);
    }
}
