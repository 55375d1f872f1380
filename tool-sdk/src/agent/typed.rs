//! Runs that end in a value.

use std::ops::Deref;
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::turns::{self, Goal};
use super::{Agent, Run, RunError, RunStream, Task};
use crate::error::{Error, ErrorKind};
use crate::run::Watcher;
use crate::runtime::{FinalAnswer, ToolRuntime};
use crate::sync::lock;
use crate::transcript::ToolCall;

/// A run that has ended in a value. It is also a [`Run`], with the images and the transcript.
#[derive(Clone, Debug)]
pub struct TypedRun<T> {
    value: T,
    run: Run,
}

impl<T> TypedRun<T> {
    /// The model's answer.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The model's answer, without the run.
    pub fn into_value(self) -> T {
        self.value
    }
}

impl<T> Deref for TypedRun<T> {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

struct WantedValue<'a, T> {
    runtime: FinalAnswer<'a, T>,
    value: Mutex<Option<T>>,
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Goal for WantedValue<'_, T> {
    fn runtime(&self) -> &dyn ToolRuntime {
        &self.runtime
    }

    fn tool_name(&self) -> String {
        self.runtime.name()
    }

    fn reminder(&self) -> String {
        self.runtime.reminder()
    }

    fn call_in(&self, text: &str) -> Option<ToolCall> {
        self.runtime.call_in(text)
    }

    fn is_reached(&self) -> bool {
        let mut value = lock(&self.value);
        *value = value.take().or_else(|| self.runtime.take());
        value.is_some()
    }
}

impl Agent {
    /// Runs until the model has given a valid `T`, which may be any type that a tool could take.
    ///
    /// The model gives it through the tool [`final_answer`](FinalAnswer), and is told of any mistake
    /// as for other tools. A reply that is nothing but a valid `T` in JSON counts too.
    ///
    /// The type may hold an `Image`, a `Document`, an `Audio` or an `AssetId`, which the model names by its id. If that file is not of
    /// this conversation, or the caller may not have it, the model is told to answer without it.
    /// [`stream_as`](Self::stream_as) is the streamed form.
    ///
    /// ```
    /// # #[cfg(feature = "testing")] #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
    /// use tool_sdk::{Agent, serde_json::json, testing::ScriptedModel, tool_type};
    ///
    /// #[tool_type]
    /// struct Invoice {
    ///     total: f64,
    /// }
    ///
    /// let agent = Agent::builder(ScriptedModel::new().call("final_answer", json!({"total": "12.5"}))).build()?;
    /// assert_eq!(agent.run_as::<Invoice>("Read invoice 7.").await?.into_value().total, 12.5);
    /// # Ok(()) }
    /// # #[cfg(not(feature = "testing"))] fn main() {}
    /// ```
    ///
    /// # Errors
    ///
    /// It fails as [`run`](Self::run) does. If the model declines, it fails with [`ErrorKind::Refusal`] and the model's reason. A model that
    /// answers in words is asked again twice, and then the run fails with [`ErrorKind::InvalidReply`].
    pub async fn run_as<'a, T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        task: impl Into<Task<'a>>,
    ) -> Result<TypedRun<T>, RunError> {
        let (run, value) = self.drive_as(task.into(), None).await?;
        Ok(TypedRun { value, run })
    }

    /// Streams what [`run_as`](Self::run_as) runs. After the last event, [`RunStream::into_value`] gives the value.
    pub fn stream_as<'a, T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        task: impl Into<Task<'a>>,
    ) -> RunStream<'a, T> {
        let (agent, task) = (self.clone(), task.into());
        RunStream::new(|watcher| async move { agent.drive_as(task, Some(watcher)).await })
    }

    async fn drive_as<T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        task: Task<'_>,
        watcher: Option<Watcher>,
    ) -> Result<(Run, T), RunError> {
        let wanted = WantedValue {
            runtime: FinalAnswer::new(&*self.0.runtime),
            value: Mutex::new(None),
        };
        let run = turns::drive(&self.0, task, watcher, Some(&wanted)).await?;
        match lock(&wanted.value).take() {
            Some(value) => Ok((run, value)),
            None => Err(RunError {
                error: Error::new(ErrorKind::Other, "the run ended without its answer"),
                run,
            }),
        }
    }
}
