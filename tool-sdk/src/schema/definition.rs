//! What a model is told about a tool.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::files::{self, FileForm, SchemaReader};
use super::normalize::normalize;
use super::order::{Ordered, without_order};
use super::portable::portable;
use super::walk::has_any;
use super::{Checker, close};
use crate::error::{Error, ErrorKind};

/// A tool's name, description, parameters and hints. Cloning is cheap.
///
/// With serde it is written as an entry of MCP's `tools/list`, which asks for a file by its id or as base64.
///
/// ```
/// use tool_sdk::{ToolDefinition, serde_json::json};
///
/// let schema = json!({"type": "object", "properties": {"days": {"type": "integer"}}});
/// let plan = ToolDefinition::new("plan", "Plans a trip.", schema);
/// assert_eq!(plan.check(r#"{"days": "3"}"#)?, json!({"days": 3}));
/// assert!(plan.check(r#"{"days": "many"}"#).is_err());
/// # Ok::<(), tool_sdk::Error>(())
/// ```
///
#[doc = include_str!("../reference/ToolDefinition.md")]
#[derive(Clone, PartialEq)]
pub struct ToolDefinition(Arc<DefinitionFields>);

#[derive(Clone, Default, PartialEq)]
struct DefinitionFields {
    name: String,
    title: Option<String>,
    description: String,
    parameters: Arc<Parameters>,
    output_schema: Option<Value>,
    annotations: Hints,
    timeout: Option<Duration>,
    /// `None` leaves it to the hints.
    is_sequential: Option<bool>,
    /// Whether it is taken to change things unless its hints say that it only reads.
    is_presumed_to_write: bool,
    needs_approval: bool,
    meta: Map<String, Value>,
}

#[derive(Default)]
struct Parameters {
    /// What arguments are held to: each of these.
    enforced: Vec<Value>,
    /// The same in one plain spelling. Unlike those below, it keeps nulls, a union at the root, and the marks of files.
    normal: Value,
    /// What a model is shown, with the order of its properties.
    ordered: Value,
    /// The same as plain JSON Schema.
    plain: Value,
    /// The length of `plain` as JSON, which the budget needs before each request.
    #[cfg(feature = "runtime")]
    bytes: usize,
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    has_files: bool,
    checker: OnceLock<Result<Arc<Checker>, String>>,
}

impl PartialEq for Parameters {
    fn eq(&self, other: &Self) -> bool {
        self.enforced == other.enforced
    }
}

