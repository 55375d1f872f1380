//! Another server's tools, as a toolbox.

mod connection;
mod process;
mod remote;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use rmcp::ServiceError;
use serde_json::Value;

use crate::content::{ToolError, ToolResponse};
use crate::error::{Error, ErrorKind};
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::text::{Size, excerpt, with_causes};
use crate::tool::{Tool, ToolContext, Toolbox};
use connection::{Address, Connection, MAX_RESULT_BYTES, too_large};
use remote::Catalogue;

/// A turn waits for a changed list only this long, and then goes on with the old one.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(5);

/// The tools of an MCP server. Register it with `.tools(...)`, and they get the same repair,
/// fitting and forwarding as your own.
///
/// A server that dies is started again for the next call. Its process, with all that it started,
/// ends when the last clone of the client, and the last runtime that holds one, is dropped.
///
/// ```no_run
/// use tool_sdk::{McpClient, Runtime};
///
/// # #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
/// let browser = McpClient::command(["playwright-mcp", "--headless"]).connect().await?;
/// let runtime = Runtime::builder().tools(browser).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct McpClient(Arc<Inner>);

struct Inner {
    settings: McpClientBuilder,
    name: String,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    catalogue: Mutex<Catalogue>,
}

/// Sets up an [`McpClient`].
#[derive(Clone)]
#[must_use]
pub struct McpClientBuilder {
    address: Address,
    prefix: String,
    connect_timeout: Duration,
}

impl McpClient {
    /// A server to start as a program with its arguments, and talk to over stdio.
    pub fn command(command: impl IntoIterator<Item = impl Into<OsString>>) -> McpClientBuilder {
        McpClientBuilder::new(Address {
            command: command.into_iter().map(Into::into).collect(),
            ..Address::default()
        })
    }

    /// A server to reach over streamable HTTP.
    pub fn url(url: impl Into<String>) -> McpClientBuilder {
        McpClientBuilder::new(Address {
            url: Some(url.into()),
            ..Address::default()
        })
    }

    /// Ends the session and, once calls under way are done, waits for the server's process to go.
    /// A later call starts it again.
    pub async fn close(&self) {
        let ended = self
            .0
            .connection
            .lock()
            .await
            .take()
            .and_then(|connection| connection.ended());
        if let Some(ended) = ended {
            ended.cancelled().await;
        }
    }
}

impl McpClientBuilder {
    fn new(address: Address) -> Self {
        Self {
            address,
            prefix: String::new(),
            connect_timeout: Duration::from_secs(60),
        }
    }

    /// Puts `prefix` before each tool's name, to tell apart two servers that have the same tools.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self {
            prefix: prefix.into(),
            ..self
        }
    }

    /// For a URL, adds a header to each request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.address.headers.push((name.into(), value.into()));
        self
    }

    /// For a command, sets an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.address.variables.push((name.into(), value.into()));
        self
    }

    /// For a command, passes only the variables set with [`env`](Self::env). Otherwise it inherits
    /// all of this process's, API keys included.
    pub fn env_clear(mut self) -> Self {
        self.address.clears_environment = true;
        self
    }

    /// For a command, sets the working folder.
    pub fn current_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.address.folder = Some(folder.into());
        self
    }

    /// Sets how long the server may take to start, and to list its tools: 60 seconds by default.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self {
            connect_timeout,
            ..self
        }
    }

    /// Starts or reaches the server, and lists its tools.
    pub async fn connect(self) -> Result<McpClient, Error> {
        let catalogue = Mutex::new(Catalogue::new(&self.prefix));
        let inner = Inner {
            name: self.address.name(),
            settings: self,
            connection: tokio::sync::Mutex::default(),
            catalogue,
        };
        inner.connected().await?;
        Ok(McpClient(Arc::new(inner)))
    }
}

impl Inner {
    async fn connected(&self) -> Result<Arc<Connection>, Error> {
        let mut current = self.connection.lock().await;
        if let Some(connection) = current.as_ref().filter(|connection| connection.is_alive()) {
            return Ok(connection.clone());
        }
        *current = None;
        let timeout = self.settings.connect_timeout;
        let connection = Box::pin(Connection::open(
            &self.settings.address,
            &self.name,
            timeout,
        ))
        .await?;
        self.list(&connection, timeout).await?;
        Ok(current.insert(Arc::new(connection)).clone())
    }

