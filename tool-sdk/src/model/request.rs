//! What a model is asked.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::content::{Audio, Content, Document, Image, Part};
use crate::schema::ToolDefinition;
use crate::transcript::{self, Message, without_slips};

/// Everything that a model needs for one turn.
#[derive(Clone)]
pub struct ModelRequest {
    instructions: Option<Arc<str>>,
    tools: Vec<ToolDefinition>,
    messages: Arc<[Message]>,
    listener: Option<Arc<DeltaListener>>,
    /// Set by a loop that knows, as a wrapping runtime may have rebuilt the messages.
    answers_calls: Option<bool>,
    /// What the provider gave for going on with an unfinished reply.
    continuation: Option<String>,
    omits_reasoning: bool,
    max_reply_tokens: Option<u64>,
}

struct DeltaListener {
    hear: Box<dyn Fn(Delta<'_>) + Send + Sync>,
    has_heard: AtomicBool,
}

/// A piece of a reply that is still being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More of the answer.
    Text(&'a str),
    /// More of the reasoning.
    Reasoning(&'a str),
}

impl ModelRequest {
    /// A request for the next turn. `messages` is the model's view: what
    /// [`Forwarded::messages`](crate::Forwarded::messages) gives, not the transcript itself.
    pub fn new(messages: &[Message]) -> Self {
        Self {
            instructions: None,
            tools: Vec::new(),
            messages: messages.into(),
            listener: None,
            answers_calls: None,
            continuation: None,
            omits_reasoning: false,
            max_reply_tokens: None,
        }
    }

    /// Sets the system prompt.
    #[must_use]
    pub fn with_instructions(self, instructions: impl AsRef<str>) -> Self {
        Self {
            instructions: Some(instructions.as_ref())
                .filter(|text| !text.trim().is_empty())
                .map(Arc::from),
            ..self
        }
    }

    /// Sets the tools that the model may call.
    #[must_use]
    pub fn with_tools(self, tools: Vec<ToolDefinition>) -> Self {
        Self { tools, ..self }
    }

    /// Makes the request a streamed one. `listener` hears each piece as it arrives.
    #[must_use]
    pub fn with_stream(self, listener: impl Fn(Delta<'_>) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(DeltaListener {
                hear: Box::new(listener),
                has_heard: AtomicBool::new(false),
            })),
            ..self
        }
    }

    /// The system prompt.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    /// The tools that the model may call.
    pub fn tools(&self) -> &[ToolDefinition] {
        &self.tools
    }

    /// The conversation as the model gets it.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Every image in the request, in order.
    pub fn images(&self) -> Vec<Image> {
        transcript::parts(&self.messages)
            .filter_map(|at| at.part.image())
            .collect()
    }

    /// Every PDF that goes as a file, in order. There are none unless the model [takes them](crate::Capabilities::documents).
    pub fn documents(&self) -> Vec<Document> {
        transcript::parts(&self.messages)
            .filter_map(|at| at.part.document())
            .collect()
    }

    /// Every sound in the request, in order. There are none unless the model [can hear](crate::Capabilities::audio).
    pub fn audio(&self) -> Vec<Audio> {
        transcript::parts(&self.messages)
            .filter_map(|at| at.part.audio())
            .collect()
    }

    /// The files that go as they are, and not as pictures.
    pub(crate) fn whole_files(&self) -> impl Iterator<Item = &Part> {
        let parts = transcript::parts(&self.messages).map(|at| at.part);
        parts.filter(|part| part.is_media() && !matches!(part.content(), Content::Image { .. }))
    }

    /// The tokens that [`max_total_tokens`](crate::Limits::max_total_tokens) leaves for the reply, if it is set.
    pub fn max_reply_tokens(&self) -> Option<u64> {
        self.max_reply_tokens
    }

    pub(crate) fn with_max_reply_tokens(self, max_reply_tokens: Option<u64>) -> Self {
        Self {
            max_reply_tokens,
            ..self
        }
    }

    /// Whether someone is listening for the reply as it is written.
    pub fn is_streamed(&self) -> bool {
        self.listener.is_some()
    }

    /// Passes a piece of the reply to the listener, if there is one.
    pub fn emit(&self, delta: Delta<'_>) {
        let (Delta::Text(text) | Delta::Reasoning(text)) = delta;
        if let Some(listener) = &self.listener
            && !text.is_empty()
        {
            listener.has_heard.store(true, Ordering::Relaxed);
            (listener.hear)(delta);
        }
    }

    #[cfg(feature = "testing")]
    pub(crate) fn with_messages(&self, messages: &[Message]) -> Self {
        Self {
            messages: messages.into(),
            ..self.clone()
        }
    }

    /// The same request, with a listener that does nothing if it needs one to be streamed.
    #[cfg(feature = "providers")]
    pub(crate) fn sent_as(&self, is_streamed: bool) -> Self {
        match (is_streamed, self.is_streamed()) {
            (true, true) => self.clone(),
            (true, false) => self.clone().with_stream(|_| {}),
            (false, _) => Self {
                listener: None,
                ..self.clone()
            },
        }
    }

    pub(crate) fn continuing(&self, token: &str) -> Self {
        Self {
            continuation: Some(token.to_owned()),
            ..self.clone()
        }
    }

    pub(crate) fn continuation(&self) -> Option<&str> {
        self.continuation.as_deref()
    }

    pub(crate) fn without_reasoning(&self) -> Self {
        Self {
            omits_reasoning: true,
            ..self.clone()
        }
    }

    pub(crate) fn omits_reasoning(&self) -> bool {
        self.omits_reasoning
    }

    pub(crate) fn answering_calls(self, answers_calls: bool) -> Self {
        Self {
            answers_calls: Some(answers_calls),
            ..self
        }
    }

    /// Whether the newest content came from tools, and not from the user.
    pub(crate) fn answers_calls(&self) -> bool {
        self.answers_calls
            .unwrap_or_else(|| match without_slips(&self.messages).last() {
                Some(Message::Results(_)) => true,
                Some(Message::User(prompt)) => prompt.carries_results(),
                Some(Message::Assistant(_)) | None => false,
            })
    }

    /// Whether the listener has heard anything, so that trying again would repeat it.
    pub fn has_emitted(&self) -> bool {
        self.listener
            .as_ref()
            .is_some_and(|listener| listener.has_heard.load(Ordering::Relaxed))
    }
}

impl fmt::Debug for ModelRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools: Vec<&str> = self.tools.iter().map(ToolDefinition::name).collect();
        let mut request = f.debug_struct("ModelRequest");
        request
            .field("instructions", &self.instructions)
            .field("tools", &tools)
            .field("messages", &self.messages)
            .finish_non_exhaustive()
    }
}
