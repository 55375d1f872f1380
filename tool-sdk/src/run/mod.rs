//! What the host sets for a run, and what the run keeps while it lasts.

#[cfg(feature = "agent")]
mod activity;
#[cfg(feature = "agent")]
mod backlog;
#[cfg(feature = "runtime")]
mod batch;
#[cfg(feature = "runtime")]
mod context;
#[cfg(feature = "runtime")]
mod converter;
#[cfg(feature = "runtime")]
mod hook;
#[cfg(feature = "runtime")]
mod limits;
#[cfg(feature = "runtime")]
mod policy;
mod progress;
#[cfg(feature = "runtime")]
mod settings;
#[cfg(feature = "runtime")]
mod spending;
#[cfg(feature = "runtime")]
mod withholding;

pub use progress::Progress;
#[cfg(feature = "runtime")]
pub use {
    batch::{Batch, BatchCall},
    context::RunContext,
    converter::Converter,
    hook::{CallInfo, Hook, RequestInfo, RunInfo},
    limits::Limits,
    policy::ForwardPolicy,
    settings::Settings,
};

#[cfg(feature = "agent")]
pub use activity::ToolEnd;
#[cfg(feature = "agent")]
pub(crate) use {
    activity::{Activity, Happening, Watcher},
    backlog::Backlog,
    batch::Slots,
    context::DepthLimit,
};
#[cfg(feature = "runtime")]
pub(crate) use {
    hook::{bounded, redacted, redacted_unguarded},
    withholding::{Policies, Sources},
};
