//! Answers MCP's requests from a runtime.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListPromptsResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::admission::McpUser;
use super::approval::{Approvals, Round};
use super::client::Client;
use super::conduit::Conduit;
use super::links::OpenLinks;
use super::outgoing::{self, convert};
use super::progress::Relay;
use super::recall::{self, RecallRuntime, ServedRecall};
use super::result::{Outlet, ResultLimits};
use super::tickets::Tickets;
use crate::assets::{Files, LINK_START, UserFiles};
use crate::content::AssetId;
use crate::error::Error;
use crate::run::RunContext;
use crate::runtime::{Delivery, RECALL, SingleCall, ToolRuntime};
use crate::schema::ToolDefinition;
use crate::transcript::{CallStatus, ToolCall};

/// What the author has set, and what all requests share.
pub(super) struct Setup {
    pub runtime: Arc<dyn ToolRuntime>,
    pub name: String,
    pub version: String,
    pub instructions: Option<String>,
    pub context: RunContext,
    pub limits: ResultLimits,
    pub sends_originals: bool,
    pub approval_timeout: Duration,
    pub links: OpenLinks,
    pub spending_ticket: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
pub(super) struct Handler {
    pub setup: Arc<Setup>,
    /// Over HTTP, each request brings its own.
    pub conduit: Arc<Conduit>,
}

/// Who a request is from.
struct Caller {
    user: String,
    conduit: Arc<Conduit>,
    client: Client,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(
            ServerCapabilities::builder()
                .enable_resources()
                .enable_tools()
                .build(),
        );
        info.server_info = Implementation::new(&self.setup.name, &self.setup.version);
        info.instructions.clone_from(&self.setup.instructions);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (caller, cx) = self.caller(&request);
        let mut definitions = self.setup.runtime.definitions(&cx).await.map_err(failed)?;
        match self.setup.recall_for(caller.client, &definitions) {
            ServedRecall::Added(name) => definitions.push(recall::tool(name).definition()),
            // Our own client's agent has one of that name, which follows our links.
            ServedRecall::OfRuntime if caller.client.originals_up_to.is_some() => {
                definitions.retain(|tool| tool.name() != RECALL);
            }
            ServedRecall::OfRuntime | ServedRecall::None => {}
        }
        let tools = definitions
            .iter()
            .map(|definition| convert(outgoing::declaration(definition)));
        Ok(ListToolsResult::with_all_items(
            tools.collect::<Result<_, _>>()?,
        ))
    }

    /// Some applications ask without looking at our capabilities, and take an error for a failed start.
    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::default())
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (caller, cx) = self.caller(&request);
        let relay = Relay {
            request: &request,
            server: &self.setup.context,
            takes_notifications: caller.conduit.takes_notifications,
        };
        relay
            .around(cx, |cx| {
                Box::pin(self.answer(params, &request, &caller, cx))
            })
            .await
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (caller, cx) = self.caller(&request);
        let store = self.setup.runtime.settings().store_for(&cx);
        match self
            .setup
            .links
            .open(&params.uri, &caller.user, &store)
            .await
        {
            Ok(Some(download)) => {
                let contents = convert(download.empty_contents(&params.uri))?;
                // The answer to a cancelled request is never written.
                if !request.ct.is_cancelled() {
                    caller.conduit.attach(request.id.clone(), download);
                    return Ok(ReadResourceResult::new(vec![contents]).into());
                }
                Err(failed(Error::cancelled()))
            }
            Ok(None) => Err(ErrorData::resource_not_found(
                "There is no such file of yours, or it is no longer kept. Call the tool that made it again.",
                None,
            )),
            // The store's own words may name the host's buckets and folders.
            Err(error) => {
                tracing::warn!(%error, "a linked file could not be read");
                Err(ErrorData::internal_error(
                    "The file cannot be read from the store.",
                    None,
                ))
            }
        }
    }
}

impl Setup {
    fn wants_originals(&self, client: Client) -> bool {
        self.sends_originals || client.originals_up_to.is_some()
    }

    pub(super) fn recall_for(&self, client: Client, tools: &[ToolDefinition]) -> ServedRecall {
        ServedRecall::choose(
            self.runtime.settings(),
            tools,
            !self.wants_originals(client),
        )
    }

