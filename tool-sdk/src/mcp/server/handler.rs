//! Answers MCP's requests from a runtime.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::admission::McpUser;
use super::links::Links;
use super::outgoing;
use crate::assets::Files;
use crate::content::{Part, ToolError, ToolResponse};
use crate::error::Error;
use crate::run::{Batch, Progress, RunContext};
use crate::runtime::{Delivery, Destination, Forwarded, RECALL, ToolRuntime, telemetry};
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
        let mut info = ServerConfig::new(
            ServerCapabilities::builder()
                .enable_resources()
                .enable_tools()
                .build(),
        );
        info.server_info = Implementation::new(&self.name, env!("CARGO_PKG_VERSION"));
        info.instructions.clone_from(&self.instructions);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        peer: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions = self
            .runtime
            .definitions(&self.caller(&peer).context)
            .await
            .map_err(failed)?;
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
        let McpUser { id: user, context } = self.caller(&peer);
        let cx = context.with_progress(move |progress| drop(sender.try_send(progress.clone())));
        let definitions = self.runtime.definitions(&cx).await.map_err(failed)?;
        let call = ToolCall::new(
            peer.id.to_string(),
            request.name,
            Value::from(request.arguments.unwrap_or_default()).to_string(),
        );
        let mut result = self.gather(&call, &user, &cx, &peer, reports).await;
        if result.status() == CallStatus::Pending {
            result = unapproved(&call, result);
        }
        if result.status() == CallStatus::UnknownTool {
            return Err(ErrorData::invalid_params(result.response().text(), None));
        }

        // Only what the client was given has an id, so it may have whatever comes back.
        if self.runtime.settings().has_recall && call.name() == RECALL {
            for part in result.response_mut().parts_mut() {
                *part = part.content().clone().into();
            }
        }

        let is_error = result.is_error();
        let mut forwarded = self.to_caller(result.clone(), &cx).await?;
        telemetry::count_drops(&self.name, "mcp", &forwarded);
        let definition = definitions
            .iter()
            .find(|definition| definition.name() == call.name());
        let links = Links::new(&user, self.runtime.settings(), &cx);
        let offers = self
            .offer_stored(&result, forwarded.response(), &links, &cx)
            .await?;
        if self.runtime.settings().has_recall {
            label_files(forwarded.response_mut(), &links).await;
        }
        let mut result: CallToolResult = convert(
            outgoing::result(forwarded.response(), offers, is_error, definition, &links).await,
        )?;
        result.result_type = CallToolResult::success(Vec::new()).result_type;
        Ok(result.into())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        peer: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let McpUser { id: user, context } = self.caller(&peer);
        match Links::new(&user, self.runtime.settings(), &context)
            .read(&request.uri)
            .await
        {
            Ok(Some(contents)) => Ok(ReadResourceResult::new(vec![convert(contents)?]).into()),
            Ok(None) => Err(ErrorData::resource_not_found(
                "There is no such file of yours, or it is no longer kept. Call the tool that made it again.",
                None,
            )),
            // The store's own words may name the host's buckets and folders.
            Err(error) => {
                tracing::warn!(%error, "a linked file could not be read");
                Err(internal("The file cannot be read from the store."))
            }
        }
    }
}

impl Handler {
    /// With a context for this request alone.
    fn caller(&self, peer: &RequestContext<RoleServer>) -> McpUser {
        let head = peer.extensions.get::<http::request::Parts>();
        match head.and_then(|head| head.extensions.get::<McpUser>()) {
            Some(known) => McpUser::new(&known.id, known.context.fork()),
            None => McpUser::new("", self.context.fork()),
        }
    }

    async fn to_caller(&self, result: ToolResult, cx: &RunContext) -> Result<Forwarded, ErrorData> {
        self.runtime
            .forward(
                &Transcript::from_iter([vec![result]]),
                Destination::Results,
                cx,
            )
            .await
            .map_err(failed)
    }

