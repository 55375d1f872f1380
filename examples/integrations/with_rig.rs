//! Our tools inside rig's agent. It reads `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`.

#[path = "../tools/editing.rs"]
mod editing;
#[path = "../tools/picture.rs"]
mod picture;

use std::error::Error;
use std::sync::Arc;

use rig::message::{ImageMediaType, MimeType, ToolResultContent};
use rig::providers::anthropic::wire::AnthropicConfig;
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use tokio::sync::Mutex;
use tool_sdk::{
    Capabilities, Content, Part, Placement, RunContext, Runtime, ToolCall, ToolRuntime, Transcript,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::builder()
        .tool(picture::PictureMaker)
        .tool(editing::Crop)
        .tool(editing::Compare)
        .build()?;
    // It keeps the files of this conversation, so that a call can name one by its id.
    let transcript = Arc::new(Mutex::new(Transcript::default()));
    let mut tools = Vec::new();
    for tool in runtime.definitions(&RunContext::default()).await? {
        let (runtime, transcript, name) =
            (runtime.clone(), transcript.clone(), tool.name().to_owned());
        tools.push(DynamicTool::new(
            tool.name().try_into()?,
            tool.description(),
            tool.parameters().clone(),
            move |arguments| {
                Box::pin(answer(
                    runtime.clone(),
                    ToolCall::new("call", &name, arguments.to_string()),
                    transcript.clone(),
                ))
            },
        ));
    }
    let model = AnthropicConfig::from_env()?
        .client()
        .completion("claude-sonnet-4-6");
    let agent = rig::AgentBuilder::new(model)
        .max_tokens(1024)
        .default_max_turns(10)
        .dynamic_tools(tools)
        .build();
    println!(
        "{}",
        agent
            .prompt("Draw a cat, and crop it to its face.")
            .await?
            .output()
    );
    Ok(())
}

async fn answer(
    runtime: Runtime,
    call: ToolCall,
    transcript: Arc<Mutex<Transcript>>,
) -> Result<ToolOutput, ToolExecutionError> {
    let model = Capabilities::default()
        .with_placement(Placement::InResult)
        .with_max_image_side(256);
    let view = runtime
        .answer(
            &[call],
            &model,
            &mut *transcript.lock().await,
            &RunContext::default(),
        )
        .await
        .map_err(|error| ToolExecutionError::other(error.to_string()))?;
    let block = |part: &Part| match part.content() {
        Content::Image { data, mime_type } => ToolResultContent::image_base64(
            data.base64(),
            ImageMediaType::from_mime_type(mime_type.as_str()),
            None,
        ),
        _ => ToolResultContent::text(part.text().unwrap_or_default()),
    };
    ToolOutput::content(
        view.messages()
            .iter()
            .flat_map(|message| message.parts())
            .map(block)
            .collect(),
    )
}
