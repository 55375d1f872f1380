//! A result for the model of a chat application: the runtime's view of it, after a note on what was reduced and before the links.

use std::collections::HashSet;

use super::deposits::{FAILURE_NOTE_BYTES, bundle, file_of, text_file};
use super::extent::{ENVELOPE, Extent};
use super::room::Room;
use super::structured::LEAST_FOR_BLOCKS;
use super::{Blocks, Outlet, is_link};
use crate::assets::{Files, Listed, Use};
use crate::content::{
    AssetId, Audience, Content, File, IdPrefix, Kind, Outcome, Part, ToolResponse,
};
use crate::error::Error;
use crate::runtime::{Delivery, Destination, Forwarded, telemetry, to_model};
use crate::sync::blocking;
use crate::text::excerpt;
use crate::transcript::{Load, Located, Message, ToolResult, Transcript};

const MOST_TRIES: usize = 16;
/// A result has at most one link, and one line of its opening note, for each of this many bytes of text that it may have.
const TEXT_BYTES_PER_LINK: usize = 800;
const TEXT_BYTES_PER_REMARK: usize = 4_000;
/// The tool's own links, and its short text resources, are repeated as such within this share of the text.
const SHARE_FOR_RESOURCES: usize = 20;

/// `start` has the links to what the call has stored, and the account of what the policy has kept back.
pub(super) async fn fit(
    result: &ToolResult,
    mut start: Blocks,
    structured_bytes: usize,
    outlet: &Outlet<'_>,
) -> Result<Blocks, Error> {
    let limits = outlet.limits;
    let beside_value = limits.max_message_bytes().saturating_sub(structured_bytes);
    let limit = Extent {
        message_bytes: beside_value.max(LEAST_FOR_BLOCKS.min(limits.max_message_bytes()))
            - ENVELOPE,
        text_bytes: limits.max_text_bytes(),
        text_lines: limits.max_text_lines(),
    };
    let most_links = limit.text_bytes / TEXT_BYTES_PER_LINK;
    link_for_caller(result.response(), most_links / 2, &mut start).await;

    let mut result = result.clone();
    let mut room = Room::new(
        &Transcript::of_served(result.clone()),
        limit.message_bytes,
        outlet,
    );
    let mut viewer = Viewer::Runtime;
    let mut draft = Blocks::default();
    for _ in 0..MOST_TRIES {
        let mut call = Transcript::of_served(result.clone());
        let view = viewer.view(&call, &room, outlet).await?;
        if !view.is_fitted() {
            // A runtime of the host's own has said what the model may have, but knows none of the client's limits.
            result = result.bare_with(parts_of(&view).collect());
            viewer = Viewer::Stock;
            continue;
        }
        view.record_in(&mut call)?;
        draft = assemble(&view, call, start.clone(), limit, outlet).await?;
        let mut size = Extent::of_all(&draft.parts);
        if !draft.deposits.is_empty() {
            size = [size, Extent::of(&" ".repeat(FAILURE_NOTE_BYTES).into())]
                .into_iter()
                .sum();
        }
        if size.is_within(limit) {
            telemetry::count_drops(outlet.server_name, "mcp", &view);
            return Ok(draft);
        }
        room.shrink(size, limit);
    }
    Ok(by_id_alone(draft, outlet).await)
}

#[derive(Clone, Copy)]
enum Viewer {
    Runtime,
    Stock,
}

impl Viewer {
    async fn view(
        self,
        call: &Transcript,
        room: &Room,
        outlet: &Outlet<'_>,
    ) -> Result<Forwarded, Error> {
        let (recipient, runtime) = (room.recipient(), outlet.runtime);
        match self {
            Self::Runtime => {
                runtime
                    .forward(call, Destination::Model(&recipient), outlet.cx)
                    .await
            }
            Self::Stock => {
                Box::pin(to_model(
                    runtime.settings(),
                    call,
                    &recipient,
                    Load::default(),
                    outlet.cx,
                ))
                .await
            }
        }
    }
}

fn parts_of(view: &Forwarded) -> impl Iterator<Item = Part> {
    // A view starts with a prompt, as providers want one.
    let is_before_result = |message: &&Message| !matches!(message, Message::Results(_));
    let parts = view
        .messages()
        .iter()
        .skip_while(is_before_result)
        .flat_map(|message| match message {
            Message::Results(results) => results
                .iter()
                .flat_map(|result| result.response().parts())
                .collect(),
            Message::User(prompt) => prompt.parts().iter().collect(),
            Message::Assistant(_) => Vec::new(),
        });
    parts.map(|part| part.content().clone().into())
}

