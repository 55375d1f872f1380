//! A server's view of a result, with no client.

use super::McpServer;
use super::client::Client;
use super::result::Served;
use crate::error::Error;
use crate::run::RunContext;
use crate::runtime::ToolRuntime;
use crate::schema::ToolDefinition;
use crate::transcript::ToolResult;

impl McpServer {
    pub(crate) fn runtime(&self) -> &dyn ToolRuntime {
        &*self.setup.runtime
    }

    pub(crate) fn context(&self) -> RunContext {
        self.setup.context.fork()
    }

    /// What a chat application would be sent of `result`.
    pub(crate) async fn preview(
        &self,
        result: &ToolResult,
        cx: &RunContext,
    ) -> Result<Served, Error> {
        self.setup.limits.check()?;
        let tools = self.runtime().definitions(cx).await?;
        let recall = self.setup.recall_for(Client::USUAL, &tools);
        let tool = tools.iter().find(|tool| tool.name() == result.name());
        let outlet = self.setup.outlet("", Client::USUAL, recall, cx);
        outlet
            .serve(result, tool.and_then(ToolDefinition::output_schema))
            .await
    }
}
