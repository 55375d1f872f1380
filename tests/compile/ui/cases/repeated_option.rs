use tool_sdk::tool;

/// Draws.
#[tool(title = "A", title = "B")]
async fn draw() {}

fn main() {}
