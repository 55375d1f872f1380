//! Our side of the part `serving`. It is a program of its own, so that its start and its memory include no peer.

use tool_sdk::{Error, Image, McpServer, Runtime};

/// Adds two numbers.
#[tool_sdk::tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Takes a photograph.
#[tool_sdk::tool]
fn photograph(n: u32) -> Result<Image, tool_sdk::ToolError> {
    let file = std::fs::read(std::env::args().nth(1).unwrap_or_default())?;
    // A comment makes it another file, of which nothing is known yet.
    let comment = [[0xFF, 0xFE, 0, 6], n.to_be_bytes()].concat();
    Ok(Image::from_bytes(
        [&file[..2], &comment, &file[2..]].concat(),
    )?)
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    McpServer::new(Runtime::builder().tool(Add).tool(Photograph).build()?)
        .serve_stdio()
        .await
}
