use tool_sdk::tool;

struct Studio;

#[tool]
impl Studio {
    /// Draws.
    #[tool]
    fn draw(&self) {}

    /// Paints.
    #[tool(name = "draw")]
    fn paint(&self) {}
}

fn main() {}
