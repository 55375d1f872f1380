use tool_sdk::tool;

struct Canvas;

/// Draws.
#[tool]
async fn draw() -> Result<Canvas, String> {
    Ok(Canvas)
}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
