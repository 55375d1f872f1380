//! Tools that several tests use.

use serde_json::{Value, json};
use tool_sdk::{Event, Image, Progress, Runtime, ToolContext, ToolDefinition, tool, tool_fn};

use super::pictures::numbered;

/// Never answers.
#[tool(timeout = "3s")]
pub async fn hang() {
    std::future::pending().await
}

/// Panics.
#[tool]
pub async fn explode() {
    panic!("the password is hunter2")
}

pub fn describe(event: &Event) -> String {
    match event {
        Event::Text(text) => format!("text {text}"),
        Event::Reasoning(text) => format!("reasoning {text}"),
        Event::ToolStart(call) => format!("start {}", call.name()),
        Event::Progress(progress) => format!("progress {progress}"),
        Event::ToolEnd(end) => format!("end {} with {}", end.call().name(), end.images().len()),
        Event::Delegated(inner) => format!("{}: {}", inner.agent(), describe(inner.event())),
        Event::Finished(run) => format!("finished {}", run.text()),
        other => format!("{other:?}"),
    }
}

/// A runtime whose tool `echo` returns the arguments that it got.
pub fn echo() -> Runtime {
    Runtime::builder()
        .tool(tool_fn(
            ToolDefinition::new("echo", "Echoes.", schema()),
            async |arguments, _| arguments.to_string(),
        ))
        .build()
        .unwrap()
}

pub fn schema() -> Value {
    let point = json!({"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"], "additionalProperties": false});
    json!({
        "type": "object",
        "properties": {
            "depth": {"type": "integer"},
            "ratio": {"type": "number"},
            "dry_run": {"type": "boolean"},
            "name": {"type": "string"},
            "code": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 3},
            "day": {"type": "string", "format": "date"},
            "either": {"type": ["string", "integer"]},
            "mode": {"enum": ["fast", "very_slow", "-date", "a", "A"]},
            "limit": {"type": ["integer", "null"], "default": 5},
            "clear": {"type": ["string", "null"]},
            "points": {"type": "array", "items": point},
            "point": point,
            "labels": {"type": "object", "additionalProperties": {"type": "integer"}},
        },
        "additionalProperties": false,
    })
}

/// Draws slowly.
#[tool]
pub fn sketch(cx: &ToolContext) -> Image {
    cx.progress(Progress::new(1).with_total(2).with_message("outline"));
    numbered(1)
}

/// Clicks at 100,100 of the newest picture as it was shown, and says where that is in the original.
#[tool_sdk::tool]
pub fn click(cx: &tool_sdk::ToolContext) -> Option<String> {
    let (x, y) = cx.images_in_view().last()?.to_original(100.0, 100.0);
    Some(format!("{x},{y}"))
}

/// Gives a picture's size.
#[tool_sdk::tool]
pub fn measure(image: tool_sdk::Image) -> Option<String> {
    image
        .dimensions()
        .map(|(width, height)| format!("{width}x{height}"))
}
