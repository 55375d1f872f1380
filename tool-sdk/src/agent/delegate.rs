//! An agent as a tool: for another agent, or for an MCP client.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Agent, Run, Task};
use crate::content::{Audience, File, Image, Kind, Outcome, Part, ToolError, ToolResponse};
use crate::error::{Error, ErrorKind};
use crate::run::{BatchCall, Limits};
use crate::runtime::{Delivery, Runtime};
use crate::schema::{FileKind, ToolDefinition, legal_name};
use crate::text::excerpt;
use crate::tool::{Tool, ToolContext, tool_fn};
use crate::transcript::{Prompt, Resume, Resumption, StopReason, Transcript};

#[async_trait]
impl Tool for Agent {
    fn definition(&self) -> ToolDefinition {
        self.describe(&legal_name(self.name()), None)
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let arguments = cx.checked(self.definition(), arguments).await?;
        self.answer(arguments, cx, Audience::Model).await
    }
}

impl Agent {
    /// `asker` is who reads the answer, and so is told what is missing from it.
    async fn answer(
        &self,
        arguments: Value,
        cx: &ToolContext,
        asker: Audience,
    ) -> Result<ToolResponse, ToolError> {
        let mut hand_up = HandUp {
            transcript: Transcript::default(),
            cx,
        };
        // A tool pauses only in its first call of an agent, so any later one is new.
        let is_first = cx.record().count_agent_call() == 1;
        let resumption = cx
            .in_batch()
            .and_then(BatchCall::resumption)
            .filter(|_| is_first);
        let task = match resumption {
            Some(Resumption {
                paused,
                how: Resume::PassDown(decisions),
            }) => {
                hand_up.transcript = paused.delegated().cloned().unwrap_or_default();
                let mut task = Task::resume(&mut hand_up.transcript);
                for (id, decision) in decisions {
                    task = task.with_decision(id, decision.clone());
                }
                task
            }
            _ => {
                let prompt = cx.work_on_arguments(move || prompt_of(&arguments)).await?;
                Task::new(prompt).with_transcript(&mut hand_up.transcript)
            }
        };
        let outcome = Box::pin(self.run(task.with_context(&cx.child_run()))).await;
        // Pending calls would make this failure look like a pause, and hide its cause.
        let can_go_on = |kind: ErrorKind| matches!(kind, ErrorKind::Paused | ErrorKind::Cancelled);
        if outcome
            .as_ref()
            .is_err_and(|failed| !can_go_on(failed.kind()))
        {
            hand_up.transcript.abandon_pending();
        }
        let run = outcome.as_ref().unwrap_or_else(|failed| failed.run());
        let mut response = run.response().clone();
        let limits = &self.0.settings.limits;
        let missing = left_behind(run, limits).map(|note| Part::new(note, asker));
        let kept_back = keep_from_the_model(&mut response, limits.max_result_files())
            .map(|note| Part::new(note, Audience::Model));
        response
            .parts_mut()
            .extend(missing.into_iter().chain(kept_back));
        match outcome {
            Ok(run) => {
                response.parts_mut().extend(shortfall(&run).map(Part::from));
                Ok(response)
            }
            Err(failed) => Err(self.failure(failed.into()).with_response(response)),
        }
    }

    /// Whoever asked is told the kind of error. Only our own words about the run go with it.
    fn failure(&self, error: Error) -> ToolError {
        use ErrorKind::{Cancelled, DepthLimit, Paused, TokenLimit, Tool, TurnLimit};
        if matches!(
            error.kind(),
            Cancelled | DepthLimit | Paused | TokenLimit | Tool | TurnLimit
        ) && !error.is_final()
        {
            return error.into();
        }
        tracing::warn!(agent = self.name(), %error, "an agent that serves as a tool has failed");
        let told = format!(
            "The agent `{}` failed, as {}.",
            self.name(),
            error.kind().in_words()
        );
        ToolError::from(error).masked(told)
    }
}

/// Whoever gets the answer cannot see the run's stop reason.
fn shortfall(run: &Run) -> Option<&'static str> {
    match run.stop_reason()? {
        StopReason::Length => {
            Some("[This answer is cut off: the agent's model reached its limit on tokens.]")
        }
        _ if run.text().trim().is_empty() => Some("[The agent ended without an answer in words.]"),
        StopReason::Other => Some(
            "[This answer may be incomplete: the agent's model stopped for an unusual reason.]",
        ),
        _ => None,
    }
}

