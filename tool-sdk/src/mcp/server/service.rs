//! Streamable HTTP as a tower service, with no state between requests.

use std::convert::Infallible;
use std::fmt;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::{Instant, timeout_at};

use super::admission::{self, Authenticator, HttpRefusal};
use super::handler::Handler;
use super::{incoming, outgoing};
use crate::error::Error;
use crate::mcp::channel::to_bytes;
use crate::run::RunContext;
use crate::text::Size;

/// The limit on arguments, with room for the JSON around them.
const MAX_REQUEST_BYTES: usize = 33 << 20;
const MAX_CONNECTIONS: usize = 512;
/// How long a client may send or read nothing.
pub(super) const STALL: Duration = Duration::from_secs(30);
/// Otherwise a byte now and then would hold a connection for ever.
const SLOWEST_BYTES_PER_SECOND: usize = 16 << 10;
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

type Render = Arc<dyn Fn() -> String + Send + Sync>;

pub(super) struct HttpSettings {
    pub token: Option<String>,
    pub authenticator: Option<Authenticator>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub max_request_bytes: usize,
    pub max_connections: usize,
    pub routes: Vec<(String, Render)>,
    /// `None` where the host's router decides.
    pub path: Option<&'static str>,
}

impl Default for HttpSettings {
    fn default() -> Self {
        let origins = LOOPBACK
            .iter()
            .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")))
            .collect();
        Self {
            token: None,
            authenticator: None,
            hosts: LOOPBACK.map(str::to_owned).into(),
            origins,
            max_request_bytes: MAX_REQUEST_BYTES,
            max_connections: MAX_CONNECTIONS,
            routes: Vec::new(),
            path: None,
        }
    }
}

/// An [`McpServer`](crate::McpServer) as a tower service, to mount in an axum or hyper application. Cloning is cheap.
#[derive(Clone)]
pub struct McpService(Arc<ServiceState>);

struct ServiceState {
    protocol: StreamableHttpService<Handler, NeverSessionManager>,
    settings: HttpSettings,
    context: RunContext,
}

/// The body of an [`McpService`]'s response.
pub struct McpBody(BoxBody<Bytes, Infallible>);

impl McpService {
    pub(super) fn new(handler: Handler, settings: HttpSettings) -> Result<Self, Error> {
        if settings
            .token
            .as_ref()
            .is_some_and(|token| token.trim().is_empty())
        {
            return Err(Error::config(
                "the bearer token is empty; give a long random one",
            ));
        }
        // The body has passed our own limit by the time that rmcp reads it, and mending may have lengthened it.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_allowed_hosts(settings.hosts.clone())
            .with_allowed_origins(settings.origins.clone())
            .with_max_request_body_bytes(usize::MAX);
        let context = handler.context.clone();
        let protocol =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Ok(Self(Arc::new(ServiceState {
            protocol,
            settings,
            context,
        })))
    }

    pub(super) async fn respond<B: Body>(
        self,
        request: Request<B>,
    ) -> Result<Response<McpBody>, Infallible> {
        Ok(self
            .0
            .serve(request)
            .await
            .unwrap_or_else(|(status, words)| {
                let mut response = whole(status, TEXT, words + "\n");
                if status == StatusCode::UNAUTHORIZED {
                    response
                        .headers_mut()
                        .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
                }
                response
            }))
    }
}

impl ServiceState {
    async fn serve<B: Body>(&self, request: Request<B>) -> Result<Response<McpBody>, HttpRefusal> {
        let settings = &self.settings;
        let (mut head, body) = request.into_parts();
        if let Some(token) = &settings.token {
            admission::check_token(token, &head)?;
        }
        let route = settings
            .routes
            .iter()
            .find(|(path, _)| path == head.uri.path());
        if let Some((_, render)) = route.filter(|_| head.method == Method::GET) {
            return Ok(whole(StatusCode::OK, TEXT, render()));
        }
        if let Some(path) = settings.path.filter(|path| *path != head.uri.path()) {
            return Err((StatusCode::NOT_FOUND, format!("MCP is served at {path}")));
        }
        if let Some(hook) = &settings.authenticator {
            let caller = admission::identify(hook, &head, self.context.fork()).await?;
            head.extensions.insert(caller);
        }

        let mut message = read(body, settings.max_request_bytes).await?;
        if head.method == Method::POST {
            let readable = match incoming::parse(&message) {
                Ok(readable) => readable,
                Err(answer) => return Ok(whole(StatusCode::BAD_REQUEST, JSON, answer)),
            };
            // Many clients do not read the body of a failing status, and the model has to read this one.
            if let Err(answer) = incoming::check_numbers(&readable, &message) {
                return Ok(whole(StatusCode::OK, JSON, answer));
            }
            message = to_bytes(&readable);
        }
        let request = Request::from_parts(head, Full::new(Bytes::from(message)));
        let response = self.protocol.handle(request).await;
        if response.status() == StatusCode::FORBIDDEN {
            let words = "this Host or Origin is not allowed; the server can allow it with `with_allowed_host` or `with_allowed_origin`";
            return Err((StatusCode::FORBIDDEN, words.to_owned()));
        }
        Ok(in_order(response).await)
    }
}

async fn read<B: Body>(body: B, most: usize) -> Result<Vec<u8>, HttpRefusal> {
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    let start = Instant::now();
    loop {
        let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_PER_SECOND) as u64);
        let deadline = Instant::now().min(start + earned) + STALL;
        let data = match timeout_at(deadline, body.frame()).await {
            Ok(None) => return Ok(bytes),
            Ok(Some(Ok(frame))) => frame.into_data().ok(),
            Ok(Some(Err(_))) => {
                return Err((StatusCode::BAD_REQUEST, "the request broke off".to_owned()));
            }
            Err(_) => {
                return Err((
                    StatusCode::REQUEST_TIMEOUT,
                    "the request came too slowly".to_owned(),
                ));
            }
        };
        let Some(data) = data else { continue };
        if bytes.len() + data.remaining() > most {
            return Err((
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the request is over the limit of {}; send less", Size(most)),
            ));
        }
        bytes.put(data);
    }
}

fn whole(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<McpBody> {
    let mut response = Response::new(McpBody(Full::new(body.into()).boxed()));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

async fn in_order(response: Response<BoxBody<Bytes, Infallible>>) -> Response<McpBody> {
    if response
        .headers()
        .get(CONTENT_TYPE)
        .is_none_or(|kind| kind != JSON)
    {
        return response.map(McpBody);
    }
    let (mut head, body) = response.into_parts();
    let Ok(collected) = body.collect().await;
    let bytes = collected.to_bytes();
    head.headers.remove(CONTENT_LENGTH);
    let ordered = outgoing::in_order(&bytes).map_or(bytes, Bytes::from);
    Response::from_parts(head, McpBody(Full::new(ordered).boxed()))
}

impl<B: Body + Send + 'static> tower_service::Service<Request<B>> for McpService {
    type Response = Response<McpBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        Box::pin(self.clone().respond(request))
    }
}

impl Body for McpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.0).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl fmt::Debug for McpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpService").finish_non_exhaustive()
    }
}

impl fmt::Debug for McpBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpBody").finish_non_exhaustive()
    }
}
