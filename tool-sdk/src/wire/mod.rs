//! Each API's bytes, both ways, with no I/O. A new API is one file in `format/` and one row in `route.rs`.

mod assembly;
mod binding;
mod body;
mod decoder;
mod dialect;
mod failure;
mod format;
mod json;
mod models;
mod optional;
mod route;
mod think_tags;

use std::borrow::Cow;
use std::fmt;

use serde_json::{Map, Value};

use crate::content::{Audience, Blob};
use crate::error::Error;
use crate::model::{Capabilities, ModelRequest};
use crate::schema::ToolDefinition;
use crate::text::without_bom;
use crate::transcript::{self, Message, Reply, ToolResult};
use assembly::Assembly;
use body::Writer;
use decoder::Framing;
use failure::Refuser;
use models::Habits;

pub use body::WireRequest;
pub use decoder::StreamDecoder;

pub(crate) use route::{Host, telemetry_names};

const LEAST_OUTPUT_OF_ANY_MODEL: u32 = 4096;
/// Anthropic's SDK reckons ten minutes for a reply of this length, and refuses to wait for a longer one in silence.
#[cfg(feature = "providers")]
const MOST_TOKENS_IN_SILENCE: u32 = 21_333;

/// All that differs between APIs.
struct Api {
    /// What the table of models calls it.
    name: &'static str,
    headers: &'static [(&'static str, &'static str)],
    path: fn(&Wire, is_streamed: bool) -> String,
    /// The top-level fields besides the tools and the conversation.
    settings: fn(&Wire, &ModelRequest) -> Value,
    tools: fn(&Wire, &[ToolDefinition]) -> Result<Vec<Value>, Error>,
    conversation_key: &'static str,
    conversation: fn(&Wire, &ModelRequest, &mut Writer),
    framing: Framing,
    reply: fn(&Value, &mut Assembly<'_>) -> Result<(), Error>,
    event: fn(&Value, &mut Assembly<'_>) -> Result<(), Error>,
}

/// One model's wire format: turns a [`ModelRequest`] into bytes, and bytes into a [`Reply`].
///
/// It does no I/O, so it works with any HTTP client and any loop.
///
/// ```
/// use tool_sdk::{ModelRequest, Prompt, Wire};
///
/// let wire = Wire::new("anthropic/claude-sonnet-5-6")?.with_max_tokens(500);
/// let request = ModelRequest::new(&[Prompt::from("Hello?").into()]);
/// let outgoing = wire.encode(&request)?;
/// assert_eq!(outgoing.path(), "/v1/messages");
///
/// let answer = br#"{"content": [{"type": "text", "text": "Hello."}], "stop_reason": "end_turn"}"#;
/// assert_eq!(wire.decode(&request, 200, answer)?.text(), "Hello.");
/// # Ok::<(), tool_sdk::Error>(())
/// ```
///
#[doc = include_str!("../reference/Wire.md")]
#[derive(Clone)]
pub struct Wire {
    api: &'static Api,
    host: Host,
    name: String,
    capabilities: Capabilities,
    habits: Habits,
    max_tokens: Option<u32>,
    tool_choice: ToolChoice,
    reasoning_effort: Option<String>,
    strictness: Strictness,
    extra_fields: Map<String, Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Off,
    WherePossible,
    Always,
}

/// Whether the model has to call a tool.
///
/// Forcing applies only to the turn that answers a prompt; otherwise a run could never end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must not call any.
    None,
    /// It must call one. The newest Claude models refuse this.
    Required,
    /// It must call the one with this name. The newest Claude models refuse this.
    Tool(String),
}

impl Wire {
    /// The format for `anthropic/NAME`, `openai/NAME` (Responses), `openai-chat/NAME` (Chat
    /// Completions and compatible servers), `gemini/NAME` or `ollama/NAME`. On a cloud, it is
    /// `azure/NAME` (Responses), `azure-chat/NAME`, `bedrock/NAME` (Claude) or `vertex/NAME` (Gemini or Claude).
    ///
    /// A `NAME` that we don't know gets its API's safe limits, with vision assumed.
    pub fn new(name: &str) -> Result<Self, Error> {
        let name = name.trim();
        let (host, api) = route::of(name)?;
        let (capabilities, habits) = models::facts(host, api.name, model_in(name))?;
        Ok(Self {
            api,
            host,
            name: name.to_owned(),
            capabilities,
            habits,
            max_tokens: None,
            tool_choice: ToolChoice::Auto,
            reasoning_effort: None,
            strictness: Strictness::Off,
            extra_fields: Map::new(),
        })
    }

    /// The name, with its API.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the model can take, for [`Destination::Model`](crate::Destination::Model).
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    /// Corrects the capabilities for an endpoint: `|known| known.with_vision(false)`.
    #[must_use]
    pub fn map_capabilities(self, correct: impl FnOnce(Capabilities) -> Capabilities) -> Self {
        Self {
            capabilities: correct(self.capabilities),
            ..self
        }
    }

