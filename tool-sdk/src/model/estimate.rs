//! What a request is estimated to take of a model's limits.

use super::ImageCost;
use crate::content::Image;
use crate::schema::ToolDefinition;
use crate::transcript::{Load, Message};

/// What providers and chat templates add to any request.
const REQUEST: Load = Load::new(32, 512);
/// A schema is mostly short words and punctuation.
const SCHEMA_BYTES_PER_TOKEN: usize = 3;

/// All that comes before the conversation.
pub(crate) fn preamble_load(instructions: &str, tools: &[ToolDefinition]) -> Load {
    let tool_load = |tool: &ToolDefinition| {
        let bytes = tool.request_bytes();
        // Escapes and strict mode lengthen it.
        Load::MESSAGE + Load::new(bytes / SCHEMA_BYTES_PER_TOKEN, bytes + bytes / 4)
    };
    REQUEST + Load::of_text(instructions) + tools.iter().map(tool_load).sum()
}

pub(crate) fn image_load(image: &Image, cost: ImageCost) -> Load {
    Load::of_image(
        image.data(),
        cost.tokens(image.dimensions().unwrap_or_default()),
    )
}

/// The load of a view, in which every image is ready to be sent.
pub(crate) fn view_load(messages: &[Message], cost: ImageCost) -> Load {
    let mut load = Load::default();
    for message in messages {
        if let Message::Assistant(reply) = message {
            load += reply.load();
        }
        for holder in message.holders() {
            load += holder.wrapping() + holder.measured().load;
            load += holder
                .parts()
                .iter()
                .filter_map(|part| part.image())
                .map(|image| image_load(&image, cost))
                .sum();
        }
    }
    load
}
