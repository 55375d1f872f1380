//! What the macros' output refers to. None of it is public API.

use std::convert::Infallible;
use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
pub use {schemars, serde};

pub use crate::schema::order::{keep_null, number_field};

use crate::content::{self, IntoToolResponse, Json, ToolError, ToolResponse};
use crate::schema::{ToolDefinition, docs, order};
use crate::text::excerpt;
use crate::tool::{Tool, ToolContext, checked};

type Called = Result<ToolResponse, ToolError>;
pub type CallFuture<'a> = Pin<Box<dyn Future<Output = Called> + Send + 'a>>;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's parameter",
    label = "this type has no JSON schema, or cannot be read from JSON",
    note = "put `#[tool_type]` on your struct or enum, or derive `Deserialize` and schemars 1's `JsonSchema`",
    note = "for another crate's type, turn on that crate's `serde` feature and its feature of schemars: `uuid1` for `Uuid`, `url2` for `Url`, `chrono04` for `DateTime`, `jiff02`, `rust_decimal1` or `semver1`",
    note = "for a file, take a `File`, an `Image`, a `Document` or an `Audio`",
    note = "for state that the model should not supply, take `&self` or `&ToolContext`"
)]
pub trait Parameter: DeserializeOwned + JsonSchema {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Parameter for T {}

pub const fn assert_parameter<T: Parameter>() {}

/// The compiler's message for a future that is not `Send` cannot be reworded, but it quotes this name.
pub fn drop_values_that_are_not_send_before_each_await<'a>(
    future: impl Future<Output = Called> + Send + 'a,
) -> CallFuture<'a> {
    Box::pin(future)
}

pub async fn read_arguments<T: Send + 'static>(
    cx: &ToolContext,
    definition: ToolDefinition,
    arguments: Value,
    parse: fn(Value) -> Result<T, ToolError>,
) -> Result<T, ToolError> {
    cx.work_on_arguments(move || parse(checked(&definition, arguments)?))
        .await
}

/// Reads an `Option<Option<T>>` whose key is there, so that null is `Some(None)`.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub async fn run_blocking(
    cx: &ToolContext,
    name: &str,
    call: impl FnOnce(&ToolContext) -> Called + Send + 'static,
) -> Called {
    cx.run_plain(name, call).await
}

pub fn definition(
    name: &str,
    description: String,
    parameters: Value,
    output: Option<Value>,
) -> ToolDefinition {
    let definition = ToolDefinition::of_function(name, description, parameters);
    match output {
        Some(output) => definition.with_output_schema(output),
        None => definition,
    }
}

pub fn doc_comment(lines: &[&str]) -> String {
    docs::for_model(&docs::unindent(lines))
}

pub fn description(text: &str) -> String {
    docs::unindent(&[text])
}

type MethodCall<T> =
    for<'a> fn(&'a Arc<T>, ToolDefinition, Value, &'a ToolContext) -> CallFuture<'a>;

struct Method<T> {
    owner: Arc<T>,
    definition: ToolDefinition,
    call: MethodCall<T>,
}

pub fn method<T: Send + Sync + 'static>(
    owner: &Arc<T>,
    definition: ToolDefinition,
    call: MethodCall<T>,
) -> Arc<dyn Tool> {
    Arc::new(Method {
        owner: owner.clone(),
        definition,
        call,
    })
}

#[async_trait]
impl<T: Send + Sync> Tool for Method<T> {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Called {
        (self.call)(&self.owner, self.definition(), arguments, cx).await
    }
}

/// Picks a conversion by the traits that `T` has. Method lookup tries the impls in `probes` from
/// the most references to the fewest, or by value before by reference.
pub struct TraitProbe<T>(PhantomData<fn() -> T>);

impl<T> TraitProbe<T> {
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn of(_: &T) -> Self {
        Self::new()
    }
}

pub struct AsResult;
pub struct AsPlain;
pub struct AsResponse;
pub struct AsJson;
pub struct AsError;
pub struct AsMessage;

impl AsResult {
    pub fn split<T, E>(self, output: Result<T, E>) -> Result<T, E> {
        output
    }
}

impl AsPlain {
    pub fn split<T>(self, output: T) -> Result<T, Infallible> {
        Ok(output)
    }
}

