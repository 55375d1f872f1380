//! The state of one run.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use super::outcomes::Outcomes;
use super::spending::Spending;
#[cfg(feature = "agent")]
use super::{Activity, Watcher};
use super::{Brief, Guards, Hook, Hooks, Limits, Policies, Progress, Sources};
use crate::assets::{AssetStore, Catalog};
use crate::content::{Image, RunId, Target};
use crate::error::Error;
use crate::media::image::SentImage;
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::transcript::{ToolCall, Usage, Withheld};

/// Everything that belongs to one run rather than to the agent or runtime: values for tools,
/// hooks, cancellation, and the assets that the model may recall.
///
/// Clones share the cancellation, the usage and the assets. A value, hook or listener that is added
/// to one clone is not added to the others. In a loop of your own, use one context per conversation.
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
    state: Arc<State>,
    brief: Option<Arc<Brief>>,
}

type ProgressListener = Arc<dyn Fn(&Progress) + Send + Sync>;

type ToolFilter = Arc<dyn Fn(&ToolDefinition) -> bool + Send + Sync>;
/// Whether a runtime's policy lets its caller see an image that this call has previewed or stored.
pub(crate) type PreviewGate = Arc<dyn Fn(&Image, &ToolCall) -> bool + Send + Sync>;

/// What a run passes down to the runs that it delegates to.
#[derive(Clone, Default)]
struct Inherited {
    /// The host's own. The library keeps nothing here.
    values: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    hooks: Hooks,
    /// Those of the nearest runtime above, with all that was lowered above that.
    limits: Option<Limits>,
    policies: Policies,
    /// The outermost one.
    durable_store: Option<Arc<dyn AssetStore>>,
    tool_filters: Vec<ToolFilter>,
    progress_listeners: Vec<ProgressListener>,
    /// One for each delegation above, with its call.
    preview_gates: Vec<(PreviewGate, ToolCall)>,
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
struct State {
    id: RunId,
    cancellation: CancellationToken,
    depth: usize,
    /// The call that started this run; empty if the host did.
    parent_call: Box<str>,
    spending: Arc<Spending>,
    catalog: Catalog,
    in_view: Mutex<InView>,
    outcomes: Outcomes,
    /// Those of the runtime that was last asked for its tools or a view.
    runtime_guards: Mutex<Option<Arc<Guards>>>,
}

/// What tools may know of the view that the model's calls answer.
#[derive(Default)]
pub(crate) struct InView {
    pub images: Vec<SentImage>,
    /// About how much text a result can have without being cut; `None` before the first view.
    pub text_bytes: Option<usize>,
    /// What images are fitted to; `None` before the first view.
    pub target: Option<Target>,
    pub lacks_vision: bool,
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
        self.inherited_mut().hooks.0.push(Arc::new(hook));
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

    /// The hooks of this run and of the agents above it, in order, for a runtime of your own.
    pub fn hooks(&self) -> &[Arc<dyn Hook>] {
        &self.inherited.hooks.0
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

    /// The same run, for work that happens below a runtime with these `guards`.
    pub(crate) fn under(&self, guards: &Guards) -> Self {
        let mut cx = self.clone();
        let inherited = cx.inherited_mut();
        inherited
            .hooks
            .0
            .splice(..0, guards.hooks.0.iter().cloned());
        inherited.limits = Some(self.lowered(guards.limits.clone()));
        inherited.policies.add(&guards.policy);
        inherited.durable_store = inherited
            .durable_store
            .take()
            .or(guards.durable_store.clone());
        cx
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

    pub(crate) fn durable_store(&self) -> Option<&dyn AssetStore> {
        self.inherited.durable_store.as_deref()
    }

    pub(crate) fn with_preview_gate(mut self, gate: PreviewGate, call: ToolCall) -> Self {
        self.inherited_mut().preview_gates.push((gate, call));
        self
    }

    /// Whether every delegation above this run would pass `image` up.
    pub(crate) fn lets_callers_see(&self, image: &Image) -> bool {
        let gates = &self.inherited.preview_gates;
        gates.iter().all(|(gate, call)| gate(image, call))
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
    ) -> Self {
        let mut child = self.nested(cancellation, self.depth() + 1, call_id);
        child.inherited_mut().policies = self.policies().below(sources, marks);
        child
    }

    /// A context with the same values, hooks and filters, for one conversation among several. It can be
    /// cancelled alone, is cancelled with this one, and adds its usage to this one's.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.nested(self.cancellation(), self.depth(), &self.state.parent_call)
    }

    fn nested(&self, cancellation: &CancellationToken, depth: usize, parent_call: &str) -> Self {
        let state = State {
            cancellation: cancellation.child_token(),
            depth,
            parent_call: parent_call.into(),
            spending: Spending::below(&self.state.spending),
            ..State::default()
        };
        Self {
            inherited: self.inherited.clone(),
            state: Arc::new(state),
            brief: None,
        }
    }

    pub(crate) fn spending(&self) -> &Spending {
        &self.state.spending
    }

    /// Takes on a runtime's guards, which a turn or a typed answer cannot ask a wrapping runtime for.
    pub(crate) fn serve(&self, guards: &Arc<Guards>) {
        self.spending().limit(guards.limits.max_total_tokens());
        *lock(&self.state.runtime_guards) = Some(guards.clone());
    }

    pub(crate) fn runtime_guards(&self) -> Arc<Guards> {
        lock(&self.state.runtime_guards).clone().unwrap_or_default()
    }

    /// An agent's own guards, which hold whatever runtime it was given, with the hooks of the runtime that serves it.
    pub(crate) fn guards_with(&self, of_agent: Option<&Guards>) -> Guards {
        let of_runtime = self.runtime_guards();
        let Some(mut guards) = of_agent.cloned() else {
            return Guards::clone(&of_runtime);
        };
        for hook in &of_runtime.hooks.0 {
            if !guards.hooks.0.iter().any(|own| Arc::ptr_eq(own, hook)) {
                guards.hooks.0.push(hook.clone());
            }
        }
        guards
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.state.catalog
    }

    pub(crate) fn id(&self) -> RunId {
        self.state.id
    }

    pub(crate) fn outcomes(&self) -> &Outcomes {
        &self.state.outcomes
    }

    pub(crate) fn in_view(&self) -> std::sync::MutexGuard<'_, InView> {
        lock(&self.state.in_view)
    }

    /// The same run, for making the view of one request.
    pub(crate) fn briefed(&self, brief: Brief) -> Self {
        Self {
            brief: Some(Arc::new(brief)),
            ..self.clone()
        }
    }

    pub(crate) fn brief(&self) -> Option<&Brief> {
        self.brief.as_deref()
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
