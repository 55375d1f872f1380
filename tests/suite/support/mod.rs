pub mod drawn;
pub mod endpoint;
pub mod fake;
pub mod files;
pub mod hooks;
pub mod mcp;
pub mod office;
pub mod pictures;
pub mod process;
pub mod seaweed;
pub mod server;
pub mod stores;
pub mod tools;

use std::borrow::Borrow;
use std::path::PathBuf;

use serde_json::{Value, json};
use tool_sdk::runtime::{Batch, Recipient, Settings};
use tool_sdk::{
    Capabilities, Destination, Forwarded, Message, ModelRequest, Placement, Prompt, Reply,
    RunContext, Runtime, Tool, ToolCall, ToolDefinition, ToolError, ToolResponse, ToolResult,
    ToolRuntime, Transcript, Wire, tool_fn,
};

pub fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .to_owned()
}

pub fn shared(path: &str) -> PathBuf {
    root()
        .join("../shared")
        .join(path)
        .canonicalize()
        .expect("the shared test material is beside the checkout")
}

pub fn definition(name: &str) -> ToolDefinition {
    ToolDefinition::new(name, "A tool for tests.", json!({"type": "object"}))
}

/// A tool that always returns `response`.
pub fn returning(name: &str, response: impl Into<ToolResponse>) -> impl Tool + 'static {
    let response = response.into();
    tool_fn(definition(name), move |_, _| {
        std::future::ready(response.clone())
    })
}

/// `shot(n)` returns picture number `n`.
pub fn camera() -> impl Tool + 'static {
    tool_fn(definition("shot"), |arguments, _| async move {
        pictures::numbered(arguments["n"].as_u64().unwrap() as u32)
    })
}

/// `name(n)` returns what `make` gives for `n`.
pub fn making<R: Into<ToolResponse>>(
    name: &str,
    make: impl Fn(u32) -> R + Send + Sync + 'static,
) -> impl Tool + 'static {
    tool_fn(definition(name), move |arguments, _| {
        std::future::ready(make(arguments["n"].as_u64().unwrap() as u32).into())
    })
}

/// About `bytes` of prose that starts with `Page N begins.` and ends with `Page N ends.`.
pub fn page(n: u32, bytes: usize) -> String {
    format!(
        "Page {n} begins. {}Page {n} ends.",
        "Some plain words follow. ".repeat(bytes / 25)
    )
}

/// An agent that may take any number of turns.
pub fn tireless(model: impl tool_sdk::Model + 'static) -> tool_sdk::AgentBuilder {
    tool_sdk::Agent::builder(model).limits(tool_sdk::Limits::default().with_max_turns(usize::MAX))
}

pub async fn call_text(runtime: &Runtime, name: &str, arguments: &str) -> ToolResult {
    runtime
        .gather(
            &Batch::new([ToolCall::new("c1", name, arguments)]),
            &RunContext::default(),
        )
        .await
        .remove(0)
}

pub async fn call(tool: impl Tool + 'static, arguments: Value) -> ToolResult {
    tool_sdk::testing::call(tool, arguments).await.unwrap()
}

/// Appends a turn of parallel calls with these outcomes.
pub fn push_turn(transcript: &mut Transcript, outcomes: Vec<Result<ToolResponse, ToolError>>) {
    let calls: Vec<_> = (0..outcomes.len())
        .map(|n| ToolCall::new(format!("c{}_{n}", transcript.len()), "snap", "{}"))
        .collect();
    transcript.push(
        calls
            .iter()
            .cloned()
            .fold(Reply::default(), Reply::with_call),
    );
    transcript.push(
        calls
            .iter()
            .zip(outcomes)
            .map(|(call, outcome)| ToolResult::new(call, outcome))
            .collect::<Vec<_>>(),
    );
}

/// A prompt, then one turn for each response.
pub fn conversation<R: Into<ToolResponse>>(responses: impl IntoIterator<Item = R>) -> Transcript {
    let mut transcript = Transcript::from_iter([Prompt::from("Go.")]);
    responses
        .into_iter()
        .for_each(|response| push_turn(&mut transcript, vec![Ok(response.into())]));
    transcript
}

pub fn native() -> Capabilities {
    Capabilities::default().with_placement(Placement::InResult)
}

pub fn stock() -> Runtime {
    Runtime::builder().build().unwrap()
}

pub async fn view(
    runtime: &Runtime,
    messages: &Transcript,
    model: impl Borrow<Capabilities>,
) -> Forwarded {
    runtime
        .forward(
            messages,
            Destination::Model(&Recipient::new("model", model.borrow().clone())),
            &RunContext::default(),
        )
        .await
        .unwrap()
}