impl AsResponse {
    pub fn convert<T: IntoToolResponse>(self, value: T) -> Called {
        value.into_tool_response()
    }
}

impl AsJson {
    pub fn convert<T: Serialize>(self, value: T) -> Called {
        content::serialized(&value)
    }
}

impl AsError {
    pub fn convert<E: Into<ToolError>>(self, error: E) -> ToolError {
        error.into()
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot fail with `{Self}`",
    label = "the model could not read this error",
    note = "use `ToolError`, or implement `Display` for it"
)]
pub trait ErrorMessage: Display {}

#[diagnostic::do_not_recommend]
impl<E: Display> ErrorMessage for E {}

impl AsMessage {
    pub fn convert<E: ErrorMessage>(self, error: E) -> ToolError {
        error.to_string().into()
    }
}

fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> Value {
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

pub(crate) fn parameters_of<T: JsonSchema>() -> Value {
    order::numbering(|| schema_of::<T>(SchemaSettings::draft2020_12()))
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, ToolError> {
    // Tracking the path allocates for every key, so it is done only to explain a failure.
    let parsed = T::deserialize(arguments).or_else(|_| serde_path_to_error::deserialize(arguments));
    parsed.map_err(|error| {
        let problem = excerpt(&error.to_string(), 400);
        ToolError::from(format!(
            "Invalid arguments. Correct this and call again:\n- {problem}"
        ))
        .about_arguments()
    })
}

pub mod probes {
    use super::*;

    macro_rules! probes {
        ($($name:ident: impl<$($generic:ident $(: $bound:path)?),*> $ty:ty { fn $method:ident() -> $output:ty = $value:expr })*) => {$(
            pub trait $name {
                fn $method(&self) -> $output;
            }

            impl<$($generic $(: $bound)?),*> $name for $ty {
                fn $method(&self) -> $output {
                    $value
                }
            }
        )*};
    }

    probes! {
        __ResultShape: impl<T, E> TraitProbe<Result<T, E>> { fn shape() -> AsResult = AsResult }
        __PlainShape: impl<T> &TraitProbe<T> { fn shape() -> AsPlain = AsPlain }

        __ResponseValue: impl<T: IntoToolResponse> &&TraitProbe<T> { fn value() -> AsResponse = AsResponse }
        __JsonValue: impl<T: Serialize> &TraitProbe<T> { fn value() -> AsJson = AsJson }
        // Its `convert` fails to compile, with the advice on `IntoToolResponse`.
        __UnusableValue: impl<T> TraitProbe<T> { fn value() -> AsResponse = AsResponse }

        __ToolError: impl<E: Into<ToolError>> &TraitProbe<E> { fn error() -> AsError = AsError }
        __MessageError: impl<E> TraitProbe<E> { fn error() -> AsMessage = AsMessage }

        __JsonOutput: impl<T: JsonSchema> TraitProbe<Json<T>> {
            fn output_schema() -> Option<Value> = Some(schema_of::<T>(SchemaSettings::draft2020_12().for_serialize()))
        }
        __FallibleJsonOutput: impl<T: JsonSchema, E> TraitProbe<Result<Json<T>, E>> {
            fn output_schema() -> Option<Value> = __JsonOutput::output_schema(&TraitProbe::<Json<T>>::new())
        }
        __NoOutput: impl<T> &TraitProbe<T> { fn output_schema() -> Option<Value> = None }
    }

    pub trait __Arguments_<T> {
        fn parameters(&self) -> Value;
        fn parse(&self, arguments: Value) -> Result<T, ToolError>;
    }

    impl<T: Parameter> __Arguments_<T> for TraitProbe<T> {
        fn parameters(&self) -> Value {
            parameters_of::<T>()
        }

        fn parse(&self, arguments: Value) -> Result<T, ToolError> {
            parse(&arguments)
        }
    }

    /// Chosen only where `assert_parameter` has already failed the build, to add no second error.
    impl<T> __Arguments_<T> for &TraitProbe<T> {
        fn parameters(&self) -> Value {
            Value::Null
        }

        fn parse(&self, _: Value) -> Result<T, ToolError> {
            Err("a parameter of this tool has no schema".into())
        }
    }
}
