//! Definitions and results in a form that MCP's usual clients take whole.

use serde_json::{Value, json};

use super::links::Links;
use crate::content::{Content, Part, Resource, Target, ToolResponse};
use crate::literals::{parse_exactly, rounded_integer};
use crate::media;
use crate::schema::ToolDefinition;
use crate::schema::order::{ORDER, Ordered};
use crate::text::{Size, floor_boundary, without_files};

/// Clients built on rmcp refuse a message over 16 MiB. The rest is left for notes and the envelope.
const MAX_CONTENT_BYTES: usize = 15 << 20;
const MAX_PARTS: usize = 2000;
const PART_OVERHEAD: usize = 128;

/// Before revision 2026-07-28, structured content has to be an object.
fn needs_wrapper(schema: &Value) -> bool {
    schema["type"] != "object"
}

pub(super) fn declaration(definition: &ToolDefinition) -> Value {
    let mut declaration = definition.listing();
    if let Some(mut schema) = definition
        .output_schema()
        .filter(|schema| needs_wrapper(schema))
        .cloned()
    {
        let definitions = schema
            .as_object_mut()
            .and_then(|schema| schema.remove("$defs"));
        declaration["outputSchema"] =
            json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
        if let Some(definitions) = definitions {
            declaration["outputSchema"]["$defs"] = definitions;
        }
    }
    declaration
}

/// rmcp holds a schema as a sorted map, so its order is restored in the bytes of the message.
pub(super) fn in_order(message: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(message, ORDER.as_bytes())?;
    serde_json::to_vec(&Ordered(&serde_json::from_slice(message).ok()?)).ok()
}

pub(super) async fn result(
    response: &ToolResponse,
    offers: Vec<Part>,
    mut is_error: bool,
    definition: Option<&ToolDefinition>,
    links: &Links<'_>,
) -> Value {
    let mut parts = response.parts().to_vec();
    parts.extend(offers);
    let schema = definition
        .and_then(ToolDefinition::output_schema)
        .filter(|_| !is_error);
    // A hook that edits the text discards the value, but a client holds us to the schema.
    let from_text = || parts.iter().filter_map(Part::text).find_map(parse_exactly);
    let mut structured = response
        .structured()
        .cloned()
        .or_else(|| schema.and_then(|_| from_text()));
    let has_only_media = !parts.is_empty() && parts.iter().all(|part| part.text().is_none());
    if has_only_media
        && let Some(value) = &structured
        && *value != json!({})
    {
        parts.insert(0, without_files(&value.to_string()).into_owned().into());
    }

    // Given structured content, some clients discard the rest, and with it the images.
    let has_images = parts.iter().any(|part| part.image_data().is_some());
    let structured_bytes = structured
        .as_ref()
        .map_or(0, |value| value.to_string().len());
    structured = structured.filter(|_| {
        !has_images && structured_bytes <= MAX_CONTENT_BYTES - MAX_PARTS * PART_OVERHEAD * 4
    });
    let room = MAX_CONTENT_BYTES
        - if structured.is_some() {
            structured_bytes
        } else {
            0
        };
    let weights: Vec<usize> = parts.iter().map(weight).collect();
    if weights.iter().sum::<usize>() > room {
        parts = shrink(parts, weights, room, links).await;
    }
    if schema.is_some() && structured.is_none() {
        is_error = true;
        let is_rounded = |text: &str| {
            serde_json::from_str(text).is_ok_and(|value| rounded_integer(text, &value).is_some())
        };
        let cause = if parts.iter().filter_map(Part::text).any(is_rounded) {
            " It has an integer that is too long to be kept exactly there, and the text has every digit."
        } else {
            ""
        };
        parts.push(format!("[The tool ran, but its result could not be sent as the structured content that it promises.{cause}]").into());
    }

    let mut result = json!({"isError": is_error});
    result["content"] = json!(parts);
    if let Some(value) = structured {
        let is_wrapped = schema.map_or(!value.is_object(), needs_wrapper);
        result["structuredContent"] = if is_wrapped {
            Value::from_iter([("result", value)])
        } else {
            value
        };
    }
    result
}

/// The length of a part as JSON.
fn weight(part: &Part) -> usize {
    match part.content() {
        Content::Image { data, .. } | Content::Audio { data, .. } => {
            data.len().div_ceil(3) * 4 + PART_OVERHEAD
        }
        _ => serde_json::to_string(part).map_or(0, |json| json.len() + 1),
    }
}

/// Shares the room evenly among the largest parts, leaving those within their share as they are.
/// Each of the others is followed by a link to its original.
async fn shrink(
    mut parts: Vec<Part>,
    mut weights: Vec<usize>,
    mut room: usize,
    links: &Links<'_>,
) -> Vec<Part> {
    let surplus = parts.split_off(parts.len().min(MAX_PARTS));
    weights.truncate(MAX_PARTS);
    let mut ascending = weights.clone();
    ascending.sort_unstable();
    let mut share = usize::MAX;
    for (index, weight) in ascending.iter().enumerate() {
        let even = room / (ascending.len() - index);
        if *weight > even {
            share = even;
            break;
        }
        room -= weight;
    }

    let mut shrunk = Vec::new();
    for (part, weight) in parts.into_iter().zip(weights) {
        if weight <= share {
            shrunk.push(part);
        } else {
            let mut contents = shrink_part(&part, share).await;
            contents.push(links.offer("the original", &part).await);
            shrunk.extend(
                contents
                    .into_iter()
                    .map(|content| Part::new(content, part.audience())),
            );
        }
    }
    if !surplus.is_empty() {
        shrunk.push(
            format!(
                "[{} more parts are left out, to fit an MCP message.]",
                surplus.len()
            )
            .into(),
        );
        let rest =
            Resource::from_text("", json!(surplus).to_string()).with_mime_type("application/json");
        shrunk.push(links.offer("the other parts", &rest.into()).await.into());
    }
    shrunk
}

async fn shrink_part(part: &Part, share: usize) -> Vec<Content> {
    let room = share.saturating_sub(PART_OVERHEAD * 5);
    if let Some(text) = part.text() {
        let mut end = floor_boundary(text, room);
        // Escapes make text longer as JSON than it is.
        while end > 0 && weight(&text[..end].into()) > room {
            end = floor_boundary(text, end * 3 / 4);
        }
        return vec![
            format!(
                "{}\n[The last {} are left out, to fit an MCP message.]",
                &text[..end],
                Size(text.len() - end)
            )
            .into(),
        ];
    }
    if let Some(image) = part.image() {
        let target = Target::of_file_size(room / 4 * 3);
        if let Some((smaller, _)) = media::image::fit(&image, target)
            .await
            .ok()
            .and_then(|fitted| fitted.pieces(&image).pop())
        {
            return vec![
                format!(
                    "[The next image is reduced from {}, to fit an MCP message.]",
                    image.summary()
                )
                .into(),
                smaller.into(),
            ];
        }
    }
    vec![
        format!(
            "{} It is left out, as it is too large for an MCP message.",
            part.content()
        )
        .into(),
    ]
}
