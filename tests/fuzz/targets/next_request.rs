use tool_sdk::runtime::Recipient;
use tool_sdk::{
    Destination, Limits, ModelRequest, RunContext, Runtime, ToolRuntime, Transcript, Wire,
    serde_json,
};

pub const MODELS: [&str; 5] = [
    "anthropic/x",
    "openai/x",
    "openai-chat/x",
    "gemini/x",
    "ollama/x",
];

/// Whatever the history, the next request is JSON, and the caller gets an answer.
pub async fn assert_continues(history: &Transcript, wire: &Wire) {
    let limits = Limits::default()
        .with_max_source_pixels(100_000)
        .with_max_text_bytes(50)
        .with_max_images_in_view(1);
    let (runtime, cx) = (
        Runtime::builder().limits(limits).build().unwrap(),
        RunContext::default(),
    );
    let view = runtime
        .forward(
            history,
            Destination::Model(&Recipient::new("model", wire.capabilities())),
            &cx,
        )
        .await
        .unwrap();
    serde_json::from_slice::<tool_sdk::serde::de::IgnoredAny>(
        &wire
            .encode(&ModelRequest::new(view.messages()))
            .unwrap()
            .to_vec(),
    )
    .unwrap();
    runtime
        .forward(history, Destination::Caller, &cx)
        .await
        .unwrap();
}
