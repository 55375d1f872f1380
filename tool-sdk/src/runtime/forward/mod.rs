//! Decides what each destination gets. Nothing else in the library decides an image's fate.

mod budget;
mod caller;
mod fate;
mod forwarded;
mod model;
mod notes;
mod pairing;
mod target;
mod text;

pub use forwarded::{Delivery, Forwarded};

pub(super) use caller::to_caller;
pub(super) use model::to_model;
pub(super) use target::target;

use crate::content::{Blob, Content, Image, Part, ToolResponse};
use crate::media::image as fit;
use crate::run::Limits;
use crate::text::without_payloads;
use crate::transcript::{Message, ToolResult};

/// The image in `data`, if its bytes and header are within the limits.
fn admitted(data: &Blob, limits: &Limits) -> Result<Image, String> {
    let image = Image::from_bytes(data.clone()).map_err(|error| error.to_string())?;
    fit::admit(
        &image,
        limits.max_source_bytes(),
        limits.max_source_pixels(),
    )?;
    Ok(image)
}

/// Before a result enters history, gives each image its true type, or a note in its place.
pub(super) fn take_in(result: &mut ToolResult, limits: &Limits) {
    let is_image = |part: &Part| matches!(part.content(), Content::Image { .. });
    if !result.response().parts().iter().any(is_image) {
        return;
    }
    for part in result.parts_in_place() {
        let Content::Image { data, .. } = part.content() else {
            continue;
        };
        match admitted(data, limits) {
            Ok(image) => *part.content_mut() = image.into(),
            Err(cause) => {
                *part.content_mut() = notes::missing(&cause).into();
                part.trace_mut().refused = Some(cause);
            }
        }
    }
}

/// One line of display-safe text for each part and call.
pub(super) fn to_observer(messages: &[Message]) -> Forwarded {
    let describe = |parts: &[Part]| {
        parts
            .iter()
            .map(|part| part.content().to_string())
            .collect::<Vec<String>>()
    };
    let lines = messages.iter().flat_map(|message| match message {
        Message::User(prompt) => describe(prompt.parts()),
        Message::Assistant(reply) => {
            let text =
                Some(without_payloads(&reply.text()).into_owned()).filter(|text| !text.is_empty());
            text.into_iter()
                .chain(reply.each_call().map(ToString::to_string))
                .collect()
        }
        Message::Results(results) => results
            .iter()
            .flat_map(|result| describe(result.response().parts()))
            .collect(),
    });
    Forwarded::from_response(lines.collect::<ToolResponse>())
}
