use tool_sdk::tool;

/// Draws.
#[tool]
async fn draw(_cx: tool_sdk::ToolContext) {}

fn main() {}
