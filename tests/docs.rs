//! The Rust snippets of the README and the manual, as doc tests.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    agents: "../docs/agents.md",
    architecture: "../docs/architecture.md",
    conversations: "../docs/conversations.md",
    guide: "../docs/guide.md",
    limits: "../docs/limits.md",
    mcp: "../docs/mcp.md",
    media: "../docs/media.md",
    performance: "../docs/performance.md",
    providers: "../docs/providers.md",
    results: "../docs/results.md",
    runtime: "../docs/runtime.md",
    testing: "../docs/testing.md",
    tools: "../docs/tools.md",
}

/// ```
#[doc = include_str!("../examples/tools/picture.rs")]
/// use tool_sdk::{Agent, serde_json::json, testing::ScriptedModel};
///
/// #[tokio::main]
/// async fn main() -> Result<(), tool_sdk::Error> {
///     let model = ScriptedModel::new().call("picture_maker", json!({"prompt": "a cat"})).say("A cat.");
///     let run = Agent::builder(model.clone()).tool(PictureMaker).build()?.run("Draw a cat.").await?;
///     assert_eq!(run.images(), [draw("a cat")?]);
///     assert_eq!(model.requests()[1].images(), run.images());
///     assert_ne!(draw("a cat")?, draw("a dog")?);
///     Ok(())
/// }
/// ```
mod picture_maker_example {}