fn prompt_of(arguments: &Value) -> Result<Prompt, ToolError> {
    let mut prompt = Prompt::from(
        arguments["message"]
            .as_str()
            .ok_or("`message` is missing")?,
    );
    let listed = |name: &str| arguments[name].as_array().into_iter().flatten();
    for image in listed("images") {
        prompt = prompt.with(Image::from_base64(
            image["data"].as_str().unwrap_or_default(),
        )?);
    }
    for url in listed("attachments").filter_map(Value::as_str) {
        prompt = prompt.with(File::from_base64(url)?);
    }
    Ok(prompt)
}

/// Gives the delegate's conversation to the call's result, also if the call is dropped.
struct HandUp<'a> {
    transcript: Transcript,
    cx: &'a ToolContext,
}

impl Drop for HandUp<'_> {
    fn drop(&mut self) {
        // A paused agent will look at its media again.
        if !self.transcript.is_paused() {
            self.transcript.drop_forms();
        }
        self.cx.record().delegated = Some(std::mem::take(&mut self.transcript));
    }
}

/// Leaves all but the newest `most` text resources and links to the caller alone, and says so.
fn keep_from_the_model(response: &mut ToolResponse, most: usize) -> Option<String> {
    let is_attachment = |part: &&mut Part| {
        part.audience() == Audience::Both && !part.is_media() && part.text().is_none()
    };
    let mut count = 0;
    for part in response
        .parts_mut()
        .iter_mut()
        .rev()
        .filter(is_attachment)
        .skip(most)
    {
        *part = Part::new(part.content().clone(), Audience::Caller);
        count += 1;
    }
    (count > 0).then(|| format!("[This agent's {count} older attachments go to the user only.]"))
}

/// Tells whoever asked of the images that it might expect and does not get. Withheld ones are not its business.
fn left_behind(run: &Run, limits: &Limits) -> Option<String> {
    let is_expected = |delivery: &&Delivery| match delivery.kind() {
        Some(Kind::Image) => limits.max_result_images() > 0,
        _ => limits.max_result_files() > 0,
    };
    let lost: Vec<&Delivery> = run
        .caller_deliveries()
        .iter()
        .filter(is_expected)
        .filter(|delivery| matches!(delivery.outcome(), Outcome::Evicted | Outcome::Unreadable))
        .collect();
    let reasons: BTreeSet<&str> = lost.iter().map(|delivery| delivery.reason()).collect();
    let reasons = excerpt(&Vec::from_iter(reasons).join("; "), 500);
    let are_images = lost
        .iter()
        .all(|delivery| delivery.kind() == Some(Kind::Image));
    let noun = if are_images { "images" } else { "files" };
    (!lost.is_empty()).then(|| {
        format!(
            "[Of this agent's {noun}, {} did not come with its answer: {reasons}.]",
            lost.len()
        )
    })
}

impl Agent {
    /// A runtime whose one tool, `send_message`, runs this agent on a message and optional files.
    /// It is what an MCP server needs to serve the agent.
    pub fn to_runtime(&self) -> Result<Runtime, Error> {
        let images = json!({
            "type": "array",
            "description": "Images for the agent to look at.",
            "items": {
                "type": "object",
                "properties": {"data": FileKind::Image.schema(), "mimeType": {"type": "string"}},
                "required": ["data"],
            },
        });
        let agent = self.clone();
        let send_message = tool_fn(
            self.describe("send_message", Some(images)),
            move |arguments, cx| {
                let agent = agent.clone();
                async move { agent.answer(arguments, &cx, Audience::Both).await }
            },
        );
        Runtime::builder()
            .tool(send_message)
            .limits(self.0.settings.limits.clone())
            .store_of(&self.0.settings)
            .build()
    }

    fn describe(&self, name: &str, images: Option<Value>) -> ToolDefinition {
        let mut parameters = json!({
            "type": "object",
            "properties": {"message": {"type": "string", "description": "The request, with all that the agent needs to know: it sees nothing else."}},
            "required": ["message"],
            "additionalProperties": false,
        });
        if self.0.takes_attachments {
            parameters["properties"]["attachments"] = json!({"type": "array", "description": "Files for the agent to see.", "items": FileKind::Any.schema()});
        }
        if let Some(images) = images {
            parameters["properties"]["images"] = images;
        }
        let description = self
            .0
            .description
            .clone()
            .unwrap_or_else(|| format!("Asks the agent `{}`.", self.name()));
        // The agent's own limits bound it.
        ToolDefinition::new(name, description, parameters)
            .with_timeout(Duration::MAX)
            .presumed_to_write(self.0.may_write)
    }
}