impl Parameters {
    fn new(normal: Value, enforced: Vec<Value>) -> Arc<Self> {
        let mut ordered = portable(&normal);
        let has_files = files::describe(&mut ordered, SchemaReader::Model);
        let plain = without_order(&ordered);
        Arc::new(Self {
            enforced,
            normal,
            ordered,
            #[cfg(feature = "runtime")]
            bytes: plain.to_string().len(),
            plain,
            has_files,
            checker: OnceLock::new(),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
        let parameters = Parameters::new(normalize(&parameters), vec![parameters]);
        Self::with_parameters(name.into(), description.into(), parameters)
    }

    /// Describes a tool whose arguments are a Rust type with the schema `generated`.
    pub(crate) fn of_function(name: &str, description: String, generated: Value) -> Self {
        let closed = close::of_function(&generated);
        let mut enforced = vec![closed.clone()];
        // Given two variants of a flattened enum, serde would take one and drop the other.
        if has_any(&generated, |schema| schema.contains_key("oneOf")) {
            enforced.push(generated);
        }
        Self::with_parameters(
            name.to_owned(),
            description,
            Parameters::new(closed, enforced),
        )
    }

    fn with_parameters(name: String, description: String, parameters: Arc<Parameters>) -> Self {
        Self(Arc::new(DefinitionFields {
            name,
            description,
            parameters,
            ..DefinitionFields::default()
        }))
    }

    fn change(mut self, change: impl FnOnce(&mut DefinitionFields)) -> Self {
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

    /// The portable schema of the arguments, for a model: it asks for a file by its id.
    ///
    /// A `Value` sorts its keys. To keep the author's order, send [`parameters_json`](Self::parameters_json).
    pub fn parameters(&self) -> &Value {
        &self.0.parameters.plain
    }

    /// [`parameters`](Self::parameters) as JSON text, with the properties in the author's order.
    pub fn parameters_json(&self) -> String {
        serde_json::to_string(&Ordered(&self.0.parameters.ordered)).unwrap_or_default()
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

    /// Whether its calls keep their order in a batch: because it was [made sequential](Self::with_sequential),
    /// or because it may change things.
    pub fn sequential(&self) -> bool {
        self.0.is_sequential == Some(true) || self.runs_alone()
    }

    /// With `true`, a call of this tool waits for the earlier calls of sequential tools in its batch.
    /// With `false`, it runs beside the others even if it changes things.
    #[must_use]
    pub fn with_sequential(self, is_sequential: bool) -> Self {
        self.change(|fields| fields.is_sequential = Some(is_sequential))
    }

    /// Whether a person has to approve each call.
    pub fn needs_approval(&self) -> bool {
        self.0.needs_approval
    }

    /// With `true`, each call waits for a person. An agent pauses, and an MCP server asks its client's user.
    #[must_use]
    pub fn with_needs_approval(self, needs_approval: bool) -> Self {
        self.change(|fields| fields.needs_approval = needs_approval)
    }

    /// Sets one key of the `_meta` that MCP clients get with the tool, such as `anthropic/maxResultSizeChars`.
    #[must_use]
    pub fn with_meta(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.change(|fields| _ = fields.meta.insert(key.into(), value.into()))
    }

    /// Whether it may change things, so that no other call of its batch may overlap its own.
    pub(crate) fn runs_alone(&self) -> bool {
        let presumed = self.0.is_presumed_to_write || self.destructive() == Some(true);
        let may_write = self
            .read_only()
            .map_or(presumed, |is_read_only| !is_read_only);
        may_write && self.0.is_sequential != Some(false)
    }

    /// For a tool whose author is not the host, so that no hint does not mean no effect.
    pub(crate) fn presumed_to_write(self, is_presumed_to_write: bool) -> Self {
        self.change(|fields| fields.is_presumed_to_write = is_presumed_to_write)
    }

    /// Sets what the model is told that the tool does.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        self.change(|fields| fields.description = description.into())
    }

    /// Repairs and checks a call's arguments as the stock runtime does, for a runtime of your own.
    /// The error's message is written for the model.
    pub fn check(&self, arguments: &str) -> Result<Value, Error> {
        let checked = self.checker()?.read(arguments, usize::MAX);
        checked.map_err(|problems| Error::new(ErrorKind::InvalidContent, self.refusal(&problems)))
    }

    /// What a model is told of arguments with these `problems`.
    pub(crate) fn refusal(&self, problems: &str) -> String {
        format!("Invalid arguments for `{}`. {problems}", self.name())
    }

    pub(crate) fn checker(&self) -> Result<Arc<Checker>, Error> {
        let Parameters {
            enforced,
            normal,
            checker,
            ..
        } = &*self.0.parameters;
        let compiled = checker.get_or_init(|| Checker::new(normal, enforced).map(Arc::new));
        compiled.clone().map_err(|cause| {
            let message = format!("the tool `{}` cannot be used: {cause}", self.name());
            Error::new(ErrorKind::Config, message)
        })
    }

    /// Says that the string parameter at `path`, such as `image` or `message.attachment`, takes a
    /// file as base64. A model may then pass an id, and the tool gets the content. A list of
    /// strings is marked by the list's path. A tool that has no such parameter stays as it is.
    #[must_use]
    pub fn with_base64_parameter(self, path: &str) -> Self {
        self.with_file(path, FileForm::Base64)
    }

    /// The same as [`with_base64_parameter`](Self::with_base64_parameter), for a tool that wants a `data:` URL.
    #[must_use]
    pub fn with_data_url_parameter(self, path: &str) -> Self {
        self.with_file(path, FileForm::DataUrl)
    }

    fn with_file(self, path: &str, form: FileForm) -> Self {
        let mut marked = self.0.parameters.normal.clone();
        files::mark(&mut marked, &path.split('.').collect::<Vec<&str>>(), form);
        if marked == self.0.parameters.normal {
            return self;
        }
        self.change(|fields| fields.parameters = Parameters::new(marked.clone(), vec![marked]))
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
        self.change(|fields| fields.output_schema = Some(output_form(&schema)))
    }

    /// Sets how long a call may take. `Duration::MAX` means no limit.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        self.change(|fields| fields.timeout = Some(timeout))
    }

    hints! {
        /// MCP's hint that the tool changes nothing. If it is `false`, each call runs alone, in its place in the batch.
        read_only, with_read_only;
        /// MCP's hint that the tool may delete or overwrite. If it is `true`, each call runs alone, in its place in the batch.
        destructive, with_destructive;
        /// MCP's hint that repeating a call has no further effect.
        idempotent, with_idempotent;
        /// MCP's hint that the tool reaches things outside the host, such as the web.
        open_world, with_open_world;
    }

    /// About how long the definition is in a request.
    #[cfg(feature = "runtime")]
    pub(crate) fn request_bytes(&self) -> usize {
        self.0.name.len() + self.0.description.len() + self.0.parameters.bytes
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn ordered_parameters(&self) -> &Value {
        &self.0.parameters.ordered
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn takes_files(&self) -> bool {
        self.0.parameters.has_files
    }

    /// Its entry in MCP's `tools/list`, with the order still as a keyword.
    pub(crate) fn listing(&self) -> Value {
        let fields = &*self.0;
        let mut input = portable(&fields.parameters.normal);
        files::describe(&mut input, SchemaReader::McpClient);
        let entries = [
            ("name", Some(fields.name.as_str().into())),
            ("title", fields.title.as_deref().map(Value::from)),
            ("description", Some(fields.description.as_str().into())),
            ("inputSchema", Some(input)),
            ("outputSchema", fields.output_schema.clone()),
            (
                "annotations",
                (!fields.annotations.is_empty()).then(|| serde_json::json!(fields.annotations)),
            ),
            (
                "_meta",
                (!fields.meta.is_empty()).then(|| fields.meta.clone().into()),
            ),
        ];
        entries
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    }
}

fn output_form(schema: &Value) -> Value {
    let mut normal = normalize(schema);
    files::describe(&mut normal, SchemaReader::McpClient);
    normal
}

impl Serialize for ToolDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Ordered(&self.listing()).serialize(serializer)
    }
}

/// Reads an entry of MCP's `tools/list`.
impl<'de> Deserialize<'de> for ToolDefinition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ListedTool {
            name: String,
            title: Option<String>,
            description: Option<String>,
            input_schema: Value,
            output_schema: Option<Value>,
            annotations: Option<Hints>,
            #[serde(rename = "_meta")]
            meta: Option<Map<String, Value>>,
        }

        let listing = ListedTool::deserialize(deserializer)?;
        let definition = Self::new(
            listing.name,
            listing.description.unwrap_or_default(),
            listing.input_schema,
        );
        Ok(definition.presumed_to_write(true).change(|fields| {
            fields.title = listing.title;
            fields.output_schema = listing.output_schema.as_ref().map(output_form);
            fields.annotations = listing.annotations.unwrap_or_default();
            fields.meta = listing.meta.unwrap_or_default();
        }))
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
