//! Streamable HTTP. rmcp keeps the session, and we make its requests and read their answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_core::SseEvent;
use sse_stream::Sse;

use super::http::{Http, body_within, events};
use super::incoming::{self, Incoming, MAX_RESULT_BYTES, ServerAnswer};
use crate::error::Error;
use crate::mcp::channel::to_bytes;

const PING: &str = r#"{"jsonrpc":"2.0","id":"session-check","method":"ping"}"#;
const SESSION: &str = "mcp-session-id";
pub(super) const EVENT_STREAM: &str = "text/event-stream";

type ProtocolHeaders = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<Error>;

impl StreamableHttpClient for Http {
    type Error = Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: ProtocolHeaders,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        if let Some(session) = &session
            && matches!(message, JsonRpcMessage::Request(_))
            && self.is_session_in_doubt.swap(false, Ordering::Relaxed)
        {
            self.check_session(&url, session, &headers).await?;
        }
        let response = self
            .post(&url, to_bytes(&message), session.as_deref(), &headers)
            .await
            .map_err(Failure::Client)?;
        let (id, is_greeting) = match message {
            JsonRpcMessage::Request(request) => (
                number_of(&request.id),
                matches!(request.request, ClientRequest::InitializeRequest(_)),
            ),
            _ => (None, false),
        };
        if !response.status().is_success() {
            return self.refused(response, id, session.is_some()).await;
        }
        let Some(id) = id.filter(|_| response.status() != StatusCode::ACCEPTED) else {
            return Ok(StreamableHttpPostResponse::Accepted);
        };
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let session = header(SESSION);
        // rmcp opens a new session by itself when the server has forgotten one, as after an update.
        if session.is_some() && is_greeting {
            self.lasting.restarts.count_session();
            self.changes.fetch_add(1, Ordering::Relaxed);
        }
        if header("content-type").is_some_and(|kind| kind.to_lowercase().starts_with(EVENT_STREAM))
        {
            return Ok(StreamableHttpPostResponse::Sse(
                readable_events(response, Some(id)),
                session,
            ));
        }
        let answer = match body_within(response, MAX_RESULT_BYTES)
            .await
            .map_err(Failure::Client)?
        {
            Some(body) => answer_in(&body).unwrap_or_else(|| {
                ServerAnswer::unusable(
                    id.into(),
                    format!("it is no JSON-RPC answer: {}", incoming::quoted(&body)),
                )
            }),
            None => ServerAnswer::unusable(id.into(), incoming::too_large()),
        };
        Ok(StreamableHttpPostResponse::Json(
            answer.into_message(id),
            session,
        ))
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: ProtocolHeaders,
    ) -> Result<(), Failure> {
        let sent = self.send(Method::DELETE, &url, |request| {
            in_session(request, Some(&session), &headers)
        });
        sent.await.map(drop).map_err(Failure::Client)
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: ProtocolHeaders,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Failure> {
        let finish = |request| {
            let request = in_session(request, session.as_deref(), &headers);
            match &last_event {
                Some(id) => request.header("last-event-id", id),
                None => request,
            }
        };
        let response = self
            .send(Method::GET, &url, finish)
            .await
            .map_err(Failure::Client)?;
        let kind = response.headers().get(CONTENT_TYPE);
        let is_stream =
            kind.is_some_and(|kind| kind.as_bytes().starts_with(EVENT_STREAM.as_bytes()));
        match response.status().as_u16() {
            404 if session.is_some() => Err(Failure::SessionExpired),
            200 if is_stream => Ok(readable_events(response, None)),
            200..300 | 405 => Err(Failure::ServerDoesNotSupportSse),
            _ => Err(Failure::Client(self.refusal(response).await.0)),
        }
    }
}

impl Http {
    async fn post(
        &self,
        url: &str,
        body: Vec<u8>,
        session: Option<&str>,
        headers: &ProtocolHeaders,
    ) -> Result<Response, Error> {
        let body = Bytes::from(body);
        let finish = |request| {
            in_session(request, session, headers)
                .header(CONTENT_TYPE, "application/json")
                .body(body.clone())
        };
        self.send(Method::POST, url, finish).await
    }

