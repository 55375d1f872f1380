//! The files that a typed answer names. The answer goes to the caller, so it may hold only what the
//! caller may have.

use std::collections::HashSet;

use super::gather::MOST_FILES;
use super::{Destination, ToolRuntime};
use crate::assets::StoreAccess;
use crate::content::{AssetId, Audience, Blob, IdPrefix, Part, Resource, ToolResponse};
use crate::run::RunContext;
use crate::schema::{FileForm, ToolDefinition};
use crate::sync::blocking;
use crate::transcript::{Message, ToolCall, ToolResult};

/// Where a file has come into the conversation.
enum Source {
    /// A prompt, which is the caller's own.
    Attached,
    /// The tool of this result has put it in the store.
    Stored(ToolResult),
    /// A result or a reply, which the runtime may withhold.
    Produced(Message),
}

/// The first file that `call` names and that `runtime` would not forward to the caller.
pub(super) async fn first_withheld(
    call: &ToolCall,
    definition: &ToolDefinition,
    runtime: &dyn ToolRuntime,
    cx: &RunContext,
) -> Option<AssetId> {
    let (call, definition, run) = (call.clone(), definition.clone(), cx.clone());
    for id in blocking(move || named(&call, &definition, &run)).await {
        if !reaches_caller(id, runtime, cx).await {
            return Some(id);
        }
    }
    None
}

/// Wrong arguments, unknown ids of files and too many files are left for the call itself to refuse.
/// Nothing else looks at an `AssetId`, so each is listed, whether it is known or not.
fn named(call: &ToolCall, definition: &ToolDefinition, cx: &RunContext) -> Vec<AssetId> {
    let Ok(checker) = definition.checker() else {
        return Vec::new();
    };
    let most_bytes = cx.runtime_guards().limits.max_argument_bytes();
    let Ok(mut arguments) = checker.read(call.arguments(), most_bytes) else {
        return Vec::new();
    };
    let mut prefixes: HashSet<IdPrefix> = HashSet::new();
    let mut ids: HashSet<AssetId> = HashSet::new();
    checker.for_each_file(&mut arguments, |place| {
        if place.slot.form == FileForm::Id {
            ids.extend(place.text.parse::<AssetId>());
        } else if prefixes.len() < MOST_FILES {
            prefixes.extend(IdPrefix::parse(place.text));
        }
    });
    if prefixes.is_empty() {
        return Vec::from_iter(ids);
    }
    let known = cx.catalog().files(|_| true).into_iter().map(|file| file.id);
    known
        .filter(|id| prefixes.iter().any(|prefix| prefix.starts(*id)))
        .chain(ids)
        .collect()
}

async fn reaches_caller(id: AssetId, runtime: &dyn ToolRuntime, cx: &RunContext) -> bool {
    let conversation = cx.catalog().conversation();
    for source in blocking(move || sources(id, &conversation)).await {
        let message = match source {
            Source::Attached => return true,
            Source::Produced(message) => message,
            Source::Stored(result) => match load(id, cx).await {
                Some(data) => {
                    let file = Resource::from_bytes(id.to_string(), data);
                    Message::Results(vec![result.with_response(file.into())])
                }
                None => continue,
            },
        };
        let Ok(view) = runtime.forward(&[message], Destination::Caller, cx).await else {
            continue;
        };
        if blocking(move || holds(view.response().parts(), id)).await {
            return true;
        }
    }
    false
}

async fn load(id: AssetId, cx: &RunContext) -> Option<Blob> {
    let store = cx.catalog().store()?;
    let access = StoreAccess::new(
        &*store,
        cx.runtime_guards().limits.store_timeout(),
        cx.cancellation(),
    );
    Some(access.get(id).await.ok()??.data().clone())
}

fn sources(id: AssetId, conversation: &[Message]) -> Vec<Source> {
    let mut sources = Vec::new();
    for message in conversation {
        match message {
            Message::User(prompt) => {
                let mut attached = prompt
                    .parts()
                    .iter()
                    .filter(|part| part.audience() != Audience::Model);
                if attached.any(|part| part.media_id() == Some(id)) {
                    sources.push(Source::Attached);
                }
            }
            Message::Assistant(reply) => {
                if holds(reply.media(), id) {
                    sources.push(Source::Produced(message.clone()));
                }
            }
            Message::Results(results) => {
                sources.extend(results.iter().filter_map(|result| source_in(result, id)));
            }
        }
    }
    sources
}

fn source_in(result: &ToolResult, id: AssetId) -> Option<Source> {
    let parts = result.response().parts();
    if !holds(parts, id) {
        return result
            .assets()
            .contains(&id)
            .then(|| Source::Stored(result.clone()));
    }
    // The result's other files would be read from the store for nothing.
    let needed = parts
        .iter()
        .filter(|part| part.media_id().is_none_or(|own| own == id));
    let alone = result.with_response(ToolResponse::from_iter(needed.cloned()));
    Some(Source::Produced(Message::Results(vec![alone])))
}

fn holds<'a>(parts: impl IntoIterator<Item = &'a Part>, id: AssetId) -> bool {
    parts.into_iter().any(|part| part.file_id() == Some(id))
}
