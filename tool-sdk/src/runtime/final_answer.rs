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
use serde_json::{Value, json};

use super::answer_files;
use super::forward::Forwarded;
use super::tool_runtime::{Destination, ToolRuntime};
use crate::content::ToolError;
use crate::error::Error;
use crate::private::{parameters_of, parse};
use crate::run::{Batch, BatchCall, RunContext, Settings};
use crate::schema::ToolDefinition;
use crate::sync::lock;
use crate::tool::{Tool, tool_fn};
use crate::transcript::{CallStatus, ToolCall, ToolResult, Transcript};

const ANSWER: &str = "Gives your final answer, and ends the task. Call it once, after all other work. An answer in words is not read.";
const DECLINE: &str = "Ends the task without an answer. Call it if you cannot give a true one, as when what you need is missing or unreadable. Never make an answer up.";

/// Parameters have to be an object, and an answer need not be one.
#[derive(Deserialize, JsonSchema)]
struct Wrapped<T> {
    value: T,
}

/// The model's reason for giving no answer.
#[derive(Debug)]
pub(crate) struct Declined(String);

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the model could not give an answer: {}", self.0)
    }
}

impl std::error::Error for Declined {}

#[derive(Clone)]
struct Tools {
    answer: ToolDefinition,
    decline: ToolDefinition,
}

impl Tools {
    fn has(&self, call: &ToolCall) -> bool {
        call.name() == self.answer.name() || call.name() == self.decline.name()
    }
}

/// A runtime with two more tools. The parameters of `final_answer` are the fields of `T`, and any
/// other type than a struct is its one parameter, `value`. With `cannot_answer` the model declines:
/// the result of that call is a [fatal](ToolError::fatal) error with the model's reason.
///
/// `Agent::run_as` is built on it. In a loop of your own, use it in the place of the runtime, and
/// stop once [`take`](Self::take) gives a value. The runtime's hooks and limits apply to both tools,
/// and no tool filter hides them. An answer that names a file is taken only if the caller may have that file.
pub struct FinalAnswer<'a, T> {
    inner: &'a dyn ToolRuntime,
    tools: Mutex<Tools>,
    is_wrapped: bool,
    value: Mutex<Option<T>>,
}

