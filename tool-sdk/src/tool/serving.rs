//! A call that the runtime is serving, and what that adds to `ToolContext`.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::ToolContext;
use crate::content::{Image, Part, SentImage, ToolError};
use crate::opaque::Shared;
use crate::run::{BatchCall, Progress, RunContext, Settings, Sources, redacted};
use crate::sync::{Clock, blocking, blocking_in, lock};
use crate::transcript::{Reach, ToolCall, ToolResult, Transcript, Withheld};

#[derive(Default)]
pub(super) struct Serving {
    pub in_batch: Option<BatchCall>,
    pub run: RunContext,
    pub settings: Option<Arc<Settings>>,
    has_costly_arguments: bool,
    /// Made on first use, as most tools never ask.
    cancellation: OnceLock<CancellationToken>,
    /// Made on first use, as a tool that answers at once needs none.
    clock: OnceLock<Clock>,
    record: Mutex<CallRecord>,
}

/// What a call leaves for its result besides the response.
#[derive(Default)]
pub(crate) struct CallRecord {
    pub stored: Vec<Part>,
    pub sources: Sources,
    /// What it has stored, or a run of its own has made, that some caller may not have.
    pub withheld: Option<Arc<Mutex<Withheld>>>,
    pub delegated: Option<Transcript>,
    /// How often the tool has called an agent as a tool. `delegated` is that of the last to end.
    pub agent_calls: usize,
    pub has_child_run: bool,
    /// How long the tool may take, once it has been called.
    pub timeout: Option<Duration>,
    /// Set before the tool's future is dropped, which tells a timeout from a host that gave up.
    pub has_timed_out: bool,
    pub phase: Phase,
}

/// How far a call has come, which decides what is true of it if it is stopped.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    /// Its arguments are being checked, or a hook is being asked.
    #[default]
    Waiting,
    /// The tool has been called.
    Called,
    /// The tool is a plain function that has no thread yet.
    Queued,
    /// The plain function has its thread.
    Running,
    /// It was stopped in the queue, so it must not run.
    Withdrawn,
}

impl CallRecord {
    pub(crate) fn begin(&mut self, timeout: Duration) {
        self.phase = Phase::Called;
        self.timeout = Some(timeout);
    }

    /// Keeps the tool from starting, and says whether it had started already.
    pub(crate) fn stop(&mut self) -> bool {
        self.advance(Phase::Queued, Phase::Withdrawn);
        matches!(self.phase, Phase::Called | Phase::Running)
    }

    /// Gives the number of this one, from 1.
    #[cfg(feature = "agent")]
    pub(crate) fn count_agent_call(&mut self) -> usize {
        self.agent_calls += 1;
        self.agent_calls
    }

    fn advance(&mut self, from: Phase, to: Phase) {
        if self.phase == from {
            self.phase = to;
        }
    }
}

impl Serving {
    fn call(&self) -> Option<&ToolCall> {
        self.in_batch.as_ref().map(BatchCall::call)
    }

    pub(super) fn call_id(&self) -> &str {
        self.call().map_or("", ToolCall::unique_id)
    }

    /// The id that events know the call by.
    fn models_id(&self) -> &str {
        self.call().map_or("", ToolCall::id)
    }

    pub(super) fn get<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.run.get()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancellation().is_cancelled()
    }

    pub(super) async fn cancelled(&self) {
        self.cancellation().cancelled().await;
    }

    pub(super) fn report(&self, mut progress: Progress) {
        progress.keep_preview_if(|image| self.may_preview(image));
        progress.redact(|text| redacted(self.run.hooks(), text));
        self.run.report(progress.of_call(self.models_id()));
    }

    fn may_preview(&self, image: &Image) -> bool {
        let sources = lock(&self.record).sources.clone();
        let is_for_model_only = !sources.for_model_only.is_empty()
            && sources.for_model_only.contains(&image.data().id());
        sources.reach.is_none()
            && !is_for_model_only
            && self.lets_caller_see(image)
            && self.reach_of(image.clone().into()).is_none()
    }

    pub(super) fn lets_caller_see(&self, image: &Image) -> bool {
        let served = self.settings.as_ref().zip(self.call());
        served.is_none_or(|(settings, call)| settings.lets_caller_see(image, call))
    }

    /// How far the filters would let `file` go as this call's result.
    pub(super) fn reach_of(&self, file: Part) -> Option<Reach> {
        let result = ToolResult::new(self.call()?, Ok(file.clone().into()));
        self.run.policies().reach_of(&file, &result)
    }

    fn cancellation(&self) -> &CancellationToken {
        self.cancellation
            .get_or_init(|| self.run.cancellation().child_token())
    }
}

