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
    contributing: "../docs/contributing.md",
    files: "../docs/files.md",
    guide: "../docs/guide.md",
    limits: "../docs/limits.md",
    mcp: "../docs/mcp.md",
    media: "../docs/media.md",
    parameters: "../docs/parameters.md",
    performance: "../docs/performance.md",
    production: "../docs/production.md",
    providers: "../docs/providers.md",
    results: "../docs/results.md",
    runtime: "../docs/runtime.md",
    serving: "../docs/serving.md",
    terms: "../docs/terms.md",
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

/// ```
#[doc = include_str!("../examples/tools/picture.rs")]
/// use tool_sdk::{Agent, serde_json::json, testing::ScriptedModel};
///
/// /// Keeps the top left corner of a picture.
/// #[tool]
/// fn crop(image: Image, side: u32) -> Result<image::DynamicImage, ToolError> {
///     Ok(image.to_pixels()?.crop_imm(0, 0, side, side))
/// }
///
/// #[tokio::main]
/// async fn main() -> Result<(), tool_sdk::Error> {
///     let id = &draw("a cat")?.data().id().to_string()[..8];
///     let model = ScriptedModel::new()
///         .call("picture_maker", json!({"prompt": "a cat"}))
///         .call("crop", json!({"image": id, "side": 100}))
///         .say("A corner of a cat.");
///     let run = Agent::builder(model).tool(PictureMaker).tool(Crop).build()?.run("Draw and crop.").await?;
///     assert_eq!(run.images()[1].dimensions(), Some((100, 100)));
///     Ok(())
/// }
/// ```
mod picture_maker_into_crop {}
