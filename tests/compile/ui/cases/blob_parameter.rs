/// Measures.
#[tool_sdk::tool]
fn measure(file: tool_sdk::Blob) -> usize {
    file.len()
}

fn main() {}
