//! Messages on a pair of streams, one to a line.

use std::sync::Arc;

use futures_util::{Stream, stream};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use super::outline::Outline;
use crate::error::{Error, ErrorKind};

const BUFFER_BYTES: usize = 256 << 10;

pub(super) enum MessageLine {
    Whole(Vec<u8>),
    /// Only its outline was kept.
    TooLong(Value),
}

/// The lines of `input` that are not blank. It ends when `input` does, or fails.
pub(super) fn read(
    input: impl AsyncRead + Unpin,
    longest: usize,
) -> impl Stream<Item = MessageLine> {
    let input = BufReader::with_capacity(BUFFER_BYTES, input);
    stream::unfold(input, move |mut input| async move {
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            line = next_piece(&mut input, longest.saturating_add(1)).await?;
        }
        if line.ends_with(b"\n") || line.len() <= longest {
            return Some((MessageLine::Whole(line), input));
        }
        let mut outline = Outline::default();
        outline.push(&line);
        while !line.ends_with(b"\n") {
            line = next_piece(&mut input, BUFFER_BYTES).await?;
            outline.push(&line);
        }
        Some((MessageLine::TooLong(outline.finish()), input))
    })
}

async fn next_piece(input: &mut BufReader<impl AsyncRead + Unpin>, most: usize) -> Option<Vec<u8>> {
    let mut piece = Vec::new();
    let length = input
        .take(most as u64)
        .read_until(b'\n', &mut piece)
        .await
        .ok()?;
    (length > 0).then_some(piece)
}

/// Writes whole lines, from any number of tasks. The stream closes with its last clone.
#[derive(Clone)]
pub(super) struct LineWriter(Arc<Mutex<dyn AsyncWrite + Send + Unpin>>);

impl LineWriter {
    pub(super) fn new(output: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        Self(Arc::new(Mutex::new(output)))
    }

    pub(super) async fn write(self, message: Vec<u8>) -> Result<(), Error> {
        self.write_pieces(std::iter::once(message)).await
    }

    /// Writes one message, of which only a piece need be in memory at a time.
    pub(super) async fn write_pieces(
        self,
        pieces: impl Iterator<Item = Vec<u8>>,
    ) -> Result<(), Error> {
        let mut pieces = pieces.peekable();
        let mut output = self.0.lock().await;
        let written = async {
            while let Some(mut piece) = pieces.next() {
                piece.extend(pieces.peek().is_none().then_some(b'\n'));
                output.write_all(&piece).await?;
            }
            output.flush().await
        };
        let failed = |error| {
            Error::new(
                ErrorKind::Connection,
                format!("a message could not be written: {error}"),
            )
        };
        written.await.map_err(failed)
    }

    pub(super) async fn shut_down(&self) {
        // The other side may have gone already.
        let _ = self.0.lock().await.shutdown().await;
    }
}
