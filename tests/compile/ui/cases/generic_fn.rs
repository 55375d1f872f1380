use tool_sdk::tool;

/// Draws.
#[tool]
async fn draw<T: ToString>(_what: T) {}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
