//! Standard input and output as async streams.
//!
//! Tokio's own use its pool, whose threads a runtime waits for as it shuts down. A read or a write
//! cannot be interrupted, so the process would hang. Nothing waits for the threads here.

use std::io::{self, Write};
use std::thread;

use tokio::io::{DuplexStream, duplex};
use tokio::sync::oneshot;
use tokio_util::io::SyncIoBridge;

const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct Stdio {
    pub input: DuplexStream,
    pub output: DuplexStream,
    /// Ready once `output` has been dropped and all of it has been written.
    pub written: oneshot::Receiver<io::Result<()>>,
}

pub(super) fn open() -> io::Result<Stdio> {
    let (input, far_end) = duplex(BUFFER_BYTES);
    let mut incoming = SyncIoBridge::new(far_end);
    thread::Builder::new().spawn(move || io::copy(&mut io::stdin(), &mut incoming))?;

    let (output, far_end) = duplex(BUFFER_BYTES);
    let mut outgoing = SyncIoBridge::new(far_end);
    let (finished, written) = oneshot::channel();
    thread::Builder::new().spawn(move || {
        let copied = io::copy(&mut outgoing, &mut io::stdout());
        finished.send(copied.and_then(|_| io::stdout().flush()))
    })?;
    Ok(Stdio {
        input,
        output,
        written,
    })
}
