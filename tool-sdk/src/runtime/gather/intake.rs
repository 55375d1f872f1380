//! Checks a tool's images before its result enters the conversation.

use crate::content::{Content, Departed, Part};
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
            Err(cause) => part.replace_media(missing(&cause), Departed::Refused { cause }),
        }
    }
}
