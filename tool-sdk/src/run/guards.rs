//! What the host has set on a runtime or an agent, and what therefore holds for all work below it.

use std::sync::Arc;

use super::{ForwardPolicy, Hooks, Limits};
use crate::assets::AssetStore;

#[derive(Clone, Default)]
pub(crate) struct Guards {
    pub hooks: Hooks,
    pub limits: Limits,
    pub policy: ForwardPolicy,
    /// The asset store, if it outlives the process.
    pub durable_store: Option<Arc<dyn AssetStore>>,
}

impl Guards {
    /// Whether work below them needs to know nothing of them.
    pub(crate) fn are_default(&self) -> bool {
        self.hooks.0.is_empty()
            && self.limits == Limits::default()
            && self.policy.allows_everything()
            && self.durable_store.is_none()
    }
}
