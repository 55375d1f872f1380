//! One run's account of its bytes: what has gone to the store, and what the run may load by id.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};

use super::{Asset, AssetStore, StoreAccess};
use crate::content::{AssetId, Audience, Blob, Content, Media, Part};
use crate::sync::lock;
use crate::transcript::{self, Holder, Message, Position, read_out};

#[derive(Default)]
pub(crate) struct Catalog(Mutex<State>);

#[derive(Default)]
struct State {
    /// The conversation as it was last forwarded to the model. Its messages are shared, not copied.
    conversation: Vec<Message>,
    /// How many of its first messages have left the view.
    earlier: usize,
    /// The notes that the view sums up, by the id that it gives for them.
    listings: HashMap<AssetId, Blob>,
    /// What the model may recall from the store, whether or not `conversation` still names it.
    allowed: HashSet<AssetId>,
    /// The store that `stored` and `failures` are about.
    store: Option<Weak<dyn AssetStore>>,
    /// What the store has taken, with the place that it was leaving. A store may let go of an
    /// earlier copy, so the same bytes are put again whenever they leave another place.
    stored: HashSet<(AssetId, Option<Position>)>,
    failures: HashMap<AssetId, u32>,
    live: Vec<Stray>,
}

/// Live media, remembered in case a wrapping runtime stops forwarding its message.
#[derive(Clone)]
pub(crate) struct Stray {
    pub data: Blob,
    pub position: Position,
    pub call_id: Option<String>,
    pub is_recallable: bool,
}

/// Bytes for the store.
pub(crate) struct Offer {
    pub data: Blob,
    /// Where they are leaving the transcript; `None` if it keeps them too.
    pub leaving: Option<Position>,
    pub is_recallable: bool,
}

/// A file that a run may load.
pub(crate) struct Listed {
    pub id: AssetId,
    /// `None` if only its id is known, as for what a tool has stored.
    pub part: Option<Part>,
}

/// Where the bytes for an id are.
pub(crate) enum Held {
    Here(Blob),
    InStore,
}

/// All the messages that have left the view, as one text that only grows.
pub(crate) struct EarlierMessages;

impl EarlierMessages {
    /// It is the same in every conversation and at every length, so a note that gives it never goes stale.
    pub(crate) fn id() -> AssetId {
        AssetId::of(b"tool-sdk: the earlier messages")
    }
}

impl Catalog {
    /// Takes note of the conversation behind a view. Messages that are as they were cost a comparison of pointers.
    pub(crate) fn observe(
        &self,
        messages: &[Message],
        earlier: usize,
        listings: HashMap<AssetId, Blob>,
    ) {
        let state = &mut *lock(&self.0);
        let pairs = state.conversation.iter().zip(messages);
        let unchanged = pairs
            .take_while(|(known, message)| known.is_clone_of(message))
            .count();
        state.conversation.truncate(unchanged);
        state.conversation.extend_from_slice(&messages[unchanged..]);
        state.earlier = earlier;
        state.listings = listings;
    }

    /// The conversation as it was last forwarded to the model.
    pub(crate) fn conversation(&self) -> Vec<Message> {
        lock(&self.0).conversation.clone()
    }

    /// Forgets what was stored, if that was in another store.
    pub(crate) fn turn_to(&self, store: &Arc<dyn AssetStore>) {
        let state = &mut *lock(&self.0);
        let store = Arc::downgrade(store);
        if !state
            .store
            .as_ref()
            .is_some_and(|known| known.ptr_eq(&store))
        {
            state.store = Some(store);
            state.stored.clear();
            state.failures.clear();
        }
    }

    /// The store of the runtime that last forwarded for this run.
    pub(crate) fn store(&self) -> Option<Arc<dyn AssetStore>> {
        lock(&self.0).store.as_ref()?.upgrade()
    }

    /// Lets the model recall what a tool has put in the store.
    pub(crate) fn allow(&self, id: AssetId) {
        lock(&self.0).allowed.insert(id);
    }

    pub(crate) fn has_stored(&self, id: AssetId) -> bool {
        lock(&self.0).stored.contains(&(id, None))
    }

    pub(crate) fn take_live(&self) -> Vec<Stray> {
        std::mem::take(&mut lock(&self.0).live)
    }

    pub(crate) fn set_live(&self, live: Vec<Stray>) {
        lock(&self.0).live = live;
    }

    /// Puts `offers` in `store`, and returns the ids that it now has.
    ///
    /// The first failure ends the attempt, so that a dead store is waited for only once a turn.
    /// What has failed most often goes last, so that it cannot block the rest.
    pub(crate) async fn put(
        &self,
        store: &StoreAccess<'_>,
        offers: Vec<Offer>,
    ) -> HashSet<AssetId> {
        let mut taken = HashSet::new();
        let mut waiting = Vec::new();
        {
            let state = lock(&self.0);
            for offer in offers {
                if state.stored.contains(&(offer.data.id(), offer.leaving)) {
                    taken.insert(offer.data.id());
                } else {
                    waiting.push(offer);
                }
            }
            waiting.sort_by_key(|offer| state.failures.get(&offer.data.id()).copied());
        }
        let mut just_put = HashSet::new();
        for Offer {
            data,
            leaving,
            is_recallable,
        } in waiting
        {
            let id = data.id();
            if !just_put.contains(&id)
                && let Err(error) = store.put(&Asset::new(data)).await
            {
                tracing::warn!(%error, %id, "an asset could not be stored, so it stays in the transcript");
                *lock(&self.0).failures.entry(id).or_default() += 1;
                break;
            }
            just_put.insert(id);
            let mut state = lock(&self.0);
            state.stored.insert((id, leaving));
            if is_recallable {
                state.allowed.insert(id);
            }
        }
        taken.extend(just_put);
        taken
    }

