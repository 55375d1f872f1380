use tool_sdk::tool;

/// Draws.
#[tool]
async fn draw((_x, _y): (u32, u32)) {}

fn main() {}
