use tool_sdk::tool;

/// Draws.
#[tool]
async fn draw(_words: Vec<&str>) {}

fn main() {}
