#[tool_sdk::tool_type(output)]
struct Edit {
    width: u32,
}

fn main() {}