    /// The files that this run may load, the newest first. `is_allowed` is the host's policy on media.
    ///
    /// It may hash files, so call it off the async threads.
    pub(crate) fn files(&self, is_allowed: impl Fn(&Part) -> bool) -> Vec<Listed> {
        let state = lock(&self.0);
        let conversation = state.conversation.clone();
        let strays = state.live.iter().filter(|live| live.is_recallable);
        let mut others: Vec<AssetId> = strays.map(|live| live.data.id()).collect();
        others.extend(state.allowed.iter().chain(state.listings.keys()));
        drop(state);

        let mut seen = HashSet::new();
        let mut files = Vec::new();
        for message in conversation.iter().rev() {
            let mut parts: Vec<&Part> = message.holders().flat_map(Holder::parts).collect();
            if let Message::Assistant(reply) = message {
                parts.extend(reply.media());
            }
            for part in parts.into_iter().rev() {
                let is_for_model = part.audience() != Audience::Caller && is_allowed(part);
                if let Some(id) = part
                    .media_id()
                    .filter(|id| is_for_model && seen.insert(*id))
                {
                    files.push(Listed {
                        id,
                        part: Some(part.clone()),
                    });
                }
            }
            others.extend(
                message
                    .holders()
                    .filter_map(Holder::result)
                    .flat_map(|result| result.assets()),
            );
        }
        others.retain(|id| seen.insert(*id));
        files.extend(others.into_iter().map(|id| Listed { id, part: None }));
        files
    }

    /// The name of the tool that last gave the model a link to `uri`.
    pub(crate) fn source_of_link(&self, uri: &str) -> Option<String> {
        let is_the_link = |part: &Part| match part.content() {
            Content::Resource(link) => {
                link.uri() == uri && link.text().is_none() && link.data().is_none()
            }
            _ => false,
        };
        let state = lock(&self.0);
        let links = transcript::parts(&state.conversation)
            .filter(|at| at.part.audience() != Audience::Caller && is_the_link(at.part));
        links
            .filter_map(|at| at.result)
            .last()
            .map(|result| result.name().to_owned())
    }

    /// Where `id` is, if this run may load it. `is_allowed` is the host's policy on media.
    ///
    /// It may read and hash all the text of the conversation, so call it off the async threads.
    pub(crate) fn find(&self, id: AssetId, is_allowed: impl Fn(&Part) -> bool) -> Option<Held> {
        let state = lock(&self.0);
        let stray = state
            .live
            .iter()
            .find(|live| live.is_recallable && live.data.id() == id);
        if let Some(data) = state.listings.get(&id).or(stray.map(|live| &live.data)) {
            return Some(Held::Here(data.clone()));
        }
        let conversation = state.conversation.clone();
        let earlier = state.earlier;
        let mut is_in_store = state.allowed.contains(&id);
        drop(state);

        if id == EarlierMessages::id() && earlier > 0 {
            return Some(Held::Here(
                read_out(&conversation[..earlier], usize::MAX).into(),
            ));
        }
        for at in transcript::parts(&conversation) {
            let part = at.part;
            if part.media_id() != Some(id)
                || part.audience() == Audience::Caller
                || !is_allowed(part)
            {
                continue;
            }
            match part.media().and_then(in_memory) {
                Some(data) => return Some(Held::Here(data)),
                None => is_in_store = true,
            }
        }
        let generated = conversation.iter().filter_map(|message| match message {
            Message::Assistant(reply) => Some(reply.media()),
            Message::User(_) | Message::Results(_) => None,
        });
        if let Some(part) = generated
            .flatten()
            .find(|part| part.media_id() == Some(id) && is_allowed(part))
        {
            return part.media().and_then(in_memory).map(Held::Here);
        }
        let holders = || conversation.iter().rev().flat_map(Message::holders);
        if let Some(holder) = holders().find(|holder| holder.text_id() == id) {
            return Some(Held::Here(holder.whole_text().into()));
        }
        is_in_store |= holders()
            .filter_map(Holder::result)
            .any(|result| result.assets().contains(&id));
        is_in_store.then_some(Held::InStore)
    }
}

fn in_memory(media: Media<'_>) -> Option<Blob> {
    match media {
        Media::Live(data) => Some(data.clone()),
        // What its user derives from the bytes must not stay with the kept copy.
        Media::Stored(stored) => stored.kept.data().map(Blob::bare),
        Media::Refused(_) => None,
    }
}

/// The bytes of a part's media, from the transcript or else from `store`; or why there are none.
pub(crate) async fn load_media(media: Media<'_>, store: &StoreAccess<'_>) -> Result<Blob, String> {
    let stored = match media {
        Media::Live(data) => return Ok(data.clone()),
        Media::Refused(cause) => return Err(cause.to_owned()),
        Media::Stored(stored) => stored,
    };
    if let Some(data) = in_memory(media) {
        return Ok(data);
    }
    match store.get(stored.id).await {
        Ok(Some(asset)) => Ok(asset.data().clone()),
        Ok(None) => Err("the asset store no longer has it".to_owned()),
        Err(error) => {
            tracing::warn!(%error, "a stored file could not be read");
            Err("the asset store could not be read".to_owned())
        }
    }
}
