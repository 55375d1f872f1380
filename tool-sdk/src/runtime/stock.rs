//! The stock runtime and its builder.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::builtin::recall::Recall;
use super::forward::Offer;
use super::registry::{Current, Exposure, Registry, Source};
use super::{Converter, Destination, Forwarded, ToolRuntime, forward, gather};
use crate::assets::{AssetStore, MemoryStore, Retention, StoreAccess};
use crate::content::{Blob, Image};
use crate::error::Error;
use crate::media::{document, image};
use crate::model::{Capabilities, preamble_load};
use crate::run::{ForwardPolicy, Guards, Hook, Hooks, Limits, PreviewGate, RunContext};
use crate::schema::ToolDefinition;
use crate::sync::Grace;
use crate::tool::{Tool, Toolbox};
use crate::transcript::{Message, Reply, ToolCall, ToolResult};

/// Runs tools and forwards their results, for our agent, an MCP server or a loop of your own.
///
/// It keeps nothing about a run, so one serves any number at once. Cloning is cheap.
///
/// ```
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
/// let results = runtime.gather(&[ToolCall::new("call_1", "add", r#"{"a": 2, "b": "3"}"#)], &RunContext::default()).await;
/// assert_eq!(results[0].response().text(), "5");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Runtime(Arc<Inner>);

struct Inner {
    settings: Settings,
    registry: Registry,
    preview_gate: PreviewGate,
    guards: Arc<Guards>,
}

#[derive(Clone)]
pub(super) struct Settings {
    pub limits: Limits,
    pub policy: ForwardPolicy,
    pub hooks: Hooks,
    pub store: Arc<dyn AssetStore>,
    pub converters: Vec<Arc<dyn Converter>>,
    pub has_recall: bool,
}

impl Settings {
    /// These settings, held to the limits and the policies above the run `cx`.
    pub(super) fn within(&self, cx: &RunContext) -> Cow<'_, Self> {
        if cx.limits_above().is_none() {
            return Cow::Borrowed(self);
        }
        let mut settings = self.clone();
        settings.limits = cx.lowered(settings.limits);
        cx.policies()
            .each()
            .for_each(|above| settings.policy.narrow_to(above));
        Cow::Owned(settings)
    }

    pub(super) fn guards(&self) -> Guards {
        let is_durable = self.store.retention() == Retention::Durable;
        Guards {
            hooks: self.hooks.clone(),
            limits: self.limits.clone(),
            policy: self.policy.clone(),
            durable_store: is_durable.then(|| self.store.clone()),
        }
    }

    pub(super) fn store_for<'a>(&'a self, cx: &'a RunContext) -> StoreAccess<'a> {
        StoreAccess::new(&*self.store, self.limits.store_timeout(), cx.cancellation())
    }

    pub(super) fn document_bounds(&self) -> document::Bounds {
        document::Bounds {
            timeout: self.limits.document_timeout(),
            source_pixels: self.limits.max_source_pixels(),
        }
    }

    /// The image in `data`, if its size and its header are within the limits.
    pub(super) fn admit(&self, data: &Blob) -> Result<Image, String> {
        image::admit(
            data,
            self.limits.max_source_bytes(),
            self.limits.max_source_pixels(),
        )
    }
}

/// Sets up a [`Runtime`].
#[derive(Clone)]
#[must_use]
pub struct RuntimeBuilder {
    settings: Settings,
    sources: Vec<Source>,
}

