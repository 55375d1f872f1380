use tool_sdk::tool;

#[tool_sdk::tool_type]
struct Weather {
    degrees: i32,
}

/// Forecasts.
#[tool]
async fn weather() -> Weather {
    Weather { degrees: 3 }
}

fn main() {}
