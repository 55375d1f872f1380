//! Answers MCP's requests from a runtime.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::outgoing;
use crate::content::{ToolError, ToolResponse};
use crate::run::{Progress, RunContext};
use crate::runtime::{Destination, ToolRuntime, telemetry};
use crate::transcript::{CallStatus, Message, ToolCall, ToolResult, Transcript};

/// Progress that the client has not yet taken. More is dropped, as a later report replaces it anyway.
const PROGRESS_BACKLOG: usize = 256;

#[derive(Clone)]
pub(super) struct Handler {
    pub runtime: Arc<dyn ToolRuntime>,
    pub name: String,
    pub instructions: Option<String>,
    pub context: RunContext,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new(&self.name, env!("CARGO_PKG_VERSION"));
        info.instructions.clone_from(&self.instructions);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions = self
            .runtime
            .definitions(&self.context.fork())
            .await
            .map_err(internal)?;
        let tools = definitions
            .iter()
            .map(|definition| convert(outgoing::declaration(definition)));
        Ok(ListToolsResult::with_all_items(
            tools.collect::<Result<_, _>>()?,
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        peer: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (sender, reports) = mpsc::channel(PROGRESS_BACKLOG);
        let cx = self
            .context
            .fork()
            .with_progress(move |progress| drop(sender.try_send(progress.clone())));
        let definitions = self.runtime.definitions(&cx).await.map_err(internal)?;
        let call = ToolCall::new(
            peer.id.to_string(),
            request.name,
            Value::from(request.arguments.unwrap_or_default()).to_string(),
        );
        let mut result = self.gather(&call, &cx, &peer, reports).await;
        if result.status() == CallStatus::Pending {
            result = unapproved(&call, result);
        }
        if result.status() == CallStatus::UnknownTool {
            return Err(ErrorData::invalid_params(result.response().text(), None));
        }

        let is_error = result.is_error();
        let forwarded = self
            .runtime
            .forward(&[Message::Results(vec![result])], Destination::Caller, &cx)
            .await
            .map_err(internal)?;
        telemetry::count_drops(&self.name, "mcp", &forwarded);
        let definition = definitions
            .iter()
            .find(|definition| definition.name() == call.name());
        let mut result: CallToolResult =
            convert(outgoing::result(forwarded.response(), is_error, definition).await)?;
        result.result_type = CallToolResult::success(Vec::new()).result_type;
        Ok(result.into())
    }
}

impl Handler {
    /// Runs the call, passing its progress to the client and the client's cancellation to it.
    async fn gather(
        &self,
        call: &ToolCall,
        cx: &RunContext,
        peer: &RequestContext<RoleServer>,
        mut reports: mpsc::Receiver<Progress>,
    ) -> ToolResult {
        let finished = tokio_util::sync::CancellationToken::new();
        let work = async {
            let _finished = finished.clone().drop_guard();
            self.runtime
                .gather(std::slice::from_ref(call), cx)
                .await
                .pop()
        };
        let relay = async {
            let mut last = f64::NEG_INFINITY;
            loop {
                let progress = tokio::select! {
                    biased;
                    () = peer.ct.cancelled() => return cx.cancel(),
                    Some(progress) = reports.recv() => progress,
                    () = finished.cancelled() => return,
                };
                let Some(token) = peer.meta.get_progress_token() else {
                    continue;
                };
                // MCP wants the number to grow, which it need not do across an agent's several tools.
                let has_grown = progress.done() > last;
                if !has_grown {
                    continue;
                }
                last = progress.done();
                let report = json!({"progressToken": token, "progress": last, "total": progress.total(), "message": progress.message()});
                if let Ok(report) = convert::<ProgressNotificationParam>(report) {
                    let _ = peer
                        .ct
                        .run_until_cancelled(peer.peer.notify_progress(report))
                        .await;
                }
            }
        };
        tokio::join!(work, relay)
            .0
            .unwrap_or_else(|| ToolResult::interrupted(call))
    }
}

/// No conversation is kept between calls, so a deferred one could never be resumed.
fn unapproved(call: &ToolCall, pending: ToolResult) -> ToolResult {
    let so_far: ToolResponse = pending.response().parts().iter().skip(1).cloned().collect();
    let waiting = Transcript::from_iter([vec![pending]]).pending_calls();
    let names: Vec<&str> = waiting.iter().map(ToolCall::name).collect();
    let message = format!(
        "A call of `{}` needs the host's approval, which cannot be given through this server. It was not run.",
        names.join("`, `")
    );
    ToolResult::failure(
        call,
        CallStatus::Denied,
        ToolError::from(message).with_response(so_far),
    )
}

/// Our types already have MCP's shape in JSON, which changes less often than rmcp's types do.
fn convert<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal)
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(crate::text::excerpt(&error.to_string(), 500), None)
}
