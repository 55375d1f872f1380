use tool_sdk::tool;

struct Studio;

#[tool]
impl Studio {}

fn main() {}
