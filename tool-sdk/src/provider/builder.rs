//! Settles a provider's URL, key and headers.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::auth::{self, Credential, OutgoingRequest};
use super::host::GivenLocation;
use super::{ExchangeLimits, Provider, ProviderState};
use crate::error::{Error, ErrorKind};
use crate::http;
use crate::wire::Wire;

/// Sets up a [`Provider`].
#[derive(Clone)]
#[must_use]
pub struct ProviderBuilder {
    wire: Wire,
    address: GivenLocation,
    credential: Credential,
    headers: Vec<(String, String)>,
    bounds: ExchangeLimits,
}

impl ProviderBuilder {
    pub(super) fn new(wire: Wire) -> Self {
        let bounds = ExchangeLimits {
            max_retries: 2,
            connect_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(600),
            max_reply_bytes: 64 << 20,
        };
        Self {
            wire,
            address: GivenLocation::default(),
            credential: Credential::default(),
            headers: Vec::new(),
            bounds,
        }
    }

    /// Sets the server, as its official SDK takes it. For OpenAI, and for Claude on Vertex, that includes `/v1`.
    ///
    /// Keys and headers from the environment go only to the provider's own server, or to the one that the
    /// environment names. For any other that needs a key, give [`api_key`](Self::api_key).
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.address.base_url = Some(url.into());
        self
    }

    /// Sets the version of Gemini's API, such as `v1`, or Azure's `api-version`.
    pub fn api_version(mut self, version: impl Into<String>) -> Self {
        self.address.api_version = Some(version.into());
        self
    }

    /// Sets the region on Bedrock, or the location on Vertex.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.address.region = Some(region.into());
        self
    }

    /// Sets the project on Vertex.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.address.project = Some(project.into());
        self
    }

    /// Sets the key. With an empty one none is sent, not even the one in the environment.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self {
            credential: Credential::Key(key.into()),
            ..self
        }
    }

    /// Sends `Authorization: Bearer TOKEN` in the place of a key.
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        Self {
            credential: Credential::Token(token.into()),
            ..self
        }
    }

    /// Has `hook` add the headers that authorise each request, in the place of a key. Use it for a
    /// token that expires, or for a signature. It is asked again for each retry, and has 60 seconds.
    ///
    /// ```
    /// # use tool_sdk::{Error, Provider, Wire};
    /// # async fn fresh_token() -> Result<String, Error> { Ok(String::new()) }
    /// let model = Provider::builder(Wire::new("vertex/gemini-3.8-flash")?)
    ///     .project("my-project")
    ///     .authorize(|request| async { Ok(request.with_header("authorization", format!("Bearer {}", fresh_token().await?))) })
    ///     .build()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn authorize<F>(self, hook: impl Fn(OutgoingRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<OutgoingRequest, Error>> + Send + 'static,
    {
        let hook: auth::AuthorizeHook = Arc::new(move |request| Box::pin(hook(request)));
        Self {
            credential: Credential::Hook(hook),
            ..self
        }
    }

    /// Adds a header to each request, replacing ours of that name.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets how often a request is tried again: 2 by default.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.bounds.max_retries = retries;
        self
    }

    /// Sets how long connecting may take: 10 seconds by default.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.bounds.connect_timeout = timeout;
        self
    }

    /// Sets how long the server may be silent: 10 minutes by default, as a plain reply comes all at once.
    /// A server that sends only signs of life, such as pings, is given up after six times as long.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.bounds.idle_timeout = timeout;
        self
    }

    /// Sets the largest reply, streamed or not: 64 MiB by default.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.bounds.max_reply_bytes = bytes;
        self
    }

    /// Finishes the provider, without contacting the server.
    ///
    /// # Errors
    ///
    /// It fails if a hosted API has no key, or if an address or a header is malformed.
    pub fn build(self) -> Result<Provider, Error> {
        let location = self.address.locate(&self.wire)?;
        let from_environment = location
            .other_headers
            .iter()
            .filter(|_| location.may_get_environment);
        let own_headers: auth::HeaderPairs =
            from_environment.cloned().chain(self.headers).collect();
        let key = self.credential.fixed_header(&location, &own_headers);
        let headers: auth::HeaderPairs = key.into_iter().chain(own_headers).collect();
        let hook = match self.credential {
            Credential::Hook(hook) => Some(hook),
            _ => None,
        };
        let variables: Vec<&str> = location.keys.iter().map(|(name, _)| *name).collect();
        let way_to_a_key = if location.may_get_environment {
            format!("set {}", variables.join(" or "))
        } else {
            "give the builder an `api_key`, as the environment's is not meant for this base URL"
                .to_owned()
        };
        let missing_key = (hook.is_none() && !auth::has_key(&headers)).then_some(way_to_a_key);
        if let Some(way) = missing_key.as_ref().filter(|_| location.is_official) {
            let message = format!(
                "{} needs an API key; {way}, or give the builder a `bearer_token` or an `authorize` hook",
                self.wire.name()
            );
            return Err(Error::new(ErrorKind::Auth, message));
        }
        let headers = http::parse_headers(headers)?;
        let wire = if location.is_official {
            self.wire.on_the_official_server()
        } else {
            self.wire
        };
        Ok(Provider(Arc::new(ProviderState {
            accepted_wire: Mutex::new(Arc::new(wire.clone())),
            wire,
            client: http::client(
                &location.base_url,
                self.bounds.connect_timeout,
                reqwest::redirect::Policy::none(),
            )?,
            base_url: location.base_url,
            version: location.version,
            secrets: http::secrets_in(&headers),
            headers,
            hook,
            missing_key,
            has_vision: OnceLock::new(),
            bounds: self.bounds,
        })))
    }
}

impl fmt::Debug for ProviderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderBuilder")
            .field("wire", &self.wire)
            .field("bounds", &self.bounds)
            .finish_non_exhaustive()
    }
}
