//! A stream of messages and a way to send one, as a transport for rmcp.

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;

use crate::error::{Error, ErrorKind};

type Sending = BoxFuture<'static, Result<(), Error>>;
type Sender<R> = Box<dyn Fn(TxJsonRpcMessage<R>) -> Sending + Send>;

pub(super) struct Channel<R: ServiceRole> {
    incoming: BoxStream<'static, RxJsonRpcMessage<R>>,
    /// `None` once it is closed.
    sender: Option<Sender<R>>,
}

impl<R: ServiceRole> Channel<R> {
    pub(super) fn new(
        incoming: impl Stream<Item = RxJsonRpcMessage<R>> + Send + 'static,
        send: impl Fn(TxJsonRpcMessage<R>) -> Sending + Send + 'static,
    ) -> Self {
        Self {
            incoming: incoming.fuse().boxed(),
            sender: Some(Box::new(send)),
        }
    }
}

impl<R: ServiceRole> Transport<R> for Channel<R> {
    type Error = Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<R>,
    ) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        let sending = self.sender.as_ref().map(|send| send(message));
        async {
            sending
                .ok_or_else(|| Error::new(ErrorKind::Connection, "the connection is closed"))?
                .await
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<R>> {
        self.incoming.next().await
    }

    async fn close(&mut self) -> Result<(), Error> {
        self.sender = None;
        Ok(())
    }
}

/// rmcp's messages hold only what JSON can.
pub(super) fn to_bytes(message: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(message).unwrap_or_default()
}
