use tool_sdk::tool;

#[tool]
async fn draw() {}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
