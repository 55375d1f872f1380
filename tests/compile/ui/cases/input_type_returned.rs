use tool_sdk::{Image, tool, tool_type};

#[tool_type(input)]
struct Edit {
    image: Image,
}

/// Repeats.
#[tool]
fn repeat(edit: Edit) -> Edit {
    edit
}

fn main() {}
