//! Each model is asked in the words that it takes, under any of its names.

use serde_json::{Value, json};
use tool_sdk::{Agent, ToolDefinition, Wire, tool_fn};

use super::{hello, wire};
use crate::support::fake::{self, MODELS, calls, say};
use crate::support::{assert_has, assert_lacks, encode};

fn tool(name: &str, property: Value) -> ToolDefinition {
    ToolDefinition::new(
        name,
        "A tool.",
        json!({"type": "object", "properties": {"a": property}, "required": ["a"]}),
    )
}

fn declared(wire: &Wire, tools: Vec<ToolDefinition>) -> Value {
    encode(wire, &hello().with_tools(tools))["tools"].take()
}

#[test]
fn names_as_people_type_them_find_their_models_facts() {
    for (typed, plain) in [
        (
            "anthropic/claude-opus-4-7@20260416",
            "anthropic/claude-opus-4-7",
        ),
        ("anthropic/claude-opus-5@default", "anthropic/claude-opus-5"),
        ("anthropic/claude-mythos-preview", "anthropic/claude-opus-5"),
        (
            "anthropic/us.anthropic.claude-opus-4-7-v1:0",
            "anthropic/claude-opus-4-7",
        ),
        (
            "openai/ft:gpt-4.1-mini-2025-04-14:acme::9abc",
            "openai/gpt-4.1-mini",
        ),
        (
            "openai-chat/openai/gpt-oss-120b",
            "openai-chat/gpt-oss-120b",
        ),
        ("azure/prod-GPT-4o", "azure/gpt-4o"),
        ("azure-chat/gpt-35-turbo", "azure-chat/gpt-3.5-turbo"),
        ("gemini/models/gemini-2.5-pro", "gemini/gemini-2.5-pro"),
    ] {
        let unknown = format!("{}/x", plain.split('/').next().unwrap());
        assert_eq!(
            wire(typed).capabilities(),
            wire(plain).capabilities(),
            "{typed}"
        );
        assert_ne!(
            wire(typed).capabilities(),
            wire(&unknown).capabilities(),
            "{typed}"
        );
    }
    let placement = |model: &str| wire(model).capabilities().placement();
    assert_eq!(
        placement("gemini/gemma-3-27b-it"),
        placement("gemini/gemini-2.5-pro")
    );
    assert_eq!(
        placement("gemini/gemini-nano-banana-2.1"),
        placement("gemini/gemini-3-flash")
    );
}

#[test]
fn each_host_has_its_own_lower_limits() {
    let known = |model: &str| wire(model).capabilities();
    assert_eq!(known("openai-chat/mistral-large-latest").max_images(), 8);
    assert_eq!(known("azure/gpt-5.5").max_images(), 50);
    assert_eq!(known("openai/gpt-5.2").max_image_patches(), 6144);
    for model in [
        "bedrock/anthropic.claude-opus-5-5",
        "vertex/claude-opus-5-5",
    ] {
        assert_eq!(
            (
                known(model).max_image_bytes(),
                known(model).max_request_bytes()
            ),
            (3_750_000, 20_000_000)
        );
    }
}

#[test]
fn geminis_aliases_and_tuned_models_have_their_paths() {
    let path = |model: &str| wire(model).encode(&hello()).unwrap().path().to_owned();
    assert_eq!(
        path("gemini/gemini-flash-latest"),
        "/v1beta/models/gemini-flash-latest:generateContent"
    );
    assert_eq!(
        path("gemini/tunedModels/mine"),
        "/v1beta/tunedModels/mine:generateContent"
    );
}

#[test]
fn the_limit_on_tokens_has_the_name_that_the_server_takes() {
    for (model, key, other) in [
        (
            "openai-chat/mistral-large-latest",
            "max_tokens",
            "max_completion_tokens",
        ),
        (
            "azure-chat/mistral-medium",
            "max_tokens",
            "max_completion_tokens",
        ),
        (
            "openai-chat/deepseek-chat",
            "max_tokens",
            "max_completion_tokens",
        ),
        ("openai-chat/qwen3", "max_tokens", "max_completion_tokens"),
        ("openai-chat/o3", "max_completion_tokens", "max_tokens"),
        (
            "azure-chat/my-deployment",
            "max_completion_tokens",
            "max_tokens",
        ),
    ] {
        let body = encode(&wire(model).with_max_tokens(50), &hello());
        assert_eq!((&body[key], body.get(other)), (&json!(50), None), "{model}");
    }
}

