//! The server behind a client: it keeps a session open, and explains what goes wrong in one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorData, ReadResourceRequest,
    ReadResourceRequestParams, ServerResult,
};
use serde_json::Value;

use super::McpClientBuilder;
use super::address::{Greeting, not_sent};
use super::connection::{Connection, ToolListing};
use super::incoming::{UNUSABLE, quoted};
use super::remote::{self, Catalogue};
use crate::content::{ToolError, ToolResponse};
use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::text::{excerpt, with_causes};
use crate::tool::ToolContext;

/// A turn waits for a changed list only this long, and then goes on with the old one.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(5);
/// The next process may need the last one's port or lock file.
const HANDOVER: Duration = Duration::from_secs(5);
const MOST_ROUNDS: u32 = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Upstream {
    pub name: String,
    pub catalogue: Mutex<Catalogue>,
    pub instructions: Mutex<Option<String>>,
    settings: McpClientBuilder,
    link: tokio::sync::Mutex<Link>,
}

struct Link {
    connection: Option<Arc<Connection>>,
    /// The one that worked.
    greeting: Greeting,
}

impl Upstream {
    pub(super) fn new(settings: McpClientBuilder) -> Self {
        Self {
            name: settings.address.name(),
            catalogue: Mutex::new(Catalogue::new(&settings.prefix)),
            instructions: Mutex::default(),
            link: tokio::sync::Mutex::new(Link {
                connection: None,
                greeting: Greeting::Discover,
            }),
            settings,
        }
    }

    pub(super) async fn connected(&self) -> Result<Arc<Connection>, Error> {
        let mut link = self.link.lock().await;
        if let Some(connection) = &link.connection
            && connection.is_usable().await
        {
            return Ok(connection.clone());
        }
        if let Some(ended) = link.connection.take().and_then(|old| old.ended()) {
            tracing::warn!(
                server = self.name,
                "an MCP server has stopped answering, and is started again"
            );
            let _ = tokio::time::timeout(HANDOVER, ended.cancelled()).await;
        }
        let timeout = self.settings.connect_timeout;
        let connection = Box::pin(Connection::open(
            &self.settings.address,
            &mut link.greeting,
            timeout,
        ))
        .await?;
        let ToolListing { tools, failure } = connection.list(timeout).await;
        match failure.map(|failure| self.not_listed(failure)) {
            Some(error) if tools.is_empty() => return Err(error),
            Some(error) => tracing::warn!(%error, "going on with the tools that came"),
            None => {}
        }
        lock(&self.catalogue).update(tools);
        *lock(&self.instructions) = connection.instructions();
        Ok(link.connection.insert(Arc::new(connection)).clone())
    }

    pub(super) async fn close(&self) {
        let ended = self
            .link
            .lock()
            .await
            .connection
            .take()
            .and_then(|connection| connection.ended());
        if let Some(ended) = ended {
            ended.cancelled().await;
        }
    }

    pub(super) async fn refresh(&self) {
        // While a restart holds the lock, it is fetching the list itself.
        let current = self
            .link
            .try_lock()
            .ok()
            .and_then(|link| link.connection.clone());
        let Some(connection) =
            current.filter(|connection| connection.is_alive() && connection.may_have_new_tools())
        else {
            return;
        };
        let ToolListing { tools, failure } = connection.list(REFRESH_TIMEOUT).await;
        match failure.map(|failure| self.not_listed(failure)) {
            Some(error) => tracing::warn!(%error, "keeping the earlier list of tools"),
            None => lock(&self.catalogue).update(tools),
        }
    }

