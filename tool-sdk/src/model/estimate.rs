//! What a request is estimated to take of a model's limits.

use super::ImageCost;
use crate::content::{Blob, Image, Kind, Length, Part};
use crate::schema::ToolDefinition;
use crate::transcript::{Load, Message};

/// What providers and chat templates add to any request.
const REQUEST: Load = Load::new(32, 512);
/// A schema is mostly short words and punctuation.
const SCHEMA_BYTES_PER_TOKEN: usize = 3;

/// About the size that providers draw a page at.
const PAGE_PICTURE: (u32, u32) = (950, 1250);
/// Gemini's figure, which is the highest that we know.
const TOKENS_PER_SECOND: u64 = 32;
/// Of compressed speech, for a sound that does not state its length.
const FEWEST_BYTES_PER_SECOND: u64 = 4_000;
/// Gemini counts about 300 tokens for a second of video, which takes 120 KB or more.
const VIDEO_BYTES_PER_TOKEN: usize = 400;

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

/// For a PDF that goes as a file. Providers read each page as its text and as a picture.
pub(crate) fn document_load(data: &Blob, cost: ImageCost) -> Load {
    let mut load = Load {
        images: 0,
        ..Load::of_image(data, 0)
    };
    for page in data
        .forms()
        .pages
        .latest_reading()
        .iter()
        .flat_map(|reading| &reading.pages)
    {
        load.tokens += Load::of_text(page.text()).tokens + cost.tokens(PAGE_PICTURE) as usize;
        load.images += 1;
    }
    load
}

pub(crate) fn sound_load(data: &Blob) -> Load {
    let seconds = match data.length() {
        Length::Known(length) => length.as_secs().saturating_add(1),
        Length::Unknown | Length::Damaged => data.len() as u64 / FEWEST_BYTES_PER_SECOND + 1,
    };
    let tokens = u32::try_from(seconds.saturating_mul(TOKENS_PER_SECOND)).unwrap_or(u32::MAX);
    Load {
        images: 0,
        ..Load::of_image(data, tokens)
    }
}

/// For a video, or whatever else a model takes as it is.
pub(crate) fn other_load(data: &Blob) -> Load {
    let tokens = u32::try_from(data.len() / VIDEO_BYTES_PER_TOKEN + 1).unwrap_or(u32::MAX);
    Load {
        images: 0,
        ..Load::of_image(data, tokens)
    }
}

fn media_load(part: &Part, cost: ImageCost) -> Option<Load> {
    let data = part.media_data()?;
    match part.kind() {
        Kind::Image => Some(image_load(&part.image()?, cost)),
        Kind::Pdf => Some(document_load(data, cost)),
        Kind::Sound => Some(sound_load(data)),
        Kind::Other => Some(other_load(data)),
    }
}

/// The load of a view, in which all media is ready to be sent.
pub(crate) fn view_load(messages: &[Message], cost: ImageCost) -> Load {
    let mut load = Load::default();
    for message in messages {
        if let Message::Assistant(reply) = message {
            load += reply.load();
        }
        for holder in message.holders(0) {
            load += holder.wrapping() + holder.measured().load;
            load += holder
                .parts()
                .filter_map(|part| media_load(part, cost))
                .sum();
        }
    }
    load
}
