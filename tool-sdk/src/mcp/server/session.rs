//! Serves one client on a pair of streams.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use rmcp::model::JsonRpcMessage;
use rmcp::service::ServerInitializeError;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::{Builder, Runtime};

use super::conduit::Conduit;
use super::handler::{Handler, Setup};
use super::listener::termination;
use super::{incoming, outgoing, stdio};
use crate::error::{Error, ErrorKind};
use crate::mcp::channel::{Channel, to_bytes};
use crate::mcp::lines::{self, LineWriter};
use crate::sync::blocking;
use crate::text::with_causes;

/// How long a client that has closed its end has for reading the last answers.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
/// How long a plain function then has to notice that it was cancelled.
const WIND_DOWN: Duration = Duration::from_secs(1);

/// The threads for plain functions. The host's runtime would wait for its own as the process ends, however long they take.
struct PlainThreads(Option<Runtime>);

impl PlainThreads {
    fn wind_down(mut self) {
        if let Some(pool) = self.0.take() {
            pool.shutdown_timeout(WIND_DOWN);
        }
    }
}

impl Drop for PlainThreads {
    fn drop(&mut self) {
        if let Some(pool) = self.0.take() {
            pool.shutdown_background();
        }
    }
}

pub(super) async fn serve_stdio(mut setup: Setup, longest_request: usize) -> Result<(), Error> {
    setup.limits.check()?;
    let stdio = stdio::open()?;
    let pool = Builder::new_current_thread()
        .build()
        .map_err(stdio::failed)?;
    setup.context = setup.context.with_plain_threads(pool.handle().clone());
    let threads = PlainThreads(Some(pool));
    let serving = async {
        let served = serve(setup, stdio.input, stdio.output, longest_request).await;
        let _ = tokio::time::timeout(LAST_ANSWERS, stdio.written).await;
        served
    };
    // Ending by the signal itself would run no destructor, and so leave the processes of MCP clients behind.
    let served = tokio::select! {
        // First, so that the signal is watched before any request is answered.
        biased;
        () = termination() => Ok(()),
        served = serving => served,
    };
    blocking(move || threads.wind_down()).await;
    served
}

pub(super) async fn serve(
    mut setup: Setup,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    longest_request: usize,
) -> Result<(), Error> {
    setup.limits.check()?;
    setup.context = setup.context.fork();
    let _stop_calls = setup.context.cancellation().clone().drop_guard();
    let handler = Handler {
        setup: Arc::new(setup),
        conduit: Arc::new(Conduit::session()),
    };
    let writer = LineWriter::new(output);
    let channel = channel(
        input,
        writer.clone(),
        handler.conduit.clone(),
        longest_request,
    );
    let failed = |error: &(dyn std::error::Error + 'static)| {
        Error::new(
            ErrorKind::Connection,
            format!("the MCP session failed: {}", with_causes(error)),
        )
    };
    let served = match handler.serve(channel).await {
        Ok(session) => session
            .waiting()
            .await
            .map(drop)
            .map_err(|error| failed(&error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(failed(&error)),
    };
    let _ = tokio::time::timeout(LAST_ANSWERS, writer.shut_down()).await;
    served
}

fn channel(
    input: impl AsyncRead + Send + Unpin + 'static,
    writer: LineWriter,
    conduit: Arc<Conduit>,
    longest: usize,
) -> Channel<RoleServer> {
    let for_refusals = writer.clone();
    let messages = lines::read(input, longest)
        .flat_map(move |line| stream::iter(incoming::read(line, longest)));
    let readable = messages.filter_map(move |message| {
        let writer = for_refusals.clone();
        async move {
            match message {
                Ok(message) => Some(message),
                Err(refusal) => {
                    let _ = writer.write(refusal).await;
                    None
                }
            }
        }
    });
    Channel::new(readable, move |message| {
        let (bytes, writer) = (to_bytes(&message), writer.clone());
        if let JsonRpcMessage::Response(answer) = &message
            && let Some(download) = conduit.take_download(&answer.id)
        {
            return Box::pin(writer.write_pieces(download.fill(bytes)));
        }
        Box::pin(writer.write(outgoing::in_order(&bytes).unwrap_or(bytes)))
    })
}
