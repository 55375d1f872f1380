//! What a tool knows about the call that it is serving.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

#[cfg(feature = "runtime")]
use {
    super::RunContext,
    crate::assets::{Asset, AssetStore},
    crate::content::{AssetId, Blob},
    crate::error::Error,
    crate::fit::SentImage,
    crate::message::{ToolCall, Transcript},
    crate::util::lock,
    std::sync::Mutex,
    tokio_util::sync::CancellationToken,
};

/// The call that a tool is serving. Take it as a `&ToolContext` parameter, which the model does not see.
///
/// `ToolContext::default()` serves for calling a tool's function directly: it holds no values and
/// is never cancelled. Cloning is cheap.
#[derive(Clone, Default)]
pub struct ToolContext(#[cfg_attr(not(feature = "runtime"), expect(dead_code))] Arc<Inner>);

// Without the runtime there is nobody to cancel a call, supply values or hear progress.
#[derive(Default)]
struct Inner {
    #[cfg(feature = "runtime")]
    call: Option<ToolCall>,
    #[cfg(feature = "runtime")]
    run: RunContext,
    #[cfg(feature = "runtime")]
    store: Option<Arc<dyn AssetStore>>,
    /// Made on first use, as most tools never ask.
    #[cfg(feature = "runtime")]
    cancellation: std::sync::OnceLock<CancellationToken>,
    #[cfg(feature = "runtime")]
    record: Mutex<CallRecord>,
}

/// What a call leaves for its result besides the response.
#[cfg(feature = "runtime")]
#[derive(Default)]
pub(crate) struct CallRecord {
    pub assets: Vec<AssetId>,
    pub delegated: Option<Transcript>,
    pub has_child_run: bool,
}

#[cfg(feature = "runtime")]
#[derive(Clone)]
pub(crate) struct ProgressSink(pub Arc<dyn Fn(&Progress) + Send + Sync>);

impl ToolContext {
    /// The id that the model gave this call.
    pub fn call_id(&self) -> &str {
        #[cfg(feature = "runtime")]
        return self.0.call.as_ref().map_or("", ToolCall::id);
        #[cfg(not(feature = "runtime"))]
        return "";
    }

    /// The value of type `T` that the host put in the run's context, such as the signed-in user.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<&T> {
        #[cfg(feature = "runtime")]
        return self.0.run.get();
        #[cfg(not(feature = "runtime"))]
        return None;
    }

    /// Whether the call was cancelled, timed out or abandoned. An async tool is simply dropped
    /// then; a plain `fn` cannot be, so a long one should look at this.
    pub fn is_cancelled(&self) -> bool {
        #[cfg(feature = "runtime")]
        return self.cancellation().is_cancelled();
        #[cfg(not(feature = "runtime"))]
        return false;
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled), for work that the tool has spawned.
    pub async fn cancelled(&self) {
        #[cfg(feature = "runtime")]
        self.cancellation().cancelled().await;
        #[cfg(not(feature = "runtime"))]
        std::future::pending::<()>().await;
    }

    /// Tells observers and MCP clients how far the call has come.
    pub fn progress(&self, mut progress: Progress) {
        progress.call_id = self.call_id().to_owned();
        #[cfg(feature = "runtime")]
        if let Some(ProgressSink(sink)) = self.get() {
            sink(&progress);
        }
        #[cfg(not(feature = "runtime"))]
        drop(progress);
    }
}

#[cfg(feature = "runtime")]
impl ToolContext {
    pub(crate) fn new(call: &ToolCall, run: &RunContext, store: &Arc<dyn AssetStore>) -> Self {
        let (cancellation, record) = Default::default();
        Self(Arc::new(Inner {
            call: Some(call.clone()),
            run: run.clone(),
            store: Some(store.clone()),
            cancellation,
            record,
        }))
    }

    /// Puts large text or an image in the asset store. Return the id in a short text, and the
    /// model can `recall` the pieces that it needs.
    pub async fn store(&self, data: impl Into<Blob>) -> Result<AssetId, Error> {
        let missing =
            || Error::config("this context has no asset store; call the tool through a `Runtime`");
        let store = self.0.store.as_ref().ok_or_else(missing)?;
        let data: Blob = data.into();
        let asset = crate::util::blocking(move || Asset::new(data)).await;
        store.put(&asset).await?;
        self.0.run.know(asset.id(), asset.data().downgrade());
        lock(&self.0.record).assets.push(asset.id());
        Ok(asset.id())
    }

    /// The images that the model could see when it made this call, oldest first. A click tool
    /// maps the model's coordinates with the last one's [`to_original`](SentImage::to_original).
    pub fn images_in_view(&self) -> Vec<SentImage> {
        self.0.run.images_in_view()
    }

    /// A context for a run that this tool starts. It has this run's values and hooks, is cancelled
    /// with this call, and adds its token usage to this run's.
    pub fn child_run(&self) -> RunContext {
        self.record().has_child_run = true;
        self.0.run.child(self.cancellation(), self.call_id())
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        self.0
            .cancellation
            .get_or_init(|| self.0.run.cancellation().child_token())
    }

    pub(crate) fn run(&self) -> &RunContext {
        &self.0.run
    }

    pub(crate) fn record(&self) -> std::sync::MutexGuard<'_, CallRecord> {
        lock(&self.0.record)
    }
}

impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext")
            .field("call_id", &self.call_id())
            .finish_non_exhaustive()
    }
}

/// How far a call has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    call_id: String,
    done: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl Progress {
    /// `done` units of work are finished. It should grow with each report.
    pub fn new(done: impl Into<f64>) -> Self {
        Self {
            call_id: String::new(),
            done: done.into(),
            total: None,
            message: None,
        }
    }

    /// Sets how many units there are in all.
    #[must_use]
    pub fn with_total(mut self, total: impl Into<f64>) -> Self {
        self.total = Some(total.into());
        self
    }

    /// Says what is happening.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// The call that reported this.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The units finished.
    pub fn done(&self) -> f64 {
        self.done
    }

    /// The units in all, if known.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// What is happening.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.done)?;
        self.total.map_or(Ok(()), |total| write!(f, "/{total}"))?;
        self.message()
            .map_or(Ok(()), |message| write!(f, " {message}"))
    }
}
