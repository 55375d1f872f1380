//! What providers and MCP share of HTTP: the client, credentials, and the wait that a server asks for.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};

use crate::error::Error;
use crate::text::{excerpt, with_causes};

/// Shorter values are settings rather than secrets, and scrubbing them would garble messages.
const SHORTEST_SECRET: usize = 8;
/// The endings of the names of headers that hold a setting. Any other header may hold a secret.
const SETTINGS: [&str; 8] = [
    "accept",
    "beta",
    "content-type",
    "date",
    "referer",
    "title",
    "user-agent",
    "version",
];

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

/// What must be scrubbed from messages, should a server echo these headers.
pub(crate) fn secrets_in(headers: &HeaderMap) -> Vec<String> {
    headers
        .iter()
        .filter(|(name, _)| !SETTINGS.iter().any(|end| name.as_str().ends_with(end)))
        .filter_map(|(_, value)| secret_in(&String::from_utf8_lossy(value.as_bytes())))
        .collect()
}

/// A credential without its scheme, such as `Bearer`.
pub(crate) fn secret_in(value: &str) -> Option<String> {
    let secret = value.split_whitespace().next_back()?;
    (secret.len() >= SHORTEST_SECRET).then(|| secret.to_owned())
}

/// How long a response asks its client to wait, in milliseconds, in seconds or until a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let until_date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    number("retry-after-ms", 1000.0)
        .or_else(|| number("retry-after", 1.0))
        .or_else(until_date)
}