    /// Limits the tokens of each reply. Anthropic needs a limit. By default it gets 16,384, or 64,000
    /// for a streamed request or the highest efforts where the model is known to write that much.
    #[must_use]
    pub fn with_max_tokens(self, tokens: u32) -> Self {
        Self {
            max_tokens: Some(tokens),
            ..self
        }
    }

    /// Sets whether the model has to call a tool.
    #[must_use]
    pub fn with_tool_choice(self, tool_choice: ToolChoice) -> Self {
        Self {
            tool_choice,
            ..self
        }
    }

    /// Sets how hard the model thinks: `low`, `medium`, `high`, or another level that its provider knows.
    ///
    /// A model that we know gets the nearest level that it takes. It also asks for the reasoning to be shown.
    #[must_use]
    pub fn with_reasoning_effort(self, effort: impl Into<String>) -> Self {
        Self {
            reasoning_effort: Some(effort.into()),
            ..self
        }
    }

    /// Has the provider constrain arguments to their schema. What it cannot express moves into the
    /// description, and the runtime still enforces it.
    #[must_use]
    pub fn with_strict_tools(self, is_strict: bool) -> Self {
        let strictness = if is_strict {
            Strictness::Always
        } else {
            Strictness::Off
        };
        Self { strictness, ..self }
    }

    /// The same as [`with_strict_tools`](Self::with_strict_tools), but a tool that cannot be strict
    /// goes as an ordinary one and is no error. It suits tools that you did not write.
    #[must_use]
    pub fn with_strict_tools_where_possible(self) -> Self {
        Self {
            strictness: Strictness::WherePossible,
            ..self
        }
    }

    /// Adds a top-level field to each request. An object is merged into ours, and null removes one
    /// of our settings.
    #[must_use]
    pub fn with_extra_field(mut self, name: impl Into<String>, value: Value) -> Self {
        self.extra_fields.insert(name.into(), value);
        self
    }

    /// Says why these tools cannot be sent, as when one cannot be strict.
    pub fn check_tools(&self, tools: &[ToolDefinition]) -> Result<(), Error> {
        (self.api.tools)(self, tools).map(drop)
    }

    /// Spells out a request. Its images are shared, not copied.
    pub fn encode(&self, request: &ModelRequest) -> Result<WireRequest, Error> {
        check_forwarded(request.messages())?;
        let key = self.api.conversation_key;
        let mut settings = (self.api.settings)(self, request);
        for (name, extra) in &self.extra_fields {
            // A provider's own tools answer in blocks that we would not send back.
            if name == key || name == "tools" {
                return Err(Error::config(format!(
                    "the extra field `{name}` would replace the conversation or its tools; remove it"
                )));
            }
            overlay(&mut settings[name], extra);
        }
        if !request.tools().is_empty() {
            settings["tools"] = (self.api.tools)(self, request.tools())?.into();
        } else if self.needs_stand_in(request) {
            settings["tools"] = (self.api.tools)(self, &[stand_in()])?.into();
        }

        let mut out = Writer::default();
        out.raw("{");
        for (name, value) in settings
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            out.next().string(name).raw(":").ordered(value);
        }
        out.next().string(key).raw(":[");
        (self.api.conversation)(self, request, &mut out);
        out.raw("]}");
        Ok(out.finish(
            (self.api.path)(self, request.is_streamed()),
            self.api.headers,
        ))
    }

    /// Reads the whole answer to `request`. An error status or body becomes an [`Error`] with its kind.
    pub fn decode(&self, request: &ModelRequest, status: u16, body: &[u8]) -> Result<Reply, Error> {
        let body = without_bom(body);
        match json::parse(body) {
            Ok(value) if (200..300).contains(&status) && value["error"].is_null() => {
                let mut assembly = Assembly::new(self, request);
                (self.api.reply)(&value, &mut assembly)?;
                Ok(assembly.finish())
            }
            Ok(value) => {
                let mut assembly = Assembly::new(self, request);
                if assembly.take_failed_call(&value) {
                    return Ok(assembly.finish());
                }
                Err(self.refuser(request).read_json(Some(status), &value))
            }
            Err(error) => Err(self
                .refuser(request)
                .read_text(status, body, error.is_eof())),
        }
    }

    fn refuser<'a>(&'a self, request: &'a ModelRequest) -> Refuser<'a> {
        Refuser {
            model: &self.name,
            request,
        }
    }

    /// Starts reading the streamed answer to `request`, once its status has shown success.
    pub fn decode_stream<'a>(&'a self, request: &'a ModelRequest) -> StreamDecoder<'a> {
        StreamDecoder::new(Assembly::new(self, request))
    }

    pub(crate) fn model(&self) -> &str {
        model_in(&self.name)
    }

    /// The limit to send for the reply: the host's, or what a run's `max_total_tokens` leaves if that is less.
    fn max_tokens_for(&self, request: &ModelRequest) -> Option<u32> {
        // An endpoint refuses a limit that is higher than its model's own.
        let highest = self
            .max_tokens
            .or(self.habits.max_output_tokens)
            .unwrap_or(LEAST_OUTPUT_OF_ANY_MODEL);
        let left = request
            .max_reply_tokens()
            .and_then(|left| u32::try_from(left).ok());
        left.filter(|left| *left < highest).or(self.max_tokens)
    }

