//! The HTTP transport of revision 2024-11-05: all answers come on one stream, whose first event says where to post.

use bytes::Bytes;
use futures_util::{StreamExt, future, stream};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, Url};
use rmcp::RoleClient;
use serde_json::Value;
use sse_core::SseEvent;

use super::http::{Http, events};
use super::incoming::{self, Incoming, ServerAnswer};
use super::streamable::EVENT_STREAM;
use crate::error::{Error, ErrorKind};
use crate::mcp::channel::{Channel, to_bytes};

pub(super) async fn open(http: Http, url: &Url) -> Result<Channel<RoleClient>, Error> {
    let response = http
        .send(Method::GET, url.as_str(), |request| {
            request.header(ACCEPT, EVENT_STREAM)
        })
        .await?;
    let mut events = events(http.successful(response).await?).boxed();
    let mut named = (&mut events).filter_map(|event| {
        future::ready(match event {
            Ok(SseEvent::Message(event)) if event.event == "endpoint" => {
                url.join(event.data.trim()).ok()
            }
            _ => None,
        })
    });
    // The host's headers are for this server alone.
    let endpoint = named
        .next()
        .await
        .filter(|endpoint| endpoint.origin() == url.origin());
    let endpoint = endpoint.ok_or_else(|| {
        Error::new(
            ErrorKind::Connection,
            "it named no endpoint of its own origin",
        )
    })?;

    let messages = events.map(|event| match event {
        Ok(SseEvent::Message(event)) => incoming::read(event.data.as_bytes()),
        Ok(SseEvent::Retry(_)) => Vec::new(),
        Err(_) => vec![Incoming::Answer(ServerAnswer::unusable(
            Value::Null,
            incoming::too_large(),
        ))],
    });
    let messages = messages.flat_map(stream::iter).map(Incoming::by_its_own_id);
    Ok(Channel::new(messages, move |message| {
        let (http, endpoint) = (http.clone(), endpoint.clone());
        let body = Bytes::from(to_bytes(&message));
        Box::pin(async move {
            let finish = |request: RequestBuilder| {
                request
                    .header(CONTENT_TYPE, "application/json")
                    .body(body.clone())
            };
            let response = http.send(Method::POST, endpoint.as_str(), finish).await?;
            http.successful(response).await.map(drop)
        })
    }))
}
