//! A tool made from a closure.

use async_trait::async_trait;
use serde_json::Value;

use super::{Tool, ToolContext};
use crate::content::{IntoToolResponse, ToolError, ToolResponse};
use crate::schema::ToolDefinition;

/// Makes a tool from a closure, for schemas that are only known at run time.
///
/// ```
/// use tool_sdk::serde_json::json;
/// use tool_sdk::{Tool, ToolDefinition, tool_fn};
///
/// let tables = ["orders", "customers"];
/// let schema = json!({"type": "object", "properties": {"table": {"enum": tables}}, "required": ["table"]});
/// let count = tool_fn(ToolDefinition::new("count", "Counts rows.", schema), |arguments, _cx| async move {
///     format!("{} has 3 rows", arguments["table"])
/// });
/// assert_eq!(count.definition().name(), "count");
/// ```
pub fn tool_fn<F, Fut>(definition: ToolDefinition, function: F) -> impl Tool + 'static
where
    F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
    Fut: Future<Output: IntoToolResponse> + Send,
{
    FromFn {
        definition,
        function,
    }
}

struct FromFn<F> {
    definition: ToolDefinition,
    function: F,
}

#[async_trait]
impl<F, Fut> Tool for FromFn<F>
where
    F: Fn(Value, ToolContext) -> Fut + Send + Sync,
    Fut: Future<Output: IntoToolResponse> + Send,
{
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    async fn call(&self, arguments: Value, cx: &ToolContext) -> Result<ToolResponse, ToolError> {
        let arguments = cx.checked(self.definition(), arguments).await?;
        (self.function)(arguments, cx.clone())
            .await
            .into_tool_response()
    }
}
