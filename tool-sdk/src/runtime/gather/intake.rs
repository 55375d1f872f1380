//! Checks a tool's images before its result enters the conversation.

use crate::content::{Audio, Blob, Content, Departed, Document, Kind, Part};
use crate::runtime::forward::missing;
use crate::runtime::stock::Settings;
use crate::transcript::ToolResult;

/// Gives each image its true type, or a note in its place.
pub(super) fn take_in(result: &mut ToolResult, settings: &Settings) {
    let is_image = |part: &Part| matches!(part.content(), Content::Image { .. });
    if !result.response().parts().iter().any(is_image) {
        return;
    }
    for part in result.parts_in_place() {
        let Content::Image { data, .. } = part.content() else {
            continue;
        };
        match settings.admit(data) {
            Ok(image) => *part.content_mut() = image.into(),
            Err(cause) => match other_media(data) {
                Some(content) => *part.content_mut() = content,
                None => {
                    part.replace_media(missing(Kind::Image, &cause), Departed::Refused { cause })
                }
            },
        }
    }
}

/// Some servers call every file an image.
fn other_media(data: &Blob) -> Option<Content> {
    let document = Document::from_bytes(data.clone()).map(Content::from);
    document
        .or_else(|_| Audio::from_bytes(data.clone()).map(Content::from))
        .ok()
}