/// For calling a tool's function directly, as in a test. It has the run's values and cancellation, and a store in memory.
///
/// ```
/// use tool_sdk::{RunContext, ToolContext, tool};
///
/// struct User(&'static str);
///
/// /// Says who is signed in.
/// #[tool]
/// fn who_am_i(cx: &ToolContext) -> Option<&'static str> {
///     cx.get::<User>().map(|user| user.0)
/// }
///
/// assert_eq!(who_am_i(&RunContext::default().with_value(User("ada")).into()), Some("ada"));
/// ```
impl From<RunContext> for ToolContext {
    fn from(run: RunContext) -> Self {
        Self(Shared::new(Serving {
            run,
            settings: Some(Arc::default()),
            ..Serving::default()
        }))
    }
}

impl ToolContext {
    pub(crate) fn new(
        call: &BatchCall,
        run: &RunContext,
        settings: &Arc<Settings>,
        has_costly_arguments: bool,
    ) -> Self {
        Self(Shared::new(Serving {
            in_batch: Some(call.clone()),
            run: run.clone(),
            settings: Some(settings.clone()),
            has_costly_arguments,
            cancellation: OnceLock::new(),
            clock: OnceLock::new(),
            record: Mutex::default(),
        }))
    }

    /// Runs `work` in place, or off the async threads if this call's arguments could hold one up.
    pub(crate) async fn work_on_arguments<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if self.0.has_costly_arguments {
            Box::pin(blocking(work)).await
        } else {
            work()
        }
    }

    /// Runs the plain function of the tool `name` on a thread of the pool.
    pub(crate) async fn run_plain<T: Send + 'static>(
        &self,
        name: &str,
        function: impl FnOnce(&Self) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        // Another tool that passes its context on to this one has already begun its own work.
        if self.0.call().is_some_and(|call| call.name() == name) {
            self.record().advance(Phase::Called, Phase::Queued);
        }
        let cx = self.clone();
        let work = move || {
            let mut record = cx.record();
            if record.phase == Phase::Withdrawn {
                return Err("The call was withdrawn.".into());
            }
            record.advance(Phase::Queued, Phase::Running);
            drop(record);
            function(&cx)
        };
        let (Some(pool), Ok(host)) = (self.0.run.plain_threads(), Handle::try_current()) else {
            return blocking(work).await;
        };
        // Whatever the function spawns belongs on the host's runtime.
        let in_host = move || {
            let _entered = host.enter();
            work()
        };
        blocking_in(pool, in_host).await
    }

    pub(super) fn marks(&self) -> Arc<Mutex<Withheld>> {
        self.record().withheld.get_or_insert_default().clone()
    }

    /// The images that the model could see when it made this call, oldest first. A tool that asks
    /// for coordinates in the picture as it was shown maps them with [`to_original`](SentImage::to_original).
    ///
    /// An image that several tools returned is listed once for each of them.
    pub fn images_in_view(&self) -> Vec<SentImage> {
        self.in_batch()
            .map(|call| call.images_in_view().to_vec())
            .unwrap_or_default()
    }

    /// A context for a run that this tool starts. It has this run's values, hooks and limits, is cancelled
    /// with this call, and adds its token usage to this run's.
    pub fn child_run(&self) -> RunContext {
        self.record().has_child_run = true;
        let sources = self.record().sources.clone();
        let child = self.0.run.child(
            self.cancellation(),
            self.0.models_id(),
            &sources,
            self.marks(),
            self.clock().clone(),
        );
        match self.0.call().zip(self.0.settings.as_ref()) {
            Some((call, settings)) => child.delegated_by(call.clone(), settings.clone()),
            None => child,
        }
    }

    /// The call that is being served, if there is a runtime.
    pub(crate) fn in_batch(&self) -> Option<&BatchCall> {
        self.0.in_batch.as_ref()
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        self.0.cancellation()
    }

    /// What the call's timeout goes by.
    pub(crate) fn clock(&self) -> &Clock {
        self.0.clock.get_or_init(Clock::default)
    }

    /// Holds the timeout of this call, and of those that wait for it.
    #[cfg(feature = "mcp")]
    pub(crate) fn stop_clocks(&self) -> Vec<crate::sync::Stopped> {
        let clocks = self.0.run.clocks_above().iter().chain([self.clock()]);
        clocks.map(Clock::stop).collect()
    }

    pub(crate) fn run(&self) -> &RunContext {
        &self.0.run
    }

    pub(crate) fn record(&self) -> MutexGuard<'_, CallRecord> {
        lock(&self.0.record)
    }
}
