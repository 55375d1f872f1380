//! For a loop or a runtime of your own: the calls that go in, the settings, and the views that come out.
//!
//! Start at [`ToolRuntime`].

mod answer_files;
mod builtin;
mod final_answer;
mod forward;
mod gather;
mod offload;
mod reading;
mod registry;
#[cfg(any(feature = "mcp-server", feature = "testing"))]
mod single;
mod stock;
pub(crate) mod telemetry;
mod tool_runtime;

pub use crate::content::Outcome;
pub use crate::run::{Batch, BatchCall, Settings};
pub use builtin::Recall;
pub use final_answer::FinalAnswer;
pub use forward::{Delivery, Forwarded, Recipient};
pub use stock::{Runtime, RuntimeBuilder};
pub use tool_runtime::{Destination, ToolRuntime};

#[cfg(feature = "agent")]
pub(crate) use final_answer::Declined;
pub(crate) use forward::{Departure, narrowed};
#[cfg(feature = "mcp-server")]
pub(crate) use forward::{RECALL, ServedRoom, to_model};
#[cfg(any(feature = "mcp-server", feature = "testing"))]
pub(crate) use single::SingleCall;
