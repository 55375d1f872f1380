//! What authorises a request: a key, a token, or the host's own hook.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::Url;

use super::host::{BEARER, Location, variable};
use crate::error::{Error, ErrorKind};
use crate::sync::Interruption;
use crate::sync::credentials::{HOOK_TIMEOUT, ask_hook};
use crate::wire::WireRequest;

/// With one of these from the host, no key is taken from the environment: that one is for another server.
const KEY_HEADERS: [&str; 4] = [BEARER, "api-key", "x-api-key", "x-goog-api-key"];

pub(super) type HeaderPairs = Vec<(String, String)>;
pub(super) type AuthorizeHook = Arc<
    dyn Fn(OutgoingRequest) -> BoxFuture<'static, Result<OutgoingRequest, Error>> + Send + Sync,
>;

/// A `POST` that is about to be sent, for [`ProviderBuilder::authorize`](crate::ProviderBuilder::authorize) to sign.
pub struct OutgoingRequest {
    url: Url,
    request: WireRequest,
    headers: HeaderPairs,
}

impl OutgoingRequest {
    /// The whole URL.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// A copy of the body.
    pub fn body(&self) -> Vec<u8> {
        self.request.to_vec()
    }

    /// Adds a header, in the place of any other of that name.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

impl fmt::Debug for OutgoingRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OutgoingRequest")
            .field(&self.request)
            .finish()
    }
}

#[derive(Clone, Default)]
pub(super) enum Credential {
    #[default]
    FromEnvironment,
    Key(String),
    Token(String),
    Hook(AuthorizeHook),
}

impl Credential {
    /// The header that goes with every request, if there is one.
    pub(super) fn fixed_header(
        &self,
        location: &Location,
        own_headers: &HeaderPairs,
    ) -> Option<(String, String)> {
        let (header, value) = match self {
            Self::Key(key) => (location.key_header, key.trim().to_owned()),
            Self::Token(token) => (BEARER, token.trim().to_owned()),
            Self::Hook(_) => return None,
            Self::FromEnvironment if has_key(own_headers) || !location.may_get_environment => {
                return None;
            }
            Self::FromEnvironment => location
                .keys
                .iter()
                .find_map(|(name, header)| Some((*header, variable(name)?)))?,
        };
        let scheme = if header == BEARER { "Bearer " } else { "" };
        (!value.is_empty()).then(|| (header.to_owned(), format!("{scheme}{value}")))
    }
}

pub(super) fn has_key(headers: &HeaderPairs) -> bool {
    headers
        .iter()
        .any(|(name, _)| KEY_HEADERS.iter().any(|key| name.eq_ignore_ascii_case(key)))
}

pub(super) async fn ask(
    hook: &AuthorizeHook,
    url: &Url,
    request: &WireRequest,
) -> Result<HeaderPairs, Error> {
    let outgoing = OutgoingRequest {
        url: url.clone(),
        request: request.clone(),
        headers: HeaderPairs::new(),
    };
    match ask_hook(|| hook(outgoing)).await {
        Ok(outcome) => outcome.map(|authorised| authorised.headers),
        Err(Interruption::Panicked(text)) => {
            Err(Error::new(ErrorKind::Auth, "the `authorize` hook panicked").with_source(text))
        }
        Err(_) => Err(Error::new(
            ErrorKind::Timeout,
            format!("the `authorize` hook gave no credentials within {HOOK_TIMEOUT:?}"),
        )),
    }
}
