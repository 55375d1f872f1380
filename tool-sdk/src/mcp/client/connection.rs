//! One session with a server.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientRequest, ListToolsRequest, PaginatedRequestParams,
    ProtocolVersion, RequestId, ServerResult, Tool,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::address::{Greeting, ServerAddress, Session};
use super::health::{GivenUp, Health};
use super::listener::{Lasting, NotificationListener};
use super::process::Process;
use crate::error::{Error, ErrorKind};
use crate::run::Limits;
use crate::sync::lock;
use crate::tool::ToolContext;

/// How long a server that left a call unanswered has to show that it still answers.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// A server that failed to list its tools is not asked before every turn.
const LISTING_PAUSE: Duration = Duration::from_secs(30);
const MOST_PAGES: usize = 1000;

pub(super) struct Connection {
    session: Session,
    process: Option<Process>,
    health: Mutex<Health>,
    /// It outlasts a call that times out while waiting for it.
    probe: tokio::sync::Mutex<Option<JoinHandle<Health>>>,
    freshness: Mutex<Freshness>,
}

/// How far the list of tools that we have can be trusted.
#[derive(Clone, Copy)]
enum Freshness {
    /// It was whole after this many announced changes.
    Listed(u64),
    FailedAt(Instant),
}

/// The tools of the pages that came, and why the next did not.
pub(super) struct ToolListing {
    pub tools: Vec<Tool>,
    pub failure: Option<ServiceError>,
}

impl Connection {
    pub(super) async fn open(
        address: &ServerAddress,
        greeting: &mut Greeting,
        timeout: Duration,
        lasting: &Arc<Lasting>,
    ) -> Result<Self, Error> {
        let mut process = None;
        let opening = address.open(greeting, timeout, lasting, &mut process);
        let opening = lasting.sign_in.limit(timeout, opening);
        let overdue = || {
            Err(Error::new(
                ErrorKind::Timeout,
                format!("it did not answer within {timeout:?}"),
            ))
        };
        match opening.await.unwrap_or_else(overdue) {
            Ok(session) => {
                let connection = Self {
                    session,
                    process,
                    health: Mutex::new(Health::Sound),
                    probe: tokio::sync::Mutex::default(),
                    freshness: Mutex::new(Freshness::Listed(0)),
                };
                connection.subscribe();
                Ok(connection)
            }
            Err(error) => {
                let remark = stderr_remark(process.as_ref()).await;
                let name = address.name();
                Err(error.reworded(|cause| {
                    format!("cannot connect to the MCP server `{name}`: {cause}{remark}")
                }))
            }
        }
    }