    /// Meets any challenge before the greeting, for which rmcp waits only ten seconds.
    pub(super) async fn authorise(&self, url: &str) -> Result<(), Error> {
        if !self.has_token_source() {
            return Ok(());
        }
        let response = self
            .post(url, PING.into(), None, &ProtocolHeaders::new())
            .await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            return Err(self.refusal(response).await.0);
        }
        Ok(())
    }

    /// Asks with a request that is harmless to repeat.
    async fn check_session(
        &self,
        url: &str,
        session: &str,
        headers: &ProtocolHeaders,
    ) -> Result<(), Failure> {
        let response = self
            .post(url, PING.into(), Some(session), headers)
            .await
            .map_err(Failure::Client)?;
        if !response.status().is_success()
            && sounds_like_a_lost_session(&self.refusal(response).await.0)
        {
            return Err(Failure::SessionExpired);
        }
        Ok(())
    }

    async fn refused(
        &self,
        response: Response,
        id: Option<i64>,
        has_session: bool,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let status = response.status().as_u16();
        let (error, body) = self.refusal(response).await;
        let answer = answer_in(body.as_bytes());
        if has_session && sounds_like_a_lost_session(&error) {
            // With the request's id it may be a tool's own error, and that tool must not run again.
            if id.is_none() || answer.as_ref().and_then(ServerAnswer::id) != id {
                return Err(Failure::SessionExpired);
            }
            self.is_session_in_doubt.store(true, Ordering::Relaxed);
        }
        let status_matters = matches!(status, 401 | 403 | 429 | 500..);
        match (id, answer) {
            (Some(id), Some(answer)) if answer.is_error() && !status_matters => Ok(
                StreamableHttpPostResponse::Json(answer.into_message(id), None),
            ),
            _ => Err(Failure::Client(error)),
        }
    }
}

/// Many servers answer 400 for a session that they have forgotten, where the protocol says 404.
fn sounds_like_a_lost_session(refusal: &Error) -> bool {
    let names_session = refusal.to_string().to_lowercase().contains("session");
    refusal.status() == Some(404) || (refusal.status() == Some(400) && names_session)
}

fn number_of(id: &RequestId) -> Option<i64> {
    match id {
        RequestId::Number(number) => Some(*number),
        RequestId::String(_) => None,
    }
}

fn in_session(
    request: RequestBuilder,
    session: Option<&str>,
    headers: &ProtocolHeaders,
) -> RequestBuilder {
    let request = request
        .header(ACCEPT, "application/json, text/event-stream")
        .headers(HeaderMap::from_iter(headers.clone()));
    match session {
        Some(session) => request.header(SESSION, session),
        None => request,
    }
}

fn answer_in(body: &[u8]) -> Option<ServerAnswer> {
    incoming::read(body)
        .into_iter()
        .find_map(|message| match message {
            Incoming::Answer(answer) => Some(answer),
            Incoming::Question(_) | Incoming::Other(_) => None,
        })
}

/// `request` is the one that the stream answers, if it is any's.
fn readable_events(
    response: Response,
    request: Option<i64>,
) -> BoxStream<'static, Result<Sse, SseError>> {
    let typed = move |message: Incoming| -> Option<ServerJsonRpcMessage> {
        match message {
            Incoming::Answer(answer) => request.or(answer.id()).map(|id| answer.into_message(id)),
            Incoming::Question(question) => Some(question.into_message(request)),
            Incoming::Other(other) => Some(*other),
        }
    };
    let rewritten = events(response).flat_map(move |event| {
        let mut bare = Sse::default();
        let mut messages = Vec::new();
        match event {
            Ok(SseEvent::Message(event)) => {
                bare.id = event.last_event_id.as_deref().map(str::to_owned);
                messages = incoming::read(event.data.as_bytes());
            }
            Ok(SseEvent::Retry(milliseconds)) => bare.retry = Some(milliseconds.into()),
            Err(_) => messages.push(Incoming::Answer(ServerAnswer::unusable(
                request.into(),
                incoming::too_large(),
            ))),
        }
        let written = messages
            .into_iter()
            .filter_map(typed)
            .filter_map(|message| serde_json::to_string(&message).ok());
        let mut events: Vec<Sse> = written.map(|data| bare.clone().data(data)).collect();
        if events.is_empty() {
            events.push(bare);
        }
        stream::iter(events)
    });
    rewritten.map(Ok).boxed()
}