impl Runtime {
    /// Starts a runtime with no tools and the default limits.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder {
            settings: Settings {
                limits: Limits::default(),
                policy: ForwardPolicy::default(),
                hooks: Hooks::default(),
                store: Arc::new(MemoryStore::default()),
                converters: Vec::new(),
                has_recall: false,
            },
            sources: Vec::new(),
        }
    }

    /// Starts a runtime with these `guards`, the store of the one that serves `cx`, and no tools.
    pub(super) fn beside(cx: &RunContext, guards: Guards) -> RuntimeBuilder {
        let mut builder = Self::builder();
        let settings = &mut builder.settings;
        settings.hooks = guards.hooks;
        settings.limits = guards.limits;
        settings.policy = guards.policy;
        if let Some(store) = cx.catalog().store() {
            settings.store = store;
        }
        builder
    }

    /// Runs `calls`, and gives their results fitted for `model`, for a framework that keeps the conversation itself.
    ///
    /// The view's messages are the results and then, if the model takes no media in a result, a user's
    /// message with that. Ids work across batches that share `cx`, but each batch is budgeted alone.
    pub async fn answer(
        &self,
        calls: &[ToolCall],
        model: &Capabilities,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        let reply = calls
            .iter()
            // The framework sends the calls themselves, so their arguments take none of the results' room.
            .map(|call| ToolCall::new(call.id(), call.name(), "{}"))
            .fold(Reply::default(), Reply::with_call);
        let turn = [reply.into(), self.gather(calls, cx).await.into()];
        let mut view = self.forward(&turn, Destination::Model(model), cx).await?;
        let results = view
            .messages()
            .iter()
            .position(|message| matches!(message, Message::Results(_)));
        let start = results.unwrap_or(view.messages().len());
        view.messages_mut().drain(..start);
        Ok(view)
    }

    #[cfg(feature = "agent")]
    pub(crate) fn store(&self) -> Arc<dyn AssetStore> {
        self.0.settings.store.clone()
    }

    #[cfg(feature = "agent")]
    pub(crate) fn guards(&self) -> Arc<Guards> {
        self.0.guards.clone()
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
    pub(super) fn built_in(self, tool: impl Tool + 'static) -> Self {
        self.source(vec![Arc::new(tool) as Arc<dyn Tool>], Exposure::BuiltIn)
    }

    fn source(mut self, toolbox: impl Toolbox + 'static, exposure: Exposure) -> Self {
        self.sources.push(Source {
            toolbox: Arc::new(toolbox),
            exposure,
        });
        self
    }

    /// Adds a hook, after those already added. It serves this runtime, its delegates, and a `ModelTurn` on it.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.settings.hooks.0.push(Arc::new(hook));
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

    /// Replaces the default store, which is 256 MiB of memory.
    pub fn assets(mut self, store: impl AssetStore + 'static) -> Self {
        self.settings.store = Arc::new(store);
        self
    }

    /// Whether to offer the `recall` tool, which brings back whatever has left the model's view. It is off here, and on in an agent.
    pub fn recall(mut self, is_on: bool) -> Self {
        self.settings.has_recall = is_on;
        self
    }

    /// Finishes the runtime. Fails on a repeated or illegal tool name, an invalid schema or an unworkable limit.
    pub fn build(mut self) -> Result<Runtime, Error> {
        self.settings.limits.check()?;
        let current: Arc<Current> = Arc::default();
        if self.settings.has_recall {
            let recall = Recall::new(&self.settings, Arc::downgrade(&current));
            self = self.built_in(recall);
        }
        let registry = Registry::new(self.sources, current)?;
        let settings = self.settings.clone();
        let preview_gate = move |image: &Image, call: &ToolCall| {
            let result = ToolResult::new(call, Ok(image.clone().into()));
            settings.limits.max_result_images() > 0
                && settings.admit(image.data()).is_ok()
                && settings.policy.lets_caller_have(image.data(), &result)
        };
        Ok(Runtime(Arc::new(Inner {
            preview_gate: Arc::new(preview_gate),
            guards: Arc::new(self.settings.guards()),
            settings: self.settings,
            registry,
        })))
    }
}

#[async_trait]
impl ToolRuntime for Runtime {
    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        cx.serve(&self.0.guards);
        self.0.registry.refresh().await;
        Ok(self.known_definitions(cx))
    }

    async fn gather(&self, calls: &[ToolCall], cx: &RunContext) -> Vec<ToolResult> {
        let Inner {
            settings,
            registry,
            preview_gate,
            guards,
        } = &*self.0;
        let below = (!guards.are_default()).then(|| cx.under(guards));
        let batch = gather::Batch {
            settings: &settings.within(cx),
            tools: &registry.current(),
            preview_gate,
            run: cx,
            below: below.as_ref().unwrap_or(cx),
            grace: Grace::default(),
        };
        batch.gather(calls).await
    }

    async fn forward(
        &self,
        messages: &[Message],
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        let settings = &*self.0.settings.within(cx);
        Ok(match to {
            Destination::Model(capabilities) => {
                cx.serve(&self.0.guards);
                let offer = match cx.brief() {
                    Some(brief) => Offer {
                        preamble: brief.preamble,
                        has_tools_for_files: brief.has_tools_for_files,
                    },
                    None => {
                        let tools = self.known_definitions(cx);
                        Offer {
                            preamble: preamble_load("", &tools),
                            has_tools_for_files: tools.iter().any(ToolDefinition::needs_file_ids),
                        }
                    }
                };
                forward::to_model(settings, messages, capabilities, offer, cx).await?
            }
            Destination::Caller => {
                cx.catalog().turn_to(&settings.store);
                forward::to_caller(settings, messages, cx).await
            }
            Destination::Observer => forward::to_observer(messages),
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