    fn is_stateless(&self) -> bool {
        self.session
            .peer_info()
            .is_some_and(|info| info.protocol_version > ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    fn subscribe(&self) {
        let announces = self
            .session
            .peer_info()
            .and_then(|info| info.capabilities.tools.as_ref()?.list_changed);
        if announces == Some(true) && self.is_stateless() {
            tokio::spawn(
                self.session
                    .service()
                    .clone()
                    .subscribe(self.session.peer().clone()),
            );
        }
    }

    pub(super) fn instructions(&self) -> Option<String> {
        self.session.peer_info()?.instructions.clone()
    }

    pub(super) fn is_alive(&self) -> bool {
        let has_ended = self.ended().is_some_and(|ended| ended.is_cancelled());
        !self.session.is_transport_closed() && !has_ended && *lock(&self.health) != Health::Wedged
    }

    /// Whether it is alive, and answers if that is in doubt.
    pub(super) async fn is_usable(&self) -> bool {
        let has_other_work = !self.session.service().calls.is_empty();
        if self.is_alive() && lock(&self.health).needs_a_probe(has_other_work) {
            let mut probe = self.probe.lock().await;
            let running = probe.get_or_insert_with(|| {
                tokio::spawn(examine(
                    self.session.peer().clone(),
                    self.session.service().clone(),
                ))
            });
            let found = running.await.unwrap_or(Health::Spared);
            *probe = None;
            let mut health = lock(&self.health);
            // An answer may have come meanwhile.
            if health.needs_a_probe(false) {
                *health = found;
            }
        }
        self.is_alive()
    }

    fn changes(&self) -> u64 {
        self.session.service().changes.load(Ordering::Relaxed)
    }

    /// Whether the list should be asked for again. rmcp answers from its cache for as long as a
    /// stateless server has said that its list holds.
    pub(super) fn may_have_new_tools(&self) -> bool {
        match *lock(&self.freshness) {
            Freshness::Listed(changes) => changes != self.changes() || self.is_stateless(),
            Freshness::FailedAt(then) => then.elapsed() >= LISTING_PAUSE,
        }
    }

    /// Nothing is noted until it ends, so a listing that is dropped loses no announced change.
    pub(super) async fn list(&self, timeout: Duration) -> ToolListing {
        let changes = self.changes();
        let mut tools = Vec::new();
        let paged = self
            .session
            .service()
            .lasting
            .sign_in
            .limit(timeout, self.list_pages(&mut tools))
            .await;
        let failure = paged
            .unwrap_or(Err(ServiceError::Timeout { timeout }))
            .err();
        *lock(&self.freshness) = match failure {
            None => Freshness::Listed(changes),
            Some(_) => Freshness::FailedAt(Instant::now()),
        };
        ToolListing { tools, failure }
    }

    async fn list_pages(&self, tools: &mut Vec<Tool>) -> Result<(), ServiceError> {
        let mut cursor: Option<String> = None;
        let mut seen = HashSet::new();
        for _ in 0..MOST_PAGES {
            // The protocol takes an empty cursor for one like any other, and some servers for the end.
            let may_be_past_the_end = cursor.as_deref() == Some("");
            let parameters = PaginatedRequestParams::default().with_cursor(cursor);
            let page = match self.session.list_tools(Some(parameters)).await {
                Err(ServiceError::McpError(_)) if may_be_past_the_end => return Ok(()),
                page => page?,
            };
            tools.extend(page.tools);
            cursor = page.next_cursor.filter(|next| seen.insert(next.clone()));
            if cursor.is_none() {
                return Ok(());
            }
        }
        Err(ServiceError::ListPaginationExceeded {
            max_pages: MOST_PAGES,
        })
    }

    /// Sends a request on behalf of a call, which gets its progress and can cancel it.
    pub(super) async fn ask(
        &self,
        request: ClientRequest,
        cx: &ToolContext,
    ) -> Result<ServerResult, ServiceError> {
        let calls = &self.session.service().calls;
        let mut open = OpenCall {
            connection: self,
            cx,
            number: calls.add(cx),
            sent: Instant::now(),
            unanswered: None,
            is_last_chance: *lock(&self.health) == Health::Spared,
        };
        let options = PeerRequestOptions::no_options();
        let handle = self
            .session
            .send_cancellable_request(request, options)
            .await?;
        calls.name(
            open.number,
            handle.id.clone(),
            handle.progress_token.clone(),
        );
        open.unanswered = Some(handle.id.clone());
        let answer = handle.await_response().await;
        open.unanswered = None;
        let mut health = lock(&self.health);
        *health = health.after_an_answer();
        answer
    }

    pub(super) async fn stderr_remark(&self) -> String {
        stderr_remark(self.process.as_ref()).await
    }

    pub(super) fn is_process(&self) -> bool {
        self.process.is_some()
    }

    /// Cancelled once the server's process is gone.
    pub(super) fn ended(&self) -> Option<CancellationToken> {
        self.process.as_ref().map(|process| process.ended.clone())
    }
}

async fn examine(server: Peer<RoleClient>, listener: NotificationListener) -> Health {
    let reports = || listener.progress_reports.load(Ordering::Relaxed);
    let reports_before = reports();
    // Every revision has this request, and sent this way it passes the cache.
    let answer = server.send_request(ListToolsRequest::default().into());
    match listener.lasting.sign_in.limit(PROBE_TIMEOUT, answer).await {
        _ if reports() > reports_before => Health::Sound,
        Some(_) => Health::Spared,
        None => Health::Wedged,
    }
}

async fn stderr_remark(process: Option<&Process>) -> String {
    let Some(process) = process else {
        return String::new();
    };
    let written = process.end_of_stderr().await;
    if written.is_empty() {
        return String::new();
    }
    format!("; it wrote: {written}")
}

/// Tells the server to stop if the call is dropped, as on a timeout or a cancellation.
struct OpenCall<'a> {
    connection: &'a Connection,
    cx: &'a ToolContext,
    number: u64,
    sent: Instant,
    unanswered: Option<RequestId>,
    /// Whether the call before it went unanswered too.
    is_last_chance: bool,
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        let session = &self.connection.session;
        let company = session.service().calls.remove(self.number);
        let Some(id) = self.unanswered.take() else {
            return;
        };
        let (timeout, has_timed_out) = {
            let record = self.cx.record();
            (
                record
                    .timeout
                    .unwrap_or_else(|| Limits::default().call_timeout()),
                record.has_timed_out,
            )
        };
        session.service().calls.note_given_up(self.cx, timeout);
        let mut health = lock(&self.connection.health);
        *health = health.after(&GivenUp {
            sent: self.sent,
            timeout,
            has_timed_out,
            was_last_chance: self.is_last_chance,
            company,
        });
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let peer = session.peer().clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}
