//! Hears what a server says unasked.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::model::{
    ClientConfig, CustomRequest, CustomResult, ElicitationCapability, ErrorCode, ErrorData,
    Implementation, ProgressNotificationParam, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, Peer, RoleClient};
use serde_json::{Map, json};

use super::calls::CallsUnderWay;
use super::incoming::{MAX_RESULT_BYTES, RAW_QUESTION};
use super::question::Asker;
use super::restarts::Restarts;
use crate::mcp::ORIGINALS;
use crate::run::Progress;
use crate::sync::Clock;
use crate::tool::ToolContext;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What a client keeps from one session to the next.
#[derive(Default)]
pub(super) struct Lasting {
    pub asker: Option<Asker>,
    pub restarts: Restarts,
    /// It stands still while the host answers a challenge, for which a person may have to sign in.
    pub sign_in: Clock,
}

#[derive(Clone, Default)]
pub(super) struct NotificationListener {
    pub lasting: Arc<Lasting>,
    /// How often the list of tools may have changed.
    pub changes: Arc<AtomicU64>,
    /// Of any call, also one that was given up. Each is a sign of life.
    pub progress_reports: Arc<AtomicU64>,
    pub calls: Arc<CallsUnderWay>,
}

impl NotificationListener {
    pub(super) fn new(lasting: &Arc<Lasting>) -> Self {
        Self {
            lasting: lasting.clone(),
            ..Self::default()
        }
    }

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
        if self.lasting.asker.is_some() {
            let both_modes = ElicitationCapability::new()
                .with_form(Default::default())
                .with_url(Default::default());
            info.capabilities.elicitation = Some(both_modes);
        }
        info
    }

    /// Before revision 2026-07-28, a question is a request of the server's own, made while the call waits.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<CustomResult, ErrorData> {
        let (Some(asker), RAW_QUESTION, Some(wrapped)) = (
            &self.lasting.asker,
            request.method.as_str(),
            &request.params,
        ) else {
            return Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                "This client does not take such requests.",
                None,
            ));
        };
        let calls = self.calls.meant_by(wrapped["request"].as_i64());
        let contexts: Vec<ToolContext> = calls.iter().map(|call| call.cx.clone()).collect();
        let run = match &contexts[..] {
            [only] if !wrapped["request"].is_null() => Some(only.run().clone()),
            _ => self.calls.common_values(),
        };
        let all_ended = join_all(calls.iter().map(|call| call.ended.cancelled()));
        let is_orphan = calls.is_empty() && !wrapped["request"].is_null();
        let withdrawn = json!({"action": "cancel"});
        Ok(CustomResult(tokio::select! {
            biased;
            () = context.ct.cancelled() => withdrawn,
            _ = all_ended, if is_orphan || !calls.is_empty() => withdrawn,
            answer = asker.ask(&wrapped["question"], &contexts, run) => answer,
        }))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.progress_reports.fetch_add(1, Ordering::Relaxed);
        let Some(cx) = self.calls.with_token(&report.progress_token) else {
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
