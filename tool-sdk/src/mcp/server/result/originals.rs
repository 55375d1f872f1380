//! A result for a program: its parts as they are, unless together they pass the hard cap.

use serde_json::json;

use super::deposits::{FAILURE_NOTE_BYTES, bundle, file_of};
use super::extent::{AROUND_PART, ENVELOPE, Extent};
use super::{Blocks, Outlet};
use crate::content::{Audience, Content, Part, Target, ToolResponse};
use crate::media;
use crate::text::{Size, floor_boundary, without_files};

/// What the note and the link for one reduced part may take. No part gets a smaller share than twice this.
const AROUND_REDUCED: usize = 2_000;

/// `draft` has what follows the result's own parts.
pub(super) async fn within_cap(
    response: &ToolResponse,
    mut draft: Blocks,
    structured_bytes: usize,
    outlet: &Outlet<'_>,
) -> Blocks {
    let mut parts = response.parts().to_vec();
    let has_only_files = !parts.is_empty() && parts.iter().all(|part| part.text().is_none());
    // The value may be left out, for the sake of the images.
    if let Some(value) = response
        .structured()
        .filter(|value| has_only_files && **value != json!({}))
    {
        parts.insert(0, without_files(&value.to_string()).into_owned().into());
    }
    parts.append(&mut draft.parts);
    let room = outlet.hard_cap() - structured_bytes - ENVELOPE - FAILURE_NOTE_BYTES;
    // An older client's block may be a little larger.
    let weigh = |part: &Part| Extent::of(part).message_bytes + AROUND_PART;
    let mut weights: Vec<usize> = parts.iter().map(weigh).collect();
    if weights.iter().sum::<usize>() <= room {
        return Blocks { parts, ..draft };
    }

    let surplus = parts.split_off(parts.len().min(room / (2 * AROUND_REDUCED) - 1));
    weights.truncate(parts.len());
    let share = share(weights.clone(), room - AROUND_REDUCED);
    for (part, weight) in parts.into_iter().zip(weights) {
        if weight <= share {
            draft.parts.push(part);
            continue;
        }
        let audience = part.audience();
        let contents = shrink(&part, share - AROUND_REDUCED).await;
        draft.parts.extend(
            contents
                .into_iter()
                .map(|content| Part::new(content, audience)),
        );
        let original = file_of(&part).unwrap_or_else(|| bundle(&[part]));
        draft.parts.push(
            draft
                .deposits
                .link(&original, "the original", audience)
                .await,
        );
    }
    if !surplus.is_empty() {
        let note = format!(
            "[{} more parts are left out, to fit an MCP message.]",
            surplus.len()
        );
        // A model that followed the link would read what is for the caller alone.
        let has_secret = surplus
            .iter()
            .any(|part| part.audience() == Audience::Caller);
        let audience = if has_secret {
            Audience::Caller
        } else {
            Audience::Both
        };
        let link = draft
            .deposits
            .link(&bundle(&surplus), "the other parts", audience)
            .await;
        draft.parts.extend([note.into(), link]);
    }
    draft
}

/// The most that a part may weigh if the largest share evenly what the others leave of `room`.
fn share(mut weights: Vec<usize>, mut room: usize) -> usize {
    weights.sort_unstable();
    for (index, weight) in weights.iter().enumerate() {
        let even = room / (weights.len() - index);
        if *weight > even {
            return even;
        }
        room -= weight;
    }
    usize::MAX
}

async fn shrink(part: &Part, room: usize) -> Vec<Content> {
    if let Some(text) = part.text() {
        let mut end = floor_boundary(text, room);
        // Escapes make text longer as JSON than it is.
        while end > 0 && Extent::of(&text[..end].into()).message_bytes > room {
            end = floor_boundary(text, end / 8 * 7);
        }
        let note = format!(
            "[The last {} of the next text are left out, to fit an MCP message.]",
            Size(text.len() - end)
        );
        return vec![note.into(), text[..end].into()];
    }
    if let Some(image) = part.image()
        && let Ok(fitted) = media::image::fit(&image, Target::of_file_size(room / 4 * 3)).await
        && let Some((smaller, _)) = fitted.pieces(&image).pop()
    {
        let note = format!(
            "[The next image is reduced from {}, to fit an MCP message.]",
            image.summary()
        );
        return vec![note.into(), smaller.into()];
    }
    let summary = crate::text::excerpt(&part.content().to_string(), 150);
    vec![format!("{summary} It is left out, as it is too large for an MCP message.").into()]
}
