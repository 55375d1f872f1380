//! One session with a server.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientConfig,
    Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion, RequestId,
    ServerResult, SubscriptionFilter, Tool,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde_json::Value;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::process::Process;
use crate::error::{Error, ErrorKind};
use crate::http;
use crate::run::Progress;
use crate::sync::lock;
use crate::text::{Size, with_causes};
use crate::tool::ToolContext;

/// The largest image that we take in, as base64, with room to spare.
pub(super) const MAX_RESULT_BYTES: usize = 192 << 20;

/// How to reach a server.
#[derive(Clone, Default)]
pub(super) struct Address {
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub clears_environment: bool,
    pub folder: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,
}

pub(super) struct Connection {
    service: RunningService<RoleClient, Listener>,
    process: Option<Process>,
    listener: Listener,
}

/// Hears what the server says unasked.
#[derive(Clone, Default)]
struct Listener {
    has_new_tools: Arc<AtomicBool>,
    calls: Arc<Mutex<HashMap<ProgressToken, ToolContext>>>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("tool-sdk", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_new_tools.store(true, Ordering::Relaxed);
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

impl Connection {
    pub(super) async fn open(
        address: &Address,
        name: &str,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let listener = Listener::default();
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let (opened, process) = if let Some(url) = &address.url {
            let url = http::parse_url(url, "the MCP server's address")?;
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            let headers = http::parse_headers(address.headers.iter().cloned())?;
            config.custom_headers = headers
                .iter()
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
            config.max_sse_event_size = MAX_RESULT_BYTES;
            config.max_json_response_size = MAX_RESULT_BYTES;
            let transport =
                StreamableHttpClientTransport::with_client(http::client(&url, timeout)?, config);
            (
                tokio::time::timeout(
                    timeout,
                    listener.clone().serve_with_lifecycle(transport, lifecycle),
                )
                .await,
                None,
            )
        } else {
            let (process, stdout, stdin) = Process::spawn(address.command()?).map_err(|error| {
                Error::new(
                    ErrorKind::Connection,
                    format!("cannot start the MCP server `{name}`: {error}; check that it is installed and on PATH"),
                )
            })?;
            let transport =
                AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_RESULT_BYTES);
            (
                tokio::time::timeout(
                    timeout,
                    listener.clone().serve_with_lifecycle(transport, lifecycle),
                )
                .await,
                Some(process),
            )
        };
        let (kind, cause) = match opened {
            Ok(Ok(service)) => {
                return Ok(Self {
                    service,
                    process,
                    listener,
                }
                .subscribed());
            }
            Ok(Err(error)) => (
                ErrorKind::Connection,
                address.without_url(&with_causes(&error)),
            ),
            Err(_) => (
                ErrorKind::Timeout,
                format!("it did not answer within {timeout:?}"),
            ),
        };
        Err(Error::new(
            kind,
            format!(
                "cannot connect to the MCP server `{name}`: {cause}{}",
                stderr_remark(process.as_ref()).await
            ),
        ))
    }

    fn is_stateless(&self) -> bool {
        self.service
            .peer_info()
            .is_some_and(|info| info.protocol_version > ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    /// From revision 2026-07-28 on, a server announces changes only to those who ask.
    fn subscribed(self) -> Self {
        let announces = self.service.peer_info().is_some_and(|info| {
            info.capabilities
                .tools
                .as_ref()
                .is_some_and(|tools| tools.list_changed == Some(true))
        });
        if announces && self.is_stateless() {
            let (peer, has_new_tools) = (
                self.service.peer().clone(),
                self.listener.has_new_tools.clone(),
            );
            let mut filter = SubscriptionFilter::default();
            filter.tools_list_changed = Some(true);
            tokio::spawn(async move {
                let Ok(mut changes) = peer.listen(filter).await else {
                    return;
                };
                while let Ok(Some(_)) = changes.next().await {
                    has_new_tools.store(true, Ordering::Relaxed);
                }
            });
        }
        self
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.service.is_transport_closed()
            && !self
                .process
                .as_ref()
                .is_some_and(|process| process.ended.is_cancelled())
    }

    /// Whether the list should be asked for again. rmcp answers from its cache for as long as a
    /// stateless server has said that its list holds.
    pub(super) fn may_have_new_tools(&self) -> bool {
        self.listener.has_new_tools.swap(false, Ordering::Relaxed) || self.is_stateless()
    }

    pub(super) async fn list(&self) -> Result<Vec<Tool>, ServiceError> {
        self.service.list_all_tools().await
    }

    /// Makes `may_have_new_tools` true again, after listing them has failed.
    pub(super) fn list_later(&self) {
        self.listener.has_new_tools.store(true, Ordering::Relaxed);
    }

    pub(super) async fn call(
        &self,
        name: &str,
        arguments: Value,
        cx: &ToolContext,
    ) -> Result<ServerResult, ServiceError> {
        let mut parameters = CallToolRequestParams::new(name.to_owned());
        parameters.arguments = if let Value::Object(arguments) = arguments {
            Some(arguments)
        } else {
            None
        };
        let request = CallToolRequest::new(parameters).into();
        let handle = self
            .service
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await?;
        lock(&self.listener.calls).insert(handle.progress_token.clone(), cx.clone());
        let mut open = OpenCall {
            connection: self,
            token: handle.progress_token.clone(),
            unanswered: Some(handle.id.clone()),
        };
        let answer = handle.await_response().await;
        open.unanswered = None;
        answer
    }

    pub(super) async fn stderr_remark(&self) -> String {
        stderr_remark(self.process.as_ref()).await
    }

    /// Cancelled once the server's process is gone.
    pub(super) fn ended(&self) -> Option<CancellationToken> {
        self.process.as_ref().map(|process| process.ended.clone())
    }
}

/// What the model is told if `error` is about a result's size.
pub(super) fn too_large(error: &ServiceError) -> Option<String> {
    let is_too_large = match error {
        ServiceError::TransportSend(failed) => matches!(
            failed.error.downcast_ref(),
            Some(StreamableHttpError::<reqwest::Error>::ResponseBodyTooLarge { .. })
        ),
        other => matches!(other, ServiceError::ResponseTooLarge { .. }),
    };
    is_too_large.then(|| {
        format!(
            "its result is over the limit of {}. Ask for less.",
            Size(MAX_RESULT_BYTES)
        )
    })
}

async fn stderr_remark(process: Option<&Process>) -> String {
    let Some(process) = process else {
        return String::new();
    };
    let written = process.end_of_stderr().await;
    if written.is_empty() {
        return String::new();
    }
    format!("; it wrote: {written}")
}

/// Tells the server to stop if the call is dropped, as on a timeout or a cancellation.
struct OpenCall<'a> {
    connection: &'a Connection,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        lock(&self.connection.listener.calls).remove(&self.token);
        if let Some(id) = self.unanswered.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let peer = self.connection.service.peer().clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}

impl Address {
    fn command(&self) -> Result<Command, Error> {
        let (program, arguments) = self
            .command
            .split_first()
            .ok_or_else(|| Error::config("the MCP server's command is empty; name a program"))?;
        let mut command = Command::new(program);
        if self.clears_environment {
            command.env_clear();
        }
        command.args(arguments).envs(self.variables.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        Ok(command)
    }

    /// A name that is safe to show: the program, or the URL's origin.
    pub(super) fn name(&self) -> String {
        match &self.url {
            Some(url) => http::parse_url(url, "").map_or_else(
                |_| "(invalid URL)".to_owned(),
                |url| url.origin().ascii_serialization(),
            ),
            None => self
                .command
                .first()
                .and_then(|program| std::path::Path::new(program).file_name())
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        }
    }

    /// Hosted servers often keep a key in the URL's path or query.
    pub(super) fn without_url(&self, message: &str) -> String {
        let Some(mut url) = self
            .url
            .as_ref()
            .and_then(|url| http::parse_url(url, "").ok())
        else {
            return message.to_owned();
        };
        let message = message.replace(url.as_str(), &self.name());
        // reqwest quotes the URL without its credentials.
        let _ = (url.set_username(""), url.set_password(None));
        message.replace(url.as_str(), &self.name())
    }
}
