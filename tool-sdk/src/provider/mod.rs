//! A model over HTTP.

mod auth;
mod builder;
mod exchange;
mod host;
mod ollama;
mod retry;
mod wording;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use reqwest::{Client, Url};

use crate::error::{Error, ErrorKind};
use crate::model::{Capabilities, Model, ModelRequest};
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::transcript::Reply;
use crate::wire::Wire;
use wording::Worded;

pub use auth::OutgoingRequest;
pub use builder::ProviderBuilder;

/// A [`Wire`] with an HTTP client, a key, retries and timeouts. Cloning shares the connections.
///
/// ```
/// use tool_sdk::{Model, Placement, Provider, Wire};
///
/// // With the provider's usual environment variables: Provider::from_env("anthropic/claude-sonnet-5-6")?
/// let wire = Wire::new("anthropic/local")?.map_capabilities(|known| known.with_placement(Placement::AfterResults));
/// let model = Provider::builder(wire).base_url("http://127.0.0.1:8080").build()?;
/// assert_eq!(model.name(), "anthropic/local");
/// # Ok::<(), tool_sdk::Error>(())
/// ```
///
#[doc = include_str!("../reference/Provider.md")]
#[derive(Clone)]
pub struct Provider(Arc<ProviderState>);

struct ProviderState {
    wire: Wire,
    /// The same, less the optional fields that the endpoint has refused.
    accepted_wire: Mutex<Arc<Wire>>,
    client: Client,
    base_url: Url,
    /// What replaces `v1beta` in paths.
    version: Option<String>,
    headers: HeaderMap,
    /// What must be scrubbed from messages, should a server echo it.
    secrets: Vec<String>,
    hook: Option<auth::AuthorizeHook>,
    /// If nothing authorises the requests, what the host can do about it.
    missing_key: Option<String>,
    /// Set once the server has said.
    has_vision: OnceLock<bool>,
    bounds: ExchangeLimits,
}

#[derive(Clone, Copy, Debug)]
struct ExchangeLimits {
    max_retries: u32,
    connect_timeout: Duration,
    idle_timeout: Duration,
    max_reply_bytes: usize,
}

impl Provider {
    /// The model of this [name](Wire::new), with the key and base URL from its official SDK's
    /// environment variables.
    ///
    /// # Errors
    ///
    /// It fails if the name has no known API before its `/`, or if a key or a setting is missing. The error names the variable to set.
    pub fn from_env(name: &str) -> Result<Self, Error> {
        Self::builder(Wire::new(name)?).build()
    }

    /// Starts a provider with settings of your own. What is not set comes from the environment.
    pub fn builder(wire: Wire) -> ProviderBuilder {
        ProviderBuilder::new(wire)
    }

    /// Says so if no key was sent, and takes out any secret that the server echoed.
    fn for_the_host(&self, mut error: Error, fresh_secrets: &[String]) -> Error {
        if let Some(way) = self
            .0
            .missing_key
            .as_ref()
            .filter(|_| error.kind() == ErrorKind::Auth)
        {
            error = error.with_remark(&format!("No key was sent; {way}."));
        }
        for secret in self.0.secrets.iter().chain(fresh_secrets) {
            error = error.without_secret(secret);
        }
        error
    }
}

#[async_trait]
impl Model for Provider {
    fn name(&self) -> &str {
        self.0.wire.name()
    }

    fn capabilities(&self) -> Capabilities {
        let known = self.0.wire.capabilities();
        let has_vision = known.vision() && self.0.has_vision.get() != Some(&false);
        known.with_vision(has_vision)
    }

    fn check_tools(&self, tools: &[ToolDefinition]) -> Result<(), Error> {
        self.0.wire.check_tools(tools)
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        self.0.check_vision(request).await?;
        let known = lock(&self.0.accepted_wire).clone();
        let mut worded = Worded::new(known.clone(), request)?;
        let mut retries = 0;
        loop {
            let mut advice = retry::Advice::default();
            let mut secrets = Vec::new();
            let error = match self.0.exchange(&worded, &mut advice, &mut secrets).await {
                Ok(reply) => {
                    // Only a request that is taken shows that the field was the cause.
                    if !Arc::ptr_eq(&known, &worded.wire) {
                        *lock(&self.0.accepted_wire) = worded.wire;
                    }
                    return Ok(reply);
                }
                Err(error) => self.for_the_host(advice.annotate(error), &secrets),
            };
            if let Some(plainer) = worded.after(&error).filter(|_| !request.has_emitted()) {
                tracing::warn!(%error, "sending the request again without the optional field");
                worded = plainer;
                continue;
            }
            // A listener cannot take back what it has heard.
            let may_retry = retries < self.0.bounds.max_retries && !request.has_emitted();
            let Some(wait) = advice.wait(&error, retries).filter(|_| may_retry) else {
                return Err(self.0.with_window(error).await);
            };
            tracing::warn!(%error, ?wait, "retrying the request");
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("name", &self.name())
            .field("origin", &self.0.origin())
            .finish_non_exhaustive()
    }
}
