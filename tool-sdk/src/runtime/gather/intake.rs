//! Checks a tool's images before its result enters the conversation.

use crate::content::{Audio, Blob, Content, Document, Kind, Origin, Part};
use crate::run::Settings;
use crate::runtime::forward::missing;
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
                    *part = Part::new(missing(Kind::Image, &cause), part.audience())
                        .with_origin(Origin::Refusal(cause));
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
