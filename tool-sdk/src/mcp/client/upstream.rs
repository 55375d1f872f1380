//! The server behind a client: it keeps a session open, and the list of tools fresh.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::ErrorData;

use super::McpClientBuilder;
use super::address::{Greeting, not_sent};
use super::connection::{Connection, ToolListing};
use super::listener::Lasting;
use super::question::Asker;
use super::remote::Catalogue;
use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::text::{excerpt, with_causes};

/// A turn waits for a changed list only this long, and then goes on with the old one.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(5);
/// The next process may need the last one's port or lock file.
const HANDOVER: Duration = Duration::from_secs(5);

pub(super) struct Upstream {
    pub name: String,
    pub catalogue: Mutex<Catalogue>,
    pub instructions: Mutex<Option<String>>,
    pub lasting: Arc<Lasting>,
    settings: McpClientBuilder,
    link: tokio::sync::Mutex<Link>,
}

struct Link {
    connection: Option<Arc<Connection>>,
    /// The one that worked.
    greeting: Greeting,
}

impl Upstream {
    pub(super) fn new(settings: McpClientBuilder) -> Self {
        let name = settings.address.name();
        let asker = settings.on_question.clone().map(|hook| Asker {
            server: name.clone(),
            hook,
        });
        Self {
            name,
            lasting: Arc::new(Lasting {
                asker,
                ..Lasting::default()
            }),
            catalogue: Mutex::new(Catalogue::new(&settings.prefix)),
            instructions: Mutex::default(),
            link: tokio::sync::Mutex::new(Link {
                connection: None,
                greeting: Greeting::Discover,
            }),
            settings,
        }
    }

    pub(super) async fn connected(&self) -> Result<Arc<Connection>, Error> {
        let mut link = self.link.lock().await;
        if let Some(connection) = &link.connection
            && connection.is_usable().await
        {
            return Ok(connection.clone());
        }
        if let Some(ended) = link.connection.take().and_then(|old| old.ended()) {
            tracing::warn!(
                server = self.name,
                "an MCP server has stopped answering, and is started again"
            );
            let _ = tokio::time::timeout(HANDOVER, ended.cancelled()).await;
        }
        let timeout = self.settings.connect_timeout;
        let connection = Box::pin(Connection::open(
            &self.settings.address,
            &mut link.greeting,
            timeout,
            &self.lasting,
        ))
        .await?;
        let ToolListing { tools, failure } = connection.list(timeout).await;
        match failure.map(|failure| self.not_listed(failure)) {
            Some(error) if tools.is_empty() => return Err(error),
            Some(error) => tracing::warn!(%error, "going on with the tools that came"),
            None => {}
        }
        lock(&self.catalogue).update(tools);
        *lock(&self.instructions) = connection.instructions();
        Ok(link.connection.insert(Arc::new(connection)).clone())
    }

    pub(super) async fn close(&self) {
        let ended = self
            .link
            .lock()
            .await
            .connection
            .take()
            .and_then(|connection| connection.ended());
        if let Some(ended) = ended {
            ended.cancelled().await;
        }
    }

    pub(super) async fn refresh(&self) {
        // While a restart holds the lock, it is fetching the list itself.
        let current = self
            .link
            .try_lock()
            .ok()
            .and_then(|link| link.connection.clone());
        let Some(connection) =
            current.filter(|connection| connection.is_alive() && connection.may_have_new_tools())
        else {
            return;
        };
        let ToolListing { tools, failure } = connection.list(REFRESH_TIMEOUT).await;
        match failure.map(|failure| self.not_listed(failure)) {
            Some(error) => tracing::warn!(%error, "keeping the earlier list of tools"),
            None => lock(&self.catalogue).update(tools),
        }
    }

    fn not_listed(&self, failure: ServiceError) -> Error {
        let error = match failure {
            ServiceError::Timeout { .. } => Error::new(ErrorKind::Timeout, "it took too long"),
            ServiceError::TransportSend(failure) => not_sent(failure),
            ServiceError::McpError(refusal) => {
                Error::new(ErrorKind::Connection, in_words(&refusal))
            }
            other => Error::new(ErrorKind::Connection, with_causes(&other)),
        };
        error.reworded(|cause| {
            format!(
                "the MCP server `{}` did not list its tools: {cause}",
                self.name
            )
        })
    }

    /// Has the next call open another session.
    pub(super) async fn give_up(&self, connection: &Arc<Connection>) {
        let mut link = self.link.lock().await;
        link.connection
            .take_if(|current| Arc::ptr_eq(current, connection));
    }
}

/// What is wrong, such as the field's name, is often only in the error's data.
pub(super) fn in_words(refusal: &ErrorData) -> String {
    let message = excerpt(&refusal.message, 2000);
    match refusal
        .data
        .as_ref()
        .filter(|data| !data.is_null() && **data != "")
    {
        Some(data) => format!("{message} ({})", excerpt(&data.to_string(), 1000)),
        None => message,
    }
}
