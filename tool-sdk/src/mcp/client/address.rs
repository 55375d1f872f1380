//! How a server is reached and greeted.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use tokio::process::Command;

use super::event_stream;
use super::http::{Http, SIGN_IN_TIMEOUT, TokenSource};
use super::incoming::{self, Incoming};
use super::listener::{Lasting, NotificationListener};
use super::process::Process;
use crate::error::{Error, ErrorKind};
use crate::http;
use crate::mcp::channel::{Channel, to_bytes};
use crate::mcp::lines::{self, LineWriter, MessageLine};
use crate::text::with_causes;

/// What a server gets of the host's environment, as from MCP's official SDKs. The rest may hold keys.
const USUAL_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

pub(super) type Session = RunningService<RoleClient, NotificationListener>;

#[derive(Clone, Default)]
pub(super) struct ServerAddress {
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub clears_environment: bool,
    pub folder: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,
    pub token_source: Option<TokenSource>,
}

/// The ways to open a session, from the newest to the oldest.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Greeting {
    /// `server/discover`, and then `initialize` if the server declines it.
    Discover,
    /// For a server that fails on a request that it does not know.
    Initialize,
}

impl ServerAddress {
    /// A process that it starts is left in `process`, so that its last words can be had if this fails or is dropped.
    pub(super) async fn open(
        &self,
        greeting: &mut Greeting,
        timeout: Duration,
        lasting: &Arc<Lasting>,
        process: &mut Option<Process>,
    ) -> Result<Session, Error> {
        if let Some(url) = &self.url {
            return self.open_url(url, timeout, lasting).await;
        }
        let opened = self.open_command(*greeting, lasting, process).await;
        if opened.is_ok() || process.is_none() || *greeting == Greeting::Initialize {
            return opened;
        }
        let session = self
            .open_command(Greeting::Initialize, lasting, process)
            .await?;
        *greeting = Greeting::Initialize;
        Ok(session)
    }

    async fn open_command(
        &self,
        greeting: Greeting,
        lasting: &Arc<Lasting>,
        process: &mut Option<Process>,
    ) -> Result<Session, Error> {
        let (started, stdout, stdin) = Process::spawn(self.command()?).map_err(|error| {
            let message =
                format!("it cannot be started: {error}; check that it is installed and on PATH");
            Error::new(ErrorKind::Connection, message)
        })?;
        *process = Some(started);
        lasting.restarts.count_session();
        let messages = lines::read(stdout, incoming::MAX_RESULT_BYTES).map(|line| match line {
            MessageLine::Whole(bytes) => incoming::read(&bytes),
            MessageLine::TooLong(outline) => incoming::unreadable(outline, incoming::too_large()),
        });
        let messages = messages.flat_map(stream::iter).map(Incoming::by_its_own_id);
        let writer = LineWriter::new(stdin);
        let channel = Channel::<RoleClient>::new(messages, move |message| {
            Box::pin(writer.clone().write(to_bytes(&message)))
        });
        let opening =
            NotificationListener::new(lasting).serve_with_lifecycle(channel, greeting.lifecycle());
        opening.await.map_err(not_greeted)
    }

    async fn open_url(
        &self,
        url: &str,
        timeout: Duration,
        lasting: &Arc<Lasting>,
    ) -> Result<Session, Error> {
        let url = http::parse_url(url, "its address")?;
        let headers = http::parse_headers(self.headers.iter().cloned())?;
        let http = Http::new(
            &url,
            headers,
            self.token_source.clone(),
            timeout,
            lasting.clone(),
        )?;
        http.authorise(url.as_str()).await?;
        let streamable = async |greeting: Greeting| {
            // The runtime bounds the calls of each run. One bound for all would let slow calls hold up the rest.
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .max_concurrent_requests(usize::MAX)
                // The answer to a question may have to wait for a token.
                .control_request_timeout(SIGN_IN_TIMEOUT);
            let transport = StreamableHttpClientTransport::with_client(http.clone(), config);
            let listener = NotificationListener {
                changes: http.changes.clone(),
                ..NotificationListener::new(lasting)
            };
            let opening = listener.serve_with_lifecycle(transport, greeting.lifecycle());
            opening.await.map_err(not_greeted)
        };
        let may_be_old =
            |error: &Error| matches!(error.kind(), ErrorKind::Connection | ErrorKind::Overloaded);
        let mut opened = streamable(Greeting::Discover).await;
        if opened.as_ref().is_err_and(may_be_old) {
            opened = streamable(Greeting::Initialize).await;
        }
        match opened {
            Err(error) if matches!(error.status(), Some(400 | 404 | 405)) => {
                let Ok(channel) = event_stream::open(http, &url).await else {
                    return Err(error);
                };
                lasting.restarts.count_session();
                let opening = NotificationListener::new(lasting)
                    .serve_with_lifecycle(channel, Greeting::Initialize.lifecycle());
                opening.await.map_err(not_greeted)
            }
            opened => opened,
        }
    }

    fn command(&self) -> Result<Command, Error> {
        let (program, arguments) = self
            .command
            .split_first()
            .ok_or_else(|| Error::config("its command is empty; name a program"))?;
        let mut command = Command::new(program);
        command.env_clear();
        if !self.clears_environment {
            command.envs(
                USUAL_VARIABLES
                    .iter()
                    .filter_map(|name| Some((name, std::env::var_os(name)?))),
            );
        }
        command.args(arguments).envs(self.variables.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        Ok(command)
    }

    /// A name that is safe to show: the program, or the URL's origin.
    pub(super) fn name(&self) -> String {
        match &self.url {
            Some(url) => http::parse_url(url, "").map_or_else(
                |_| "(invalid URL)".to_owned(),
                |url| url.origin().ascii_serialization(),
            ),
            None => self
                .command
                .first()
                .and_then(|program| std::path::Path::new(program).file_name())
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        }
    }
}

impl Greeting {
    fn lifecycle(self) -> ClientLifecycleMode {
        match self {
            Self::Discover => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::LATEST],
                legacy_version: None,
            },
            Self::Initialize => ClientLifecycleMode::Initialize,
        }
    }
}

fn not_greeted(error: ClientInitializeError) -> Error {
    match error {
        ClientInitializeError::TransportError { error, .. } => not_sent(error),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => not_greeted(*fallback),
        other => Error::new(ErrorKind::Connection, with_causes(&other)),
    }
}

/// Our own error, from inside rmcp's.
pub(super) fn not_sent(failure: DynamicTransportError) -> Error {
    let cause = match failure
        .error
        .downcast::<StreamableHttpError<Error>>()
        .map(|boxed| *boxed)
    {
        Ok(StreamableHttpError::Client(error)) => return error,
        Ok(other) => other.into(),
        Err(other) => other,
    };
    match cause.downcast::<Error>() {
        Ok(error) => *error,
        Err(other) => Error::new(ErrorKind::Connection, with_causes(&*other)),
    }
}
