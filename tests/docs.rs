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
    architecture: "../docs/architecture.md",
    connect_a_model: "../docs/connect-a-model.md",
    contributing: "../docs/contributing.md",
    control_an_agent: "../docs/control-an-agent.md",
    keep_a_long_conversation: "../docs/keep-a-long-conversation.md",
    limits: "../docs/limits.md",
    performance: "../docs/performance.md",
    return_documents: "../docs/return-documents.md",
    return_pictures: "../docs/return-pictures.md",
    run_an_agent: "../docs/run-an-agent.md",
    run_in_production: "../docs/run-in-production.md",
    serve_a_first_tool: "../docs/serve-a-first-tool.md",
    serve_your_tools: "../docs/serve-your-tools.md",
    take_files: "../docs/take-files.md",
    terms: "../docs/terms.md",
    test_your_tools: "../docs/test-your-tools.md",
    use_mcp_servers: "../docs/use-mcp-servers.md",
    write_a_tool: "../docs/write-a-tool.md",
    write_your_own_loop: "../docs/write-your-own-loop.md",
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