/// Applications show their model a part whatever its audience, so one for the caller goes only as a link.
async fn link_for_caller(response: &ToolResponse, most: usize, draft: &mut Blocks) {
    let mut links = Vec::new();
    let mut others = Vec::new();
    for part in response
        .parts()
        .iter()
        .filter(|part| part.audience() == Audience::Caller)
    {
        match file_of(part).filter(|_| links.len() + 1 < most) {
            Some(file) => links.push(
                draft
                    .deposits
                    .link(&file, "for the user", Audience::Caller)
                    .await,
            ),
            None => others.push(part.clone()),
        }
    }
    if !others.is_empty() {
        links.push(
            draft
                .deposits
                .link(&bundle(&others), "more for the user", Audience::Caller)
                .await,
        );
    }
    draft.parts.splice(..0, links);
}

/// `call` has recorded `view`.
async fn assemble(
    view: &Forwarded,
    call: Transcript,
    start: Blocks,
    limit: Extent,
    outlet: &Outlet<'_>,
) -> Result<Blocks, Error> {
    let Blocks {
        parts: after,
        mut deposits,
        mut deliveries,
    } = start;
    let (mut links, notes): (Vec<Part>, Vec<Part>) =
        after.into_iter().partition(|part| part.text().is_none());
    deliveries.extend_from_slice(view.deliveries());
    let reduced: Vec<&Delivery> = deliveries
        .iter()
        .filter(|delivery| !matches!(delivery.outcome(), Outcome::Unchanged | Outcome::Repeated))
        .collect();
    let mut reduced_ids: HashSet<AssetId> = reduced
        .iter()
        .filter_map(|delivery| delivery.id())
        .collect();
    let cut_text = reduced
        .iter()
        .find(|delivery| delivery.kind().is_none())
        .and_then(|delivery| delivery.id());
    let resources = repeated_resources(&call, limit.text_bytes / SHARE_FOR_RESOURCES, outlet);

    reduced_ids.extend(replaced_text_files(&call));
    let mut kept = HashSet::new();
    for NamedFile { file, is_text } in named_files(call, cut_text, outlet).await? {
        let id = deposits.add(&file, Use::ById).await;
        if kept.insert(id) && (reduced_ids.contains(&id) || (is_text && cut_text.is_some())) {
            let role = if cut_text == Some(id) {
                "the whole text"
            } else {
                "the original"
            };
            links.push(deposits.link(&file, role, Audience::Both).await);
        }
    }
    links.truncate(limit.text_bytes / TEXT_BYTES_PER_LINK);
    // All that could be read of such a file is there, so a model would look in vain for more.
    let is_read_whole = |delivery: &&Delivery| {
        delivery.kind() == Some(Kind::Other) && delivery.outcome() == Outcome::Fitted
    };
    let incomplete: Vec<&Delivery> = reduced
        .into_iter()
        .filter(|delivery| !is_read_whole(delivery))
        .collect();
    let opening = opening_note(
        &incomplete,
        &kept,
        limit.text_bytes / TEXT_BYTES_PER_REMARK,
        outlet,
    );
    let parts: Vec<Part> = match opening {
        Some(opening) => std::iter::once(opening.into())
            .chain(notes)
            .chain(parts_of(view))
            .collect(),
        None => parts_of(view).chain(notes).collect(),
    };
    Ok(Blocks {
        parts: [parts, resources, links].concat(),
        deposits,
        deliveries,
    })
}

/// The files that count as text, and so have no delivery, of which the model gets something else.
fn replaced_text_files(call: &Transcript) -> impl Iterator<Item = AssetId> {
    call.holders().flat_map(|holder| {
        let is_replaced = move |at: &Located<'_>| {
            !at.part.is_media() && holder.derived_from(at.position.part).next().is_some()
        };
        holder
            .located()
            .filter(is_replaced)
            .filter_map(|at| at.part.file_id())
    })
}

/// A file that the model has been given an id for.
struct NamedFile {
    file: File,
    /// Whether it is shown as a part of the result's text.
    is_text: bool,
}

