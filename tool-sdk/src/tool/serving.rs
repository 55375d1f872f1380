//! A call that the runtime is serving, and what that adds to `ToolContext`.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use tokio_util::sync::CancellationToken;

use super::ToolContext;
use crate::assets::{Asset, AssetStore};
use crate::content::{AssetId, Blob};
use crate::error::Error;
use crate::media::image::SentImage;
use crate::run::{Progress, RunContext};
use crate::sync::{blocking, lock};
use crate::transcript::{ToolCall, Transcript};

#[derive(Default)]
pub(super) struct Serving {
    call: Option<ToolCall>,
    run: RunContext,
    store: Option<Arc<dyn AssetStore>>,
    /// Made on first use, as most tools never ask.
    cancellation: OnceLock<CancellationToken>,
    record: Mutex<CallRecord>,
}

/// What a call leaves for its result besides the response.
#[derive(Default)]
pub(crate) struct CallRecord {
    pub assets: Vec<AssetId>,
    pub delegated: Option<Transcript>,
    pub has_child_run: bool,
}

impl Serving {
    pub(super) fn call_id(&self) -> &str {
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

    pub(super) fn report(&self, progress: Progress) {
        self.run.report(progress.of_call(self.call_id()));
    }

    fn cancellation(&self) -> &CancellationToken {
        self.cancellation
            .get_or_init(|| self.run.cancellation().child_token())
    }
}

impl ToolContext {
    pub(crate) fn new(call: &ToolCall, run: &RunContext, store: &Arc<dyn AssetStore>) -> Self {
        Self(Arc::new(Serving {
            call: Some(call.clone()),
            run: run.clone(),
            store: Some(store.clone()),
            cancellation: OnceLock::new(),
            record: Mutex::default(),
        }))
    }

    /// Puts large text or an image in the asset store. Return the id in a short text, and the
    /// model can `recall` the pieces that it needs.
    pub async fn store(&self, data: impl Into<Blob>) -> Result<AssetId, Error> {
        let missing =
            || Error::config("this context has no asset store; call the tool through a `Runtime`");
        let store = self.0.store.as_ref().ok_or_else(missing)?;
        let data: Blob = data.into();
        let asset = blocking(move || Asset::new(data)).await;
        store.put(&asset).await?;
        self.0.run.catalog().allow(asset.id());
        self.record().assets.push(asset.id());
        Ok(asset.id())
    }

    /// The images that the model could see when it made this call, oldest first. A click tool
    /// maps the model's coordinates with the last one's [`to_original`](SentImage::to_original).
    ///
    /// An image that several tools returned is listed once for each of them.
    pub fn images_in_view(&self) -> Vec<SentImage> {
        self.0.run.in_view().images.clone()
    }

    /// A context for a run that this tool starts. It has this run's values and hooks, is cancelled
    /// with this call, and adds its token usage to this run's.
    pub fn child_run(&self) -> RunContext {
        self.record().has_child_run = true;
        self.0.run.child(self.cancellation(), self.call_id())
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
