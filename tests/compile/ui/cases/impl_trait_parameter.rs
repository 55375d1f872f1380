use tool_sdk::tool;

/// Draws.
#[tool]
async fn draw(_what: impl ToString) {}

fn main() {}
