//! What OpenAI's two APIs share.

use serde_json::{Value, json};

use super::body::{Block, Writer, blocks, only_text};
use super::dialect::Dialect;
use super::{Endpoint, Wire, version_in};
use crate::content::Part;
use crate::error::Error;
use crate::model::{Capabilities, ImageCost};
use crate::tool::ToolDefinition;

pub(super) const ENDPOINT: Endpoint = Endpoint {
    default_url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    complete_url: str::to_owned,
    keys: &[("OPENAI_API_KEY", "authorization")],
    needs_key: true,
    version_variable: None,
    header_variables: &[
        ("OPENAI_ORG_ID", "openai-organization"),
        ("OPENAI_PROJECT_ID", "openai-project"),
    ],
};

/// The version of one of OpenAI's own models.
fn gpt_version(model: &str) -> Option<(u32, u32)> {
    version_in(model).filter(|_| model.starts_with("gpt-") && !model.starts_with("gpt-oss"))
}

pub(super) fn capabilities(model: &str) -> Capabilities {
    let is_text_only = ["gpt-3.5", "gpt-oss", "o1-mini", "o3-mini"]
        .iter()
        .any(|family| model.starts_with(family));
    let safe = Capabilities::default()
        .with_vision(!is_text_only)
        .with_image_cost(ImageCost::Patches(32))
        .with_max_image_side(2048);
    let own = safe
        .clone()
        .with_max_images(1500)
        .with_max_image_bytes(15_000_000)
        .with_max_request_bytes(50_000_000);
    match gpt_version(model) {
        Some(version) if version >= (5, 5) => {
            own.with_max_image_side(6000).with_max_image_patches(10_000)
        }
        Some((5, 4)) if !model.contains("-mini") && !model.contains("-nano") => {
            own.with_max_image_patches(2500)
        }
        Some(_) if model.contains("-mini") || model.contains("-nano") => {
            own.with_max_image_patches(1536)
        }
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

pub(super) fn function(wire: &Wire, tool: &ToolDefinition) -> Result<Value, Error> {
    let mut function = json!({"name": tool.name(), "description": tool.description()});
    function["parameters"] = if wire.is_strict {
        Dialect::OpenAiStrict
    } else {
        Dialect::Portable
    }
    .lower(tool)?;
    Ok(function)
}

/// Writes `mark` and the parts, and closes the message. Text alone goes as a string, as Ollama
/// loses the call's id otherwise.
pub(super) fn write_content(
    mark: &str,
    parts: &[Part],
    out: &mut Writer,
    write_block: fn(Block<'_>, &mut Writer),
) {
    if let Some(text) = only_text(parts) {
        out.string(&format!("{mark}{text}")).raw("}");
        return;
    }
    out.raw("[");
    (!mark.is_empty())
        .then(|| Block::Text(mark.into()))
        .into_iter()
        .chain(blocks(parts))
        .for_each(|block| write_block(block, out));
    out.raw("]}");
}
