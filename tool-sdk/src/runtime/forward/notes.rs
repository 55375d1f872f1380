//! What a model is told in place of an image, or beside one. The wording is outside semver.

use crate::content::AssetId;
use crate::media::image::{Fitted, SentImage};

pub(super) const EMPTY_RESULT: &str = "(The tool finished with no output.)";
pub(super) const EMPTY_ERROR: &str = "(The tool failed with no message.)";
pub(super) const ALL_FOR_CALLER: &str = "(The output is for the user only.)";
pub(super) const EMPTY_PROMPT: &str = "(The message is empty.)";
pub(super) const EMPTY_REPLY: &str = "(No reply.)";
pub(super) const BRIDGE: &str = "I have the results.";
pub(super) const MOVED: &str = "[An image follows these results.]";
pub(super) const FOR_CALLER: &str =
    "[An image here is for the user only, and is not shown to you.]";

pub(super) fn missing(cause: &str) -> String {
    format!("[An image is missing here: {cause}.]")
}

pub(super) fn not_shown(summary: &str, cause: &str) -> String {
    format!("[An image ({summary}) is not shown: {cause}.]")
}

pub(super) fn recallable(id: AssetId, summary: &str, cause: &str, has_recall: bool) -> String {
    let way_back = if has_recall {
        " To see it, call `recall` with its id."
    } else {
        ""
    };
    format!("[Image {id} ({summary}) is not shown: {cause}.{way_back}]")
}

pub(super) fn repeated(id: AssetId, first_call: Option<&str>) -> String {
    let first = first_call.map_or_else(
        || "that the user attached".to_owned(),
        |call| format!("from call {call}"),
    );
    format!("[Image {id} is identical to the one {first}, shown earlier.]")
}

pub(super) fn origin(tool: &str, call_id: &str) -> String {
    format!("From the tool `{tool}`, call {call_id}:")
}

/// What goes before one piece of a fitted image; nothing if it looks just as the original does.
pub(super) fn label(fitted: &Fitted, pieces: &[SentImage], index: usize) -> Option<String> {
    let piece = &pieces[index];
    let ((width, height), (shown_width, shown_height)) =
        (fitted.original, piece.image.dimensions()?);
    let mut facts = Vec::new();
    if pieces.len() > 1 {
        let region = piece.region;
        facts.push(format!(
            "tile {} of {}, overlapping its neighbours, of a {width}x{height} original; it covers x={}..{}, y={}..{}, shown at {shown_width}x{shown_height}",
            index + 1,
            pieces.len(),
            region.x,
            region.x + region.width,
            region.y,
            region.y + region.height,
        ));
    } else if (width, height) != (shown_width, shown_height) {
        facts.push(format!(
            "the original is {width}x{height}, shown at {shown_width}x{shown_height}"
        ));
    }
    facts.extend(fitted.remarks.iter().filter(|_| index == 0).cloned());
    (!facts.is_empty()).then(|| format!("[Image {}: {}.]", piece.original_id, facts.join("; ")))
}

pub(super) fn cut(id: AssetId, start: usize, end: usize, total: usize, has_recall: bool) -> String {
    let way_back = if has_recall {
        format!(" To read them, call `recall` with id {id} and an offset.")
    } else {
        String::new()
    };
    format!("\n[Bytes {start} to {end} of {total} are left out here.{way_back}]\n")
}

/// Whether `text` came from `label`, and so belongs beside the picture that follows it.
pub(super) fn is_label(text: &str) -> bool {
    let id = text
        .strip_prefix("[Image ")
        .and_then(|rest| rest.split_once(": "));
    id.is_some_and(|(id, _)| id.len() == 32 && id.parse::<AssetId>().is_ok())
}
