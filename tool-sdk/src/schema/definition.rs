//! What a model is told about a tool.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::normalize::normalize;
use super::portable::portable;

/// A tool's name, description, parameters and hints. Cloning is cheap.
///
/// With serde it is written as an entry of MCP's `tools/list`.
#[derive(Clone, PartialEq)]
pub struct ToolDefinition(Arc<Fields>);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    description: String,
    input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Value>,
    #[serde(skip_serializing_if = "Hints::is_empty")]
    annotations: Hints,
    /// What arguments are held to. Unlike `input_schema`, it keeps nulls and a union at the root.
    #[serde(skip)]
    enforced: Value,
    #[serde(skip)]
    timeout: Option<Duration>,
    /// The length of `input_schema` as JSON, which the budget needs before each request.
    #[serde(skip)]
    schema_bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct Hints {
    #[serde(rename = "readOnlyHint", skip_serializing_if = "Option::is_none")]
    read_only: Option<bool>,
    #[serde(rename = "destructiveHint", skip_serializing_if = "Option::is_none")]
    destructive: Option<bool>,
    #[serde(rename = "idempotentHint", skip_serializing_if = "Option::is_none")]
    idempotent: Option<bool>,
    #[serde(rename = "openWorldHint", skip_serializing_if = "Option::is_none")]
    open_world: Option<bool>,
}

impl Hints {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

macro_rules! hints {
    ($($(#[$doc:meta])* $hint:ident, $setter:ident;)*) => {$(
        $(#[$doc])*
        pub fn $hint(&self) -> Option<bool> {
            self.0.annotations.$hint
        }

        #[doc = concat!("Sets the hint [`", stringify!($hint), "`](Self::", stringify!($hint), ").")]
        #[must_use]
        pub fn $setter(self, value: bool) -> Self {
            self.change(|fields| fields.annotations.$hint = Some(value))
        }
    )*};
}

impl ToolDefinition {
    /// Describes a tool whose arguments satisfy the JSON schema `parameters`, which is rewritten
    /// into the portable form. The name and the schema are checked when the tool is registered.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self::from_normal(name.into(), description.into(), normalize(&parameters))
    }

    pub(crate) fn from_normal(name: String, description: String, enforced: Value) -> Self {
        let input_schema = portable(&enforced);
        Self(Arc::new(Fields {
            name,
            description,
            schema_bytes: input_schema.to_string().len(),
            input_schema,
            enforced,
            ..Fields::default()
        }))
    }

    fn change(mut self, change: impl FnOnce(&mut Fields)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// The name that the model calls.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the tool does, for the model.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The portable schema of the arguments.
    pub fn parameters(&self) -> &Value {
        &self.0.input_schema
    }

    /// A name for people.
    pub fn title(&self) -> Option<&str> {
        self.0.title.as_deref()
    }

    /// The schema of the structured result, for a tool that returns [`Json`](crate::Json).
    pub fn output_schema(&self) -> Option<&Value> {
        self.0.output_schema.as_ref()
    }

    /// How long a call may take, if not the runtime's default.
    pub fn timeout(&self) -> Option<Duration> {
        self.0.timeout
    }

    /// Sets the name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        self.change(|fields| fields.name = name.into())
    }

    /// Sets the name for people.
    #[must_use]
    pub fn with_title(self, title: impl Into<String>) -> Self {
        self.change(|fields| fields.title = Some(title.into()))
    }

    /// Sets the schema of the structured result.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        self.change(|fields| fields.output_schema = Some(normalize(&schema)))
    }

    /// Sets how long a call may take. `Duration::MAX` means no limit.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        self.change(|fields| fields.timeout = Some(timeout))
    }

    hints! {
        /// MCP's hint that the tool changes nothing.
        read_only, with_read_only;
        /// MCP's hint that the tool may delete or overwrite.
        destructive, with_destructive;
        /// MCP's hint that repeating a call has no further effect.
        idempotent, with_idempotent;
        /// MCP's hint that the tool reaches things outside the host, such as the web.
        open_world, with_open_world;
    }

    /// About how long the definition is in a request.
    #[cfg(feature = "runtime")]
    pub(crate) fn request_bytes(&self) -> usize {
        self.0.name.len() + self.0.description.len() + self.0.schema_bytes
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn enforced(&self) -> &Value {
        &self.0.enforced
    }
}

impl Serialize for ToolDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl fmt::Debug for ToolDefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolDefinition")
            .field("name", &self.name())
            .field("parameters", self.parameters())
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "runtime")]
pub(crate) const MAX_NAME_LENGTH: usize = 64;

/// Whether every provider takes `name`.
#[cfg(feature = "runtime")]
pub(crate) fn is_legal_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// The nearest name that every provider takes.
#[cfg(feature = "runtime")]
pub(crate) fn legal_name(name: &str) -> std::borrow::Cow<'_, str> {
    if is_legal_name(name) {
        return name.into();
    }
    let lead = (!name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')).then_some('_');
    let rest = name.chars().map(|c| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    });
    lead.into_iter()
        .chain(rest)
        .take(MAX_NAME_LENGTH)
        .collect::<String>()
        .into()
}
