use tool_sdk::tool;

struct Studio;

#[tool]
impl Studio {
    /// Draws.
    #[tool]
    async fn draw(&mut self) {}
}

fn main() {}
