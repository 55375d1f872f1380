//! `call`: one tool, through the real checks.

use std::path::Path;

use super::args::Invocation;
use super::{FAILED, files, terminal};
use crate::assets::Files;
use crate::error::Error;
use crate::run::RunContext;
use crate::runtime::{Destination, SingleCall, ToolRuntime};
use crate::schema::legal_name;
use crate::sync::blocking;
use crate::transcript::{CallStatus, Prompt, ToolCall, ToolResult, Transcript};

pub(super) async fn invoke(
    runtime: &dyn ToolRuntime,
    invocation: &Invocation,
    cx: &RunContext,
) -> Result<(ToolCall, ToolResult), Error> {
    let mut arguments = invocation.arguments().await?;
    let mut attached = Vec::new();
    let mut tools = runtime.definitions(cx).await?.into_iter();
    if let Some(tool) = tools.find(|tool| tool.name() == invocation.name && tool.takes_files()) {
        (arguments, attached) = blocking(move || files::attach(arguments, &tool)).await?;
    }
    let call = ToolCall::new("call_1", &invocation.name, arguments);
    terminal::progress(&format!("calling {call}"));
    let conversation = Transcript::from_iter([Prompt::from_iter(attached)]);
    let single = SingleCall {
        runtime,
        call: &call,
        files: &Files::Conversation(conversation),
        cx,
    };
    let result = if invocation.yes {
        single.run_approved().await?
    } else {
        single.start().await
    };
    if let Some(awaited) = result.awaited_calls().first() {
        return Err(Error::config(format!(
            "a call of `{}` needs approval, so it was not run; give it with --yes",
            awaited.name()
        )));
    }
    // The author at the keyboard is the host, and wants the causes that a model would not get.
    if let Some(error) = result
        .error()
        .filter(|_| matches!(result.status(), CallStatus::Failed | CallStatus::Panicked))
    {
        let source: &dyn std::error::Error = error.source();
        let causes =
            std::iter::successors(Some(source), |cause| cause.source()).map(ToString::to_string);
        for cause in causes.filter(|cause| *cause != error.to_string()) {
            terminal::report(&format!("cause: {}", crate::text::excerpt(&cause, 2000)));
        }
    }
    Ok((call, result))
}

pub(super) async fn call(
    runtime: &dyn ToolRuntime,
    invocation: &Invocation,
    out: Option<&Path>,
    cx: &RunContext,
) -> Result<u8, Error> {
    // Before the call, so that a bad folder does not cost its result.
    if let Some(folder) = out {
        std::fs::create_dir_all(folder).map_err(|error| {
            Error::config(format!("cannot create {}: {error}", folder.display()))
        })?;
    }
    let (call, result) = invoke(runtime, invocation, cx).await?;
    let code = if result.is_error() { FAILED } else { 0 };
    let results = Transcript::from_iter([vec![result]]);
    let text = runtime
        .forward(&results, Destination::Observer, cx)
        .await?
        .response()
        .text();
    if code == FAILED {
        terminal::report(&format!("error: {text}"));
    } else if !text.is_empty() {
        terminal::print(&text)?;
    }

    let Some(folder) = out else { return Ok(code) };
    let for_caller = runtime.forward(&results, Destination::Results, cx).await?;
    let (response, stem) = (for_caller.response(), legal_name(call.name()));
    for file in response.files() {
        terminal::report(&format!("saved {}", file.save_in(folder, &stem)?.display()));
    }
    for dropped in for_caller
        .deliveries()
        .iter()
        .filter(|delivery| delivery.is_dropped())
    {
        terminal::report(&format!("not saved: {dropped}"));
    }
    Ok(code)
}
