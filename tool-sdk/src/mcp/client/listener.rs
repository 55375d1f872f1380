//! Hears what a server says unasked.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    ClientConfig, Implementation, ProgressNotificationParam, ProgressToken, SubscriptionFilter,
};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, Peer, RoleClient};
use serde_json::Map;

use super::incoming::MAX_RESULT_BYTES;
use crate::mcp::ORIGINALS;
use crate::run::Progress;
use crate::sync::lock;
use crate::tool::ToolContext;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub(super) struct NotificationListener {
    /// How often the list of tools may have changed.
    pub changes: Arc<AtomicU64>,
    pub calls: Arc<Mutex<HashMap<ProgressToken, ToolContext>>>,
}

impl NotificationListener {
    /// From revision 2026-07-28 on, a server announces changes only to those who ask. A proxy may end that at any time.
    pub(super) async fn subscribe(self, peer: Peer<RoleClient>) {
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        let mut pause = FIRST_PAUSE;
        while !peer.is_transport_closed() {
            if let Ok(mut changes) = peer.listen(filter.clone()).await {
                // What changed while nobody listened was not announced.
                if pause > FIRST_PAUSE {
                    peer.clear_response_cache().await;
                }
                while let Ok(Some(_)) = changes.next().await {
                    self.changes.fetch_add(1, Ordering::Relaxed);
                }
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

impl ClientHandler for NotificationListener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("tool-sdk", env!("CARGO_PKG_VERSION"));
        // We fit files to our own models, and whoever is above us is owed them unchanged.
        let settings = Map::from_iter([("maxBytes".to_owned(), MAX_RESULT_BYTES.into())]);
        info.capabilities.extensions = Some([(ORIGINALS.to_owned(), settings)].into());
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let Some(cx) = lock(&self.calls).get(&report.progress_token).cloned() else {
            return;
        };
        let mut progress = Progress::new(report.progress);
        if let Some(total) = report.total {
            progress = progress.with_total(total);
        }
        if let Some(message) = report.message {
            progress = progress.with_message(message);
        }
        cx.progress(progress);
    }
}
