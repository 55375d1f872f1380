//! Passes a call's progress to the client, and the client's cancellation to the call.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::outgoing::convert;
use crate::run::{Progress, RunContext};

/// The longest that a client hears nothing of a call. Applications and proxies give up after a minute.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// Progress that the client has not yet taken. More is dropped, as a later report replaces it anyway.
const BACKLOG: usize = 256;
/// MCP wants the number to grow with each report. This is too little to hide a tool's own next step.
const IDLE_STEP: f64 = 1e-6;

pub(super) struct Relay<'a> {
    pub request: &'a RequestContext<RoleServer>,
    /// That of the whole server. An authenticator may have given the call one of its own.
    pub server: &'a RunContext,
    pub takes_notifications: bool,
}

impl Relay<'_> {
    /// Runs `work` with `cx`, to which it adds a listener.
    pub(super) async fn around<F: Future>(
        &self,
        cx: RunContext,
        work: impl FnOnce(RunContext) -> F,
    ) -> F::Output {
        let (sender, reports) = mpsc::channel(BACKLOG);
        let cx = cx.with_progress(move |progress| drop(sender.try_send(progress.clone())));
        let finished = CancellationToken::new();
        let working = async {
            let _finished = finished.clone().drop_guard();
            work(cx.clone()).await
        };
        tokio::join!(working, self.relay(reports, &cx, &finished)).0
    }

    async fn relay(
        &self,
        mut reports: mpsc::Receiver<Progress>,
        cx: &RunContext,
        finished: &CancellationToken,
    ) {
        let token = self
            .request
            .meta
            .get_progress_token()
            .filter(|_| self.takes_notifications);
        let mut last: Option<Progress> = None;
        let mut due = Instant::now() + LONGEST_SILENCE;
        loop {
            let progress = tokio::select! {
                biased;
                () = self.request.ct.cancelled() => return cx.cancel(),
                () = self.server.cancelled() => return cx.cancel(),
                Some(progress) = reports.recv() => progress,
                () = finished.cancelled() => return,
                () = sleep_until(due), if token.is_some() => {
                    due += LONGEST_SILENCE;
                    sign_of_life(last.as_ref())
                }
            };
            // The number need not grow across an agent's several tools.
            let has_grown = progress.done().is_finite()
                && last
                    .as_ref()
                    .is_none_or(|last| progress.done() > last.done());
            let Some(token) = token.as_ref().filter(|_| has_grown) else {
                continue;
            };
            let report = json!({"progressToken": token, "progress": progress.done(), "total": progress.total(), "message": progress.message()});
            if let Ok(report) = convert(report) {
                let sending = self.request.peer.notify_progress(report);
                let _ = self.request.ct.run_until_cancelled(sending).await;
            }
            (last, due) = (Some(progress), Instant::now() + LONGEST_SILENCE);
        }
    }
}

/// The `last` report again, a hair further on.
fn sign_of_life(last: Option<&Progress>) -> Progress {
    let Some(last) = last else {
        return Progress::new(0).with_message("Working");
    };
    let progress = Progress::new((last.done() + IDLE_STEP).max(last.done().next_up()));
    let progress = progress.with_message(last.message().unwrap_or("Working"));
    match last.total() {
        Some(total) => progress.with_total(total),
        None => progress,
    }
}