pub fn images_in(view: &Forwarded) -> Vec<tool_sdk::Image> {
    ModelRequest::new(view.messages()).images()
}

/// All the text of prompts and results, exactly as it is.
pub fn text_in(messages: &[Message]) -> String {
    let texts = messages.iter().flat_map(|message| match message {
        Message::User(prompt) => vec![
            prompt
                .parts()
                .iter()
                .cloned()
                .collect::<ToolResponse>()
                .text(),
        ],
        Message::Results(results) => results
            .iter()
            .map(|result| result.response().text())
            .collect(),
        _ => Vec::new(),
    });
    texts.collect::<Vec<_>>().join("\n")
}

pub fn results_in(messages: &[Message]) -> Vec<ToolResult> {
    messages
        .iter()
        .flat_map(|message| {
            if let Message::Results(results) = message {
                results.clone()
            } else {
                Vec::new()
            }
        })
        .collect()
}

pub fn encode(wire: &Wire, request: &ModelRequest) -> Value {
    serde_json::from_slice(&wire.encode(request).unwrap().to_vec()).unwrap()
}

/// The body that `wire` would send next for `messages`.
pub async fn body_for(wire: &Wire, messages: &[Message]) -> Value {
    let view = view(
        &stock(),
        &messages.iter().cloned().collect(),
        wire.capabilities(),
    )
    .await;
    encode(
        wire,
        &ModelRequest::new(view.messages()).with_tools(vec![definition("snap")]),
    )
}

#[track_caller]
pub fn assert_has(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(
        text.contains(wanted),
        "expected {wanted:?} in:\n{}",
        text.chars().take(3000).collect::<String>()
    );
}

#[track_caller]
pub fn assert_lacks(text: impl ToString, unwanted: &str) {
    let text = text.to_string();
    assert!(
        !text.contains(unwanted),
        "did not expect {unwanted:?} in:\n{}",
        text.chars().take(3000).collect::<String>()
    );
}

/// Waits for something that another task or process is about to do.
pub async fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if is_so() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("still waiting for {what}");
}

/// Shows the model only the first prompt and the last two messages.
pub struct Forgetful(pub Runtime);

#[tool_sdk::async_trait]
impl ToolRuntime for Forgetful {
    fn settings(&self) -> &Settings {
        self.0.settings()
    }

    async fn definitions(&self, cx: &RunContext) -> Result<Vec<ToolDefinition>, tool_sdk::Error> {
        self.0.definitions(cx).await
    }

    async fn gather(&self, calls: &Batch, cx: &RunContext) -> Vec<ToolResult> {
        self.0.gather(calls, cx).await
    }

    async fn forward(
        &self,
        messages: &Transcript,
        to: Destination<'_>,
        cx: &RunContext,
    ) -> Result<Forwarded, tool_sdk::Error> {
        let mut view = self.0.forward(messages, to, cx).await?;
        let forgotten = view.messages().len().saturating_sub(2);
        if forgotten > 1 {
            view.messages_mut().drain(1..forgotten);
        }
        Ok(view)
    }
}

/// Each call is answered in the very next message, in order.
#[track_caller]
pub fn assert_paired(messages: &[Message]) {
    for (index, message) in messages.iter().enumerate() {
        if let Message::Assistant(reply) = message {
            let answered = results_in(&messages[index + 1..messages.len().min(index + 2)]);
            assert!(
                answered
                    .iter()
                    .map(|result| result.call_id())
                    .eq(reply.calls().iter().map(ToolCall::id))
            );
        }
    }
}

/// Turns a hang into a failure. The time is no measure of speed.
pub async fn finishes<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(std::time::Duration::from_secs(60), work)
        .await
        .expect("it hangs")
}

/// A reply that calls each of these tools, with its name as the id.
pub fn batch(tools: &[&str]) -> Reply {
    let calls = tools.iter().map(|tool| ToolCall::new(*tool, *tool, "{}"));
    calls.fold(Reply::default(), Reply::with_call)
}

pub fn decode_in_pieces<'a>(
    wire: &Wire,
    request: &ModelRequest,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Reply, tool_sdk::Error> {
    let mut decoder = wire.decode_stream(request);
    pieces
        .into_iter()
        .try_for_each(|piece| decoder.push(piece))?;
    decoder.finish()
}

/// The digits of its id that a model is shown.
pub fn short(data: &tool_sdk::Blob) -> String {
    data.id().to_string()[..8].to_owned()
}

/// The same text without the labels of its pictures.
pub fn unlabelled(text: &str) -> String {
    let is_label = |line: &&str| line.starts_with("[Image ") && line.get(15..16) == Some(":");
    text.split('\n')
        .filter(|line| !is_label(line))
        .collect::<Vec<_>>()
        .join("\n")
}
