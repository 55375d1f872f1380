//! A typed answer, as one more tool.
//!
//! A tool works on every model and gets the same repair as any other. A provider's own response
//! format does neither, and keeps some models from calling tools at all.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Destination, Forwarded, Runtime, ToolRuntime, answer_files};
use crate::content::{IdPrefix, ToolError};
use crate::error::Error;
use crate::private::{parameters_of, parse};
use crate::run::RunContext;
use crate::schema::{self, ToolDefinition};
use crate::sync::lock;
use crate::tool::tool_fn;
use crate::transcript::{CallStatus, Message, ToolCall, ToolResult};

const NAME: &str = "final_answer";
const DESCRIPTION: &str = "Gives your final answer, and ends the task. Call it once, after all other work. An answer in words is not read.";

/// Parameters have to be an object, and an answer need not be one.
#[derive(Deserialize, JsonSchema)]
struct Wrapped<T> {
    value: T,
}

/// A runtime with one more tool, `final_answer`, whose parameters are the fields of `T`. Any other
/// type than a struct is its one parameter, `value`.
///
/// `Agent::run_as` is built on it. In a loop of your own, use it in the place of the runtime, and
/// stop once [`take`](Self::take) gives a value. Hooks and tool filters do not see that tool.
/// An answer that names a file is taken only if the caller may have that file.
pub struct FinalAnswer<'a, T> {
    inner: &'a dyn ToolRuntime,
    definition: Mutex<ToolDefinition>,
    is_wrapped: bool,
    value: Arc<Mutex<Option<T>>>,
}

impl<'a, T: DeserializeOwned + JsonSchema + Send + 'static> FinalAnswer<'a, T> {
    /// Adds the tool to those of `inner`.
    pub fn new(inner: &'a dyn ToolRuntime) -> Self {
        let own = parameters_of::<T>();
        let is_wrapped = !own["properties"].is_object();
        let parameters = if is_wrapped {
            parameters_of::<Wrapped<T>>()
        } else {
            own
        };
        let definition = ToolDefinition::from_normal(
            NAME.to_owned(),
            DESCRIPTION.to_owned(),
            schema::of_function(&parameters),
        );
        Self {
            inner,
            definition: Mutex::new(definition.with_read_only(true)),
            is_wrapped,
            value: Arc::default(),
        }
    }

    /// The first valid answer that the model has given since this was last called.
    pub fn take(&self) -> Option<T> {
        lock(&self.value).take()
    }

    /// The tool's name. It has an underscore added if a tool of `inner` has taken the usual one.
    pub fn name(&self) -> String {
        lock(&self.definition).name().to_owned()
    }

    async fn answer(&self, call: &ToolCall, cx: &RunContext) -> ToolResult {
        let definition = lock(&self.definition).clone();
        if let Some(id) = answer_files::first_withheld(call, &definition, self.inner, cx).await {
            let message = format!(
                "The file {} cannot be part of an answer, as the caller may not have it or it is no longer kept. Answer again without it.",
                IdPrefix::short(id)
            );
            return ToolResult::failure(call, CallStatus::InvalidArguments, message.into());
        }
        let Ok(runtime) = self.own_runtime(cx) else {
            return ToolResult::interrupted(call);
        };
        let mut results = runtime
            .gather(std::slice::from_ref(call), &cx.unguarded())
            .await;
        results
            .pop()
            .unwrap_or_else(|| ToolResult::interrupted(call))
    }

    /// A runtime for our tool alone. It has the conversation's store, as an answer may name a file.
    fn own_runtime(&self, cx: &RunContext) -> Result<Runtime, Error> {
        let (slot, is_wrapped) = (self.value.clone(), self.is_wrapped);
        let tool = tool_fn(
            lock(&self.definition).clone(),
            move |arguments: Value, cx| {
                let slot = slot.clone();
                async move {
                    let read = move || {
                        if is_wrapped {
                            parse(&arguments).map(|Wrapped { value }| value)
                        } else {
                            parse(&arguments)
                        }
                    };
                    let value: T = cx.work_on_arguments(read).await?;
                    lock(&slot).get_or_insert(value);
                    Ok::<&str, ToolError>("The answer is taken.")
                }
            },
        );
        let builder = Runtime::builder().tool(tool);
        match cx.catalog().store() {
            Some(store) => builder.assets(store).build(),
            None => builder.build(),
        }
    }
}

#[async_trait]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> ToolRuntime for FinalAnswer<'_, T> {
    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        let mut tools = self.inner.definitions(cx).await?;
        let mut own = lock(&self.definition);
        while tools.iter().any(|tool| tool.name() == own.name()) {
            *own = own.clone().with_name(format!("{}_", own.name()));
        }
        own.checker()?;
        tools.push(own.clone());
        Ok(tools)
    }

    async fn gather(&self, calls: &[ToolCall], cx: &RunContext) -> Vec<ToolResult> {
        let name = self.name();
        let others: Vec<ToolCall> = calls
            .iter()
            .filter(|call| call.name() != name)
            .cloned()
            .collect();
        if others.len() == calls.len() {
            return self.inner.gather(calls, cx).await;
        }
        let mut of_others = if others.is_empty() {
            Vec::new()
        } else {
            self.inner.gather(&others, cx).await
        }
        .into_iter();
        let mut results = Vec::new();
        for call in calls {
            results.push(if call.name() == name {
                self.answer(call, cx).await
            } else {
                of_others
                    .next()
                    .unwrap_or_else(|| ToolResult::interrupted(call))
            });
        }
        results
    }

    async fn forward(
        &self,
        messages: &[Message],
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        self.inner.forward(messages, to, cx).await
    }
}

impl<T> fmt::Debug for FinalAnswer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FinalAnswer").finish_non_exhaustive()
    }
}
