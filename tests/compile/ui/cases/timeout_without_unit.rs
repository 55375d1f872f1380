use tool_sdk::tool;

/// Draws.
#[tool(timeout = 30)]
async fn draw() {}

fn main() {}
