//! What we know of each model, by its name. These facts age faster than anything else here.

use crate::content::MimeType;
use crate::model::{Capabilities, ImageCost, Placement};

pub(super) fn anthropic(model: &str) -> Capabilities {
    let is_high_resolution = model.contains("claude") && version_in(model) >= Some((4, 7));
    let (side, patches) = if is_high_resolution {
        (2576, 4784)
    } else {
        (1568, 1568)
    };
    Capabilities::default()
        .with_placement(Placement::InResultUnlessError)
        .with_image_cost(ImageCost::Patches(28))
        .with_max_image_side(side)
        .with_max_image_patches(patches)
        .with_max_image_bytes(7_500_000)
        // These two are the lower figures that cloud platforms and older gateways still apply.
        .with_many_image_rule(Some((20, 2000)))
        .with_max_request_bytes(32_000_000)
        .with_context_tokens(claude_window(model))
        .with_documents(model.contains("claude") && version_in(model) >= Some((3, 5)))
        .with_audio_types(Vec::new())
}

pub(super) fn openai_responses(model: &str) -> Capabilities {
    openai(model)
        .with_placement(Placement::InResult)
        .with_audio(model.starts_with("gpt-6.3-astra"))
        .with_audio_types(audio_types(&["audio/mp4", "audio/webm", "audio/ogg"]))
        .with_audio_follows_placement(true)
        .with_max_audio_seconds(Some(20 * 60))
}

pub(super) fn openai_chat(model: &str) -> Capabilities {
    let hears =
        (model.starts_with("gpt-") && model.contains("audio")) || model.starts_with("gemini");
    openai(model)
        .with_needs_turn_after_results(is_mistral(model))
        .with_audio(hears)
}

pub(super) fn ollama(model: &str) -> Capabilities {
    Capabilities::default()
        .with_vision(!model.starts_with("gpt-oss"))
        .with_needs_turn_after_results(is_mistral(model))
}

fn openai(model: &str) -> Capabilities {
    let is_text_only = starts_with_any(model, &["gpt-3.5", "gpt-oss", "o1-mini", "o3-mini"]);
    let reads_files =
        starts_with_any(model, &["gpt-4o", "o1", "o3", "o4"]) || gpt_version(model) >= Some((4, 1));
    let safe = Capabilities::default()
        .with_documents(reads_files && !is_text_only && !model.contains("audio"))
        .with_vision(!is_text_only)
        .with_image_cost(ImageCost::Patches(32))
        .with_max_image_side(2048)
        .with_context_tokens(openai_window(model));
    let own = safe
        .clone()
        .with_max_images(1500)
        .with_max_image_bytes(15_000_000)
        .with_max_request_bytes(50_000_000);
    match gpt_version(model) {
        Some(version) if version >= (5, 5) => {
            own.with_max_image_side(6000).with_max_image_patches(10_000)
        }
        Some(_) if is_small_gpt(model) => own.with_max_image_patches(1536),
        Some((5, 4)) => own.with_max_image_patches(2500),
        _ if model.starts_with("gpt-4") => {
            own.with_max_image_short_side(768)
                .with_image_cost(ImageCost::Tiles {
                    side: 512,
                    base: 85,
                    each: 170,
                })
        }
        _ => safe.with_max_image_patches(2500),
    }
}

pub(super) fn gemini(model: &str) -> Capabilities {
    let shared = Capabilities::default()
        .with_max_image_side(3072)
        .with_max_images(3600)
        .with_context_tokens(gemini_window(model))
        .with_documents(is_general_gemini(model))
        .with_audio(is_general_gemini(model))
        .with_audio_types(audio_types(&[
            "audio/aiff",
            "audio/aac",
            "audio/ogg",
            "audio/flac",
        ]))
        .with_max_image_bytes(7_500_000);
    if is_modern_gemini(model) {
        shared
            .with_placement(Placement::InResult)
            .with_image_cost(ImageCost::Flat(1120))
    } else {
        shared.with_image_cost(ImageCost::Tiles {
            side: 768,
            base: 0,
            each: 258,
        })
    }
}

// The windows are the `max_input_tokens` of LiteLLM 1.114's table of models. A name that has none
// here learns it from its first refusal, and so does one whose endpoint offers less.

