//! The files that a result names by an id or a link, and so has to leave in the store.

use std::collections::{BTreeMap, HashSet};

use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::assets::{LINK_START, StoreAccess, Use};
use crate::content::{AssetId, Audience, Content, File, MimeType, Part, Resource};
use crate::sync::blocking;
use crate::text::excerpt;

const WRITES_AT_ONCE: usize = 8;
/// Some applications let their model read a link, and then pass on all of it or close the connection.
const LARGEST_TO_READ: usize = 750_000;
/// The most that the note for a failed store takes.
pub(super) const FAILURE_NOTE_BYTES: usize = 300;

#[derive(Clone, Default)]
pub(super) struct Deposits(BTreeMap<AssetId, (File, HashSet<Use>)>);

impl Deposits {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) async fn add(&mut self, file: &File, how: Use) -> AssetId {
        let data = file.data().clone();
        let id = if data.has_id() {
            data.id()
        } else {
            blocking(move || data.id()).await
        };
        let (_, uses) = self
            .0
            .entry(id)
            .or_insert_with(|| (file.clone(), HashSet::new()));
        uses.insert(how);
        id
    }

    /// Adds `file`, and gives the link to it. `role` is the link's name if the file has none.
    pub(super) async fn link(&mut self, file: &File, role: &str, audience: Audience) -> Part {
        let id = self.add(file, Use::ByLink).await;
        let name = if file.name().is_empty() {
            role
        } else {
            file.name()
        };
        let mut link = Resource::link(format!("{LINK_START}{id}"), excerpt(name, 100));
        if file.data().len() > LARGEST_TO_READ {
            link = link.with_description("for programs only: too large to read in a conversation");
        }
        Part::new(link.with_mime_type(file.mime_type().clone()), audience)
    }

    pub(super) fn remove(&mut self, id: AssetId, how: Use) {
        if let Some((_, uses)) = self.0.get_mut(&id) {
            uses.remove(&how);
        }
        self.0.retain(|_, (_, uses)| !uses.is_empty());
    }

    /// Stores the files for `user`. If that fails for some, their links leave `parts`, and a note comes first.
    pub(super) async fn keep(self, user: &str, store: &StoreAccess<'_>, parts: &mut Vec<Part>) {
        let keep_one = |(id, (file, uses)): (AssetId, (File, HashSet<Use>))| async move {
            let error = store
                .grant(user, &file, &Vec::from_iter(uses))
                .await
                .err()?;
            tracing::warn!(%error, %id, "a file for an MCP client could not be stored");
            Some(id)
        };
        let outcomes: Vec<Option<AssetId>> = stream::iter(self.0)
            .map(keep_one)
            .buffered(WRITES_AT_ONCE)
            .collect()
            .await;
        let lost: Vec<AssetId> = outcomes.into_iter().flatten().collect();
        let files = match lost[..] {
            [] => return,
            [only] => only.to_string(),
            [first, ..] => format!("{first} and {} more", lost.len() - 1),
        };
        let uris: HashSet<String> = lost.iter().map(|id| format!("{LINK_START}{id}")).collect();
        parts.retain(
            |part| !matches!(part.content(), Content::Resource(link) if uris.contains(link.uri())),
        );
        let note = format!(
            "[The server could not store {files}, which therefore cannot be recalled, passed to a tool or fetched.]"
        );
        parts.insert(0, note.into());
    }
}

/// The file of `part`, or its text as one. A link has neither.
pub(super) fn file_of(part: &Part) -> Option<File> {
    part.file().or_else(|| Some(text_file(part.text()?)))
}

pub(super) fn text_file(text: &str) -> File {
    File::of_type("", text.into(), MimeType::known("text/plain"))
}

/// Any number of parts as one file, which is their JSON.
pub(super) fn bundle(parts: &[Part]) -> File {
    File::of_type(
        "",
        json!(parts).to_string().into(),
        MimeType::known("application/json"),
    )
}
