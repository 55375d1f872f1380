//! What the calls of one `gather` share.

use std::sync::Arc;

use crate::run::{RunContext, Settings};
use crate::sync::Grace;

pub(super) struct Gathering<'a> {
    /// Held to what is set above the run.
    pub settings: Arc<Settings>,
    pub run: &'a RunContext,
    /// The same run with these settings added, unless they guard nothing.
    below: Option<RunContext>,
    /// For all the reviews together, so that a long batch ends no later than a short one.
    pub grace: Grace,
}

impl<'a> Gathering<'a> {
    pub(super) fn new(settings: &Arc<Settings>, run: &'a RunContext) -> Self {
        run.spending().limit(settings.limits.max_total_tokens());
        Self {
            below: (!settings.guard_nothing()).then(|| run.under(settings)),
            settings: settings.within(run),
            run,
            grace: Grace::default(),
        }
    }

    /// The context for the tools, and so for all that they start.
    pub(super) fn below(&self) -> &RunContext {
        self.below.as_ref().unwrap_or(self.run)
    }
}
