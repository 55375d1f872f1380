//! The HTTP client that providers and MCP share.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};

use crate::error::Error;
use crate::text::{excerpt, with_causes};

/// `origin` says where the text came from. The text itself is not quoted, as it may hold a key.
pub(crate) fn parse_url(text: &str, origin: &str) -> Result<Url, Error> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Error::config(format!(
            "{origin} is not an HTTP URL; write it like http://127.0.0.1:8080"
        ))
    })
}

/// A later header replaces an earlier one of its name.
pub(crate) fn parse_headers(
    headers: impl IntoIterator<Item = (String, String)>,
) -> Result<HeaderMap, Error> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let invalid = |what: &str| {
            Error::config(format!(
                "the {what} of the header {:?} holds a line break or another character that HTTP forbids",
                excerpt(&name, 40)
            ))
        };
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| invalid("value"))?;
        value.set_sensitive(true);
        map.insert(
            HeaderName::try_from(&name).map_err(|_| invalid("name"))?,
            value,
        );
    }
    Ok(map)
}

/// A client for `url`. Its `redirects` must not leave the origin, so that no key or image goes anywhere else.
pub(crate) fn client(
    url: &Url,
    connect_timeout: Duration,
    redirects: redirect::Policy,
) -> Result<Client, Error> {
    let mut builder = Client::builder()
        .user_agent(concat!("tool-sdk/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        .connect_timeout(connect_timeout);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
    {
        builder = builder.no_proxy();
        // Loading the system's roots is slow, and fails in a container that has none.
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| {
        Error::config(format!(
            "cannot set up the HTTP client: {}",
            with_causes(&error)
        ))
    })
}
