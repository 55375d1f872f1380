//! The stock runtime and its builder.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::builtin::Recall;
use super::forward::{self, Forwarded, Recipient};
use super::gather;
use super::registry::{Current, Exposure, Registry, Supplier};
use super::tool_runtime::{Destination, ToolRuntime};
use crate::assets::AssetStore;
use crate::content::Serial;
use crate::error::Error;
use crate::model::{Capabilities, preamble_load};
use crate::run::{Batch, Converter, ForwardPolicy, Hook, Limits, RunContext, Settings};
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::tool::{Tool, Toolbox};
use crate::transcript::{Message, Reply, ToolCall, ToolResult, Transcript};

/// Runs tools and forwards their results, for our agent, an MCP server or a loop of your own.
///
/// It keeps nothing about a run, so one serves any number at once. Cloning is cheap.
///
/// ```
/// use tool_sdk::runtime::Batch;
/// use tool_sdk::{RunContext, Runtime, ToolCall, ToolRuntime, tool};
///
/// /// Adds two numbers.
/// #[tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
/// let runtime = Runtime::builder().tool(Add).build()?;
/// let batch = Batch::new([ToolCall::new("call_1", "add", r#"{"a": 2, "b": "3"}"#)]);
/// let results = runtime.gather(&batch, &RunContext::default()).await;
/// assert_eq!(results[0].response().text(), "5");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Runtime(Arc<RuntimeFields>);

struct RuntimeFields {
    settings: Arc<Settings>,
    registry: Registry,
}

/// Sets up a [`Runtime`].
#[derive(Clone)]
#[must_use]
pub struct RuntimeBuilder {
    settings: Settings,
    sources: Vec<Supplier>,
}

impl Runtime {
    /// Starts a runtime with no tools and the default limits.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder {
            settings: Settings::default(),
            sources: Vec::new(),
        }
    }

    /// Runs `calls`, and gives their results fitted for `model`, for a framework that keeps the conversation itself.
    ///
    /// The view's messages are the results and then, if the model takes no media in a result, a user's message with that.
    /// Keep one `transcript` for each conversation: it gains the results, so that later calls can name their files and
    /// click in their pictures. Each batch is budgeted alone.
    pub async fn answer(
        &self,
        calls: &[ToolCall],
        model: &Capabilities,
        transcript: &mut Transcript,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        let reply = calls
            .iter()
            // The framework sends the calls themselves, so their arguments take none of the results' room.
            .map(|call| ToolCall::new(call.id(), call.name(), "{}"))
            .fold(Reply::default(), Reply::with_call);
        let results = self
            .gather(&transcript.batch_of(calls.iter().cloned()), cx)
            .await;
        let mut turn = Transcript::from_iter([Message::from(reply), results.into()]);
        let recipient = Recipient::new("", model.clone());
        let mut view = self
            .forward(&turn, Destination::Model(&recipient), cx)
            .await?;
        view.record_in(&mut turn)?;
        transcript.append_shown(&turn);
        transcript.offload(self.settings(), cx).await;

        let results = view
            .messages()
            .iter()
            .position(|message| matches!(message, Message::Results(_)));
        let start = results.unwrap_or(view.messages().len());
        view.messages_mut().drain(..start);
        Ok(view)
    }

    /// Whether any of its tools, searchable ones included, may change things.
    #[cfg(feature = "agent")]
    pub(crate) fn may_write(&self) -> bool {
        self.0
            .registry
            .current()
            .all()
            .any(ToolDefinition::runs_alone)
    }

    /// The definitions as they were last seen, without asking any toolbox.
    pub(crate) fn known_definitions(&self, cx: &RunContext) -> Vec<ToolDefinition> {
        self.0.registry.current().declared(cx).cloned().collect()
    }
}

impl RuntimeBuilder {
    /// Adds a tool.
    pub fn tool(self, tool: impl Tool + 'static) -> Self {
        self.tools(vec![Arc::new(tool) as Arc<dyn Tool>])
    }

    /// Adds the tools of a `#[tool] impl` or an MCP server.
    pub fn tools(self, toolbox: impl Toolbox + 'static) -> Self {
        self.source(toolbox, Exposure::Declared)
    }

