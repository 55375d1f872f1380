//! Passes on a stream of messages, one to a line, and rewrites some on the way.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

pub(super) const BUFFER_BYTES: usize = 256 << 10;

/// `rewrite` gets each line of up to `longest` bytes. A longer one goes on as it is, for the reader to refuse.
pub(super) async fn relay(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    longest: usize,
    rewrite: impl Fn(&[u8]) -> Option<Vec<u8>>,
) -> io::Result<()> {
    let mut from = BufReader::with_capacity(BUFFER_BYTES, from);
    let mut is_at_start = true;
    loop {
        let mut line = Vec::new();
        if (&mut from)
            .take(longest as u64)
            .read_until(b'\n', &mut line)
            .await?
            == 0
        {
            return to.shutdown().await;
        }
        let is_at_end = line.ends_with(b"\n");
        if is_at_start
            && is_at_end
            && let Some(rewritten) = rewrite(&line)
        {
            line = rewritten;
            line.push(b'\n');
        }
        is_at_start = is_at_end;
        to.write_all(&line).await?;
        to.flush().await?;
    }
}
