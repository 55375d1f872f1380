//! Decides what each destination gets. A model's view is made in five stages:
//!
//! | Stage | Job |
//! |---|---|
//! | `survey` | Lists what is there, from where the view last started |
//! | `prepare` | Fits each piece of media to the model; the results are cached on its bytes |
//! | `plan` | Decides what stays within the budget, from sizes alone |
//! | `render` | Writes the messages and the notes |
//! | `commit` | Writes to the store and the context, and lists the changes for the transcript |

mod absence;
mod budget;
mod caller;
mod commit;
mod delivery;
mod forwarded;
mod notes;
mod observer;
mod pairing;
mod patch;
mod plan;
mod prepare;
mod render;
mod report;
mod survey;

pub use delivery::Delivery;
pub use forwarded::Forwarded;

pub(crate) use forwarded::Unsummarised;

pub(super) use budget::model_target;
pub(super) use caller::to_caller;
pub(super) use notes::missing;
pub(super) use observer::to_observer;

use super::stock::Settings;
use crate::error::Error;
use crate::model::Capabilities;
use crate::run::RunContext;
use crate::transcript::{Load, Message};
use budget::Budget;

/// What every stage may read.
#[derive(Clone, Copy)]
struct Setting<'a> {
    runtime: &'a Settings,
    model: &'a Capabilities,
    budget: &'a Budget,
    cx: &'a RunContext,
}

/// `preamble` is what the instructions and the tools take of the request.
pub(super) async fn to_model(
    runtime: &Settings,
    messages: &[Message],
    model: &Capabilities,
    preamble: Load,
    cx: &RunContext,
) -> Result<Forwarded, Error> {
    let token_percent = cx.brief().map_or(100, |brief| brief.learned.token_percent);
    let budget = Budget::new(&runtime.limits, model, preamble, token_percent)?;
    let setting = Setting {
        runtime,
        model,
        budget: &budget,
        cx,
    };

    let (survey, found) = survey::survey(messages, setting);
    let media = prepare::prepare(found, setting).await;
    let plan = plan::plan(&survey, &media, setting);
    let rendered = render::render(&survey, &media, &plan, setting);
    Ok(commit::commit(&survey, &media, &plan, rendered, setting).await)
}
