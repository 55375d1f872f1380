use tool_sdk::tool;

struct Smudge;

/// Draws.
#[tool]
async fn draw() -> Result<(), Smudge> {
    Err(Smudge)
}

fn main() {}
