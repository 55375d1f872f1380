//! A call that the runtime is serving, and what that adds to `ToolContext`.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::ToolContext;
use crate::assets::{Asset, AssetStore, Held, MemoryStore, StoreAccess};
use crate::content::{AssetId, Blob, Image, Part, Resource, ToolError};
use crate::error::{Error, ErrorKind};
use crate::media::image::SentImage;
use crate::run::{Limits, PreviewGate, Progress, RunContext, Sources, redacted};
use crate::sync::{blocking, lock};
use crate::transcript::{Reach, ToolCall, ToolResult, Transcript, Withheld};

#[derive(Default)]
pub(super) struct Serving {
    call: Option<ToolCall>,
    run: RunContext,
    store: Option<Arc<dyn AssetStore>>,
    store_timeout: Duration,
    preview_gate: Option<PreviewGate>,
    has_costly_arguments: bool,
    /// Made on first use, as most tools never ask.
    cancellation: OnceLock<CancellationToken>,
    record: Mutex<CallRecord>,
}

/// What a call leaves for its result besides the response.
#[derive(Default)]
pub(crate) struct CallRecord {
    pub assets: Vec<AssetId>,
    pub sources: Sources,
    /// What it has stored, or a run of its own has made, that some caller may not have.
    pub withheld: Option<Arc<Mutex<Withheld>>>,
    pub delegated: Option<Transcript>,
    /// How often the tool has called an agent as a tool. `delegated` is that of the last to end.
    pub agent_calls: usize,
    pub has_child_run: bool,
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
    pub(super) fn call_id(&self) -> &str {
        self.call.as_ref().map_or("", ToolCall::unique_id)
    }

    /// The id that events know the call by.
    fn models_id(&self) -> &str {
        self.call.as_ref().map_or("", ToolCall::id)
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
            && self.passes_gate(image)
            && self.reach_of(image.clone().into()).is_none()
    }

    fn passes_gate(&self, image: &Image) -> bool {
        let gated = self.preview_gate.as_ref().zip(self.call.as_ref());
        gated.is_none_or(|(gate, call)| gate(image, call))
    }

    /// How far the filters would let `file` go as this call's result.
    fn reach_of(&self, file: Part) -> Option<Reach> {
        let result = ToolResult::new(self.call.as_ref()?, Ok(file.clone().into()));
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
        Self(Arc::new(Serving {
            run,
            store: Some(Arc::new(MemoryStore::default())),
            store_timeout: Limits::default().store_timeout(),
            ..Serving::default()
        }))
    }
}

impl ToolContext {
    /// The context for one call, in a runtime of your own. [`store`](Self::store) and [`load`](Self::load) use `assets`.
    pub fn for_call(call: &ToolCall, run: &RunContext, assets: Arc<dyn AssetStore>) -> Self {
        Self::new(
            call,
            run,
            &assets,
            Limits::default().store_timeout(),
            None,
            false,
        )
    }