#[test]
fn asking_for_reasoning_gives_reasoning_at_a_level_that_the_model_takes() {
    const GEMINI: &str = "/generationConfig/thinkingConfig";
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    for (model, effort, place, expected) in [
        (
            "openai/gpt-6-sol",
            "high",
            "/reasoning",
            json!({"effort": "high", "summary": "auto"}),
        ),
        (
            "anthropic/claude-opus-4-7",
            "high",
            "/thinking",
            adaptive.clone(),
        ),
        ("anthropic/claude-sonnet-5-6", "high", "/thinking", adaptive),
        (
            "anthropic/claude-sonnet-5-6",
            "minimal",
            "/output_config/effort",
            json!("low"),
        ),
        (
            "anthropic/claude-opus-4-7",
            "none",
            "/thinking/type",
            json!("disabled"),
        ),
        (
            "anthropic/claude-haiku-4-5",
            "medium",
            "/thinking",
            json!({"type": "enabled", "budget_tokens": 8192}),
        ),
        (
            "anthropic/claude-haiku-4-5",
            "medium",
            "/output_config",
            Value::Null,
        ),
        (
            "gemini/gemini-3.8-flash",
            "none",
            GEMINI,
            json!({"thinkingLevel": "LOW", "includeThoughts": false}),
        ),
        (
            "gemini/gemini-3-flash",
            "minimal",
            GEMINI,
            json!({"thinkingLevel": "MINIMAL", "includeThoughts": true}),
        ),
        (
            "gemini/gemini-3-flash",
            "max",
            GEMINI,
            json!({"thinkingLevel": "HIGH", "includeThoughts": true}),
        ),
        (
            "gemini/gemini-2.5-pro",
            "none",
            GEMINI,
            json!({"thinkingBudget": 128, "includeThoughts": false}),
        ),
    ] {
        let body = encode(&wire(model).with_reasoning_effort(effort), &hello());
        assert_eq!(
            body.pointer(place).unwrap_or(&Value::Null),
            &expected,
            "{model}, {effort}"
        );
    }
}

#[tokio::test]
async fn claude_has_room_to_think_in_a_streamed_reply() {
    for (model, tokens) in [
        ("anthropic/claude-sonnet-5-6", 64_000),
        ("anthropic/claude-3-5-haiku", 8192),
    ] {
        let server = fake::model([say("Hi.")]).await;
        let agent = Agent::builder(server.provider(model)).build().unwrap();
        let mut stream = agent.stream("Go.");
        while stream.next().await.is_some() {}
        assert_eq!(server.bodies()[0]["max_tokens"], tokens);
    }
}

#[test]
fn only_a_model_that_reasons_is_asked_for_encrypted_reasoning() {
    for (model, is_asked) in [
        ("openai/gpt-6-sol", true),
        ("openai/ft:gpt-4.1:acme::9abc", false),
        ("azure/my-deployment", false),
    ] {
        assert_eq!(
            encode(&wire(model), &hello()).get("include").is_some(),
            is_asked,
            "{model}"
        );
    }
}

#[tokio::test]
async fn a_pattern_that_an_endpoint_may_refuse_is_described_and_still_enforced() {
    for model in MODELS {
        let server = fake::model([calls([
            ("greet", json!({"a": "R2D2"})),
            ("greet", json!({"a": "Zoë"})),
        ])])
        .await;
        let definition = tool("greet", json!({"type": "string", "pattern": "^\\p{L}+$"}));
        let greet = tool_fn(definition, async |arguments, _| {
            format!("Hello, {}", arguments["a"].as_str().unwrap())
        });
        Agent::builder(server.provider(model))
            .tool(greet)
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        let body = &server.bodies()[1];
        assert_lacks(&body["tools"], r#""pattern":"#);
        assert_has(&body["tools"], "p{L}");
        assert_has(body, "Hello, Zoë");
        assert_lacks(body, "Hello, R2D2");
    }
}

#[test]
fn one_tool_that_cannot_be_strict_leaves_the_others_strict() {
    let tools = vec![
        tool("map", json!({"type": "object"})),
        tool("plain", json!({"type": "string"})),
    ];
    for model in ["anthropic/x", "openai/x"] {
        let sent = declared(
            &wire(model).with_strict_tools_where_possible(),
            tools.clone(),
        );
        assert_eq!(
            [0, 1].map(|n| sent[n]["strict"] == true),
            [false, true],
            "{model}"
        );
        assert_has(
            wire(model)
                .with_strict_tools(true)
                .check_tools(&tools)
                .unwrap_err(),
            "with_strict_tools_where_possible",
        );
    }
    let many = (0..25)
        .map(|n| tool(&format!("t{n}"), json!({"type": "string"})))
        .collect();
    let sent = declared(
        &wire("anthropic/x").with_strict_tools_where_possible(),
        many,
    );
    assert_eq!(
        sent.as_array()
            .unwrap()
            .iter()
            .filter(|tool| tool["strict"] == true)
            .count(),
        20
    );
}

#[test]
fn ollama_gets_a_schemas_description_where_it_keeps_it() {
    let schema = json!({"type": "object", "description": "Give a or b."});
    let sent = declared(
        &wire("ollama/x"),
        vec![ToolDefinition::new("t", "A tool.", schema)],
    );
    assert_eq!(sent[0]["function"]["description"], "A tool.\nGive a or b.");
}
