//! Streamable HTTP as a tower service, with no state between requests.

use std::convert::Infallible;
use std::fmt;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use futures_util::{FutureExt, StreamExt, stream};
use http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_LENGTH, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::{Instant, timeout_at};

use super::admission::{self, Authenticator, HttpRefusal};
use super::body::{Accepted, JSON, McpBody, is_json, kept_alive, whole};
use super::conduit::Conduit;
use super::handler::{Handler, Setup};
use super::oauth::{Metadata, OAuthResource};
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
const TEXT: &str = "text/plain; charset=utf-8";

type Render = Arc<dyn Fn() -> String + Send + Sync>;

pub(super) struct HttpSettings {
    pub token: Option<String>,
    pub authenticator: Option<Authenticator>,
    pub oauth: Option<OAuthResource>,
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
            oauth: None,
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
    oauth: Option<Metadata>,
    context: RunContext,
}

impl McpService {
    pub(super) fn new(setup: Setup, mut settings: HttpSettings) -> Result<Self, Error> {
        setup.limits.check()?;
        if settings
            .token
            .as_ref()
            .is_some_and(|token| token.trim().is_empty())
        {
            return Err(Error::config(
                "the bearer token is empty; give a long random one",
            ));
        }
        let oauth = settings.oauth.as_ref().map(Metadata::new).transpose()?;
        if oauth.is_some() && settings.authenticator.is_none() {
            return Err(Error::config(
                "`with_oauth` only tells clients where to sign in; check their tokens with `with_authenticator`",
            ));
        }
        settings
            .hosts
            .extend(oauth.iter().map(|metadata| metadata.host.to_string()));
        // The body has passed our own limit by the time that rmcp reads it, and mending may have lengthened it.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            // rmcp opens a stream only for progress, and that has its own signs of life.
            .with_sse_keep_alive(None)
            .with_allowed_hosts(settings.hosts.clone())
            .with_allowed_origins(settings.origins.clone())
            .with_max_request_body_bytes(usize::MAX);
        let context = setup.context.clone();
        let handler = Handler {
            setup: Arc::new(setup),
            conduit: Arc::default(),
        };
        let protocol =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Ok(Self(Arc::new(ServiceState {
            protocol,
            settings,
            oauth,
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
            .unwrap_or_else(|refusal| self.0.refuse(refusal)))
    }
}

impl ServiceState {
    fn refuse(&self, (status, words): HttpRefusal) -> Response<McpBody> {
        let challenge = match (status, &self.oauth) {
            (StatusCode::UNAUTHORIZED, None) => Some("Bearer".to_owned()),
            (StatusCode::UNAUTHORIZED, Some(oauth)) => Some(format!("Bearer {}", oauth.parameters)),
            (StatusCode::FORBIDDEN, Some(oauth)) => Some(format!(
                "Bearer error=\"insufficient_scope\", {}",
                oauth.parameters
            )),
            _ => None,
        };
        let mut response = whole(status, TEXT, words + "\n");
        if let Some(challenge) =
            challenge.and_then(|challenge| HeaderValue::try_from(challenge).ok())
        {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        response
    }

    async fn serve<B: Body>(
        self: &Arc<Self>,
        request: Request<B>,
    ) -> Result<Response<McpBody>, HttpRefusal> {
        let settings = &self.settings;
        let (mut head, body) = request.into_parts();
        if let Some(oauth) = self
            .oauth
            .as_ref()
            .filter(|oauth| head.method == Method::GET && oauth.is_at(head.uri.path()))
        {
            let mut response = whole(StatusCode::OK, JSON, oauth.document.clone());
            // It is public, and a client in a browser has to read it.
            response
                .headers_mut()
                .insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
            return Ok(response);
        }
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
        if let Some(path) = settings
            .path
            .filter(|path| *path != head.uri.path().trim_end_matches('/'))
        {
            return Err((StatusCode::NOT_FOUND, format!("MCP is served at {path}")));
        }
        if let Some(hook) = &settings.authenticator {
            let caller = admission::identify(hook, &head, self.context.fork()).await?;
            head.extensions.insert(caller);
        }

        let mut message = read(body, settings.max_request_bytes).await?;
        let mut id = None;
        if head.method == Method::POST {
            let parsed = match incoming::parse(&message) {
                Ok(parsed) => parsed,
                Err(answer) => return Ok(whole(StatusCode::BAD_REQUEST, JSON, answer)),
            };
            let readable = parsed.message;
            // Many clients do not read the body of a failing status, and the model has to read this one.
            if let Err(answer) = incoming::check_numbers(&readable, &message) {
                return Ok(whole(StatusCode::OK, JSON, answer));
            }
            id = serde_json::from_value(readable["id"].clone()).ok();
            // rmcp reads the body again, and gets it as it came unless it had to be mended.
            if parsed.was_mended {
                message = to_bytes(&readable);
            }
        }
        let accepted = Accepted::take_from(&mut head.headers);
        let conduit = Arc::new(Conduit::single_request(accepted.events));
        head.extensions.insert(conduit.clone());
        let request = Request::from_parts(head, Full::new(Bytes::from(message)));
        let state = self.clone();
        let answer =
            async move { completed(state.protocol.handle(request).await, id, &conduit).await };
        Ok(kept_alive(answer.boxed(), accepted).await)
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

/// rmcp's `response` to the request `id`, with its schemas in order or with the file that it is to hold.
async fn completed(
    response: Response<BoxBody<Bytes, Infallible>>,
    id: Option<RequestId>,
    conduit: &Conduit,
) -> Response<McpBody> {
    if response.status() == StatusCode::FORBIDDEN {
        let words = "this Host or Origin is not allowed; the server can allow it with `with_allowed_host` or `with_allowed_origin`\n";
        return whole(StatusCode::FORBIDDEN, TEXT, words);
    }
    if !is_json(&response) {
        return response.map(McpBody::new);
    }
    let (mut head, body) = response.into_parts();
    let Ok(collected) = body.collect().await;
    let bytes = collected.to_bytes();
    head.headers.remove(CONTENT_LENGTH);
    let body = match id.and_then(|id| conduit.take_download(&id)) {
        Some(download) => McpBody::of_pieces(
            stream::iter(download.fill(bytes.into()))
                .map(Bytes::from)
                .boxed(),
        ),
        None => McpBody::new(Full::new(
            outgoing::in_order(&bytes).map_or(bytes, Bytes::from),
        )),
    };
    Response::from_parts(head, body)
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

impl fmt::Debug for McpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpService").finish_non_exhaustive()
    }
}