    pub(crate) fn new(
        call: &ToolCall,
        run: &RunContext,
        store: &Arc<dyn AssetStore>,
        store_timeout: Duration,
        preview_gate: Option<PreviewGate>,
        has_costly_arguments: bool,
    ) -> Self {
        Self(Arc::new(Serving {
            call: Some(call.clone()),
            run: run.clone(),
            store: Some(store.clone()),
            store_timeout,
            preview_gate,
            has_costly_arguments,
            cancellation: OnceLock::new(),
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
        if self.0.call.as_ref().is_some_and(|call| call.name() == name) {
            self.record().advance(Phase::Called, Phase::Queued);
        }
        let cx = self.clone();
        blocking(move || {
            let mut record = cx.record();
            if record.phase == Phase::Withdrawn {
                return Err("The call was withdrawn.".into());
            }
            record.advance(Phase::Queued, Phase::Running);
            drop(record);
            function(&cx)
        })
        .await
    }

    /// Puts large text or an image in the asset store. Return the id in a short text, and the
    /// model can `recall` the pieces that it needs. Text is [redacted](crate::Hook::redact) first.
    pub async fn store(&self, data: impl Into<Blob>) -> Result<AssetId, Error> {
        let store = self.store_access()?;
        let data: Blob = data.into();
        let hooks = self.0.run.hooks().to_vec();
        // Whoever reads it later may get it in pieces, in which no hook would know a secret.
        let asset = blocking(move || {
            let clean = (!hooks.is_empty()).then(|| data.redacted(&|text| redacted(&hooks, text)));
            Asset::new(clean.flatten().unwrap_or(data))
        })
        .await;
        store.put(&asset).await?;
        self.0.run.catalog().allow(asset.id());
        self.record().assets.push(asset.id());
        if let Some(reach) = self.reach_of_stored(&asset) {
            lock(&self.marks()).extend([(asset.id(), reach)]);
        }
        Ok(asset.id())
    }

    fn reach_of_stored(&self, asset: &Asset) -> Option<Reach> {
        let run = &self.0.run;
        let filtered = self
            .0
            .reach_of(Resource::from_bytes(asset.id().to_string(), asset.data().clone()).into());
        // An MCP server links to what the tools of its agents have stored, and cannot ask those agents' limits itself.
        let is_stopped_on_the_way_up = run.depth() > 0
            && Image::from_bytes(asset.data().clone())
                .is_ok_and(|image| !(self.0.passes_gate(&image) && run.lets_callers_see(&image)));
        filtered.or(is_stopped_on_the_way_up.then_some(Reach(run.depth())))
    }

    fn marks(&self) -> Arc<Mutex<Withheld>> {
        self.record().withheld.get_or_insert_default().clone()
    }

    /// The bytes that [`store`](Self::store) has put under `id` in this conversation, or those of
    /// any file in it that the model may have. It is safe to pass an id that the model wrote.
    pub async fn load(&self, id: AssetId) -> Result<Blob, Error> {
        self.load_if(id, |_| true).await
    }

    /// `is_allowed` is the host's policy on media.
    pub(crate) async fn load_if(
        &self,
        id: AssetId,
        is_allowed: impl Fn(&Part) -> bool + Send + 'static,
    ) -> Result<Blob, Error> {
        let data = self.fetch(id, is_allowed).await?;
        self.note_source(id, data.clone()).await;
        Ok(data)
    }

    /// Holds all that this call returns to what the conversation says of the file `data`.
    pub(crate) async fn note_source(&self, id: AssetId, data: Blob) {
        let run = self.0.run.clone();
        let sources = blocking(move || {
            run.policies()
                .trace(id, &data, &run.catalog().conversation())
        })
        .await;
        self.record().sources.add(sources);
    }

    async fn fetch(
        &self,
        id: AssetId,
        is_allowed: impl Fn(&Part) -> bool + Send + 'static,
    ) -> Result<Blob, Error> {
        let run = self.0.run.clone();
        let held = blocking(move || run.catalog().find(id, is_allowed)).await;
        let absent = |message: String| Error::new(ErrorKind::InvalidContent, message);
        match held {
            Some(Held::Here(data)) => Ok(data),
            Some(Held::InStore) => match self.store_access()?.get(id).await {
                Ok(Some(asset)) => Ok(asset.data().clone()),
                Ok(None) => Err(absent(format!(
                    "Asset {id} is no longer kept. Call the tool that made it again."
                ))),
                // The store's own words may name the host's buckets and folders.
                Err(error) => Err(Error::new(
                    error.kind(),
                    format!("Asset {id} cannot be read from the store."),
                )
                .with_source(error)),
            },
            // Whether the store has it must not show, or ids would leak between conversations.
            None => Err(absent(format!(
                "Nothing in this conversation has the id {id}. Copy the id from a note."
            ))),
        }
    }

    fn store_access(&self) -> Result<StoreAccess<'_>, Error> {
        let missing = || {
            Error::config(
                "this context has no asset store; call the tool through a `Runtime`, or make the context from a `RunContext`",
            )
        };
        let store = self.0.store.as_deref().ok_or_else(missing)?;
        Ok(StoreAccess::new(
            store,
            self.0.store_timeout,
            self.cancellation(),
        ))
    }

    /// The images that the model could see when it made this call, oldest first. A tool that asks
    /// for coordinates in the picture as it was shown maps them with [`to_original`](SentImage::to_original).
    ///
    /// An image that several tools returned is listed once for each of them.
    pub fn images_in_view(&self) -> Vec<SentImage> {
        self.0.run.in_view().images.clone()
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
        );
        match self.0.preview_gate.clone().zip(self.0.call.clone()) {
            Some((gate, call)) => child.with_preview_gate(gate, call),
            None => child,
        }
    }

    /// The call that is being served, if there is a runtime.
    #[cfg(feature = "agent")]
    pub(crate) fn call(&self) -> Option<&ToolCall> {
        self.0.call.as_ref()
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        self.0.cancellation()
    }

    pub(crate) fn run(&self) -> &RunContext {
        &self.0.run
    }

    pub(crate) fn record(&self) -> MutexGuard<'_, CallRecord> {
        lock(&self.0.record)
    }
}