    /// `strict` for a tool that is to be strict and can be, and otherwise what `loose` gives. The flag says which.
    fn strict_or<T>(
        &self,
        strict: impl FnOnce() -> Result<T, Error>,
        loose: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(T, bool), Error> {
        match (self.strictness != Strictness::Off).then(strict) {
            Some(Ok(declared)) => Ok((declared, true)),
            Some(Err(error)) if self.strictness == Strictness::Always => Err(error),
            Some(Err(_)) | None => Ok((loose()?, false)),
        }
    }

    /// Whether the provider's own state in `reply` may go back. Another model would refuse it.
    fn wrote(&self, reply: &Reply) -> bool {
        reply.model() == self.name
    }

    /// Whether to send one of our optional fields.
    fn takes(&self, field: &str) -> bool {
        !self
            .habits
            .refused_fields
            .iter()
            .any(|refused| refused == field)
    }

    /// The nearest level to the host's that the model takes.
    fn effort(&self) -> Option<&str> {
        self.habits.effort(self.reasoning_effort.as_deref()?)
    }

    fn needs_stand_in(&self, request: &ModelRequest) -> bool {
        let is_results = |message: &Message| matches!(message, Message::Results(_));
        self.habits.needs_tools_after_calls
            && self.takes(optional::TOOLS)
            && request.tools().is_empty()
            && request.messages().iter().any(is_results)
    }

    /// `None` where the model is to decide.
    fn tool_choice(&self, request: &ModelRequest) -> Option<&ToolChoice> {
        match &self.tool_choice {
            _ if self.needs_stand_in(request) => self
                .takes(optional::TOOL_CHOICE)
                .then_some(&ToolChoice::None),
            _ if request.tools().is_empty() => None,
            ToolChoice::Auto => None,
            ToolChoice::Required | ToolChoice::Tool(_) if request.answers_calls() => None,
            choice => Some(choice),
        }
    }
}

#[cfg(feature = "providers")]
impl Wire {
    pub(crate) fn host(&self) -> Host {
        self.host
    }

    /// As the table of models calls it.
    pub(crate) fn format(&self) -> &'static str {
        self.api.name
    }

    /// Whether `request` is to be streamed. In silence, a long reply is cut off by proxies and by our own timeout, and is still paid for.
    pub(crate) fn streams(&self, request: &ModelRequest) -> bool {
        let may_take_long = self.habits.takes_long
            || self.max_tokens > Some(MOST_TOKENS_IN_SILENCE)
            || matches!(
                self.reasoning_effort.as_deref(),
                Some("high" | "xhigh" | "max")
            );
        (request.is_streamed() || may_take_long) && self.takes(optional::STREAM)
    }

    /// The same without one of our optional fields.
    pub(crate) fn without(&self, field: &str) -> Self {
        let mut wire = self.clone();
        wire.habits.refused_fields.push(field.to_owned());
        wire
    }

    /// Whatever OpenAI's own server has is one of its models, though we may not know the name.
    pub(crate) fn on_the_official_server(mut self) -> Self {
        self.habits.has_completion_tokens |= self.host == Host::OpenAi;
        self
    }
}

/// What is declared where an endpoint wants a tool and there is none.
fn stand_in() -> ToolDefinition {
    let parameters = serde_json::json!({"type": "object", "properties": {}});
    ToolDefinition::new(
        "no_tool",
        "There are no tools now. Do not call this.",
        parameters,
    )
}

fn model_in(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, model)| model)
}

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wire")
            .field("name", &self.name)
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}

/// Catches what can be told of the two usual slips: another destination's view, and the transcript itself.
fn check_forwarded(messages: &[Message]) -> Result<(), Error> {
    let fault = match messages {
        [] => "has no messages",
        _ if transcript::parts(messages).any(|at| at.part.audience() == Audience::Caller) => {
            "holds a part that is for the caller only"
        }
        _ => return Ok(()),
    };
    Err(Error::config(format!(
        "the request {fault}; make it from the messages of a conversation forwarded to `Destination::Model`"
    )))
}

fn overlay(ours: &mut Value, extra: &Value) {
    match (ours, extra) {
        (Value::Object(ours), Value::Object(extra)) => {
            for (name, value) in extra {
                if value.is_null() {
                    ours.remove(name);
                } else {
                    overlay(ours.entry(name).or_insert(Value::Null), value);
                }
            }
        }
        (ours, extra) => extra.clone_into(ours),
    }
}

/// An id from another provider, as this one takes it. Call and result map alike, so they still pair.
fn legal_id(id: &str, max_length: usize) -> Cow<'_, str> {
    if id.len() <= max_length
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
    {
        return id.into();
    }
    format!("call_{}", Blob::from(id).id()).into()
}

/// What marks a failure in APIs that have no flag for it.
fn error_mark(result: &ToolResult) -> &'static str {
    if result.is_error() { "Error: " } else { "" }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count_of(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
