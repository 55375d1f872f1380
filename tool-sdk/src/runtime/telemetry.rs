//! Metrics. Spans are opened where the work is done.

use metrics::{Key, Label, Level, Metadata};

use super::forward::Forwarded;
use crate::content::Kind;
use crate::transcript::{CallStatus, ToolResult};

const CALLS: &str = "tool_sdk_calls_total";
const DURATION: &str = "tool_sdk_call_duration_seconds";
static METADATA: Metadata<'static> =
    Metadata::new(module_path!(), Level::INFO, Some(module_path!()));

/// Counts one tool's calls. The keys for success are made once, as making them costs more than a call.
pub(super) struct CallMeter {
    tool: String,
    succeeded: [Key; 2],
}

impl CallMeter {
    pub(super) fn new(tool: &str) -> Self {
        Self {
            tool: tool.to_owned(),
            succeeded: keys(tool, CallStatus::Ok),
        }
    }

    pub(super) fn record(&self, result: &ToolResult) {
        let failed = result.is_error().then(|| keys(&self.tool, result.status()));
        let [calls, duration] = failed.as_ref().unwrap_or(&self.succeeded);
        metrics::with_recorder(|recorder| {
            recorder.register_counter(calls, &METADATA).increment(1);
            recorder
                .register_histogram(duration, &METADATA)
                .record(result.duration());
        });
    }
}

fn keys(tool: &str, status: CallStatus) -> [Key; 2] {
    [CALLS, DURATION].map(|name| {
        Key::from_parts(
            name,
            vec![
                Label::new("tool", tool.to_owned()),
                Label::new("outcome", status.as_str()),
            ],
        )
    })
}

/// Logs and counts the media that `forwarded` is the first to leave out.
pub(crate) fn count_drops(agent: &str, destination: &'static str, forwarded: &Forwarded) {
    for delivery in forwarded
        .deliveries()
        .iter()
        .filter(|delivery| delivery.is_new_drop())
    {
        let kind = delivery.kind().unwrap_or(Kind::Other).noun();
        let (outcome, call_id) = (delivery.outcome().as_str(), delivery.call_id());
        tracing::info!(
            agent,
            destination,
            call_id,
            outcome,
            reason = delivery.reason(),
            kind,
            "a file was dropped"
        );
        metrics::counter!("tool_sdk_files_dropped_total", "agent" => agent.to_owned(), "destination" => destination, "kind" => kind, "reason" => outcome).increment(1);
    }
}
