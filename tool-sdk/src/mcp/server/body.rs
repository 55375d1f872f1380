//! The body of an HTTP response: whole, in pieces, or begun before its answer is ready.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{self, BoxStream, StreamExt};
use http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use tokio::time::timeout;

use super::progress::LONGEST_SILENCE;

pub(super) const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
/// An answer that comes sooner has its own status, and is plain JSON.
const PATIENCE: Duration = Duration::from_secs(5);

/// The body of an [`McpService`](super::McpService)'s response.
pub struct McpBody(UnsyncBoxBody<Bytes, Infallible>);

/// The forms of an answer that a client takes.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    json: bool,
    pub events: bool,
}

impl Accepted {
    /// Reads the header, and leaves one that rmcp is content with. MCP has a client name both forms, but many name one or none.
    pub(super) fn take_from(headers: &mut HeaderMap) -> Self {
        let named = |form: &str| {
            let mut values = headers
                .get_all(ACCEPT)
                .iter()
                .filter_map(|value| value.to_str().ok());
            values.any(|value| value.contains(form))
        };
        let events = named(EVENTS);
        let json = !events || named(JSON) || named("*/*");
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        Self { json, events }
    }
}

impl McpBody {
    pub(super) fn new(body: impl Body<Data = Bytes, Error = Infallible> + Send + 'static) -> Self {
        Self(body.boxed_unsync())
    }

    pub(super) fn of_pieces(pieces: BoxStream<'static, Bytes>) -> Self {
        Self::new(StreamBody::new(pieces.map(|piece| Ok(Frame::data(piece)))))
    }

    fn into_pieces(self) -> BoxStream<'static, Bytes> {
        self.into_data_stream().map(|Ok(piece)| piece).boxed()
    }
}

pub(super) fn whole(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<McpBody> {
    let mut response = Response::new(McpBody::new(Full::new(body.into())));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn is_json<B>(response: &Response<B>) -> bool {
    response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind == JSON)
}

/// The `answer` in a form that the client takes. If it is slow, the response begins without it, as a proxy closes a silent request.
pub(super) async fn kept_alive(
    mut answer: BoxFuture<'static, Response<McpBody>>,
    accepted: Accepted,
) -> Response<McpBody> {
    match timeout(PATIENCE, &mut answer).await {
        Ok(response) if accepted.json || !is_json(&response) || !response.status().is_success() => {
            response
        }
        Ok(response) => streamed(std::future::ready(response).boxed(), accepted),
        Err(_) => streamed(answer, accepted),
    }
}

fn streamed(
    answer: BoxFuture<'static, Response<McpBody>>,
    accepted: Accepted,
) -> Response<McpBody> {
    // JSON may start with any amount of white space.
    let (content_type, filler) = if accepted.events {
        (EVENTS, ":\n\n")
    } else {
        (JSON, "\n")
    };
    let sign_of_life = move || stream::iter([Bytes::from(filler)]).boxed();
    let next = move |answer: Option<BoxFuture<'static, Response<McpBody>>>| async move {
        let mut answer = answer?;
        Some(match timeout(LONGEST_SILENCE, &mut answer).await {
            Ok(response) if accepted.events && is_json(&response) => {
                (as_event(response.into_body()), None)
            }
            Ok(response) => (response.into_body().into_pieces(), None),
            Err(_) => (sign_of_life(), Some(answer)),
        })
    };
    let pieces = sign_of_life().chain(stream::unfold(Some(answer), next).flatten());
    let mut response = Response::new(McpBody::of_pieces(pieces.boxed()));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // nginx would otherwise hold the signs of life back.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// Our JSON has no line breaks, so it is one line of data.
fn as_event(json: McpBody) -> BoxStream<'static, Bytes> {
    let text = |text: &'static str| stream::iter([Bytes::from(text)]);
    text("event: message\ndata: ")
        .chain(json.into_pieces())
        .chain(text("\n\n"))
        .boxed()
}

impl Body for McpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.0).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl fmt::Debug for McpBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpBody").finish_non_exhaustive()
    }
}
