//! Takes standard input and output away from the rest of the process, and gives them as async streams.
//!
//! Tokio's own use its pool, whose threads a runtime waits for as it shuts down. A read or a write
//! cannot be interrupted, so the process would hang. Nothing waits for the threads here.

use std::io;
use std::sync::Mutex;
use std::thread;

use filedescriptor::{FileDescriptor, Pipe, StdioDescriptor};
use tokio::io::{DuplexStream, duplex};
use tokio::sync::oneshot;
use tokio_util::io::SyncIoBridge;

use crate::error::{Error, ErrorKind};
use crate::sync::lock;

const BUFFER_BYTES: usize = 256 << 10;

/// The process has one standard input and output, so this is its state.
static WIRE: Mutex<WireState> = Mutex::new(WireState::Shared);

enum WireState {
    /// Anything in the process, or any child of it, may read and write it.
    Shared,
    Claimed {
        input: FileDescriptor,
        output: FileDescriptor,
    },
    Served,
}

pub(super) struct Stdio {
    pub input: DuplexStream,
    pub output: DuplexStream,
    /// Ready once `output` has been dropped and all of it has been written.
    pub written: oneshot::Receiver<io::Result<u64>>,
}

/// From here on, what is printed goes to standard error, and standard input is empty.
pub(crate) fn claim() -> Result<(), Error> {
    let mut wire = lock(&WIRE);
    if let WireState::Shared = *wire {
        let nothing = Pipe::new().map_err(failed)?.read;
        *wire = WireState::Claimed {
            input: FileDescriptor::redirect_stdio(&nothing, StdioDescriptor::Stdin)
                .map_err(failed)?,
            output: FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout)
                .map_err(failed)?,
        };
    }
    Ok(())
}

pub(super) fn open() -> Result<Stdio, Error> {
    claim()?;
    let WireState::Claimed {
        input: mut from_client,
        output: mut to_client,
    } = std::mem::replace(&mut *lock(&WIRE), WireState::Served)
    else {
        return Err(Error::config(
            "standard input and output have been served before; call `serve_stdio` once, and use `serve_io` for other streams",
        ));
    };
    let (input, far_end) = duplex(BUFFER_BYTES);
    let mut incoming = SyncIoBridge::new(far_end);
    thread::Builder::new()
        .spawn(move || io::copy(&mut from_client, &mut incoming))
        .map_err(failed)?;

    let (output, far_end) = duplex(BUFFER_BYTES);
    let mut outgoing = SyncIoBridge::new(far_end);
    let (finished, written) = oneshot::channel();
    thread::Builder::new()
        .spawn(move || finished.send(io::copy(&mut outgoing, &mut to_client)))
        .map_err(failed)?;
    Ok(Stdio {
        input,
        output,
        written,
    })
}

pub(super) fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("cannot serve on standard input and output: {error}"),
    )
}
