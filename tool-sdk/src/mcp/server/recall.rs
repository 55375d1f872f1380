//! Adds `recall` to the tools that a server offers.

use std::sync::Arc;

use async_trait::async_trait;

use crate::error::Error;
use crate::run::{Batch, RunContext, Settings};
use crate::runtime::{Destination, Forwarded, RECALL, Recall, ToolRuntime};
use crate::schema::ToolDefinition;
use crate::tool::{Adjusted, Tool};
use crate::transcript::{ToolResult, Transcript};

/// The second is for a server whose author has a `recall` of their own.
const NAMES: [&str; 2] = [RECALL, "recall_file"];

/// Where the client's `recall` comes from.
#[derive(Clone, Copy)]
pub(super) enum ServedRecall {
    None,
    OfRuntime,
    /// The server adds one with this name.
    Added(&'static str),
}

impl ServedRecall {
    /// For a runtime with these `settings` and `tools`. `is_reduced` says whether results are made for a model.
    pub(super) fn choose(settings: &Settings, tools: &[ToolDefinition], is_reduced: bool) -> Self {
        let is_free = |name: &&str| tools.iter().all(|tool| tool.name() != *name);
        match settings.recall {
            // A wrapping runtime may have taken it out.
            Some(true) if !is_free(&RECALL) => Self::OfRuntime,
            None if is_reduced => NAMES
                .into_iter()
                .find(is_free)
                .map_or(Self::None, Self::Added),
            _ => Self::None,
        }
    }

    pub(super) fn name(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::OfRuntime => Some(RECALL),
            Self::Added(name) => Some(name),
        }
    }
}

pub(super) fn tool(name: &'static str) -> Arc<dyn Tool> {
    // A server has no conversation, so it knows of no link that a tool could be asked for.
    let recall = Recall::new(|_, _| None);
    Arc::new(Adjusted::new(recall, move |definition| {
        definition.with_name(name)
    }))
}

/// A runtime whose one tool is `recall`, under the hooks and the limits of another.
pub(super) struct RecallRuntime<'a> {
    pub tool: Arc<dyn Tool>,
    pub host: &'a dyn ToolRuntime,
}

#[async_trait]
impl ToolRuntime for RecallRuntime<'_> {
    fn settings(&self) -> &Settings {
        self.host.settings()
    }

    async fn definitions(&self, _: &RunContext) -> Result<Vec<ToolDefinition>, Error> {
        Ok(vec![self.tool.definition()])
    }

    async fn gather(&self, batch: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        let mut results = Vec::new();
        for call in batch.calls() {
            results.push(call.run(self.tool.clone(), self.settings(), cx).await);
        }
        results
    }

    async fn forward(
        &self,
        transcript: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, Error> {
        self.host.forward(transcript, to, cx).await
    }
}
