//! Takes standard input and output away from the rest of the process, and gives them as async streams.

use std::io;
use std::sync::Mutex;
use std::thread;

use filedescriptor::{FileDescriptor, Pipe, StdioDescriptor};
use tokio::io::{AsyncRead, AsyncWrite, duplex};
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

type ClientInput = Box<dyn AsyncRead + Send + Unpin>;
type ClientOutput = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) struct Stdio {
    pub input: ClientInput,
    pub output: ClientOutput,
    /// Ready once `output` has been dropped and all of it has been written, or at once if it keeps nothing back.
    pub written: oneshot::Receiver<()>,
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
        input: from_client,
        output: to_client,
    } = std::mem::replace(&mut *lock(&WIRE), WireState::Served)
    else {
        return Err(Error::config(
            "standard input and output have been served before; call `serve_stdio` once, and use `serve_io` for other streams",
        ));
    };
    let (finished, written) = oneshot::channel();
    Ok(Stdio {
        input: match polled::input(&from_client) {
            Some(input) => input,
            None => read_by_a_thread(from_client)?,
        },
        output: match polled::output(&to_client) {
            Some(output) => output,
            None => written_by_a_thread(to_client, finished)?,
        },
        written,
    })
}

/// For a terminal or a file. Tokio's own streams use its pool, whose threads a runtime waits for as it shuts down.
/// A read or a write cannot be interrupted, so the process would hang. Nothing waits for the threads here.
fn read_by_a_thread(mut from_client: FileDescriptor) -> Result<ClientInput, Error> {
    let (input, far_end) = duplex(BUFFER_BYTES);
    let mut incoming = SyncIoBridge::new(far_end);
    thread::Builder::new()
        .spawn(move || io::copy(&mut from_client, &mut incoming))
        .map_err(failed)?;
    Ok(Box::new(input))
}

fn written_by_a_thread(
    mut to_client: FileDescriptor,
    finished: oneshot::Sender<()>,
) -> Result<ClientOutput, Error> {
    let (output, far_end) = duplex(BUFFER_BYTES);
    let mut outgoing = SyncIoBridge::new(far_end);
    let copy = move || {
        // A client that has gone is noticed by the next write to `output`.
        let _ = io::copy(&mut outgoing, &mut to_client);
        drop(finished);
    };
    thread::Builder::new().spawn(copy).map_err(failed)?;
    Ok(Box::new(output))
}

/// An application gives a server pipes, or sockets if it is written for Node. Tokio can wait for those itself.
#[cfg(unix)]
mod polled {
    use std::fs::File;
    use std::os::fd::{AsFd, AsRawFd, OwnedFd};
    use std::os::unix::fs::MetadataExt;

    use filedescriptor::FileDescriptor;
    use tokio::net::UnixStream;
    use tokio::net::unix::pipe::OpenOptions;

    use super::{ClientInput, ClientOutput};

    pub(super) fn input(stream: &FileDescriptor) -> Option<ClientInput> {
        Some(match path_of_pipe(stream) {
            Some(path) => Box::new(OpenOptions::new().open_receiver(path).ok()?),
            None => Box::new(socket(stream)?),
        })
    }

    pub(super) fn output(stream: &FileDescriptor) -> Option<ClientOutput> {
        Some(match path_of_pipe(stream) {
            Some(path) => Box::new(OpenOptions::new().open_sender(path).ok()?),
            None => Box::new(socket(stream)?),
        })
    }

    /// A pipe is opened anew, as Linux allows. Otherwise it would stop blocking for the rest of a shell's pipeline too.
    fn path_of_pipe(stream: &FileDescriptor) -> Option<String> {
        let path = format!("/proc/self/fd/{}", stream.as_raw_fd());
        let target = std::fs::read_link(&path).ok()?;
        target.to_str()?.starts_with("pipe:").then_some(path)
    }

    fn socket(stream: &FileDescriptor) -> Option<UnixStream> {
        let file = stream.as_file().ok()?;
        let ours = file.metadata().ok()?;
        let errors = File::from(std::io::stderr().as_fd().try_clone_to_owned().ok()?)
            .metadata()
            .ok()?;
        // Standard error would stop blocking too, and printing to it could then fail.
        if (ours.dev(), ours.ino()) == (errors.dev(), errors.ino()) {
            return None;
        }
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        // This fails for anything but a socket of that kind.
        socket.local_addr().ok()?;
        socket.set_nonblocking(true).ok()?;
        UnixStream::from_std(socket).ok()
    }
}

#[cfg(not(unix))]
mod polled {
    use super::{ClientInput, ClientOutput, FileDescriptor};

    pub(super) fn input(_: &FileDescriptor) -> Option<ClientInput> {
        None
    }

    pub(super) fn output(_: &FileDescriptor) -> Option<ClientOutput> {
        None
    }
}

pub(super) fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("cannot serve on standard input and output: {error}"),
    )
}
