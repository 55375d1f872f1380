//! What the host sets for a run, and what the run keeps while it lasts.

#[cfg(feature = "agent")]
mod activity;
#[cfg(feature = "agent")]
mod backlog;
#[cfg(feature = "runtime")]
mod brief;
#[cfg(feature = "runtime")]
mod context;
#[cfg(feature = "runtime")]
mod guards;
#[cfg(feature = "runtime")]
mod hook;
#[cfg(feature = "runtime")]
mod limits;
#[cfg(feature = "runtime")]
mod outcomes;
#[cfg(feature = "runtime")]
mod policy;
mod progress;
#[cfg(feature = "runtime")]
mod spending;
#[cfg(feature = "runtime")]
mod withholding;

pub use progress::Progress;
#[cfg(feature = "runtime")]
pub use {
    context::RunContext,
    hook::{CallInfo, Hook, RequestInfo, RunInfo},
    limits::Limits,
    policy::ForwardPolicy,
};

#[cfg(feature = "agent")]
pub use activity::ToolEnd;
#[cfg(feature = "agent")]
pub(crate) use {
    activity::{Activity, Report, Watcher},
    backlog::Backlog,
    context::DepthLimit,
};
#[cfg(feature = "runtime")]
pub(crate) use {
    brief::{Blame, Brief},
    context::{InView, PreviewGate},
    guards::Guards,
    hook::{Hooks, bounded, redacted, redacted_unguarded},
    withholding::{Policies, Sources},
};