    async fn list(&self, connection: &Connection, timeout: Duration) -> Result<(), Error> {
        let failed = |kind, cause: &str| {
            Error::new(
                kind,
                format!(
                    "the MCP server `{}` did not list its tools: {cause}",
                    self.name
                ),
            )
        };
        let listed = tokio::time::timeout(timeout, connection.list())
            .await
            .map_err(|_| failed(ErrorKind::Timeout, "it took too long"))?;
        let tools = listed.map_err(|error| {
            failed(
                ErrorKind::Connection,
                &self.settings.address.without_url(&with_causes(&error)),
            )
        })?;
        lock(&self.catalogue).update(tools);
        Ok(())
    }

    async fn call(
        &self,
        tool: &str,
        arguments: Value,
        cx: &ToolContext,
    ) -> Result<ToolResponse, ToolError> {
        let name = &self.name;
        let connection = self.connected().await.map_err(|error| {
            ToolError::from(error).masked(format!("The MCP server `{name}` cannot be reached."))
        })?;
        let error = match connection.call(tool, arguments, cx).await {
            Ok(result) => return remote::response(result),
            Err(ServiceError::McpError(refusal)) => {
                return Err(format!(
                    "The MCP server `{name}` refused the call: {}",
                    excerpt(&refusal.message, 2000)
                )
                .into());
            }
            Err(error) => error,
        };
        if let Some(cause) = too_large(&error) {
            return Err(format!("The MCP server `{name}` ran the call, but {cause}").into());
        }
        let cause = self.settings.address.without_url(&with_causes(&error));
        if !matches!(
            error,
            ServiceError::TransportClosed | ServiceError::TransportSend(_)
        ) && connection.is_alive()
        {
            return Err(format!(
                "The MCP server `{name}` gave an answer that cannot be used: {cause}"
            )
            .into());
        }
        self.connection
            .lock()
            .await
            .take_if(|current| Arc::ptr_eq(current, &connection));
        // rmcp ends a stream that passes the limit without saying why.
        let size_hint = match (&error, &self.settings.address.url) {
            (ServiceError::TransportClosed, Some(_)) => {
                format!(
                    " A streamed result over {} ends the same way; if that may be it, ask for less.",
                    Size(MAX_RESULT_BYTES)
                )
            }
            _ => String::new(),
        };
        // The call is not repeated, as it may have taken effect.
        Err(ToolError::from(format!("{cause}{}", connection.stderr_remark().await)).masked(format!(
            "The MCP server `{name}` stopped or was disconnected during the call, which may or may not have taken effect. The next call starts a new session.{size_hint}"
        )))
    }
}

#[async_trait]
impl Toolbox for McpClient {
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>> {
        let tool = |(name, definition): &(String, ToolDefinition)| -> Arc<dyn Tool> {
            Arc::new(RemoteTool {
                client: self.0.clone(),
                name: name.clone(),
                definition: definition.clone(),
            })
        };
        lock(&self.0.catalogue).tools.iter().map(tool).collect()
    }

    async fn revision(&self) -> u64 {
        // While a restart holds the lock, it is fetching the list itself.
        let connection = self
            .0
            .connection
            .try_lock()
            .ok()
            .and_then(|current| current.clone());
        if let Some(connection) =
            connection.filter(|connection| connection.is_alive() && connection.may_have_new_tools())
            && let Err(error) = self.0.list(&connection, REFRESH_TIMEOUT).await
        {
            connection.list_later();
            tracing::warn!(%error, "keeping the earlier list of tools");
        }
        lock(&self.0.catalogue).revision
    }
}

struct RemoteTool {
    client: Arc<Inner>,
    /// The server's own name for it.
    name: String,
    definition: ToolDefinition,
}

#[async_trait]
impl Tool for RemoteTool {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        self.client.call(&self.name, arguments, cx).await
    }
}

impl fmt::Debug for McpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClient").field(&self.0.name).finish()
    }
}

impl fmt::Debug for McpClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClientBuilder")
            .field(&self.address.name())
            .finish()
    }
}
