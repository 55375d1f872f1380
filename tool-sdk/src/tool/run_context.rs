//! The state of one run.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio_util::sync::CancellationToken;

use super::{Progress, ProgressSink};
use crate::content::{AssetId, WeakBlob};
use crate::fit::SentImage;
use crate::message::{Position, Usage};
use crate::util::lock;

/// Everything that belongs to one run rather than to the agent or runtime: values for tools,
/// hooks, cancellation, and the assets that the model may recall.
///
/// Clones share all of it. In a loop of your own, use one context per conversation.
///
/// ```
/// use tool_sdk::RunContext;
///
/// struct User(&'static str);
///
/// let cx = RunContext::default().with_value(User("ada"));
/// assert_eq!(cx.get::<User>().map(|user| user.0), Some("ada"));
/// cx.clone().cancel();
/// assert!(cx.is_cancelled());
/// ```
#[derive(Clone, Default)]
pub struct RunContext {
    values: Arc<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    cancellation: CancellationToken,
    depth: usize,
    /// The call that started this run; empty if the host did.
    #[cfg_attr(not(any(feature = "agent", feature = "mcp")), expect(dead_code))]
    parent_call: Box<str>,
    #[cfg_attr(not(feature = "agent"), expect(dead_code))]
    parent: Option<Arc<State>>,
    usage: Mutex<Usage>,
    known_assets: Mutex<HashMap<AssetId, WeakBlob>>,
    stored: Mutex<HashSet<(AssetId, Option<Position>)>>,
    images_in_view: Mutex<Vec<SentImage>>,
}

impl RunContext {
    /// Adds a value that tools and hooks find by its type. It replaces an earlier one of that type.
    #[must_use]
    pub fn with_value<T: Any + Send + Sync>(mut self, value: T) -> Self {
        Arc::make_mut(&mut self.values).insert(TypeId::of::<T>(), Arc::new(value));
        self
    }

    /// Calls `listener` whenever a tool reports progress, after any earlier listener.
    #[must_use]
    pub fn with_progress(self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        let earlier = self.get::<ProgressSink>().cloned();
        self.with_value(ProgressSink(Arc::new(move |progress| {
            if let Some(ProgressSink(earlier)) = &earlier {
                earlier(progress);
            }
            listener(progress);
        })))
    }

    /// The value of type `T`, if one was added.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.values.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// Stops the run, its tools and the runs that it delegated to. Every open call is still answered.
    pub fn cancel(&self) {
        self.state.cancellation.cancel();
    }

    /// Whether the run was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.state.cancellation.is_cancelled()
    }

    /// Waits until the run is cancelled.
    pub async fn cancelled(&self) {
        self.state.cancellation.cancelled().await;
    }

    /// How many delegations lie above this run; 0 for one that the host started.
    pub fn depth(&self) -> usize {
        self.state.depth
    }

    /// The tokens that agents have used under this context so far, delegated runs included.
    pub fn usage(&self) -> Usage {
        *lock(&self.state.usage)
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        &self.state.cancellation
    }

    pub(crate) fn child(&self, cancellation: &CancellationToken, call_id: &str) -> Self {
        self.nested(cancellation, self.depth() + 1, call_id)
    }

    /// A context with state of its own, so that runs can share the one that the host made.
    #[cfg(any(feature = "agent", feature = "mcp"))]
    pub(crate) fn fork(&self) -> Self {
        self.nested(self.cancellation(), self.depth(), &self.state.parent_call)
    }

    fn nested(&self, cancellation: &CancellationToken, depth: usize, parent_call: &str) -> Self {
        let state = State {
            cancellation: cancellation.child_token(),
            depth,
            parent_call: parent_call.into(),
            parent: Some(self.state.clone()),
            ..State::default()
        };
        Self {
            values: self.values.clone(),
            state: Arc::new(state),
        }
    }

    #[cfg(feature = "agent")]
    pub(crate) fn parent_call(&self) -> &str {
        &self.state.parent_call
    }

    #[cfg(feature = "agent")]
    pub(crate) fn add_usage(&self, usage: Usage) {
        for state in std::iter::successors(Some(&self.state), |state| state.parent.as_ref()) {
            *lock(&state.usage) += usage;
        }
    }

    /// Lets the model recall `id`.
    pub(crate) fn know(&self, id: AssetId, data: WeakBlob) {
        let mut known = lock(&self.state.known_assets);
        let entry = known.entry(id).or_default();
        if data.is_alive() {
            *entry = data;
        }
    }

    /// The asset's bytes in memory, if the model may recall it.
    pub(crate) fn known(&self, id: AssetId) -> Option<WeakBlob> {
        lock(&self.state.known_assets).get(&id).cloned()
    }

    /// What this run has put in the store, each with the place in the transcript that it was leaving.
    pub(crate) fn stored(&self) -> MutexGuard<'_, HashSet<(AssetId, Option<Position>)>> {
        lock(&self.state.stored)
    }

    pub(crate) fn images_in_view(&self) -> Vec<SentImage> {
        lock(&self.state.images_in_view).clone()
    }

    pub(crate) fn set_images_in_view(&self, images: Vec<SentImage>) {
        *lock(&self.state.images_in_view) = images;
    }
}

impl fmt::Debug for RunContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunContext")
            .field("depth", &self.depth())
            .field("is_cancelled", &self.is_cancelled())
            .finish_non_exhaustive()
    }
}
