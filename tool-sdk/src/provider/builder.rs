//! Settles a provider's URL, key and headers.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;

use super::{Bounds, Inner, Provider};
use crate::error::{Error, ErrorKind};
use crate::http;
use crate::wire::Wire;

/// Shorter values are settings rather than secrets, and scrubbing them would garble messages.
const SHORTEST_SECRET: usize = 8;
/// The endings of the names of headers that hold a setting. Any other header may hold a secret.
const SETTINGS: [&str; 7] = [
    "accept",
    "beta",
    "content-type",
    "referer",
    "title",
    "user-agent",
    "version",
];

/// Sets up a [`Provider`].
#[derive(Clone)]
#[must_use]
pub struct ProviderBuilder {
    wire: Wire,
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    bounds: Bounds,
}

impl ProviderBuilder {
    pub(super) fn new(wire: Wire) -> Self {
        let bounds = Bounds {
            max_retries: 2,
            connect_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(600),
            max_reply_bytes: 64 << 20,
        };
        Self {
            wire,
            base_url: None,
            api_key: None,
            headers: Vec::new(),
            bounds,
        }
    }

    /// Sets the server, as its official SDK takes it: OpenAI's includes `/v1`, the others' do not.
    /// A server other than the provider's own needs no key.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self {
            base_url: Some(url.into()),
            ..self
        }
    }

    /// Sets the key. With an empty one none is sent, not even the one in the environment.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self {
            api_key: Some(key.into()),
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
    pub fn build(self) -> Result<Provider, Error> {
        let host = super::host::Host::of(&self.wire);
        let origin = if self.base_url.is_some() {
            "the base URL"
        } else {
            host.url_variable
        };
        let given_url = self.base_url.or_else(|| variable(host.url_variable));
        let base_url = given_url.map_or_else(
            || host.default_url.to_owned(),
            |url| (host.complete_url)(url.trim()),
        );
        let is_official = base_url.trim_end_matches('/') == host.default_url;
        let base_url = http::parse_url(&base_url, origin)?;

        let is_key_header = |name: &str| {
            name.eq_ignore_ascii_case("authorization")
                || host
                    .keys
                    .iter()
                    .any(|(_, header)| name.eq_ignore_ascii_case(header))
        };
        let has_own_header = self.headers.iter().any(|(name, _)| is_key_header(name));
        let key = match (self.api_key, host.keys.first()) {
            (Some(key), Some((_, header))) => {
                Some((*header, key.trim().to_owned())).filter(|(_, key)| !key.is_empty())
            }
            _ if has_own_header => None,
            _ => host
                .keys
                .iter()
                .find_map(|(name, header)| Some((*header, variable(name)?))),
        };
        let has_key = key.is_some() || has_own_header;
        let version = host.version_variable.and_then(variable);
        if !has_key && host.needs_key && is_official {
            let names: Vec<&str> = host.keys.iter().map(|(name, _)| *name).collect();
            return Err(Error::new(
                ErrorKind::Auth,
                format!(
                    "{} needs an API key; set {}",
                    self.wire.name(),
                    names.join(" or ")
                ),
            ));
        }

        let mut secrets: Vec<String> = key.iter().map(|(_, key)| key.clone()).collect();
        let is_setting = |name: &str| {
            SETTINGS
                .iter()
                .any(|end| name.to_ascii_lowercase().ends_with(end))
        };
        secrets.extend(
            self.headers
                .iter()
                .filter(|(name, _)| !is_setting(name))
                .filter_map(|(_, value)| Some(value.rsplit(' ').next()?.to_owned())),
        );
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        let key = key.map(|(header, key)| {
            (
                header.to_owned(),
                if header == "authorization" {
                    format!("Bearer {key}")
                } else {
                    key
                },
            )
        });
        let from_environment = host
            .header_variables
            .iter()
            .filter_map(|(name, header)| Some(((*header).to_owned(), variable(name)?)));
        let headers: HeaderMap =
            http::parse_headers(key.into_iter().chain(from_environment).chain(self.headers))?;

        let client = http::client(&base_url, self.bounds.connect_timeout)?;
        Ok(Provider(Arc::new(Inner {
            wire: self.wire,
            client,
            base_url,
            version,
            headers,
            secrets,
            has_key,
            bounds: self.bounds,
        })))
    }
}

/// Trimmed, as a `.env` file saved on Windows leaves a carriage return.
fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

impl fmt::Debug for ProviderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderBuilder")
            .field("wire", &self.wire)
            .field("bounds", &self.bounds)
            .finish_non_exhaustive()
    }
}
