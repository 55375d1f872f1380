//! The files that a typed answer names. The answer goes to the caller, so it may hold only what the
//! caller may have.

use std::collections::HashSet;

use super::gather::MOST_FILES;
use super::tool_runtime::{Destination, ToolRuntime};
use crate::content::{AssetId, Audience, IdPrefix, Part, ToolResponse};
use crate::run::{BatchCall, RunContext};
use crate::schema::{FileForm, ToolDefinition};
use crate::sync::blocking;
use crate::transcript::{Message, ToolResult, Transcript};

/// Where a file has come into the conversation.
enum Entrance {
    /// A prompt, which is the caller's own.
    Attached,
    /// A result or a reply, which the runtime may withhold.
    Produced(Message),
}

/// The first file that `call` names and that `runtime` would not forward to the caller.
pub(super) async fn first_withheld(
    call: &BatchCall,
    definition: &ToolDefinition,
    runtime: &dyn ToolRuntime,
    cx: &RunContext,
) -> Option<AssetId> {
    let conversation = call.files().conversation().cloned().unwrap_or_default();
    let most_bytes = cx
        .lowered(runtime.settings().limits().clone())
        .max_argument_bytes();
    let (call, definition) = (call.clone(), definition.clone());
    for id in blocking(move || named(&call, &definition, most_bytes)).await {
        if !reaches_caller(id, conversation.clone(), runtime, cx).await {
            return Some(id);
        }
    }
    None
}

/// Wrong arguments, unknown ids of files and too many files are left for the call itself to refuse.
/// Nothing else looks at a whole `AssetId`, so each is listed, whether it is known or not.
fn named(call: &BatchCall, definition: &ToolDefinition, most_bytes: usize) -> Vec<AssetId> {
    let Ok(checker) = definition.checker() else {
        return Vec::new();
    };
    let Ok(mut arguments) = checker.read(call.call().arguments(), most_bytes) else {
        return Vec::new();
    };
    let mut prefixes: HashSet<IdPrefix> = HashSet::new();
    let mut ids: HashSet<AssetId> = HashSet::new();
    checker.for_each_file(&mut arguments, |place| {
        match place.text.parse::<AssetId>() {
            Ok(id) if place.slot.form == FileForm::Id => _ = ids.insert(id),
            _ if prefixes.len() < MOST_FILES => prefixes.extend(IdPrefix::parse(place.text)),
            _ => {}
        }
    });
    let known = prefixes
        .into_iter()
        .filter_map(|prefix| call.files().find(prefix, &|_| true).ok());
    known.map(|file| file.id).chain(ids).collect()
}

async fn reaches_caller(
    id: AssetId,
    conversation: Transcript,
    runtime: &dyn ToolRuntime,
    cx: &RunContext,
) -> bool {
    for entrance in blocking(move || entrances(id, &conversation)).await {
        let Entrance::Produced(message) = entrance else {
            return true;
        };
        let alone = Transcript::from_iter([message]);
        let Ok(view) = runtime.forward(&alone, Destination::Results, cx).await else {
            continue;
        };
        if blocking(move || holds(view.response().parts(), id)).await {
            return true;
        }
    }
    false
}

fn entrances(id: AssetId, conversation: &[Message]) -> Vec<Entrance> {
    let mut entrances = Vec::new();
    for message in conversation {
        match message {
            Message::User(prompt) => {
                let attached = prompt
                    .parts()
                    .iter()
                    .filter(|part| part.audience() != Audience::Model);
                if holds(attached, id) {
                    entrances.push(Entrance::Attached);
                }
            }
            Message::Assistant(reply) => {
                if holds(reply.media(), id) {
                    entrances.push(Entrance::Produced(message.clone()));
                }
            }
            Message::Results(results) => {
                let alone = results.iter().filter_map(|result| with_only(result, id));
                entrances.extend(alone.map(|result| Entrance::Produced(vec![result].into())));
            }
        }
    }
    entrances
}

/// `result` with no media but the file `id`, if it has returned or stored that.
fn with_only(result: &ToolResult, id: AssetId) -> Option<ToolResult> {
    let parts = result.response().parts();
    if !holds(parts, id) {
        let stored = result
            .stored()
            .iter()
            .find(|file| file.file_id() == Some(id))?;
        return Some(result.with_response(stored.clone().into()));
    }
    // The result's other files would be read from the store for nothing.
    let needed = parts
        .iter()
        .filter(|part| part.media_id().is_none_or(|own| own == id));
    Some(result.with_response(ToolResponse::from_iter(needed.cloned())))
}

fn holds<'a>(parts: impl IntoIterator<Item = &'a Part>, id: AssetId) -> bool {
    parts.into_iter().any(|part| part.file_id() == Some(id))
}