    /// Adds tools that stay out of the request, as for a server with hundreds. The model gets two
    /// tools in their place: `find_tools` to search them by words, and `call_tool` to call one.
    pub fn searchable_tools(self, toolbox: impl Toolbox + 'static) -> Self {
        self.source(toolbox, Exposure::Searchable)
    }

    /// Adds a tool of the library's own, which no filter hides.
    fn built_in(self, tool: impl Tool + 'static) -> Self {
        self.source(vec![Arc::new(tool) as Arc<dyn Tool>], Exposure::BuiltIn)
    }

    fn source(mut self, toolbox: impl Toolbox + 'static, exposure: Exposure) -> Self {
        self.sources.push(Supplier {
            toolbox: Arc::new(toolbox),
            exposure,
        });
        self
    }

    /// Adds a hook, after those already added. It serves this runtime, its delegates, and a `ModelTurn` on it.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.settings.hooks.push(Arc::new(hook));
        self
    }

    /// Adds a converter for files that the model cannot take. The first that accepts a type gets it.
    pub fn converter(mut self, converter: impl Converter + 'static) -> Self {
        self.settings.converters.push(Arc::new(converter));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Replaces the default policy, which lets every file through.
    pub fn policy(mut self, policy: ForwardPolicy) -> Self {
        self.settings.policy = policy;
        self
    }

    /// Takes the store of other `settings`.
    #[cfg(feature = "agent")]
    pub(crate) fn store_of(mut self, settings: &Settings) -> Self {
        self.settings.store = settings.store.clone();
        self
    }

    /// Replaces the default store, which is 256 MiB of memory.
    pub fn assets(mut self, store: impl AssetStore + 'static) -> Self {
        self.settings.store = Arc::new(store);
        self
    }

    /// Whether to offer the `recall` tool, which brings back whatever has left the model's view. An agent and an MCP server
    /// offer it unless you turn it off, and a loop of your own only if you turn it on.
    pub fn recall(mut self, is_on: bool) -> Self {
        self.settings.recall = Some(is_on);
        self
    }

    /// Finishes the runtime.
    ///
    /// # Errors
    ///
    /// It fails on a repeated or illegal name of a tool, an invalid schema, or a limit that cannot work.
    pub fn build(mut self) -> Result<Runtime, Error> {
        self.settings.limits.check()?;
        let current: Arc<Current> = Arc::default();
        if self.settings.has_recall() {
            let tools = Arc::downgrade(&current);
            self = self.built_in(Recall::new(move |name, cx| {
                let tools = lock(&*tools.upgrade()?).clone();
                Some(tools.find(name, cx)?.tool.clone())
            }));
        }
        // A builder may be a clone of another.
        self.settings.serial = Serial::default();
        Ok(Runtime(Arc::new(RuntimeFields {
            registry: Registry::new(self.sources, current)?,
            settings: Arc::new(self.settings),
        })))
    }
}

#[async_trait]
impl ToolRuntime for Runtime {
    fn settings(&self) -> &Settings {
        &self.0.settings
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        self.0.registry.refresh().await;
        Ok(self.known_definitions(cx))
    }

    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        gather::gather(
            batch.calls(),
            &self.0.registry.current(),
            &self.0.settings,
            cx,
        )
        .await
    }

    async fn forward(
        &self,
        transcript: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        let settings = &*self.0.settings.within(cx);
        Ok(match to {
            Destination::Model(recipient) => {
                let with_own_tools =
                    || recipient.instructions + preamble_load("", &self.known_definitions(cx));
                let preamble = recipient.preamble.unwrap_or_else(with_own_tools);
                forward::to_model(settings, transcript, recipient, preamble, cx).await?
            }
            Destination::Caller => forward::to_caller(settings, transcript, cx).await,
            Destination::Results => forward::of_results(settings, transcript, cx).await,
            Destination::Observer => forward::to_observer(transcript),
        })
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let definitions = self.known_definitions(&RunContext::default());
        f.debug_struct("Runtime")
            .field(
                "tools",
                &definitions
                    .iter()
                    .map(ToolDefinition::name)
                    .collect::<Vec<&str>>(),
            )
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeBuilder")
            .field("limits", &self.settings.limits)
            .finish_non_exhaustive()
    }
}