fn claude_window(model: &str) -> Option<usize> {
    let version = version_in(model).filter(|_| model.contains("claude"))?;
    Some(if version >= (4, 6) {
        1_000_000
    } else {
        200_000
    })
}

fn openai_window(model: &str) -> Option<usize> {
    if starts_with_any(model, &["o1", "o3", "o4"]) {
        return Some(200_000);
    }
    if starts_with_any(model, &["gpt-4o", "gpt-4-turbo"]) {
        return Some(128_000);
    }
    match gpt_version(model)? {
        (3, 5) => Some(16_385),
        (4, 1) => Some(1_047_576),
        (..5, _) => None,
        _ if model.contains("-chat") => Some(128_000),
        (5, 0..=3) => Some(272_000),
        (5, 4) if is_small_gpt(model) => Some(272_000),
        (5, 4 | 5) => Some(1_050_000),
        _ => Some(922_000),
    }
}

fn gemini_window(model: &str) -> Option<usize> {
    is_general_gemini(model).then_some(1_048_576)
}

fn is_general_gemini(model: &str) -> bool {
    let special = ["computer-use", "robotics", "omni", "gemma", "image", "tts"];
    model.contains("gemini") && !special.iter().any(|kind| model.contains(kind))
}

/// WAV and MP3, which every API that takes sound takes, and `others`.
fn audio_types(others: &[&'static str]) -> Vec<MimeType> {
    [MimeType::WAV, MimeType::MP3]
        .into_iter()
        .chain(others.iter().copied().map(MimeType::known))
        .collect()
}

/// The provider and the model in `name`, as OpenTelemetry's conventions spell them.
pub(crate) fn telemetry_names(name: &str) -> (&str, &str) {
    let (api, model) = name.split_once('/').unwrap_or((name, name));
    let provider = match api {
        "openai-chat" => "openai",
        "gemini" => "gcp.gemini",
        other => other,
    };
    (provider, model)
}

/// Generation 3 or later. Some new names carry no number, so only 1 and 2 are singled out.
pub(super) fn is_modern_gemini(model: &str) -> bool {
    !matches!(version_in(model), Some((1 | 2, _)))
}

/// For a name on Chat Completions, where any vendor's model may be meant.
pub(super) fn needs_gemini_signature(model: &str) -> bool {
    model.starts_with("gemini") && is_modern_gemini(model)
}

pub(super) fn openai_may_reason(model: &str) -> bool {
    !starts_with_any(model, &["gpt-3", "gpt-4"])
}

/// Other new models refuse to turn reasoning off, and need Responses.
pub(super) fn takes_chat_tools_only_without_reasoning(model: &str) -> bool {
    starts_with_any(
        model,
        &["gpt-5.6", "gpt-6-sol", "gpt-6-luna", "gpt-6.1-terra"],
    )
}

/// Mistral, Pixtral, Ministral, Devstral and the rest refuse a user message straight after a tool's.
fn is_mistral(model: &str) -> bool {
    let model = model.to_ascii_lowercase();
    model.contains("stral") || model.contains("xtral")
}

fn is_small_gpt(model: &str) -> bool {
    model.contains("-mini") || model.contains("-nano")
}

/// The version of one of OpenAI's own models.
fn gpt_version(model: &str) -> Option<(u32, u32)> {
    version_in(model).filter(|_| model.starts_with("gpt-") && !model.starts_with("gpt-oss"))
}

fn starts_with_any(model: &str, families: &[&str]) -> bool {
    families.iter().any(|family| model.starts_with(family))
}

/// The first version number in a model's name: `(4, 7)` for `claude-opus-4-7`, `(2, 5)` for `gemini-2.5-pro`.
fn version_in(model: &str) -> Option<(u32, u32)> {
    let mut words = model
        .split(['-', '.', '/', ':'])
        .skip_while(|word| word.parse::<u32>().is_err());
    let major = words.next()?.parse().ok().filter(|major| *major < 100)?;
    Some((
        major,
        words
            .next()
            .and_then(|word| word.parse().ok())
            .filter(|minor| *minor < 100)
            .unwrap_or(0),
    ))
}
