//! The state of one run.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::spending::Spending;
#[cfg(feature = "agent")]
use super::{Activity, Watcher};
use super::{Hook, Limits, Policies, Progress, Settings, Sources};
use crate::assets::AssetStore;
use crate::content::{Image, RunId, Serial};
use crate::error::Error;
use crate::schema::ToolDefinition;
use crate::sync::Clock;
use crate::transcript::{ToolCall, Usage, Withheld};

/// What the host gives one run: values for tools, hooks, filters and a way to cancel it. It also counts the run's tokens.
///
/// It knows nothing of a conversation, so any number of them can share one. Clones share the cancellation
/// and the usage. A value, hook or listener that is added to one clone is not added to the others.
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
    inherited: Arc<Inherited>,
    state: Arc<RunState>,
}

type ProgressListener = Arc<dyn Fn(&Progress) + Send + Sync>;

type ToolFilter = Arc<dyn Fn(&ToolDefinition) -> bool + Send + Sync>;

/// What a run passes down to the runs that it delegates to.
#[derive(Clone, Default)]
struct Inherited {
    /// The host's own. The library keeps nothing here.
    values: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    hooks: Vec<Arc<dyn Hook>>,
    /// The settings whose hooks are among those.
    under: Vec<Serial>,
    /// Those of the nearest runtime above, with all that was lowered above that.
    limits: Option<Limits>,
    policies: Policies,
    /// The outermost one.
    durable_store: Option<Arc<dyn AssetStore>>,
    tool_filters: Vec<ToolFilter>,
    progress_listeners: Vec<ProgressListener>,
    /// For each delegation above, the settings that it runs under and its call.
    delegations: Vec<(Arc<Settings>, ToolCall)>,
    /// Those of the calls above, which wait when a call of this run waits for a person.
    clocks: Vec<Clock>,
    /// The runtime whose pool runs plain functions, if not the host's.
    plain_threads: Option<Handle>,
    #[cfg(feature = "agent")]
    watcher: Option<Watcher>,
    #[cfg(feature = "agent")]
    depth_limit: Option<DepthLimit>,
}

/// The `max_depth` that runs out first, of a run's agent and those above it.
#[cfg(feature = "agent")]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DepthLimit {
    /// Each agent counts its levels from its own run.
    pub deepest: usize,
    pub levels: usize,
}

/// What each run has for itself.
#[derive(Default)]
struct RunState {
    id: RunId,
    cancellation: CancellationToken,
    depth: usize,
    /// The call that started this run; empty if the host did.
    parent_call: Box<str>,
    spending: Arc<Spending>,
}

