//! Another server's tools, as a toolbox.

mod address;
mod calls;
mod connection;
mod event_stream;
mod health;
mod http;
mod incoming;
mod listener;
mod process;
mod question;
mod remote;
mod restarts;
mod rounds;
mod streamable;
mod upstream;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::content::{ToolError, ToolResponse};
use crate::error::Error;
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::tool::{Tool, ToolContext, Toolbox};
use address::ServerAddress;
use question::QuestionHook;
use upstream::Upstream;

pub use question::{Answer, Question};

type RemoteToolFilter = Arc<dyn Fn(&ToolDefinition) -> bool + Send + Sync>;

/// The tools of an MCP server. Register it with `.tools(...)`, and they get the same repair,
/// fitting and forwarding as your own.
///
/// A server that dies or hangs is started again for the next call, and the model is told that its state was lost. Its process, with all that it started,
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
///
#[doc = include_str!("../../reference/McpClient.md")]
#[derive(Clone)]
pub struct McpClient {
    upstream: Arc<Upstream>,
    filters: Vec<RemoteToolFilter>,
}

/// Sets up an [`McpClient`].
#[derive(Clone)]
#[must_use]
pub struct McpClientBuilder {
    address: ServerAddress,
    prefix: String,
    filters: Vec<RemoteToolFilter>,
    connect_timeout: Duration,
    on_question: Option<QuestionHook>,
}

impl McpClient {
    /// A server to start as a program with its arguments, and talk to over stdio. Of this process's
    /// environment it gets `HOME`, `LOGNAME`, `PATH`, `SHELL`, `TERM` and `USER`, or their like on Windows.
    pub fn command(command: impl IntoIterator<Item = impl Into<OsString>>) -> McpClientBuilder {
        McpClientBuilder::new(ServerAddress {
            command: command.into_iter().map(Into::into).collect(),
            ..ServerAddress::default()
        })
    }

    /// A server to reach over streamable HTTP, or over the event stream that came before it.
    pub fn url(url: impl Into<String>) -> McpClientBuilder {
        McpClientBuilder::new(ServerAddress {
            url: Some(url.into()),
            ..ServerAddress::default()
        })
    }

    /// Ends the session and, once calls under way are done, waits for the server's process to go.
    /// A later call starts it again.
    pub async fn close(&self) {
        self.upstream.close().await;
    }

    /// What the server says about using its tools. To pass it to a model, add it to the agent's instructions.
    pub fn instructions(&self) -> Option<String> {
        lock(&self.upstream.instructions).clone()
    }
}

impl McpClientBuilder {
    fn new(address: ServerAddress) -> Self {
        Self {
            address,
            prefix: String::new(),
            filters: Vec::new(),
            connect_timeout: Duration::from_secs(60),
            on_question: None,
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

    /// For a URL, sends the bearer token that `hook` gives, or none if that is empty.
    ///
    /// When the client connects, the hook gets `None` and has 60 seconds. When the server answers 401, or 403 for a
    /// missing scope, the hook gets its `WWW-Authenticate` header, and the request is sent once more. A person may have
    /// to sign in then, so the hook has 10 minutes, and other timeouts wait.
    pub fn fresh_token<F>(
        mut self,
        hook: impl Fn(Option<String>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, Error>> + Send + 'static,
    {
        self.address.token_source = Some(Arc::new(move |challenge| Box::pin(hook(challenge))));
        self
    }

    /// Lets the server ask the person a question during a call, such as whether to delete a folder.
    /// Without this, the server is told that it cannot ask.
    ///
    /// The call's timeout waits for the answer. If the call is cancelled, the hook's future is dropped.
    ///
    /// ```no_run
    /// use tool_sdk::mcp::Answer;
    /// use tool_sdk::{McpClient, serde_json::json};
    ///
    /// # async fn confirm(_: &str) -> bool { true }
    /// # #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
    /// let files = McpClient::command(["file-server"]).on_question(async |question| {
    ///     if confirm(question.message()).await { Answer::Accept(json!({"confirm": true})) } else { Answer::Decline }
    /// });
    /// let files = files.connect().await?;
    /// # Ok(()) }
    /// ```
    pub fn on_question<F>(mut self, hook: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.on_question = Some(Arc::new(move |question| Box::pin(hook(question))));
        self
    }

    /// Takes only the tools for which `filter` is true, later ones too. It sees their names with the prefix.
    pub fn tool_filter(
        mut self,
        filter: impl Fn(&ToolDefinition) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.filters.push(Arc::new(filter));
        self
    }

    /// For a command, sets an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.address.variables.push((name.into(), value.into()));
        self
    }

    /// For a command, passes only the variables set with [`env`](Self::env), and not even `PATH` or `HOME`.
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
    ///
    /// # Errors
    ///
    /// It fails with `Connection` if the command does not start or the server does not answer as MCP, with `Timeout` after the
    /// [`connect_timeout`](Self::connect_timeout), and with `Auth`, `RateLimit` or `Overloaded` by the status of its HTTP answer.
    pub async fn connect(self) -> Result<McpClient, Error> {
        let filters = self.filters.clone();
        let upstream = Arc::new(Upstream::new(self));
        upstream.connected().await?;
        upstream.lasting.restarts.forget_so_far();
        Ok(McpClient { upstream, filters })
    }
}

#[async_trait]
impl Toolbox for McpClient {
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>> {
        let mut listed = lock(&self.upstream.catalogue).tools.clone();
        listed.retain(|(_, definition)| self.filters.iter().all(|filter| filter(definition)));
        let tool = |(name, definition): (String, ToolDefinition)| -> Arc<dyn Tool> {
            Arc::new(RemoteTool {
                upstream: self.upstream.clone(),
                name,
                definition,
            })
        };
        listed.into_iter().map(tool).collect()
    }

    async fn revision(&self) -> u64 {
        self.upstream.refresh().await;
        lock(&self.upstream.catalogue).revision
    }
}

struct RemoteTool {
    upstream: Arc<Upstream>,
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
        let arguments = cx.checked(self.definition(), arguments).await?;
        self.upstream.call(&self.name, arguments, cx).await
    }

    async fn read_link(&self, uri: &str, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        self.upstream.read(uri, cx).await
    }
}

impl fmt::Debug for McpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClient")
            .field(&self.upstream.name)
            .finish()
    }
}

impl fmt::Debug for McpClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClientBuilder")
            .field(&self.address.name())
            .finish()
    }
}
