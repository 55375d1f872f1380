//! A ready-made command line for a runtime: `list`, `call`, `preview`, `probe` and `serve`.
//!
//! ```no_run
//! use tool_sdk::{Runtime, tool};
//!
//! /// Says hello.
//! #[tool]
//! async fn greet(name: &str) -> String {
//!     format!("Hello, {name}.")
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     tool_sdk::cli::main(async { Runtime::builder().tool(Greet).build() })
//! }
//! ```

mod args;
mod call;
mod files;
mod list;
mod preview;
mod terminal;

use std::process::ExitCode;
use std::time::Duration;

use crate::error::{Error, ErrorKind};
use crate::mcp::{McpServer, claim_stdio, termination};
use crate::model::Model;
use crate::probe::{Sight, probe};
use crate::provider::Provider;
use args::{Command, Serve};

const FAILED: u8 = 1;
const UNUSABLE: u8 = 2;
const INTERRUPTED: u8 = 130;
/// How long a plain `fn` tool gets to notice that it was cancelled.
const WIND_DOWN: Duration = Duration::from_secs(1);
const TOKEN_VARIABLE: &str = "MCP_BEARER_TOKEN";

/// Runs the command that the process was started with, on the runtime that `setup` makes.
///
/// To set the server's version, instructions or anything else, have `setup` make an [`McpServer`] instead:
///
/// ```no_run
/// use tool_sdk::{McpServer, Runtime};
///
/// fn main() -> std::process::ExitCode {
///     tool_sdk::cli::main(async {
///         let server = McpServer::new(Runtime::builder().build()?);
///         Ok(server.with_version(env!("CARGO_PKG_VERSION")).with_instructions("Sizes are in pixels."))
///     })
/// }
/// ```
///
/// Call it from a plain `main`: it starts tokio itself. The exit code is 0 for success, 1 for a
/// tool's error or a failed probe, 2 for anything else that went wrong, and 130 after Ctrl-C.
pub fn main<S: Into<McpServer>>(setup: impl Future<Output = Result<S, Error>>) -> ExitCode {
    let command = args::parse();
    let outcome = start_tokio().and_then(|tokio| {
        // `setup` may print too, or start a process.
        if let Command::Serve(Serve { http: None, .. }) = command {
            claim_stdio()?;
        }
        let outcome = tokio.block_on(async {
            tokio::select! {
                biased;
                () = termination() => return Ok(INTERRUPTED),
                server = setup => run(command, server?.into()),
            }
            .await
        });
        tokio.shutdown_timeout(if matches!(outcome, Ok(INTERRUPTED)) {
            WIND_DOWN
        } else {
            Duration::from_millis(100)
        });
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        terminal::report(&format!("error: {error}"));
        UNUSABLE
    }))
}

fn start_tokio() -> Result<tokio::runtime::Runtime, Error> {
    if tokio::runtime::Handle::try_current().is_ok() {
        return Err(Error::config(
            "`cli::main` starts tokio itself; call it from a plain `fn main`, without `#[tokio::main]`",
        ));
    }
    tokio::runtime::Runtime::new()
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot start tokio: {error}")))
}

async fn run(command: Command, server: McpServer) -> Result<u8, Error> {
    let cx = server
        .context()
        .with_progress(|progress| terminal::progress(&progress.to_string()));
    // The HTTP server watches for signals itself, to let its calls finish.
    let watches_signals = matches!(command, Command::Serve(Serve { http: Some(_), .. }));
    let work = async {
        match command {
            Command::List { json } => list::list(server.runtime(), json, &cx).await,
            Command::Call { invocation, out } => {
                call::call(server.runtime(), &invocation, out.as_deref(), &cx).await
            }
            Command::Preview {
                invocation,
                model,
                json,
            } => match model {
                Some(model) => {
                    preview::in_request(server.runtime(), &invocation, model.wire()?, json, &cx)
                        .await
                }
                None => preview::served(&server, &invocation, json, &cx).await,
            },
            Command::Probe { model, base_url } => {
                let mut builder = Provider::builder(model.wire()?);
                if let Some(url) = base_url {
                    builder = builder.base_url(url);
                }
                let provider = builder.build()?;
                terminal::progress(&format!("probing {}", provider.name()));
                let found = probe(&provider).await?;
                terminal::print(&found.to_string())?;
                Ok(if matches!(found.sight(), Sight::Seen | Sight::Misread) {
                    0
                } else {
                    FAILED
                })
            }
            Command::Serve(options) => serve(server, options).await,
        }
    };
    tokio::select! {
        // First, so that the signal is watched before any work begins.
        biased;
        () = termination(), if !watches_signals => {
            cx.cancel();
            terminal::report("cancelled");
            Ok(INTERRUPTED)
        }
        outcome = work => outcome,
    }
}

async fn serve(mut server: McpServer, options: Serve) -> Result<u8, Error> {
    let Some(address) = options.http else {
        return server.serve_stdio().await.map(|()| 0);
    };
    for host in options.allow_host {
        server = server.with_allowed_host(host);
    }
    if let Ok(token) = std::env::var(TOKEN_VARIABLE) {
        server = server.with_bearer_token(token);
    }
    let listener = server.bind(&address).await?;
    terminal::report(&format!("serving MCP at {}", listener.url()));
    listener.serve().await.map(|()| 0)
}
