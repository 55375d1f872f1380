//! What the host has set on a runtime, which holds for all work below it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Converter, ForwardPolicy, Hook, Limits, RunContext};
use crate::assets::{AssetStore, MemoryStore, Retention, StoreAccess};
use crate::content::{Blob, Image, MimeType, Serial};
use crate::media::{document, image};
use crate::transcript::{ToolCall, ToolResult};

/// A runtime's limits, policy, hooks, converters and asset store. A [`RuntimeBuilder`](crate::runtime::RuntimeBuilder) sets them.
///
/// A runtime of your own gives those of the one that it wraps or replaces, or else the default ones.
#[derive(Clone)]
pub struct Settings {
    /// Clones share it, so that work that meets the same settings twice asks their hooks once.
    pub(crate) serial: Serial,
    pub(crate) limits: Limits,
    pub(crate) policy: ForwardPolicy,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    pub(crate) store: Arc<dyn AssetStore>,
    pub(crate) converters: Vec<Arc<dyn Converter>>,
    /// `None` if the host has not said. A runtime then has no `recall`, and an MCP server adds its own.
    pub(crate) recall: Option<bool>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            serial: Serial::default(),
            limits: Limits::default(),
            policy: ForwardPolicy::default(),
            hooks: Vec::new(),
            store: Arc::new(MemoryStore::default()),
            converters: Vec::new(),
            recall: None,
        }
    }
}

impl Settings {
    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The asset store, as for [`Transcript::load_file`](crate::Transcript::load_file).
    pub fn store(&self) -> &dyn AssetStore {
        &*self.store
    }

    /// These settings, held to the limits and the policies above the run `cx`.
    pub(crate) fn within(self: &Arc<Self>, cx: &RunContext) -> Arc<Self> {
        if cx.limits_above().is_none() {
            return self.clone();
        }
        let mut settings = Self::clone(self);
        settings.limits = cx.lowered(settings.limits);
        cx.policies()
            .each()
            .for_each(|above| settings.policy.narrow_to(above));
        Arc::new(settings)
    }

    /// Its own hooks, then those of the run `cx`.
    pub(crate) fn hooks_with<'a>(
        &'a self,
        cx: &'a RunContext,
    ) -> impl Iterator<Item = &'a Arc<dyn Hook>> + Clone + Send {
        let own: &[Arc<dyn Hook>] = if cx.is_under(self) { &[] } else { &self.hooks };
        own.iter().chain(cx.hooks())
    }

    /// The first converter that accepts this type.
    pub(crate) fn converter_for(&self, mime_type: &MimeType) -> Option<&Arc<dyn Converter>> {
        let bare = MimeType::from(mime_type.essence());
        let accepts = |converter: &&Arc<dyn Converter>| {
            catch_unwind(AssertUnwindSafe(|| converter.accepts(&bare))).unwrap_or(false)
        };
        self.converters.iter().find(accepts)
    }

    pub(crate) fn has_recall(&self) -> bool {
        self.recall == Some(true)
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.store.retention() == Retention::Durable
    }

    /// Whether work below them needs to know nothing of them.
    pub(crate) fn guard_nothing(&self) -> bool {
        self.hooks.is_empty()
            && self.limits == Limits::default()
            && self.policy.allows_everything()
            && !self.is_durable()
    }

    pub(crate) fn store_for<'a>(&'a self, cx: &'a RunContext) -> StoreAccess<'a> {
        StoreAccess::new(&*self.store, self.limits.store_timeout(), cx.cancellation())
    }

    pub(crate) fn document_bounds(&self) -> document::Bounds {
        document::Bounds {
            timeout: self.limits.document_timeout(),
            source_pixels: self.limits.max_source_pixels(),
        }
    }

    /// The image in `data`, if its size and its header are within the limits.
    pub(crate) fn admit(&self, data: &Blob) -> Result<Image, String> {
        image::admit(
            data,
            self.limits.max_source_bytes(),
            self.limits.max_source_pixels(),
        )
    }

    /// Whether the caller may see an `image` that this `call` has previewed or stored.
    pub(crate) fn lets_caller_see(&self, image: &Image, call: &ToolCall) -> bool {
        let result = ToolResult::new(call, Ok(image.clone().into()));
        self.limits.max_result_images() > 0
            && self.admit(image.data()).is_ok()
            && self.policy.check_type(image.mime_type()).is_ok()
            && self.policy.lets_caller_see(&image.clone().into(), &result)
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("limits", &self.limits)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
