use tool_sdk::tool;

/// Draws.
#[tool(readonly)]
async fn draw(
    /// How large.
    _size: u32,
) {
}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
