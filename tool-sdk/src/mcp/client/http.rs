//! Requests to a server over HTTP, with the host's headers and token.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};
use sse_core::{PayloadTooLargeError, SseDecoder, SseEvent};
use tokio::sync::Mutex;

use super::incoming::{MAX_RESULT_BYTES, quoted};
use super::listener::Lasting;
use crate::error::{Error, ErrorKind};
use crate::http;
use crate::sync::Interruption;
use crate::sync::credentials::{HOOK_TIMEOUT, ask_hook_within};
use crate::text::with_causes;

const MOST_REDIRECTS: usize = 3;
const MOST_ERROR_BYTES: usize = 64 << 10;
/// A person may have to sign in.
pub(super) const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) type TokenSource =
    Arc<dyn Fn(Option<String>) -> BoxFuture<'static, Result<String, Error>> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Http {
    client: Client,
    headers: HeaderMap,
    source: Option<TokenSource>,
    /// `None` until the host has been asked, and empty if it has none yet.
    token: Arc<Mutex<Option<String>>>,
    pub lasting: Arc<Lasting>,
    /// The listener's count of how often the list of tools may have changed.
    pub changes: Arc<AtomicU64>,
    /// Whether an answer may have meant that the server has forgotten the session.
    pub is_session_in_doubt: Arc<AtomicBool>,
}

impl Http {
    pub(super) fn new(
        url: &Url,
        headers: HeaderMap,
        source: Option<TokenSource>,
        connect_timeout: Duration,
        lasting: Arc<Lasting>,
    ) -> Result<Self, Error> {
        // Python's servers send `/mcp` on to `/mcp/`.
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |attempt| {
            let keeps_body = matches!(attempt.status().as_u16(), 307 | 308);
            if keeps_body
                && attempt.url().origin() == origin
                && attempt.previous().len() <= MOST_REDIRECTS
            {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        Ok(Self {
            client: http::client(url, connect_timeout, redirects)?,
            headers,
            source,
            token: Arc::default(),
            lasting,
            changes: Arc::default(),
            is_session_in_doubt: Arc::default(),
        })
    }

    pub(super) fn has_token_source(&self) -> bool {
        self.source.is_some()
    }

    /// Sends the request that `finish` makes. It is sent again with a fresh token: once after a 401, and once for a wider scope.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &str,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        let attempt = |token: Option<&str>| {
            let mut request = finish(
                self.client
                    .request(method.clone(), url)
                    .headers(self.headers.clone()),
            );
            if let Some(token) = token.map(str::trim).filter(|token| !token.is_empty()) {
                request = request.bearer_auth(token);
            }
            request.send()
        };
        let mut token = self.token_other_than(None, None).await?;
        let mut statuses_met = Vec::new();
        loop {
            let response = attempt(token.as_deref()).await.map_err(broken)?;
            let status = response.status();
            // Nobody is to sign in only so that a session can be ended.
            let may_renew = self.has_token_source()
                && method != Method::DELETE
                && !statuses_met.contains(&status);
            let Some(challenge) = challenge_in(&response).filter(|_| may_renew) else {
                return Ok(response);
            };
            statuses_met.push(status);
            let fresh = self
                .token_other_than(token.as_deref(), Some(challenge))
                .await?;
            if status == StatusCode::FORBIDDEN && fresh == token {
                return Ok(response);
            }
            token = fresh;
        }
    }

    /// Calls that are refused together ask the host only once.
    async fn token_other_than(
        &self,
        refused: Option<&str>,
        challenge: Option<String>,
    ) -> Result<Option<String>, Error> {
        let Some(source) = &self.source else {
            return Ok(None);
        };
        let mut token = self.token.lock().await;
        if token.as_deref() != refused {
            return Ok(token.clone());
        }
        let (limit, _waiting) = match challenge {
            Some(_) => (SIGN_IN_TIMEOUT, Some(self.lasting.sign_in.stop())),
            None => (HOOK_TIMEOUT, None),
        };
        let failed =
            |cause: &str| Error::new(ErrorKind::Auth, format!("the `fresh_token` hook {cause}"));
        *token = Some(match ask_hook_within(limit, || source(challenge)).await {
            Ok(outcome) => outcome.map_err(|error| failed(&format!("failed: {error}")))?,
            Err(Interruption::Panicked(text)) => return Err(failed("panicked").with_source(text)),
            Err(_) => return Err(failed(&format!("gave no token within {limit:?}"))),
        });
        Ok(token.clone())
    }

