use tool_sdk::tool;

struct Brush;

/// Draws.
#[tool]
async fn draw(_size: u32, _brush: Brush) {}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