impl RunContext {
    /// Adds a value that tools and hooks find by its type. It replaces an earlier one of that type.
    #[must_use]
    pub fn with_value<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.inherited_mut()
            .values
            .insert(TypeId::of::<T>(), Arc::new(value));
        self
    }

    /// Adds a hook for this run and the runs that it delegates to.
    #[must_use]
    pub fn with_hook(mut self, hook: impl Hook + 'static) -> Self {
        self.inherited_mut().hooks.push(Arc::new(hook));
        self
    }

    /// Offers only the tools for which `filter` is true, in this run and those that it delegates to.
    ///
    /// To the model, any other tool does not exist. A tool has to pass every filter that was added.
    /// The library's own tools, such as `recall`, are not put to it.
    #[must_use]
    pub fn with_tool_filter(
        mut self,
        filter: impl Fn(&ToolDefinition) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.inherited_mut().tool_filters.push(Arc::new(filter));
        self
    }

    /// Whether `tool` passes the filters, for a runtime of your own. If one panics, it does not.
    pub fn allows_tool(&self, tool: &ToolDefinition) -> bool {
        let passes =
            |filter: &ToolFilter| catch_unwind(AssertUnwindSafe(|| filter(tool))).unwrap_or(false);
        self.inherited.tool_filters.iter().all(passes)
    }

    /// The hooks of this run and of the agents above it, in order.
    pub fn hooks(&self) -> &[Arc<dyn Hook>] {
        &self.inherited.hooks
    }

    /// Calls `listener` whenever a tool reports progress, after any earlier listener.
    #[must_use]
    pub fn with_progress(mut self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.inherited_mut()
            .progress_listeners
            .push(Arc::new(listener));
        self
    }

    /// The value of type `T`, if one was added.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.inherited
            .values
            .get(&TypeId::of::<T>())?
            .downcast_ref()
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

    /// The tokens that agents and [`ModelTurn`](crate::ModelTurn)s have used under this context so far, delegated runs included.
    pub fn usage(&self) -> Usage {
        self.state.spending.usage()
    }

    /// Runs `work`, unless the run is cancelled first.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.cancelled() => Err(Error::cancelled()),
            outcome = work => outcome,
        }
    }

    fn inherited_mut(&mut self) -> &mut Inherited {
        Arc::make_mut(&mut self.inherited)
    }

    /// The same run, for work that happens below a runtime with these `settings`.
    pub(crate) fn under(&self, settings: &Settings) -> Self {
        let mut cx = self.clone();
        let inherited = cx.inherited_mut();
        if !self.is_under(settings) {
            inherited.hooks.splice(..0, settings.hooks.iter().cloned());
            inherited.under.push(settings.serial);
        }
        inherited.limits = Some(self.lowered(settings.limits.clone()));
        inherited.policies.add(&settings.policy);
        if inherited.durable_store.is_none() && settings.is_durable() {
            inherited.durable_store = Some(settings.store.clone());
        }
        cx
    }

    pub(super) fn is_under(&self, settings: &Settings) -> bool {
        self.inherited.under.contains(&settings.serial)
    }

    /// `limits`, held to those that the host has lowered above this run.
    pub(crate) fn lowered(&self, limits: Limits) -> Limits {
        match self.limits_above() {
            Some(above) => limits.below(above),
            None => limits,
        }
    }

    /// `None` if nothing is set above this run.
    pub(crate) fn limits_above(&self) -> Option<&Limits> {
        self.inherited.limits.as_ref()
    }

    pub(crate) fn policies(&self) -> &Policies {
        &self.inherited.policies
    }

    #[cfg(feature = "mcp-server")]
    pub(crate) fn with_plain_threads(mut self, pool: Handle) -> Self {
        self.inherited_mut().plain_threads = Some(pool);
        self
    }

    pub(crate) fn plain_threads(&self) -> Option<&Handle> {
        self.inherited.plain_threads.as_ref()
    }

    pub(crate) fn durable_store(&self) -> Option<&dyn AssetStore> {
        self.inherited.durable_store.as_deref()
    }

    pub(crate) fn delegated_by(mut self, call: ToolCall, settings: Arc<Settings>) -> Self {
        self.inherited_mut().delegations.push((settings, call));
        self
    }

    /// Whether every delegation above this run would pass `image` up.
    pub(crate) fn lets_callers_see(&self, image: &Image) -> bool {
        let mut delegations = self.inherited.delegations.iter();
        delegations.all(|(settings, call)| settings.lets_caller_see(image, call))
    }

    pub(crate) fn report(&self, mut progress: Progress) {
        progress.keep_preview_if(|image| self.lets_callers_see(image));
        for listener in &self.inherited.progress_listeners {
            listener(&progress);
        }
        #[cfg(feature = "agent")]
        if let Some(watcher) = self.watcher() {
            watcher.tell(Activity::Progress(progress));
        }
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        &self.state.cancellation
    }

    /// The run that a call starts. What it withholds from callers further up goes into `marks`.
    pub(crate) fn child(
        &self,
        cancellation: &CancellationToken,
        call_id: &str,
        sources: &Sources,
        marks: Arc<Mutex<Withheld>>,
        clock: Clock,
    ) -> Self {
        let mut child = self.nested(cancellation, self.depth() + 1, call_id);
        child.inherited_mut().clocks.push(clock);
        child.inherited_mut().policies = self.policies().below(sources, marks);
        child
    }

    /// A context with the same values, hooks and filters, for one run among several. It can be
    /// cancelled alone, is cancelled with this one, and adds its usage to this one's.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.nested(self.cancellation(), self.depth(), &self.state.parent_call)
    }

    fn nested(&self, cancellation: &CancellationToken, depth: usize, parent_call: &str) -> Self {
        let state = RunState {
            cancellation: cancellation.child_token(),
            depth,
            parent_call: parent_call.into(),
            spending: Spending::below(&self.state.spending),
            ..RunState::default()
        };
        Self {
            inherited: self.inherited.clone(),
            state: Arc::new(state),
        }
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn clocks_above(&self) -> &[Clock] {
        &self.inherited.clocks
    }

    /// A context that holds the host's values, and keeps nothing else of this run alive.
    #[cfg(feature = "mcp")]
    pub(crate) fn values_alone(&self) -> Self {
        let mut alone = Self::default();
        alone.inherited_mut().values = self.inherited.values.clone();
        alone
    }

    /// Whether the two are certain to hold the same values of the host's.
    #[cfg(feature = "mcp")]
    pub(crate) fn has_values_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.inherited.values, &other.inherited.values);
        ours.len() == theirs.len()
            && ours.iter().all(|(kind, value)| {
                theirs
                    .get(kind)
                    .is_some_and(|other| Arc::ptr_eq(value, other))
            })
    }

    pub(crate) fn spending(&self) -> &Spending {
        &self.state.spending
    }

    pub(crate) fn id(&self) -> RunId {
        self.state.id
    }
}

#[cfg(feature = "agent")]
impl RunContext {
    /// Lets an agent delegate `levels` deep from here, unless a limit from above runs out first.
    pub(crate) fn limit_depth(&mut self, levels: usize) -> DepthLimit {
        let own = DepthLimit {
            deepest: self.depth() + levels,
            levels,
        };
        let limit = self
            .inherited
            .depth_limit
            .map_or(own, |above| own.min(above));
        self.inherited_mut().depth_limit = Some(limit);
        limit
    }

    /// Sends the activity of `agent`'s run to `own`, or else up to the streamed run above it, if any.
    pub(crate) fn watch(&mut self, own: Option<Watcher>, agent: &str) {
        let relay = || Some(self.watcher()?.relay(agent, &self.state.parent_call));
        self.inherited_mut().watcher = own.or_else(relay);
    }

    pub(crate) fn watcher(&self) -> Option<&Watcher> {
        self.inherited.watcher.as_ref()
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
