//! The files that a call has put in the store, where its result names them.

use std::collections::HashSet;

use serde_json::json;

use super::{Blocks, Outlet};
use crate::assets::Use;
use crate::content::{Audience, Part, ToolResponse};
use crate::error::Error;
use crate::runtime::Delivery;
use crate::transcript::{Message, ToolResult};

/// A link to each file that `response` names. An id that the client is not told, as after a hook's redaction, stays private.
pub(super) async fn named_in(
    response: &ToolResponse,
    result: &ToolResult,
    outlet: &Outlet<'_>,
) -> Result<Blocks, Error> {
    let mut draft = Blocks::default();
    let stored = stored_in(result);
    if stored.is_empty() {
        return Ok(draft);
    }
    let for_model = response
        .parts()
        .iter()
        .filter(|part| part.audience() != Audience::Caller);
    let told_to_model: String = for_model.filter_map(Part::text).collect::<String>()
        + &json!(response.structured()).to_string();
    let told = response.text();
    let mut seen = HashSet::new();
    for (id, file) in stored
        .into_iter()
        .filter_map(|file| Some((file.file_id()?, file)))
    {
        let name = id.to_string();
        let is_for_model = told_to_model.contains(&name);
        if !seen.insert(id) || !(is_for_model || told.contains(&name)) {
            continue;
        }
        // It has not met the host's policy yet.
        let checked = outlet
            .allowed(result.with_response(file.clone().into()))
            .await?;
        let is_dropped = checked.deliveries().iter().any(Delivery::is_dropped);
        let parts = checked.response().parts();
        let Some(file) = parts.first().and_then(Part::file).filter(|_| !is_dropped) else {
            draft.parts.extend_from_slice(parts);
            continue;
        };
        if is_for_model {
            draft.deposits.add(&file, Use::ById).await;
        }
        let audience = if is_for_model {
            Audience::Both
        } else {
            Audience::Caller
        };
        draft
            .parts
            .push(draft.deposits.link(&file, &name, audience).await);
    }
    Ok(draft)
}

/// What the tool has put in the store, or the tools of the agent that it is, without what an agent withholds.
fn stored_in(result: &ToolResult) -> Vec<&Part> {
    let mut stored: Vec<&Part> = result.stored().iter().collect();
    let messages = result
        .delegated()
        .into_iter()
        .flat_map(|transcript| transcript.iter());
    for inner in messages.flat_map(Message::results) {
        stored.extend(
            stored_in(inner)
                .into_iter()
                .filter(|file| !inner.withheld().has(file)),
        );
    }
    stored
}
