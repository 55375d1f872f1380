//! What a tool is.

mod adjusted;
mod context;
#[cfg(feature = "runtime")]
mod files;
mod from_fn;
mod parameters;
#[cfg_attr(not(feature = "runtime"), path = "unserved.rs")]
mod serving;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::content::{ToolError, ToolResponse};
use crate::schema::ToolDefinition;

pub use adjusted::Adjusted;
pub use context::ToolContext;
pub use from_fn::tool_fn;

#[cfg(feature = "runtime")]
pub(crate) use files::Unavailable;

/// Something that a model can call. [`#[tool]`](macro@crate::tool) implements it for a function.
///
/// A tool is shared: calls run concurrently, from any number of runs. Before `call`, the runtime
/// repairs the arguments and checks them against the definition's schema. It also catches panics,
/// and drops the future on a timeout or cancellation. A tool from `#[tool]` or [`tool_fn`] keeps to its
/// schema also when you call it yourself.
///
/// ```
/// use tool_sdk::serde_json::{Value, json};
/// use tool_sdk::{Tool, ToolContext, ToolDefinition, ToolError, ToolResponse, async_trait};
///
/// struct Greet(ToolDefinition);
///
/// #[async_trait]
/// impl Tool for Greet {
///     fn definition(&self) -> ToolDefinition {
///         self.0.clone()
///     }
///
///     async fn call(&self, arguments: Value, _: &ToolContext) -> Result<ToolResponse, ToolError> {
///         Ok(format!("Hello, {}", arguments["name"].as_str().unwrap_or("you")).into())
///     }
/// }
///
/// let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
/// let greet = Greet(ToolDefinition::new("greet", "Says hello.", schema));
/// assert_eq!(greet.definition().name(), "greet");
/// ```
#[async_trait]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    note = "for `#[tool] fn picture_maker`, pass the struct `PictureMaker`; for a `#[tool] impl`, use `.tools(...)`"
)]
pub trait Tool: Send + Sync {
    /// The name, description and parameters. It is read when the tool is registered.
    fn definition(&self) -> ToolDefinition;

    /// Runs the tool. `arguments` is a JSON object.
    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError>;

    /// What a [link](crate::Resource::link) leads to, when the model recalls one that this tool
    /// returned in the same conversation. An MCP server's tools read it from that server.
    /// A tool that wraps another should pass this on.
    async fn read_link(&self, uri: &str, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let _ = (uri, cx);
        Err("The tool that returned this link cannot read it.".into())
    }
}

/// The arguments, repaired and held to the schema. A tool cannot know that its caller has done so.
pub(crate) fn checked(definition: &ToolDefinition, arguments: Value) -> Result<Value, ToolError> {
    let checked = definition.checker()?.check(arguments);
    checked.map_err(|problems| ToolError::from(definition.refusal(&problems)).about_arguments())
}

impl ToolContext {
    /// The same as [`checked`], off the async threads if that could hold one up.
    pub(crate) async fn checked(
        &self,
        definition: ToolDefinition,
        arguments: Value,
    ) -> Result<Value, ToolError> {
        self.work_on_arguments(move || checked(&definition, arguments))
            .await
    }
}

macro_rules! forward_tool {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        #[diagnostic::do_not_recommend]
        impl<T: Tool + ?Sized> Tool for $pointer {
            fn definition(&self) -> ToolDefinition {
                (**self).definition()
            }

            async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
                (**self).call(arguments, cx).await
            }

            async fn read_link(&self, uri: &str, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
                (**self).read_link(uri, cx).await
            }
        }
    )*};
}

forward_tool!(Arc<T>, Box<T>, &T);

/// Several tools that share state. `#[tool]` on an impl block implements it.
///
/// Register an `Arc` of your type to keep a handle on the state, and a `Box<dyn Toolbox>` as an
/// `Arc<dyn Toolbox>`.
#[async_trait]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a toolbox",
    note = "put `#[tool]` on its impl block and on each method that is a tool; for a single tool, use `.tool(...)`"
)]
pub trait Toolbox: Send + Sync {
    /// The tools as they are now, in a stable order.
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>>;

    /// For a list that changes: brings it up to date, and returns a number that differs whenever
    /// it does. The runtime asks before each request to a model.
    async fn revision(&self) -> u64 {
        0
    }
}

#[async_trait]
#[diagnostic::do_not_recommend]
impl<T: Toolbox + ?Sized> Toolbox for Arc<T> {
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>> {
        T::tools(Arc::unwrap_or_clone(self))
    }

    async fn revision(&self) -> u64 {
        (**self).revision().await
    }
}

#[diagnostic::do_not_recommend]
impl Toolbox for Vec<Arc<dyn Tool>> {
    fn tools(self: Arc<Self>) -> Vec<Arc<dyn Tool>> {
        Arc::unwrap_or_clone(self)
    }
}