/// Those of the result, in order, and then its whole text if that is cut. What a wrapping runtime has taken out is not among them.
async fn named_files(
    call: Transcript,
    cut_text: Option<AssetId>,
    outlet: &Outlet<'_>,
) -> Result<Vec<NamedFile>, Error> {
    if cut_text.is_none()
        && call
            .holders()
            .flat_map(|holder| holder.parts())
            .all(|part| part.text().is_some())
    {
        return Ok(Vec::new());
    }
    let settings = outlet.runtime.settings();
    let policy = settings.policy.clone();
    let list = move || {
        let listings = call
            .last_view()
            .map(|view| view.listings.clone())
            .unwrap_or_default();
        let files = Files::Conversation(call);
        let is_allowed = |part: &Part| policy.check_part(part).is_ok();
        let mut listed = files.list(&is_allowed);
        listed.reverse();
        let texts = cut_text
            .into_iter()
            .chain(listings.iter().map(|listing| listing.id()));
        let find = |id: AssetId| files.find(IdPrefix::whole(id), &is_allowed).ok();
        listed.extend(texts.filter_map(find));
        listed
    };
    let listed: Vec<Listed> = blocking(list).await;
    let store = settings.store_for(outlet.cx);
    let mut named = Vec::new();
    for entry in listed {
        let is_text = entry.part.as_ref().is_some_and(|part| !part.is_media());
        named.extend(
            entry
                .load(&store)
                .await?
                .map(|file| NamedFile { file, is_text }),
        );
    }
    Ok(named)
}

/// The view has these as text, which every application shows. A program looks for them as blocks of their own kind.
fn repeated_resources(call: &Transcript, mut room: usize, outlet: &Outlet<'_>) -> Vec<Part> {
    let is_repeatable = |part: &&Part| match part.content() {
        _ if part.audience() == Audience::Caller => false,
        Content::Resource(link) if is_link(link) => outlet.client.knows_links,
        Content::Resource(resource) => resource.data().is_none(),
        _ => false,
    };
    let shown = call
        .holders()
        .filter(|holder| !call.marks().hidden_texts.contains(&holder.place));
    let resources = shown
        .flat_map(|holder| holder.own_parts())
        .filter(is_repeatable);
    let fits = |part: &&Part| {
        let left = room.checked_sub(Extent::of(part).text_bytes);
        room = left.unwrap_or(room);
        left.is_some()
    };
    resources
        .filter(fits)
        .map(|part| part.content().clone().into())
        .collect()
}

/// Applications cut a long result from its end, so this comes first. `kept` are the ids that will work.
fn opening_note(
    reduced: &[&Delivery],
    kept: &HashSet<AssetId>,
    most_remarks: usize,
    outlet: &Outlet<'_>,
) -> Option<String> {
    if reduced.is_empty() {
        return None;
    }
    let id_of = |delivery: &Delivery| delivery.id().filter(|id| kept.contains(id));
    let mut note = "[Some of this result is reduced or left out.".to_owned();
    if let Some(recall) = outlet
        .recall
        .filter(|_| reduced.iter().any(|delivery| id_of(delivery).is_some()))
    {
        note += &format!(" To zoom in, read on or search, call `{recall}` with an id.");
    }
    for delivery in reduced.iter().take(most_remarks) {
        // A file that was kept back may have a telling name.
        let subject = match id_of(delivery) {
            Some(id) => format!("{id} ({})", delivery.summary()),
            None if delivery.kind().is_some() => "A file".to_owned(),
            None => "The text".to_owned(),
        };
        let fate = if delivery.is_dropped() {
            " is not shown"
        } else {
            ""
        };
        note += &format!("\n- {subject}{fate}: {}.", excerpt(delivery.reason(), 200));
    }
    if reduced.len() > most_remarks {
        note += &format!(
            "\n- And {} more, as the notes below say.",
            reduced.len() - most_remarks
        );
    }
    Some(note + "]")
}

/// For a result that no view makes small enough, as when a wrapping runtime adds much to each.
async fn by_id_alone(mut draft: Blocks, outlet: &Outlet<'_>) -> Blocks {
    let lines: Vec<String> = draft
        .parts
        .iter()
        .map(|part| {
            part.text()
                .map_or_else(|| part.content().to_string(), str::to_owned)
        })
        .collect();
    let text = text_file(&lines.join("\n"));
    let id = draft.deposits.add(&text, Use::ById).await;
    let way_back = outlet
        .recall
        .map(|recall| format!(" To read it, call `{recall}` with that id."));
    let note = format!(
        "[This result is too large for one message. Its text, with the ids of its files, is {id}.{}]",
        way_back.unwrap_or_default()
    );
    let link = draft
        .deposits
        .link(&text, "the result's text", Audience::Both)
        .await;
    draft.parts = vec![note.into(), link];
    draft.deliveries.clear();
    draft
}