    /// Links to what the call has stored. An id that the client is not told, as after a hook's redaction, stays private.
    async fn offer_stored(
        &self,
        result: &ToolResult,
        response: &ToolResponse,
        links: &Links<'_>,
        cx: &RunContext,
    ) -> Result<Vec<Part>, ErrorData> {
        let stored = stored_in(result);
        if stored.is_empty() {
            return Ok(Vec::new());
        }
        let told = format!("{} {}", response.text(), json!(response.structured()));
        let mut offers = Vec::new();
        let mut seen = HashSet::new();
        for (id, file) in stored
            .into_iter()
            .filter_map(|file| Some((file.file_id()?, file)))
        {
            let name = id.to_string();
            if !seen.insert(id) || !told.contains(&name) {
                continue;
            }
            // It has not met the host's policy yet.
            let checked = self
                .to_caller(result.with_response(file.clone().into()), cx)
                .await?;
            match checked.response().parts() {
                [file] if !checked.deliveries().iter().any(Delivery::is_dropped) => {
                    links.keep(file).await;
                    offers.push(links.offer(&name, file).await.into());
                }
                notes => offers.extend_from_slice(notes),
            }
        }
        Ok(offers)
    }

    /// Runs the call, passing its progress to the client and the client's cancellation to it.
    async fn gather(
        &self,
        call: &ToolCall,
        user: &str,
        cx: &RunContext,
        peer: &RequestContext<RoleServer>,
        mut reports: mpsc::Receiver<Progress>,
    ) -> ToolResult {
        let finished = tokio_util::sync::CancellationToken::new();
        let work = async {
            let _finished = finished.clone().drop_guard();
            self.runtime
                .gather(
                    &Batch::with_files([call.clone()], &Files::User(user.into())),
                    cx,
                )
                .await
                .pop()
        };
        let relay = async {
            let mut last = f64::NEG_INFINITY;
            loop {
                let progress = tokio::select! {
                    biased;
                    () = peer.ct.cancelled() => return cx.cancel(),
                    // An authenticator may have made a context of its own.
                    () = self.context.cancelled() => return cx.cancel(),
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

/// What the tool has put in the store, or the tools of the agent that it is, without what an agent withholds.
fn stored_in(result: &ToolResult) -> Vec<&Part> {
    let mut stored: Vec<&Part> = result.stored().iter().collect();
    let messages = result
        .delegated()
        .into_iter()
        .flat_map(|transcript| transcript.iter());
    for inner in messages.flat_map(Message::results) {
        stored.extend(
            stored_in(inner)
                .into_iter()
                .filter(|file| !inner.withheld().has(file)),
        );
    }
    stored
}

/// Keeps each file that the client gets for its user, and puts its id before it, for `recall` and for tools' parameters.
async fn label_files(response: &mut ToolResponse, links: &Links<'_>) {
    for part in std::mem::take(response.parts_in_place()) {
        let label = links
            .keep(&part)
            .await
            .map(|label| Part::new(label, part.audience()));
        response
            .parts_in_place()
            .extend(label.into_iter().chain([part]));
    }
}

/// No conversation is kept between calls, so a deferred one could never be resumed.
fn unapproved(call: &ToolCall, pending: ToolResult) -> ToolResult {
    let so_far = pending.response().clone();
    let withheld = pending.withheld().clone();
    let waiting = Transcript::from_iter([vec![pending]]).pending_calls();
    let names: Vec<&str> = waiting.iter().map(ToolCall::name).collect();
    let message = format!(
        "A call of `{}` needs the host's approval, which cannot be given through this server. It was not run.",
        names.join("`, `")
    );
    let error = ToolError::from(message).with_response(so_far);
    let mut result = ToolResult::failure(call, CallStatus::Denied, error);
    result.withhold(withheld);
    result
}

/// Our types already have MCP's shape in JSON, which changes less often than rmcp's types do.
fn convert<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal)
}

/// A client is told only the kind of the runtime's error.
fn failed(error: Error) -> ErrorData {
    tracing::warn!(%error, "the runtime has failed");
    internal(format!(
        "The server failed, as {}.",
        error.kind().in_words()
    ))
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(crate::text::excerpt(&error.to_string(), 500), None)
}
