use tool_sdk::{Image, tool_type};

#[tool_type]
struct Edit {
    image: Image,
}

fn main() {}