    fn not_listed(&self, failure: ServiceError) -> Error {
        let error = match failure {
            ServiceError::Timeout { .. } => Error::new(ErrorKind::Timeout, "it took too long"),
            ServiceError::TransportSend(failure) => not_sent(failure),
            ServiceError::McpError(refusal) => {
                Error::new(ErrorKind::Connection, in_words(&refusal))
            }
            other => Error::new(ErrorKind::Connection, with_causes(&other)),
        };
        error.reworded(|cause| {
            format!(
                "the MCP server `{}` did not list its tools: {cause}",
                self.name
            )
        })
    }

    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: Value,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let mut parameters = CallToolRequestParams::new(tool.to_owned());
        if let Value::Object(arguments) = arguments {
            parameters.arguments = Some(arguments);
        }
        let request = |state: Option<String>| {
            let mut parameters = parameters.clone();
            parameters.request_state = state;
            CallToolRequest::new(parameters).into()
        };
        let result = self.ask_until_done(request, cx).await?;
        if remote::has_only_unknown_content(&result) {
            let result = quoted(result.to_string().as_bytes());
            return Err(self.unusable(&format!("it has no `content`: {result}")));
        }
        remote::response(result)
    }

    pub(super) async fn read(
        &self,
        uri: &str,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let request = |state: Option<String>| {
            let mut parameters = ReadResourceRequestParams::new(uri);
            parameters.request_state = state;
            ReadResourceRequest::new(parameters).into()
        };
        Ok(remote::contents(self.ask_until_done(request, cx).await?))
    }

    /// A server may answer with nothing but a state, to be asked again with it.
    async fn ask_until_done(
        &self,
        request: impl Fn(Option<String>) -> ClientRequest,
        cx: &ToolContext,
    ) -> Result<Value, ToolError> {
        let name = &self.name;
        let mut state = None;
        for round in 0..MOST_ROUNDS {
            match self.ask(request(state.take()), cx).await? {
                ServerResult::CustomResult(result) => return Ok(result.0),
                ServerResult::InputRequiredResult(more)
                    if more.input_requests.iter().all(|asked| asked.is_empty()) =>
                {
                    state = more.request_state;
                }
                ServerResult::InputRequiredResult(_) | ServerResult::CreateTaskResult(_) => {
                    let what = "asked for further input or started a task, which this client does not support";
                    return Err(format!("The MCP server `{name}` {what}.").into());
                }
                other => return Ok(serde_json::to_value(other)?),
            }
            tokio::time::sleep(ROUND_PAUSE * round).await;
        }
        Err(format!("The MCP server `{name}` had not finished after {MOST_ROUNDS} rounds.").into())
    }

    async fn ask(
        &self,
        request: ClientRequest,
        cx: &ToolContext,
    ) -> Result<ServerResult, ToolError> {
        let name = &self.name;
        let connection = self.connected().await.map_err(|error| {
            let told = self
                .of_status(&error)
                .unwrap_or_else(|| format!("The MCP server `{name}` cannot be reached."));
            ToolError::from(error).masked(told)
        })?;
        let error = match connection.ask(request, cx).await {
            Ok(result) => return Ok(result),
            Err(ServiceError::McpError(refusal)) if refusal.code != UNUSABLE => {
                return Err(format!(
                    "The MCP server `{name}` refused the call: {}",
                    in_words(&refusal)
                )
                .into());
            }
            Err(ServiceError::McpError(fault)) => return Err(self.unusable(&fault.message)),
            Err(ServiceError::TransportSend(failure)) => not_sent(failure),
            Err(other)
                if connection.is_alive() && !matches!(other, ServiceError::TransportClosed) =>
            {
                return Err(self.unusable(&with_causes(&other)));
            }
            Err(other) => Error::new(ErrorKind::Connection, with_causes(&other)),
        };
        if let Some(told) = self.of_status(&error) {
            return Err(ToolError::from(error).masked(told));
        }
        self.link
            .lock()
            .await
            .connection
            .take_if(|current| Arc::ptr_eq(current, &connection));
        let remark = connection.stderr_remark().await;
        // The call is not repeated, as it may have taken effect.
        Err(ToolError::from(error.reworded(|cause| format!("{cause}{remark}"))).masked(format!(
            "The MCP server `{name}` stopped or was disconnected during the call, which may or may not have taken effect. The next call starts a new session."
        )))
    }

    fn unusable(&self, cause: &str) -> ToolError {
        format!(
            "The MCP server `{}` gave an answer that cannot be used: {cause}",
            self.name
        )
        .into()
    }

    /// What the model is told of a failure that leaves the session as it was.
    fn of_status(&self, error: &Error) -> Option<String> {
        let advice = match (error.kind(), error.retry_after()) {
            (ErrorKind::Auth, _) => {
                "The call was not run, and needs other credentials from the host.".to_owned()
            }
            (ErrorKind::RateLimit, Some(wait)) => {
                format!("The call was not run. Try again in {wait:?}.")
            }
            (ErrorKind::RateLimit, None) => "The call was not run. Try again later.".to_owned(),
            (ErrorKind::Overloaded, _) => "The call may or may not have taken effect.".to_owned(),
            _ if error.status() == Some(413) => "The call was not run. Send less.".to_owned(),
            _ => return None,
        };
        let answer = error.status().map_or("was not asked".to_owned(), |status| {
            format!("answered HTTP {status}")
        });
        Some(format!("The MCP server `{}` {answer}. {advice}", self.name))
    }
}

/// What is wrong, such as the field's name, is often only in the error's data.
fn in_words(refusal: &ErrorData) -> String {
    let message = excerpt(&refusal.message, 2000);
    match refusal
        .data
        .as_ref()
        .filter(|data| !data.is_null() && **data != "")
    {
        Some(data) => format!("{message} ({})", excerpt(&data.to_string(), 1000)),
        None => message,
    }
}
