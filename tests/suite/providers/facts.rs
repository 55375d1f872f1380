//! Models get what their makers say that they take.

use serde_json::{Value, json};
use tool_sdk::{Audio, File, Image, ToolDefinition};

use super::{hello, wire};
use crate::support::files::hum;
use crate::support::pictures::solid;
use crate::support::process::check;
use crate::support::{assert_has, assert_lacks, body_for, conversation, encode, root, stock, view};

#[test]
fn every_fact_has_its_source_and_date() {
    let table = std::fs::read(root().join("tool-sdk/src/wire/models/facts.json")).unwrap();
    for rule in serde_json::from_slice::<Value>(&table).unwrap()["rules"]
        .as_array()
        .unwrap()
    {
        let text = |key: &str| rule[key].as_str().unwrap_or_default();
        assert!(
            !text("source").is_empty() && text("date").len() == "2026-12-31".len(),
            "{rule}"
        );
    }
}

#[test]
fn instructions_lead_the_input_of_a_model_that_would_not_cache_them_otherwise() {
    let request = hello().with_instructions("Be brief.");
    for model in ["openai/gpt-6.2-sol", "openai/gpt-6.3-astra"] {
        let body = encode(&wire(model), &request);
        assert_eq!(
            body["input"][0],
            json!({"role": "system", "content": "Be brief."})
        );
        assert!(body.get("instructions").is_none());
    }
    assert_eq!(
        encode(&wire("openai/gpt-6-sol"), &request)["instructions"],
        "Be brief."
    );
}

#[tokio::test]
async fn openais_models_get_pictures_of_the_size_and_cost_in_its_guide() {
    for (model, side, sent, tokens) in [
        ("openai/gpt-5.2", 2048, 2048, 4916),
        ("openai/gpt-4.1-mini", 1024, 1024, 1659),
        ("openai/gpt-4.1-mini", 2048, 2048, 6636),
        ("openai/gpt-5.4-mini", 2048, 1600, 3000),
        ("openai/gpt-5.4-nano", 2048, 1600, 3000),
        ("openai/gpt-5.1", 2048, 768, 70 + 4 * 140),
        ("openai/gpt-6-astra", 1024, 1024, 1229),
    ] {
        let limits = tool_sdk::Limits::default().with_max_image_side(4096);
        let runtime = tool_sdk::Runtime::builder().limits(limits).build().unwrap();
        let history = conversation([solid(side, side, [9; 3])]);
        let view = view(&runtime, &history, wire(model).capabilities()).await;
        let delivery = &view.deliveries()[0];
        assert_eq!(
            (delivery.images()[0].dimensions(), delivery.tokens()),
            (Some((sent, sent)), tokens),
            "{model}"
        );
    }
}

#[test]
fn the_model_for_security_has_its_own_window() {
    assert_eq!(
        wire("openai/gpt-5.6-cyber").capabilities().context_tokens(),
        Some(272_000)
    );
}

#[test]
fn claude_5_6_takes_more_strict_parameters_on_anthropics_own_api() {
    let properties: Value = (0..28)
        .map(|n| (format!("p{n}"), json!({"type": "string"})))
        .collect();
    let tools = [ToolDefinition::new(
        "wide",
        "Takes a lot.",
        json!({"type": "object", "properties": properties}),
    )];
    let verdict = |model: &str| wire(model).with_strict_tools(true).check_tools(&tools);
    verdict("anthropic/claude-sonnet-5-6").unwrap();
    for model in ["anthropic/claude-sonnet-5-5", "bedrock/claude-sonnet-5-6"] {
        assert_has(verdict(model).unwrap_err(), "24 optional parameters");
    }
}

fn ways_not_to_think() -> [(&'static str, &'static str, Value); 9] {
    const BUDGET: &str = "/generationConfig/thinkingConfig/thinkingBudget";
    [
        ("gemini/gemini-2.5-flash", BUDGET, json!(128)),
        ("vertex/gemini-2.5-flash", BUDGET, json!(0)),
        (
            "anthropic/claude-haiku-5-5",
            "/thinking/type",
            json!("disabled"),
        ),
        (
            "anthropic/claude-sonnet-5-5",
            "/thinking/type",
            json!("between_tools"),
        ),
        (
            "anthropic/claude-sonnet-5-6",
            "/output_config/effort",
            json!("low"),
        ),
        ("openai/gpt-6.2-sol", "/reasoning/effort", json!("low")),
        ("openai-chat/o3", "/reasoning_effort", json!("low")),
        ("openai/gpt-5", "/reasoning/effort", json!("minimal")),
        ("openai/gpt-6-sol", "/reasoning/effort", json!("none")),
    ]
}

fn without_thinking(model: &str) -> Value {
    encode(
        &wire(model).with_reasoning_effort("none"),
        &hello().with_instructions("Be brief."),
    )
}

#[test]
fn the_effort_none_is_the_least_that_each_model_takes() {
    for (model, place, expected) in ways_not_to_think() {
        assert_eq!(
            without_thinking(model).pointer(place),
            Some(&expected),
            "{model}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn the_checker_accepts_each_way_not_to_think() {
    for (model, ..) in ways_not_to_think() {
        check(model, &[without_thinking(model)]).await;
    }
}

#[tokio::test]
async fn gemini_hears_a_phones_recording_through_openrouter() {
    let recording = File::from_bytes("memo.m4a", include_bytes!("../../golden/tone.m4a"));
    let model = wire("openai-chat/google/gemini-3.8-flash");
    let body = body_for(&model, &conversation([recording.clone()])).await;
    let sound = json!({"format": "m4a", "data": recording.data().base64()});
    assert_eq!(
        body["messages"][3]["content"][2]["input_audio"], sound,
        "{body}"
    );
}

#[tokio::test]
async fn gemini_hears_a_recording_of_19_megabytes() {
    let sound: Audio = hum(1, 19_000_000 / 8);
    let history = conversation([sound.clone()]);
    let view = view(
        &stock(),
        &history,
        wire("gemini/gemini-3.8-flash").capabilities(),
    )
    .await;
    assert_eq!(
        tool_sdk::ModelRequest::new(view.messages()).audio().len(),
        1
    );
}

#[tokio::test]
async fn gemini_gets_an_avif_picture_as_it_is_after_the_results() {
    let picture = Image::from_bytes(b"\0\0\0\x18ftypavif\0\0\0\0mif1avif".to_vec()).unwrap();
    let history = conversation([picture.clone()]);
    let body = body_for(&wire("gemini/gemini-3.8-flash"), &history).await;
    let file = json!({"inlineData": {"mimeType": "image/avif", "data": picture.data().base64()}});
    assert!(
        body["contents"][3]["parts"]
            .as_array()
            .unwrap()
            .contains(&file),
        "{body}"
    );
    assert_lacks(&body["contents"][2], picture.data().base64());
    assert_lacks(
        body_for(&wire("anthropic/x"), &history).await,
        picture.data().base64(),
    );
}

#[test]
fn a_deployment_for_production_is_not_taken_for_a_pro_model() {
    let body = encode(
        &wire("azure/gpt-5-prod").with_reasoning_effort("low"),
        &hello(),
    );
    assert_eq!(body["reasoning"]["effort"], "low");
}
