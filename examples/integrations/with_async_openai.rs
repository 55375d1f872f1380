//! Our tools inside a loop on async-openai. It reads `OPENAI_API_KEY` and `OPENAI_BASE_URL`.

#[path = "../tools/editing.rs"]
mod editing;
#[path = "../tools/picture.rs"]
mod picture;

use std::error::Error;

use async_openai::types::chat::{ChatCompletionMessageToolCalls, CreateChatCompletionRequest};
use tool_sdk::serde_json::{Value, from_value, json};
use tool_sdk::{
    Capabilities, Content, Message, Part, RunContext, Runtime, ToolCall, ToolRuntime, Transcript,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::builder()
        .tool(picture::PictureMaker)
        .tool(editing::Crop)
        .tool(editing::Compare)
        .build()?;
    let (cx, model) = (
        RunContext::default(),
        Capabilities::default().with_max_image_side(256),
    );
    let mut tools = Vec::new();
    for tool in runtime.definitions(&cx).await? {
        tools.push(json!({"type": "function", "function": {"name": tool.name(), "description": tool.description(), "parameters": tool.parameters()}}));
    }
    let prompt = json!({"role": "user", "content": "Draw a cat, and crop it to its face."});
    let mut request: CreateChatCompletionRequest =
        from_value(json!({"model": "gpt-4.1", "tools": tools, "messages": [prompt]}))?;
    // It keeps the files of this conversation, so that a call can name one by its id.
    let mut transcript = Transcript::default();
    for _ in 0..10 {
        let reply = async_openai::Client::new()
            .chat()
            .create(request.clone())
            .await?
            .choices
            .pop()
            .ok_or("no reply")?
            .message;
        let ours = |call: &ChatCompletionMessageToolCalls| match call {
            ChatCompletionMessageToolCalls::Function(call) => Some(ToolCall::new(
                &call.id,
                &call.function.name,
                &call.function.arguments,
            )),
            _ => None,
        };
        let calls: Vec<ToolCall> = reply.tool_calls.iter().flatten().filter_map(ours).collect();
        if calls.is_empty() {
            println!("{}", reply.content.unwrap_or_default());
            return Ok(());
        }
        request.messages.push(from_value(json!(reply))?);
        for message in runtime
            .answer(&calls, &model, &mut transcript, &cx)
            .await?
            .messages()
            .iter()
            .flat_map(translate)
        {
            request.messages.push(from_value(message)?);
        }
    }
    Err("the model has not finished after 10 turns".into())
}

/// This API takes no picture in a result, so the pictures come in a user's message after the results.
fn translate(message: &Message) -> Vec<Value> {
    let block = |part: &Part| match part.content() {
        Content::Image { data, mime_type } => {
            json!({"type": "image_url", "image_url": {"url": format!("data:{mime_type};base64,{}", data.base64())}})
        }
        _ => json!({"type": "text", "text": part.text()}),
    };
    match message {
        Message::Results(results) => results.iter().map(|result| json!({"role": "tool", "tool_call_id": result.call_id(), "content": result.response().text()})).collect(),
        _ => vec![json!({"role": "user", "content": message.parts().map(block).collect::<Vec<Value>>()})],
    }
}
