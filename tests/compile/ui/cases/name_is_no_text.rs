/// Draws.
#[tool_sdk::tool(name = 7)]
fn draw() {}

fn main() {}
