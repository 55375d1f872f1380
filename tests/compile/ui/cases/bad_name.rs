use tool_sdk::tool;

/// Draws.
#[tool(name = "docs.create")]
async fn draw() {}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