impl<'a, T: DeserializeOwned + JsonSchema + Send + 'static> FinalAnswer<'a, T> {
    /// Adds the tools to those of `inner`.
    pub fn new(inner: &'a dyn ToolRuntime) -> Self {
        let own = parameters_of::<T>();
        let is_wrapped = !own["properties"].is_object();
        let parameters = if is_wrapped {
            parameters_of::<Wrapped<T>>()
        } else {
            own
        };
        let answer = ToolDefinition::of_function("final_answer", ANSWER.to_owned(), parameters);
        let reason = json!({"type": "object", "properties": {"reason": {"type": "string"}}, "required": ["reason"]});
        let decline = ToolDefinition::of_function("cannot_answer", DECLINE.to_owned(), reason);
        Self {
            inner,
            tools: Mutex::new(Tools {
                answer: answer.with_read_only(true),
                decline: decline.with_read_only(true),
            }),
            is_wrapped,
            value: Mutex::default(),
        }
    }

    /// The first valid answer that the model has given since this was last called.
    pub fn take(&self) -> Option<T> {
        lock(&self.value).take()
    }

    /// The name of the tool for the answer. It has an underscore added if a tool of `inner` has taken the usual one.
    pub fn name(&self) -> String {
        lock(&self.tools).answer.name().to_owned()
    }

    /// What a model is told that has answered in words.
    #[cfg(feature = "agent")]
    pub(crate) fn reminder(&self) -> String {
        let Tools { answer, decline } = &*lock(&self.tools);
        format!(
            "Give your answer by calling `{}`, or call `{}` if you have no true one. An answer in words is not read.",
            answer.name(),
            decline.name()
        )
    }

    /// The call that `text` stands for, if all of it is a valid answer in JSON.
    #[cfg(feature = "agent")]
    pub(crate) fn call_in(&self, text: &str) -> Option<ToolCall> {
        let json = crate::literals::unfenced(text.trim());
        serde_json::from_str::<serde::de::IgnoredAny>(json).ok()?;
        let wrapped = self.is_wrapped.then(|| format!(r#"{{"value":{json}}}"#));
        let bare = json.starts_with('{').then(|| json.to_owned());
        let tool = lock(&self.tools).answer.clone();
        let arguments = wrapped
            .into_iter()
            .chain(bare)
            .find(|arguments| tool.check(arguments).is_ok())?;
        Some(ToolCall::new("answer_in_text", tool.name(), arguments))
    }

    async fn answer(&self, asked: &BatchCall, cx: &RunContext) -> ToolResult {
        let (tools, call, settings) = (
            lock(&self.tools).clone(),
            asked.call(),
            self.inner.settings(),
        );
        if call.name() != tools.answer.name() {
            return asked
                .run(Arc::new(declining(tools.decline)), settings, cx)
                .await;
        }
        if let Some(id) = answer_files::first_withheld(asked, &tools.answer, self.inner, cx).await {
            let message = format!(
                "The file {} cannot be part of an answer, as this conversation does not have it or the caller may not. Answer again without it.",
                id.short()
            );
            return ToolResult::failure(call, CallStatus::InvalidArguments, message.into());
        }
        let given = Arc::default();
        let result = asked
            .run(Arc::new(self.answering(tools.answer, &given)), settings, cx)
            .await;
        if !result.is_error() && !result.is_unreviewed() {
            let mut value = lock(&self.value);
            *value = value.take().or(lock(&given).take());
        }
        result
    }

    /// The tool that leaves the answer in `given`.
    fn answering(
        &self,
        definition: ToolDefinition,
        given: &Arc<Mutex<Option<T>>>,
    ) -> impl Tool + 'static {
        let (given, is_wrapped) = (given.clone(), self.is_wrapped);
        tool_fn(definition, move |arguments: Value, cx| {
            let given = given.clone();
            async move {
                let read = move || {
                    if is_wrapped {
                        parse(&arguments).map(|Wrapped { value }| value)
                    } else {
                        parse(&arguments)
                    }
                };
                let value: T = cx.work_on_arguments(read).await?;
                *lock(&given) = Some(value);
                Ok::<&str, ToolError>("The answer is taken.")
            }
        })
    }
}

fn declining(definition: ToolDefinition) -> impl Tool + 'static {
    tool_fn(definition, |arguments: Value, _| async move {
        let reason = arguments["reason"].as_str().unwrap_or_default();
        Err::<(), ToolError>(ToolError::from(Declined(reason.to_owned())).fatal())
    })
}

#[async_trait]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> ToolRuntime for FinalAnswer<'_, T> {
    fn settings(&self) -> &Settings {
        self.inner.settings()
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        let mut all = self.inner.definitions(cx).await?;
        let Tools { answer, decline } = &mut *lock(&self.tools);
        for own in [answer, decline] {
            while all.iter().any(|tool| tool.name() == own.name()) {
                *own = own.clone().with_name(format!("{}_", own.name()));
            }
            own.checker()?;
            all.push(own.clone());
        }
        Ok(all)
    }

    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        let (tools, calls) = (lock(&self.tools).clone(), batch.calls());
        let others: Batch = calls
            .iter()
            .filter(|asked| !tools.has(asked.call()))
            .cloned()
            .collect();
        let mut of_others = if others.is_empty() {
            Vec::new()
        } else {
            self.inner.gather(&others, cx).await
        }
        .into_iter();
        let mut results = Vec::new();
        for asked in calls {
            let call = asked.call();
            results.push(if tools.has(call) {
                self.answer(asked, cx).await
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
        transcript: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        self.inner.forward(transcript, to, cx).await
    }
}

impl<T> fmt::Debug for FinalAnswer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FinalAnswer").finish_non_exhaustive()
    }
}
