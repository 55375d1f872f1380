//! Serves a runtime's tools.

mod admission;
mod approval;
mod body;
mod client;
mod conduit;
mod download;
mod handler;
mod incoming;
mod links;
mod listener;
mod oauth;
mod outgoing;
#[cfg(any(feature = "cli", feature = "testing"))]
mod preview;
mod progress;
mod recall;
mod result;
mod service;
mod session;
mod stdio;
mod tickets;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

use handler::Setup;
use service::HttpSettings;

pub use admission::{McpRequest, McpUser};
pub use body::McpBody;
pub use listener::McpListener;
pub use oauth::OAuthResource;
pub use result::ResultLimits;
pub use service::McpService;

use crate::error::Error;
use crate::run::RunContext;
use crate::runtime::ToolRuntime;
#[cfg(feature = "cli")]
pub(crate) use {listener::termination, stdio::claim as claim_stdio};

const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);

/// Serves a runtime's tools over MCP, on stdio or streamable HTTP.
///
/// Each result is made for the model of a chat application: pictures are fitted, documents become their pages, and long
/// text is cut, all within the [`ResultLimits`]. The model gets the rest with the tool `recall`, and a program by a link.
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
///
#[doc = include_str!("../../reference/McpServer.md")]
#[must_use]
pub struct McpServer {
    setup: Setup,
    http: HttpSettings,
}

impl<R: ToolRuntime + 'static> From<R> for McpServer {
    fn from(runtime: R) -> Self {
        Self::new(runtime)
    }
}

/// The name of the running program.
pub(crate) fn program_name() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or_else(
        || "tools".to_owned(),
        |name| name.to_string_lossy().into_owned(),
    )
}

impl McpServer {
    /// A server for the tools of `runtime`.
    pub fn new(runtime: impl ToolRuntime + 'static) -> Self {
        let setup = Setup {
            runtime: Arc::new(runtime),
            name: program_name(),
            version: "unknown".into(),
            instructions: None,
            context: RunContext::default(),
            limits: ResultLimits::default(),
            sends_originals: false,
            approval_timeout: APPROVAL_TIMEOUT,
            links: links::OpenLinks::default(),
            spending_ticket: tokio::sync::Mutex::default(),
        };
        Self {
            setup,
            http: HttpSettings::default(),
        }
    }

    /// Sets the name that clients show. By default it is that of your program.
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.setup.name = name.into();
        self
    }

    /// Sets the version that clients show, such as `env!("CARGO_PKG_VERSION")`. By default it is `unknown`.
    pub fn with_version(mut self, version: impl Into<String>) -> Self {
        self.setup.version = version.into();
        self
    }

    /// Sends every client files and text as the tool returned them, up to the [hard cap](ResultLimits::hard_cap_bytes).
    /// It is for clients that are programs. Our own `McpClient` gets originals anyway.
    pub fn with_originals(mut self) -> Self {
        self.setup.sends_originals = true;
        self
    }

    /// Replaces the default limits on a result.
    pub fn with_result_limits(mut self, limits: ResultLimits) -> Self {
        self.setup.limits = limits;
        self
    }

    /// Sets how long a person has to approve a call: 10 minutes by default.
    pub fn with_approval_timeout(mut self, timeout: Duration) -> Self {
        self.setup.approval_timeout = timeout;
        self
    }

    /// Tells the client's model how to use the tools.
    pub fn with_instructions(mut self, instructions: impl Into<String>) -> Self {
        self.setup.instructions = Some(instructions.into());
        self
    }

    /// Gives every call this context's values and hooks.
    pub fn with_context(mut self, context: &RunContext) -> Self {
        self.setup.context = context.clone();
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

    /// Over HTTP, tells clients where to sign in. The server gives the resource's metadata at
    /// `/.well-known/oauth-protected-resource`, names that in each refusal, and answers to the resource's host.
    /// Your [authenticator](Self::with_authenticator) checks the tokens.
    ///
    /// ```
    /// use tool_sdk::mcp::OAuthResource;
    /// use tool_sdk::{McpServer, Runtime};
    ///
    /// let resource = OAuthResource::new("https://tools.example.com/mcp", "https://login.example.com");
    /// let server = McpServer::new(Runtime::builder().build()?).with_oauth(resource.with_scopes(["tools"]));
    /// # Ok::<(), tool_sdk::Error>(())
    /// ```
    pub fn with_oauth(mut self, resource: OAuthResource) -> Self {
        self.http.oauth = Some(resource);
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

    /// Serves on standard input and output until the client closes them, or until Ctrl-C or `SIGTERM`.
    ///
    /// It takes both from the rest of the process, for good: what a tool or a child process prints
    /// goes to standard error, and what it reads is empty.
    ///
    /// # Errors
    ///
    /// It fails if it was called before in this process, if the [`ResultLimits`] cannot work, or if the session breaks. A failed call is an error result, and the server goes on.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        session::serve_stdio(self.setup, self.http.max_request_bytes).await
    }

    /// Serves one client on any pair of streams, until it closes `input`.
    pub async fn serve_io(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        session::serve(self.setup, input, output, self.http.max_request_bytes).await
    }

    /// The server as a tower service, which answers at whatever path your application gives it.
    ///
    /// It checks the token, the host and the origin as [`bind`](Self::bind) does. Connections are your server's to bound.
    pub fn into_service(self) -> Result<McpService, Error> {
        McpService::new(self.setup, self.http)
    }

    /// Listens for streamable HTTP at `/mcp`. `address` is `HOST:PORT`, or only a port, which
    /// means loopback; port 0 picks a free one.
    ///
    /// # Errors
    ///
    /// It fails with `Io` if the address is taken or malformed, and with `Config` if a setting cannot work.
    pub async fn bind(self, address: &str) -> Result<McpListener, Error> {
        McpListener::bind(self.setup, self.http, address).await
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer")
            .field("name", &self.setup.name)
            .finish_non_exhaustive()
    }
}
