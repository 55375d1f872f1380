//! A model's request to run a tool.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};
use serde_json::json;
use uuid::Uuid;

use super::json_check::is_json_object;
use crate::text::excerpt;

/// A model's request to run a tool, with the arguments as the text that it wrote.
#[derive(Clone)]
pub struct ToolCall(Arc<CallFields>);

#[derive(Clone)]
struct CallFields {
    id: String,
    /// Made on first use, as most calls never need one.
    unique_id: Arc<OnceLock<String>>,
    name: String,
    arguments: String,
    is_cut_off: bool,
    is_object: OnceLock<bool>,
}

impl ToolCall {
    /// A call. `arguments` should be a JSON object, but may be anything: the runtime repairs it or
    /// answers with what is wrong.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self(Arc::new(CallFields {
            id: id.into(),
            unique_id: Arc::default(),
            name: name.into(),
            arguments: arguments.into(),
            is_cut_off: false,
            is_object: OnceLock::new(),
        }))
    }

    /// Marks a call that the model did not finish writing. It is answered, but never run.
    #[must_use]
    pub fn cut_off(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_cut_off = true;
        self
    }

    /// The id that pairs the call with its result. A model or a client may use the same one again.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// An id that no other call has, in any conversation, and that is the same when a saved call is resumed.
    /// A tool gets it from [`ToolContext::call_id`](crate::ToolContext::call_id).
    pub fn unique_id(&self) -> &str {
        self.0.unique_id.get_or_init(|| Uuid::new_v4().to_string())
    }

    /// For a call that is being loaded.
    pub(super) fn with_unique_id(mut self, unique_id: String) -> Self {
        Arc::make_mut(&mut self.0).unique_id = Arc::new(unique_id.into());
        self
    }

    /// The name of the tool.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The arguments as the model wrote them.
    pub fn arguments(&self) -> &str {
        &self.0.arguments
    }

    /// Whether the model did not finish writing the call.
    pub fn is_cut_off(&self) -> bool {
        self.0.is_cut_off
    }

    /// The same call with other words.
    pub(crate) fn rewritten(&self, name: &str, arguments: String) -> Self {
        Self(Arc::new(CallFields {
            id: self.0.id.clone(),
            unique_id: self.0.unique_id.clone(),
            name: name.to_owned(),
            arguments,
            is_cut_off: self.0.is_cut_off,
            is_object: OnceLock::new(),
        }))
    }

    /// The same call under another `id`.
    pub(super) fn renamed(&self, id: String) -> Self {
        let mut call = self.clone();
        call.set_id(id);
        call
    }

    pub(crate) fn set_id(&mut self, id: String) {
        Arc::make_mut(&mut self.0).id = id;
    }

    /// The arguments as providers take them back: a JSON object, empty if they were anything else.
    pub(crate) fn replayable_arguments(&self) -> &str {
        let is_object = self
            .0
            .is_object
            .get_or_init(|| is_json_object(self.arguments()));
        if *is_object { self.arguments() } else { "{}" }
    }
}

/// An object with `id`, `name`, and `arguments` as the text that the model wrote.
impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({"id": self.id(), "name": self.name(), "arguments": self.arguments()})
            .serialize(serializer)
    }
}

impl PartialEq for ToolCall {
    fn eq(&self, other: &Self) -> bool {
        (self.id(), self.name(), self.arguments(), self.is_cut_off())
            == (
                other.id(),
                other.name(),
                other.arguments(),
                other.is_cut_off(),
            )
    }
}

/// `name(arguments)`, shortened and without payloads.
impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}({})",
            excerpt(self.name(), 100),
            excerpt(self.arguments(), 500)
        )
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ToolCall({:?}, {self})", self.id())
    }
}
