//! Tells an OAuth client where to sign in, as RFC 9728 has it.

use http::uri::{Authority, Uri};
use serde_json::json;

use crate::error::Error;
use crate::text::excerpt;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// An MCP server as a resource that OAuth protects, for [`McpServer::with_oauth`](crate::McpServer::with_oauth).
#[derive(Clone, Debug)]
#[must_use]
pub struct OAuthResource {
    url: String,
    issuer: String,
    scopes: Vec<String>,
}

impl OAuthResource {
    /// `url` is the one that clients are given, such as `https://tools.example.com/mcp`.
    /// `issuer` is that of the authorisation server that makes its tokens.
    pub fn new(url: impl Into<String>, issuer: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            issuer: issuer.into(),
            scopes: Vec::new(),
        }
    }

    /// Sets the scopes that a client is to ask for.
    pub fn with_scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            scopes: scopes.into_iter().map(Into::into).collect(),
            ..self
        }
    }
}

/// What the server says of an [`OAuthResource`].
pub(super) struct Metadata {
    pub host: Authority,
    /// The path of the resource, which follows the well-known one.
    path: String,
    pub document: String,
    /// What follows `Bearer` in a challenge.
    pub parameters: String,
}

impl Metadata {
    pub(super) fn new(resource: &OAuthResource) -> Result<Self, Error> {
        let (scheme, host, path) = parse(&resource.url)?;
        parse(&resource.issuer)?;
        let is_legal = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        if let Some(scope) = resource
            .scopes
            .iter()
            .find(|scope| scope.is_empty() || !scope.bytes().all(is_legal))
        {
            return Err(Error::config(format!(
                "{:?} is not an OAuth scope; give each scope by itself, in ASCII and without spaces or quotes",
                excerpt(scope, 60)
            )));
        }
        let mut document = json!({
            "resource": resource.url,
            "authorization_servers": [resource.issuer],
            "bearer_methods_supported": ["header"],
        });
        let mut parameters = format!("resource_metadata=\"{scheme}://{host}{WELL_KNOWN}{path}\"");
        if !resource.scopes.is_empty() {
            document["scopes_supported"] = json!(resource.scopes);
            parameters += &format!(", scope=\"{}\"", resource.scopes.join(" "));
        }
        Ok(Self {
            host,
            path,
            document: document.to_string(),
            parameters,
        })
    }

    /// Clients that find nothing at the resource's own address try the bare one.
    pub(super) fn is_at(&self, path: &str) -> bool {
        let rest = path.trim_end_matches('/').strip_prefix(WELL_KNOWN);
        rest.is_some_and(|rest| rest.is_empty() || rest == self.path)
    }
}

/// The scheme, the host and the path of `url`.
fn parse(url: &str) -> Result<(String, Authority, String), Error> {
    let parts = |uri: Uri| {
        let scheme = uri
            .scheme_str()
            .filter(|scheme| matches!(*scheme, "http" | "https"))?;
        Some((
            scheme.to_owned(),
            uri.authority()?.clone(),
            uri.path().trim_end_matches('/').to_owned(),
        ))
    };
    let is_plain = url.is_ascii() && !url.contains(['"', '\\', '#', '?', '@']);
    url.parse().ok().filter(|_| is_plain).and_then(parts).ok_or_else(|| {
        Error::config("an OAuth resource and its issuer each need a plain URL with no query, such as https://tools.example.com/mcp")
    })
}