    pub(super) fn outlet<'a>(
        &'a self,
        user: &'a str,
        client: Client,
        recall: ServedRecall,
        cx: &'a RunContext,
    ) -> Outlet<'a> {
        Outlet {
            runtime: &*self.runtime,
            cx,
            server_name: &self.name,
            user,
            client,
            wants_originals: self.wants_originals(client),
            limits: &self.limits,
            recall: recall.name(),
        }
    }
}

impl Handler {
    /// With a context for this request alone.
    fn caller(&self, request: &RequestContext<RoleServer>) -> (Caller, RunContext) {
        let over_http = request
            .extensions
            .get::<http::request::Parts>()
            .map(|head| &head.extensions);
        let known = over_http.and_then(|extensions| extensions.get::<McpUser>());
        let conduit = over_http.and_then(|extensions| extensions.get::<Arc<Conduit>>());
        let conduit = conduit.unwrap_or(&self.conduit).clone();
        let caller = Caller {
            user: known.map(|user| user.id.clone()).unwrap_or_default(),
            client: Client::of(request, &conduit),
            conduit,
        };
        (
            caller,
            known
                .map_or(&self.setup.context, |user| &user.context)
                .fork(),
        )
    }

    async fn answer(
        &self,
        params: CallToolRequestParams,
        request: &RequestContext<RoleServer>,
        caller: &Caller,
        cx: RunContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let (setup, cx) = (&*self.setup, &cx);
        let settings = setup.runtime.settings();
        let definitions = setup.runtime.definitions(cx).await.map_err(failed)?;
        let arguments = Value::from(params.arguments.unwrap_or_default());
        let call = &ToolCall::new(request.id.to_string(), params.name, arguments.to_string());
        let recall = setup.recall_for(caller.client, &definitions);
        let added = match recall {
            ServedRecall::Added(name) if name == call.name() => Some(RecallRuntime {
                tool: recall::tool(name),
                host: &*setup.runtime,
            }),
            _ => None,
        };
        let files = &Files::User(Arc::new(UserFiles {
            name: caller.user.clone(),
            images: caller.conduit.images(),
            room: setup.limits.room(settings.limits()),
        }));
        let runtime: &dyn ToolRuntime = match &added {
            Some(added) => added,
            None => &*setup.runtime,
        };
        let approvals = Approvals {
            call: SingleCall {
                runtime,
                call,
                files,
                cx,
            },
            asking: caller.client.asking,
            peer: &request.peer,
            tickets: Tickets {
                store: settings.store_for(cx),
                user: &caller.user,
                call,
                spending: &setup.spending_ticket,
            },
            timeout: setup.approval_timeout,
        };
        let course = match &params.request_state {
            Some(ticket) => {
                Box::pin(approvals.resume(ticket, &params.input_responses.unwrap_or_default()))
                    .await
            }
            None => approvals.start().await,
        };
        let result = match course.map_err(failed)? {
            Round::Ended(result) => result,
            Round::Asks(questions) => return Ok(questions.into()),
        };
        if result.status() == CallStatus::UnknownTool {
            return Err(ErrorData::invalid_params(result.response().text(), None));
        }

        let outlet = setup.outlet(&caller.user, caller.client, recall, cx);
        let served = if recall.name() == Some(call.name()) {
            Box::pin(outlet.serve_recalled(&result, recalled_id(&arguments))).await
        } else {
            let definition = definitions.iter().find(|tool| tool.name() == call.name());
            outlet
                .serve(&result, definition.and_then(ToolDefinition::output_schema))
                .await
        };
        let served = served.map_err(failed)?;
        caller.conduit.note_images(
            served
                .deliveries
                .iter()
                .flat_map(Delivery::sent)
                .cloned()
                .collect(),
        );
        let mut result: CallToolResult = convert(served.to_json())?;
        result.result_type = CallToolResult::success(Vec::new()).result_type;
        Ok(result.into())
    }
}

fn recalled_id(arguments: &Value) -> Option<AssetId> {
    arguments["id"]
        .as_str()?
        .trim()
        .trim_start_matches(LINK_START)
        .parse()
        .ok()
}

/// A client is told only the kind of the runtime's error.
fn failed(error: Error) -> ErrorData {
    tracing::warn!(%error, "the runtime has failed");
    ErrorData::internal_error(
        format!("The server failed, as {}.", error.kind().in_words()),
        None,
    )
}
