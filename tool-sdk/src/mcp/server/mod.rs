//! Serves a runtime's tools.

mod admission;
mod handler;
mod incoming;
mod links;
mod listener;
mod outgoing;
mod service;
mod stdio;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use rmcp::service::ServerInitializeError;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};

use handler::Handler;
use service::HttpSettings;

pub use admission::{McpRequest, McpUser};
pub use listener::McpListener;
pub use service::{McpBody, McpService};

use crate::error::{Error, ErrorKind};
use crate::mcp::channel::{Channel, to_bytes};
use crate::mcp::lines::{self, LineWriter};
use crate::run::RunContext;
use crate::runtime::ToolRuntime;
use crate::text::with_causes;
pub(crate) use listener::termination;

/// How long a client that has closed its end has for reading the last answers.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

/// Serves a runtime's tools over MCP, on stdio or streamable HTTP.
///
/// The client is the caller: it gets each result's parts in order, less those for the model only.
/// To serve an agent, pass `agent.to_runtime()?`.
///
/// ```
/// use tool_sdk::{McpServer, Runtime, tool};
///
/// /// Says hello.
/// #[tool]
/// async fn greet(name: &str) -> String {
///     format!("Hello, {name}.")
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
/// let listener = McpServer::new(Runtime::builder().tool(Greet).build()?).bind("0").await?;
/// assert!(listener.url().starts_with("http://127.0.0.1:"));
/// listener.serve_until(async {}).await?; // or `.serve()`, which ends on Ctrl-C
/// # Ok(()) }
/// ```
#[must_use]
pub struct McpServer {
    handler: Handler,
    http: HttpSettings,
}

impl McpServer {
    /// A server for the tools of `runtime`.
    pub fn new(runtime: impl ToolRuntime + 'static) -> Self {
        let handler = Handler {
            runtime: Arc::new(runtime),
            name: "tool-sdk".into(),
            instructions: None,
            context: RunContext::default(),
        };
        Self {
            handler,
            http: HttpSettings::default(),
        }
    }

