//! Pairs answers with requests where they all share one stream.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorData, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};

use super::incoming::{Answer, Incoming};
use crate::error::Error;
use crate::mcp::channel::{Channel, to_bytes};
use crate::sync::lock;

pub(super) fn channel(
    incoming: impl Stream<Item = Vec<Incoming>> + Send + 'static,
    send: impl Fn(Vec<u8>) -> BoxFuture<'static, Result<(), Error>> + Send + 'static,
) -> Channel<RoleClient> {
    let requests: Arc<Mutex<Requests>> = Arc::default();
    let for_answers = requests.clone();
    let matched = incoming.flat_map(stream::iter).flat_map(move |message| {
        stream::iter(match message {
            Incoming::Answer(answer) => lock(&for_answers).settle(answer),
            Incoming::Other(other) => vec![*other],
        })
    });
    Channel::new(matched, move |message| {
        lock(&requests).note(&message);
        send(to_bytes(&message))
    })
}

#[derive(Default)]
struct Requests {
    latest: i64,
    awaited: BTreeSet<i64>,
    /// Answers whose ids no request has. They fail requests only once no other request can be meant.
    strays: Vec<ErrorData>,
    /// Some servers answer a notification with an error. One may come until a request after this one is answered.
    notified_after: Option<i64>,
}

impl Requests {
    fn note(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                let RequestId::Number(id) = request.id else {
                    return;
                };
                self.latest = self.latest.max(id);
                match request.request {
                    ClientRequest::SubscriptionsListenRequest(_) => {}
                    // An old server may have ignored the newer greeting.
                    ClientRequest::InitializeRequest(_) => self.awaited = BTreeSet::from([id]),
                    _ => _ = self.awaited.insert(id),
                }
            }
            JsonRpcMessage::Notification(notice) => {
                self.notified_after = Some(self.latest);
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(RequestId::Number(id)) = &cancelled.params.request_id
                {
                    self.awaited.remove(id);
                    self.strays.clear();
                }
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
    }

    fn settle(&mut self, answer: Answer) -> Vec<ServerJsonRpcMessage> {
        let mut messages = Vec::new();
        match answer.id().filter(|id| (0..=self.latest).contains(id)) {
            Some(id) => {
                self.awaited.remove(&id);
                self.notified_after.take_if(|earlier| *earlier < id);
                messages.push(answer.into_message(id));
            }
            None if answer.is_error() && self.notified_after.is_some() => {}
            None => self.strays.push(answer.into_mismatch()),
        }
        if self.strays.len() >= self.awaited.len() {
            let pairs = std::mem::take(&mut self.awaited)
                .into_iter()
                .zip(self.strays.drain(..));
            messages.extend(
                pairs.map(|(id, error)| JsonRpcMessage::error(error, Some(RequestId::Number(id)))),
            );
        }
        messages
    }
}
