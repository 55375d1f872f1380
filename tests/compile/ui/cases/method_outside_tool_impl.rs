use tool_sdk::tool;

struct Studio;

impl Studio {
    /// Draws.
    #[tool]
    async fn draw(&self) {}
}

fn main() {}
