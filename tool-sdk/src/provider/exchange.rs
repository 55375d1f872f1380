//! One request and its reply, bounded in time and size.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Body, Response, StatusCode, Url};
use tokio::time::Instant;

use super::retry::Advice;
use super::wording::Worded;
use super::{ProviderState, auth};
use crate::error::{Error, ErrorKind};
use crate::http;
use crate::text::{Size, with_causes};
use crate::transcript::Reply;
use crate::wire::WireRequest;

const MAX_REDIRECTS: usize = 3;
/// How long to wait for the token counts and the end of the body, which lets the connection be used again.
const LAST_BYTES: Duration = Duration::from_secs(2);
/// A server may think for longer than it may be silent, but signs of life alone do not hold a request for ever.
const IDLE_TIMEOUTS_WITHOUT_NEWS: u32 = 6;

/// What a piece of the body did for the reply.
enum Effect {
    /// It only kept the connection alive.
    None,
    Grew,
    Completed,
}

impl ProviderState {
    /// The server without any path or credentials, for messages.
    pub(super) fn origin(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    pub(super) async fn exchange(
        &self,
        worded: &Worded,
        advice: &mut Advice,
        secrets: &mut Vec<String>,
    ) -> Result<Reply, Error> {
        let Worded {
            wire,
            request,
            outgoing,
        } = worded;
        let response = self.send(outgoing, secrets).await?;
        *advice = Advice::read(response.headers());
        let status = response.status();
        // An error, or a server that ignores `stream`, answers with one whole body.
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        let is_whole = (content_type.contains("json") && !content_type.contains("ndjson"))
            || content_type.contains("html");
        if request.is_streamed() && status.is_success() && !is_whole {
            let mut decoder = wire.decode_stream(request);
            self.read(response, |chunk| {
                let before = decoder.size();
                decoder.push(chunk)?;
                Ok(if decoder.is_complete() {
                    Effect::Completed
                } else if decoder.size() == before {
                    Effect::None
                } else {
                    Effect::Grew
                })
            })
            .await?;
            return decoder.finish();
        }
        let mut body = Vec::new();
        self.read(response, |chunk| {
            body.extend_from_slice(chunk);
            let is_blank = chunk.trim_ascii().is_empty();
            Ok(if is_blank { Effect::None } else { Effect::Grew })
        })
        .await?;
        wire.decode(request, status.as_u16(), &body)
    }

    /// `path` may have a query.
    pub(super) fn url(&self, path: &str) -> Url {
        let (path, query) = path
            .split_once('?')
            .map_or((path, None), |(path, query)| (path, Some(query)));
        let path = self.version.as_ref().map_or_else(
            || path.to_owned(),
            |version| path.replacen("v1beta", version, 1),
        );
        let mut url = self.base_url.clone();
        url.set_path(&format!(
            "{}{path}",
            self.base_url.path().trim_end_matches('/')
        ));
        if let Some(query) = query {
            url.set_query(Some(
                &self
                    .base_url
                    .query()
                    .map_or_else(|| query.to_owned(), |own| format!("{own}&{query}")),
            ));
        }
        url
    }

    /// Adds to `secrets` what the hook has given.
    async fn send(
        &self,
        outgoing: &WireRequest,
        secrets: &mut Vec<String>,
    ) -> Result<Response, Error> {
        let mut url = self.url(outgoing.path());
        for _ in 0..=MAX_REDIRECTS {
            let mut headers = self.headers.clone();
            if let Some(hook) = &self.hook {
                let fresh = http::parse_headers(auth::ask(hook, &url, outgoing).await?)?;
                secrets.extend(http::secrets_in(&fresh));
                headers.extend(fresh);
            }
            let mut chunks: Vec<Bytes> = outgoing
                .chunks()
                .into_iter()
                .map(Bytes::from_owner)
                .collect();
            let body = match chunks.as_mut_slice() {
                [only] => Body::from(std::mem::take(only)),
                _ => Body::wrap_stream(futures_util::stream::iter(
                    chunks.into_iter().map(Ok::<Bytes, Infallible>),
                )),
            };
            let post = outgoing
                .headers()
                .fold(self.client.post(url), |post, (name, value)| {
                    post.header(name, value)
                });
            let post = post
                .headers(headers)
                .header(CONTENT_LENGTH, outgoing.content_length())
                .body(body);
            let response = self.unless_silent(post.send()).await?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            let target = response
                .headers()
                .get(LOCATION)
                .and_then(|location| response.url().join(location.to_str().ok()?).ok());
            let keeps_body = matches!(
                response.status(),
                StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
            );
            match target {
                Some(target) if keeps_body && target.origin() == self.base_url.origin() => {
                    url = target
                }
                target => {
                    let target = target.map_or_else(
                        || "nowhere".to_owned(),
                        |target| {
                            format!("{}{}", target.origin().ascii_serialization(), target.path())
                        },
                    );
                    return Err(Error::config(format!(
                        "{} redirects to {target}, which was not followed; if you trust it, make it the base URL",
                        self.origin()
                    )));
                }
            }
        }
        Err(Error::config(format!(
            "{} keeps redirecting; check the base URL",
            self.origin()
        )))
    }

    /// Once `take` says that the reply is complete, nothing that the connection does can fail it.
    async fn read(
        &self,
        mut response: Response,
        mut take: impl FnMut(&[u8]) -> Result<Effect, Error>,
    ) -> Result<(), Error> {
        let mut room = self.bounds.max_reply_bytes;
        let mut last_growth = Instant::now();
        let longest_stall = self
            .bounds
            .idle_timeout
            .saturating_mul(IDLE_TIMEOUTS_WITHOUT_NEWS);
        loop {
            let Some(chunk) = self.unless_silent(response.chunk()).await? else {
                return Ok(());
            };
            room = room
                .checked_sub(chunk.len())
                .ok_or_else(|| self.too_large())?;
            match take(&chunk)? {
                Effect::Completed => break,
                Effect::Grew => last_growth = Instant::now(),
                Effect::None if last_growth.elapsed() > longest_stall => {
                    let message = format!(
                        "{} kept the connection alive for {longest_stall:?} without adding to its reply; try again, or raise `idle_timeout`",
                        self.origin()
                    );
                    return Err(Error::new(ErrorKind::Timeout, message));
                }
                Effect::None => {}
            }
        }
        let rest = async {
            while let Ok(Some(chunk)) = response.chunk().await
                && chunk.len() <= room
            {
                room -= chunk.len();
                let _ = take(&chunk);
            }
        };
        let _ = tokio::time::timeout(LAST_BYTES, rest).await;
        Ok(())
    }

    fn too_large(&self) -> Error {
        let (name, limit) = (self.wire.name(), Size(self.bounds.max_reply_bytes));
        Error::new(
            ErrorKind::InvalidReply,
            format!(
                "the reply of {name} is larger than {limit}; raise `max_reply_bytes` if that is expected"
            ),
        )
    }

    async fn unless_silent<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Error> {
        let idle = self.bounds.idle_timeout;
        match tokio::time::timeout(idle, step).await {
            Ok(Ok(output)) => Ok(output),
            Ok(Err(error)) => {
                let kind = if error.is_timeout() {
                    ErrorKind::Timeout
                } else {
                    ErrorKind::Connection
                };
                let advice = if error.is_connect() {
                    "check the base URL, and that the server is running"
                } else {
                    "try again"
                };
                let (origin, cause) = (self.origin(), with_causes(&error.without_url()));
                Err(Error::new(
                    kind,
                    format!("the connection to {origin} failed ({cause}); {advice}"),
                ))
            }
            Err(_) => Err(Error::new(
                ErrorKind::Timeout,
                format!(
                    "{} was silent for {idle:?}; try again, or raise `idle_timeout`",
                    self.origin()
                ),
            )),
        }
    }
}