    /// The error that a response with a failing status stands for, and its body. Neither shows a secret.
    pub(super) async fn refusal(&self, response: Response) -> (Error, String) {
        let status = response.status().as_u16();
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let wait = http::retry_after(response.headers());
        let challenge = header(WWW_AUTHENTICATE).unwrap_or_default();
        let body = body_within(response, MOST_ERROR_BYTES)
            .await
            .ok()
            .flatten()
            .unwrap_or_default();
        let (kind, meaning) = match status {
            401 => (
                ErrorKind::Auth,
                "the credentials are missing, wrong or expired",
            ),
            403 => (ErrorKind::Auth, "access is forbidden"),
            429 => (ErrorKind::RateLimit, "too many requests"),
            500.. => (ErrorKind::Overloaded, "the server failed"),
            _ => (ErrorKind::Connection, "the request was not taken"),
        };
        let challenge = self.without_secrets(challenge).await;
        let body = self
            .without_secrets(String::from_utf8_lossy(&body).into_owned())
            .await;
        let words = quoted(format!("{challenge} {body}").as_bytes());
        let message = format!("HTTP {status} ({meaning}) {words}");
        (
            Error::new(kind, message.trim_end()).with_http(Some(status), None, wait),
            body,
        )
    }

    async fn without_secrets(&self, mut text: String) -> String {
        let token = self.token.lock().await.clone();
        let mut secrets = http::secrets_in(&self.headers);
        secrets.extend(token.as_deref().and_then(http::secret_in));
        for secret in secrets {
            text = text.replace(&secret, "[key]");
        }
        text
    }

    pub(super) async fn successful(&self, response: Response) -> Result<Response, Error> {
        if response.status().is_success() {
            return Ok(response);
        }
        Err(self.refusal(response).await.0)
    }
}

/// What a server that asks for another token says. Any other 403 may be the tool's own, after it ran.
fn challenge_in(response: &Response) -> Option<String> {
    let headers = response.headers().get_all(WWW_AUTHENTICATE);
    let challenges: Vec<&str> = headers
        .iter()
        .filter_map(|value| value.to_str().ok())
        .collect();
    match response.status() {
        StatusCode::UNAUTHORIZED => Some(challenges.join(", ")),
        StatusCode::FORBIDDEN
            if challenges
                .iter()
                .any(|words| words.contains("insufficient_scope")) =>
        {
            Some(challenges.join(", "))
        }
        _ => None,
    }
}

/// Hosted servers often keep a key in the URL's path or query.
fn broken(error: reqwest::Error) -> Error {
    Error::new(ErrorKind::Connection, with_causes(&error.without_url()))
}

/// `None` if the body is longer than `most`.
pub(super) async fn body_within(
    mut response: Response,
    most: usize,
) -> Result<Option<Vec<u8>>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        if body.len() + chunk.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// The server-sent events of a body, until it ends or breaks.
pub(super) fn events(
    response: Response,
) -> impl Stream<Item = Result<SseEvent, PayloadTooLargeError>> {
    let mut decoder = SseDecoder::with_limit(NonZeroUsize::MIN.saturating_add(MAX_RESULT_BYTES));
    let chunks = stream::unfold(response, |mut response| async {
        Some((response.chunk().await.ok()??, response))
    });
    chunks.flat_map(move |mut chunk| {
        stream::iter(Vec::from_iter(std::iter::from_fn(|| {
            decoder.next(&mut chunk)
        })))
    })
}
