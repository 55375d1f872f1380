use tool_sdk::tool;

/// Draws.
#[tool]
async fn draw() {
    let brush = std::rc::Rc::new(1);
    std::future::ready(()).await;
    drop(brush);
}

fn main() {
    let _ = tool_sdk::Tool::definition(&Draw);
}
