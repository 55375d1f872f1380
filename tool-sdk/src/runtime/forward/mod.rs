//! Decides what each destination gets. It changes nothing but caches. A model's view is made in five stages:
//!
//! | Stage | Job |
//! |---|---|
//! | `survey` | Lists what is there, from where the view last started |
//! | `prepare` | Fits each piece of media to the model |
//! | `plan` | Decides what stays within the budget, from sizes alone |
//! | `render` | Writes the messages and the notes |
//! | `remember` | Lists the marks that a transcript takes on if the view is used |
//!
//! Where `derive` makes new parts, by lifting base64, through a converter or by reading a file, the first two stages run again.

mod absence;
mod budget;
mod caller;
mod delivery;
mod derive;
mod forwarded;
mod model;
mod notes;
mod observer;
mod offered;
pub(super) mod page_notes;
mod pairing;
mod plan;
mod prepare;
mod recipient;
mod remember;
mod render;
mod report;
mod scene;
mod screen;
mod shorten;
mod survey;

pub use delivery::Delivery;
pub use forwarded::Forwarded;
pub use recipient::Recipient;

#[cfg(feature = "mcp-server")]
pub(crate) use recipient::ServedRoom;
pub(crate) use recipient::narrowed;
pub(crate) use remember::Departure;

pub(super) use budget::model_target;
pub(super) use caller::{of_results, to_caller};
pub(crate) use model::to_model;
pub(crate) use notes::RECALL;
pub(super) use notes::missing;
pub(super) use observer::to_observer;
