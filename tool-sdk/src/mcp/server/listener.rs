//! Our own HTTP server, which bounds its connections and closes those that stall.

use std::fmt;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::handler::Setup;
use super::service::{HttpSettings, McpService, STALL};
use crate::error::{Error, ErrorKind};
use crate::run::RunContext;

const PATH: &str = "/mcp";
/// How long calls may take to finish after a shutdown, and then to report that they were cancelled.
const GRACE: Duration = Duration::from_secs(25);
const LAST_WORD: Duration = Duration::from_secs(2);
/// After a failure to accept, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// An [`McpServer`](crate::McpServer) that is bound to an address and ready to serve.
#[must_use = "nothing is answered until it serves"]
pub struct McpListener {
    listener: TcpListener,
    address: SocketAddr,
    service: McpService,
    max_connections: usize,
    context: RunContext,
}

impl McpListener {
    pub(super) async fn bind(
        mut setup: Setup,
        mut settings: HttpSettings,
        address: &str,
    ) -> Result<Self, Error> {
        if settings.max_connections == 0 {
            return Err(Error::config(
                "a server with no connections serves nobody; allow at least 1",
            ));
        }
        let port_only = address.trim_start_matches(':').parse::<u16>();
        let wanted =
            port_only.map_or_else(|_| address.to_owned(), |port| format!("127.0.0.1:{port}"));
        let failed = |error: std::io::Error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot listen on {wanted}: {error}; give a free PORT or HOST:PORT"),
            )
        };
        let listener = TcpListener::bind(&wanted).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        if !address.ip().is_unspecified() {
            settings.hosts.push(address.to_string());
        }

        let context = setup.context.fork();
        setup.context = context.clone();
        settings.path = Some(PATH);
        Ok(Self {
            listener,
            address,
            max_connections: settings.max_connections,
            service: McpService::new(setup, settings)?,
            context,
        })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The URL to give a client.
    pub fn url(&self) -> String {
        if self.address.ip().is_unspecified() {
            format!("http://localhost:{}{PATH}", self.address.port())
        } else {
            format!("http://{}{PATH}", self.address)
        }
    }

    /// Serves until Ctrl-C or, on Unix, `SIGTERM`; then stops as [`serve_until`](Self::serve_until) does.
    pub async fn serve(self) -> Result<(), Error> {
        self.serve_until(termination()).await
    }

    /// Serves until `shutdown` completes. Calls under way then get 25 seconds to finish, and
    /// after that are answered as cancelled.
    pub async fn serve_until(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let stop = CancellationToken::new();
        let _stop_calls = self.context.cancellation().clone().drop_guard();
        let mut connections = JoinSet::new();
        let mut shutdown = pin!(shutdown);
        loop {
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept(), if connections.len() < self.max_connections => match accepted {
                    Ok((stream, _)) => _ = connections.spawn(converse(stream, self.service.clone(), stop.clone())),
                    Err(error) => {
                        tracing::warn!(%error, "the MCP server could not accept a connection");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        drop(self.listener);
        stop.cancel();
        let mut closed = pin!(async { while connections.join_next().await.is_some() {} });
        if tokio::time::timeout(GRACE, &mut closed).await.is_err() {
            self.context.cancel();
            let _ = tokio::time::timeout(LAST_WORD, closed).await;
        }
        Ok(())
    }
}

async fn converse(stream: TcpStream, service: McpService, stop: CancellationToken) {
    // Progress and a result are small writes, which must not wait for each other's acknowledgement.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(STALL));
    let respond = service_fn(move |request| service.clone().respond(request));
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(STALL)
            .serve_connection(TokioIo::new(Box::pin(stream)), respond)
    );
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Completes when the process is asked to end; never, where signals cannot be watched.
pub(crate) async fn termination() {
    let terminated = async {
        #[cfg(unix)]
        return tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
            .ok()?
            .recv()
            .await;
        #[cfg(not(unix))]
        return None::<()>;
    };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}

impl fmt::Debug for McpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpListener").field(&self.address).finish()
    }
}
