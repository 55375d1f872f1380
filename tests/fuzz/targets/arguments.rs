//! What repair accepts satisfies the schema, and needs no second repair.
#![no_main]

mod support;

use std::sync::LazyLock;

use tool_sdk::runtime::Batch;
use tool_sdk::serde_json::{self, Value, json};
use tool_sdk::{RunContext, Runtime, ToolCall, ToolDefinition, ToolRuntime, tool_fn};

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let variant = |kind: &str, key: &str, value: Value| json!({"type": "object", "properties": {"kind": {"const": kind}, key: value}, "required": ["kind", key]});
    let shape = json!({"$ref": "#/$defs/Shape"});
    json!({
        "type": "object",
        "properties": {
            "depth": {"type": "integer", "minimum": 0},
            "ratio": {"type": "number"},
            "mode": {"enum": ["fast", "very_slow", 3]},
            "limit": {"type": ["integer", "null"], "default": 5},
            "tags": {"type": "object", "additionalProperties": {"type": "boolean"}},
            "pair": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]},
            "shape": shape,
        },
        "additionalProperties": false,
        "$defs": {"Shape": {"oneOf": [variant("dot", "x", json!({"type": "integer"})), variant("box", "inner", json!({"type": "array", "items": shape}))]}},
    })
});

fn repaired(text: &str) -> Option<String> {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let echo = tool_fn(
            ToolDefinition::new("echo", "Echoes.", SCHEMA.clone()),
            async |arguments, _| arguments.to_string(),
        );
        Runtime::builder().tool(echo).build().unwrap()
    });
    let result = support::block_on(RUNTIME.gather(
        &Batch::new([ToolCall::new("c", "echo", text)]),
        &RunContext::default(),
    ))
    .remove(0);
    (!result.is_error()).then(|| result.response().text())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    static VALIDATOR: LazyLock<jsonschema::Validator> =
        LazyLock::new(|| jsonschema::validator_for(&SCHEMA).unwrap());
    if let Some((accepted, value)) = repaired(text).and_then(|accepted| {
        serde_json::from_str(&accepted)
            .ok()
            .map(|value| (accepted, value))
    }) {
        assert!(VALIDATOR.is_valid(&value));
        assert_eq!(repaired(&accepted), Some(accepted));
    }
});
