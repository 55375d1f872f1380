use tool_sdk::tool;

/// Draws.
#[tool]
unsafe fn draw() {}

fn main() {}