    /// Sets the name that clients show.
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.handler.name = name.into();
        self
    }

    /// Tells the client's model how to use the tools.
    pub fn with_instructions(mut self, instructions: impl Into<String>) -> Self {
        self.handler.instructions = Some(instructions.into());
        self
    }

    /// Gives every call this context's values and hooks.
    pub fn with_context(mut self, context: &RunContext) -> Self {
        self.handler.context = context.clone();
        self
    }

    /// Over HTTP, requires `Authorization: Bearer TOKEN` on every request.
    pub fn with_bearer_token(mut self, token: impl Into<String>) -> Self {
        self.http.token = Some(token.into());
        self
    }

    /// Over HTTP, asks `hook` who each request is from. It gets the request's head and the server's
    /// context, and says who the user is and which context their call gets.
    ///
    /// The context's tool filter applies to listing and calling. An error
    /// of the kind `Auth` is sent as status 401, or as
    /// 403 if it has that status, and `RateLimit` as 429. Any other is logged, and sent as a bare 500.
    ///
    /// ```
    /// use tool_sdk::{Error, ErrorKind, McpServer, McpUser, Runtime};
    ///
    /// struct User(String);
    /// # async fn name_for(token: &str) -> Option<String> { None }
    ///
    /// let server = McpServer::new(Runtime::builder().build()?).with_authenticator(|request, cx| async move {
    ///     let name = name_for(request.bearer_token().unwrap_or_default()).await;
    ///     let name = name.ok_or_else(|| Error::new(ErrorKind::Auth, "sign in first"))?;
    ///     Ok(McpUser::new(name.clone(), cx.with_value(User(name))))
    /// });
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_authenticator<F>(
        mut self,
        hook: impl Fn(McpRequest, RunContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<McpUser, Error>> + Send + 'static,
    {
        self.http.authenticator = Some(Arc::new(move |request, cx| Box::pin(hook(request, cx))));
        self
    }

    /// Over HTTP, also answers to this `Host`, such as `tools.example.com`. By default it answers
    /// only to loopback and the address that it is bound to, which stops DNS rebinding.
    pub fn with_allowed_host(mut self, host: impl Into<String>) -> Self {
        self.http.hosts.push(host.into());
        self
    }

    /// Over HTTP, also takes requests with this `Origin`, such as `https://app.example.com:443`.
    /// By default a request that has an origin must come from loopback.
    pub fn with_allowed_origin(mut self, origin: impl Into<String>) -> Self {
        self.http.origins.push(origin.into());
        self
    }

    /// Sets the largest request: 33 MiB by default.
    pub fn with_max_request_bytes(mut self, bytes: usize) -> Self {
        self.http.max_request_bytes = bytes;
        self
    }

    /// Sets how many connections [`bind`](Self::bind) serves at once: 512 by default. Further ones wait.
    pub fn with_max_connections(mut self, connections: usize) -> Self {
        self.http.max_connections = connections;
        self
    }

    /// Over HTTP, answers `GET path` with the text that `render` gives, as for metrics or a health
    /// check. The bearer token applies to it; the authenticator and the checks of host and origin do not.
    pub fn with_text_route(
        mut self,
        path: impl Into<String>,
        render: impl Fn() -> String + Send + Sync + 'static,
    ) -> Self {
        self.http.routes.push((path.into(), Arc::new(render)));
        self
    }

    /// Serves on standard input and output until the client closes them, or until Ctrl-C or
    /// `SIGTERM`. Tools must not print to standard output.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let stdio = stdio::open().map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot start the threads for standard input and output: {error}"),
            )
        })?;
        let serving = async {
            let served = self.serve_io(stdio.input, stdio.output).await;
            let _ = tokio::time::timeout(LAST_ANSWERS, stdio.written).await;
            served
        };
        // Ending by the signal itself would run no destructor, and so leave the processes of MCP clients behind.
        tokio::select! {
            // First, so that the signal is watched before any request is answered.
            biased;
            () = termination() => Ok(()),
            served = serving => served,
        }
    }

    /// Serves one client on any pair of streams, until it closes `input`.
    pub async fn serve_io(
        mut self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        let context = self.handler.context.fork();
        self.handler.context = context.clone();
        let _stop_calls = context.cancellation().clone().drop_guard();
        let writer = LineWriter::new(output);
        let channel = channel(input, writer.clone(), self.http.max_request_bytes);
        let failed = |error: &(dyn std::error::Error + 'static)| {
            Error::new(
                ErrorKind::Connection,
                format!("the MCP session failed: {}", with_causes(error)),
            )
        };
        let served = match self.handler.serve(channel).await {
            Ok(session) => session
                .waiting()
                .await
                .map(drop)
                .map_err(|error| failed(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        };
        let _ = tokio::time::timeout(LAST_ANSWERS, writer.shut_down()).await;
        served
    }

    /// The server as a tower service, which answers at whatever path your application gives it.
    ///
    /// It checks the token, the host and the origin as [`bind`](Self::bind) does. Connections are your server's to bound.
    pub fn into_service(self) -> Result<McpService, Error> {
        McpService::new(self.handler, self.http)
    }

    /// Listens for streamable HTTP at `/mcp`. `address` is `HOST:PORT`, or only a port, which
    /// means loopback; port 0 picks a free one.
    pub async fn bind(self, address: &str) -> Result<McpListener, Error> {
        McpListener::bind(self.handler, self.http, address).await
    }
}

fn channel(
    input: impl AsyncRead + Send + Unpin + 'static,
    writer: LineWriter,
    longest: usize,
) -> Channel<RoleServer> {
    let for_refusals = writer.clone();
    let messages = lines::read(input, longest)
        .flat_map(move |line| stream::iter(incoming::read(line, longest)));
    let readable = messages.filter_map(move |message| {
        let writer = for_refusals.clone();
        async move {
            match message {
                Ok(message) => Some(message),
                Err(refusal) => {
                    let _ = writer.write(refusal).await;
                    None
                }
            }
        }
    });
    Channel::new(readable, move |message| {
        let bytes = to_bytes(&message);
        Box::pin(
            writer
                .clone()
                .write(outgoing::in_order(&bytes).unwrap_or(bytes)),
        )
    })
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer")
            .field("name", &self.handler.name)
            .finish_non_exhaustive()
    }
}
