//! Streamable HTTP, with no state between requests.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use super::outgoing;
use crate::error::{Error, ErrorKind};
use crate::mcp::MAX_MESSAGE_BYTES;
use crate::run::RunContext;

const PATH: &str = "/mcp";
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
/// How long calls may take to finish after a shutdown, and then to report that they were cancelled.
const GRACE: Duration = Duration::from_secs(25);
const LAST_WORD: Duration = Duration::from_secs(2);

type Render = Arc<dyn Fn() -> String + Send + Sync>;

pub(super) struct HttpSettings {
    pub token: Option<String>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub max_request_bytes: usize,
    pub routes: Vec<(String, Render)>,
}

impl Default for HttpSettings {
    fn default() -> Self {
        let origins = LOOPBACK
            .iter()
            .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")))
            .collect();
        Self {
            token: None,
            hosts: LOOPBACK.map(str::to_owned).into(),
            origins,
            max_request_bytes: MAX_MESSAGE_BYTES,
            routes: Vec::new(),
        }
    }
}

/// An [`McpServer`](crate::McpServer) that is bound to an address and ready to serve.
#[must_use = "nothing is answered until it serves"]
pub struct McpListener {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    context: RunContext,
}

impl McpListener {
    pub(super) async fn bind(
        mut handler: Handler,
        mut settings: HttpSettings,
        address: &str,
    ) -> Result<Self, Error> {
        if settings
            .token
            .as_ref()
            .is_some_and(|token| token.trim().is_empty())
        {
            return Err(Error::config(
                "the bearer token is empty; give a long random one",
            ));
        }
        let port_only = address.trim_start_matches(':').parse::<u16>();
        let wanted =
            port_only.map_or_else(|_| address.to_owned(), |port| format!("127.0.0.1:{port}"));
        let failed = |error: std::io::Error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot listen on {wanted}: {error}; give a free PORT or HOST:PORT"),
            )
        };
        let listener = TcpListener::bind(&wanted).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        if !address.ip().is_unspecified() {
            settings.hosts.push(address.to_string());
        }

        let context = handler.context.fork();
        handler.context = context.clone();
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_allowed_hosts(settings.hosts.clone())
            .with_allowed_origins(settings.origins.clone())
            .with_max_request_body_bytes(settings.max_request_bytes);
        let service = StreamableHttpService::new(
            move || Ok(handler.clone()),
            Arc::new(NeverSessionManager::default()),
            config,
        );
        let settings = Arc::new(settings);
        let router = Router::new()
            .route_service(PATH, service)
            .fallback(async || (StatusCode::NOT_FOUND, format!("MCP is served at {PATH}\n")))
            .layer(middleware::from_fn(move |request, next| {
                admit_request(settings.clone(), request, next)
            }));
        Ok(Self {
            listener,
            address,
            router,
            context,
        })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The URL to give a client.
    pub fn url(&self) -> String {
        if self.address.ip().is_unspecified() {
            format!("http://localhost:{}{PATH}", self.address.port())
        } else {
            format!("http://{}{PATH}", self.address)
        }
    }

    /// Serves until Ctrl-C or, on Unix, `SIGTERM`; then stops as [`serve_until`](Self::serve_until) does.
    pub async fn serve(self) -> Result<(), Error> {
        self.serve_until(termination()).await
    }

    /// Serves until `shutdown` completes. Calls under way then get 25 seconds to finish, and
    /// after that are answered as cancelled.
    pub async fn serve_until(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let stop = CancellationToken::new();
        let _stop_calls = self.context.cancellation().clone().drop_guard();
        // Progress and a result are small writes, which must not wait for each other's acknowledgement.
        let listener = self
            .listener
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, self.router)
            .with_graceful_shutdown(stop.clone().cancelled_owned());
        let _stop_connections = stop.clone().drop_guard();
        let deadline = async {
            shutdown.await;
            stop.cancel();
            tokio::time::sleep(GRACE).await;
            self.context.cancel();
            tokio::time::sleep(LAST_WORD).await;
        };
        tokio::select! {
            served = serving => served.map_err(|error| Error::new(ErrorKind::Io, format!("the MCP server failed: {error}"))),
            () = deadline => Ok(()),
        }
    }
}

async fn admit_request(settings: Arc<HttpSettings>, request: Request, next: Next) -> Response {
    if let Some(token) = &settings.token {
        let given = request
            .headers()
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let is_right = |(scheme, given): (&str, &str)| {
            scheme.eq_ignore_ascii_case("bearer")
                && given
                    .trim()
                    .as_bytes()
                    .ct_eq(token.trim().as_bytes())
                    .into()
        };
        if !given.is_some_and(is_right) {
            return (
                StatusCode::UNAUTHORIZED,
                [(WWW_AUTHENTICATE, "Bearer")],
                "send the header `Authorization: Bearer TOKEN`\n",
            )
                .into_response();
        }
    }
    match settings
        .routes
        .iter()
        .find(|(path, _)| request.method() == Method::GET && path == request.uri().path())
    {
        Some((_, render)) => render().into_response(),
        None => in_order(next.run(request).await).await,
    }
}

async fn in_order(response: Response) -> Response {
    if response
        .headers()
        .get(CONTENT_TYPE)
        .is_none_or(|kind| kind != "application/json")
    {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let Ok(bytes) = axum::body::to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    head.headers.remove(CONTENT_LENGTH);
    Response::from_parts(
        head,
        outgoing::in_order(&bytes).map_or(bytes, Into::into).into(),
    )
}

/// Completes when the process is asked to end; never, where signals cannot be watched.
pub(crate) async fn termination() {
    let terminated = async {
        #[cfg(unix)]
        return tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
            .ok()?
            .recv()
            .await;
        #[cfg(not(unix))]
        return None::<()>;
    };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}

impl fmt::Debug for McpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpListener").field(&self.address).finish()
    }
}
