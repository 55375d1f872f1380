//! Who is calling over HTTP, and whether they may.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{Extensions, HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use crate::error::{Error, ErrorKind};
use crate::run::RunContext;
use crate::sync::credentials::ask_hook;

pub(super) type Authenticator =
    Arc<dyn Fn(McpRequest, RunContext) -> BoxFuture<'static, Result<McpUser, Error>> + Send + Sync>;

/// The head of an HTTP request, for [`McpServer::with_authenticator`](crate::McpServer::with_authenticator).
pub struct McpRequest {
    headers: HeaderMap,
    extensions: Extensions,
}

impl McpRequest {
    /// The header of this name, in any case, if it is there and is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The token in `Authorization: Bearer TOKEN`.
    pub fn bearer_token(&self) -> Option<&str> {
        bearer_token(&self.headers)
    }

    /// What the host's own middleware has put in the request's extensions.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.extensions.get()
    }
}

impl fmt::Debug for McpRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpRequest").finish_non_exhaustive()
    }
}

/// Who made a request, as [`McpServer::with_authenticator`](crate::McpServer::with_authenticator) has found.
#[derive(Clone, Debug)]
pub struct McpUser {
    /// Empty on a server that does not tell its users apart.
    pub(super) id: String,
    pub(super) context: RunContext,
}

impl McpUser {
    /// The user with this id, whose tools are listed and called with `context`. Only a request with the
    /// same id can read the files that their results link to.
    pub fn new(id: impl Into<String>, context: RunContext) -> Self {
        Self {
            id: id.into(),
            context,
        }
    }
}

/// A status, and the text to send with it.
pub(super) type HttpRefusal = (StatusCode, String);

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub(super) fn check_token(token: &str, head: &Parts) -> Result<(), HttpRefusal> {
    match bearer_token(&head.headers) {
        Some(given) if given.as_bytes().ct_eq(token.trim().as_bytes()).into() => Ok(()),
        _ => Err((
            StatusCode::UNAUTHORIZED,
            "send the header `Authorization: Bearer TOKEN`".to_owned(),
        )),
    }
}

pub(super) async fn identify(
    hook: &Authenticator,
    head: &Parts,
    context: RunContext,
) -> Result<McpUser, HttpRefusal> {
    let request = McpRequest {
        headers: head.headers.clone(),
        extensions: head.extensions.clone(),
    };
    let error = match ask_hook(|| hook(request, context)).await {
        Ok(Ok(user)) => return Ok(user),
        Ok(Err(error)) => error,
        Err(_) => Error::new(ErrorKind::Io, "it panicked or took too long"),
    };
    let status = match error.kind() {
        ErrorKind::Auth if error.status() == Some(403) => StatusCode::FORBIDDEN,
        ErrorKind::Auth => StatusCode::UNAUTHORIZED,
        ErrorKind::RateLimit | ErrorKind::Quota => StatusCode::TOO_MANY_REQUESTS,
        // Its words may name the host's own systems.
        _ => {
            tracing::warn!(%error, "the MCP server's authenticator failed");
            return Err((
                StatusCode::INTERNAL_SERVER_ERROR,
                "the server could not tell who is calling".to_owned(),
            ));
        }
    };
    Err((status, error.to_string()))
}
