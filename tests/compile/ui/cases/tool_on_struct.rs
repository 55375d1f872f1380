use tool_sdk::tool;

#[tool]
struct Brush;

fn main() {}
