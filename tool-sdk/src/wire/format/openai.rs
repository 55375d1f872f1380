//! What OpenAI's two APIs share.

use serde_json::{Value, json};

use crate::content::Part;
use crate::error::Error;
use crate::schema::ToolDefinition;
use crate::wire::Wire;
use crate::wire::body::{Block, Writer, blocks, only_text};
use crate::wire::dialect::ProviderDialect;

/// With whether it is strict.
pub(super) fn function(wire: &Wire, tool: &ToolDefinition) -> Result<(Value, bool), Error> {
    let (parameters, is_strict) = wire.strict_or(
        || ProviderDialect::OpenAiStrict.lower(tool),
        || ProviderDialect::Portable.lower(tool),
    )?;
    let mut function = json!({"name": tool.name(), "description": tool.description()});
    function["parameters"] = parameters;
    Ok((function, is_strict))
}

/// Writes `mark` and the parts, and closes the message. Text alone goes as a string, as Ollama's
/// imitation of this API loses the call's id otherwise.
pub(super) fn write_content(
    wire: &Wire,
    mark: &str,
    parts: &[Part],
    out: &mut Writer,
    write_block: fn(Block<'_>, &mut Writer),
) {
    if let Some(text) = only_text(parts, &wire.capabilities) {
        out.string(&format!("{mark}{text}")).raw("}");
        return;
    }
    out.raw("[");
    (!mark.is_empty())
        .then(|| Block::Text(mark.into()))
        .into_iter()
        .chain(blocks(parts, &wire.capabilities))
        .for_each(|block| write_block(block, out));
    out.raw("]}");
}
