//! A conversation's files for the host: to list, to load and to delete.

use std::collections::{BTreeSet, HashMap};

use tokio_util::sync::CancellationToken;

use super::AssetStore;
use super::access::{DEFAULT_STORE_TIMEOUT, StoreAccess};
use super::lookup::{Listed, Whereabouts};
use crate::content::{AssetId, File, FileInfo, IdPrefix, MimeType, Part};
use crate::error::{Error, ErrorKind};
use crate::media::cache;
use crate::text::excerpt;
use crate::transcript::{Role, Transcript};

impl Transcript {
    /// Every file of the conversation, once each and oldest first, whether it is here or in a store.
    ///
    /// It has those of delegates and converters, those that tools have stored, and those that are for the
    /// model only. Check [`FileInfo::is_for_caller`] before you show one to a person.
    pub fn files(&self) -> Vec<FileInfo> {
        let mut files: Vec<FileInfo> = Vec::new();
        let mut indexes: HashMap<AssetId, usize> = HashMap::new();
        for (part, role, index) in self.every_part() {
            let Some(mut file) = part.file_info() else {
                continue;
            };
            let is_withheld = |result: usize| {
                self[index]
                    .results()
                    .get(result)
                    .is_some_and(|result| result.withheld().keeps_back(part))
            };
            file.is_for_caller &= match role {
                Role::Said(position) => !is_withheld(position.place.result),
                Role::Stored(result) => !is_withheld(result),
                Role::Generated => true,
                Role::OfEndedRun | Role::NeededBelow => false,
            };
            let place = *indexes.entry(file.id()).or_insert(files.len());
            match files.get_mut(place) {
                Some(first) => first.is_for_caller |= file.is_for_caller,
                None => files.push(file),
            }
        }
        files
    }

    /// One of the [`files`](Self::files), by its whole id or by the first digits that a model was shown.
    /// `store` is asked only if the transcript has let go of the bytes.
    ///
    /// An id of another conversation fails like any unknown one, with [`ErrorKind::InvalidContent`].
    ///
    /// ```
    /// use tool_sdk::{Image, MemoryStore, Prompt, Transcript};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tool_sdk::Error> {
    /// let dot = Image::from_rgb(1, 1, &[255, 0, 0])?;
    /// let transcript = Transcript::from_iter([Prompt::from(dot.clone())]);
    /// let id = transcript.files()[0].id().to_string();
    /// assert_eq!(transcript.load_file(&id[..8], &MemoryStore::default()).await?.data(), dot.data());
    /// # Ok(()) }
    /// ```
    pub async fn load_file(&self, id: &str, store: &dyn AssetStore) -> Result<File, Error> {
        let absent = |message: String| Error::new(ErrorKind::InvalidContent, message);
        let prefix = IdPrefix::parse(id).ok_or_else(|| {
            absent(format!(
                "{:?} is not the id of a file; give 8 to 32 of its hex digits",
                excerpt(id, 60)
            ))
        })?;
        let parts = self.every_part().map(|(part, ..)| part);
        let matches = Listed::distinct(
            parts.filter(|part| part.file_id().is_some_and(|id| prefix.starts(id))),
        );
        let file = Listed::only(matches, prefix).map_err(absent)?;
        let never_cancelled = CancellationToken::new();
        let store = StoreAccess::new(store, DEFAULT_STORE_TIMEOUT, &never_cancelled);
        file.load(&store).await?.ok_or_else(|| {
            absent(format!("the store does not have the file {prefix}; it was deleted, or the conversation used another store"))
        })
    }

    /// Deletes the conversation's files from `store` and from the transcript, which keeps their descriptions and all its text.
    /// Other conversations have their own copies, but a clone of this one shares those that were stored before it was made.
    ///
    /// It gives the ids of the files that it has left in the store. Release 0.1 stored one copy for all
    /// conversations, so pass such an id to [`AssetStore::delete`] if you know that no other needs it.
    /// If the store fails, the transcript is unchanged, and you can call this again.
    pub async fn delete_files(&mut self, store: &dyn AssetStore) -> Result<Vec<AssetId>, Error> {
        let stored = self.every_part().filter_map(|(part, ..)| part.stored());
        let mut copies: BTreeSet<(AssetId, AssetId)> =
            stored.map(|file| (file.id, file.key)).collect();
        // A write that was given up may have ended all the same.
        copies.extend(self.custody().keys.clone());
        let never_cancelled = CancellationToken::new();
        let store = StoreAccess::new(store, DEFAULT_STORE_TIMEOUT, &never_cancelled);
        let mut shared = Vec::new();
        for (id, key) in copies {
            if key == id {
                shared.push(id);
            } else {
                store.delete(key).await?;
            }
        }
        cache::forget(&self.files().iter().map(FileInfo::id).collect());
        self.erase_files();
        Ok(shared)
    }

    /// Each with the index of its message.
    fn every_part(&self) -> impl Iterator<Item = (&Part, Role, usize)> {
        (0..self.len()).flat_map(|index| {
            self.parts_at(index)
                .into_iter()
                .map(move |(part, role)| (part, role, index))
        })
    }
}

impl Listed {
    /// `None` if `store` no longer has it.
    pub(crate) async fn load(self, store: &StoreAccess<'_>) -> Result<Option<File>, Error> {
        let data = match self.whereabouts {
            Whereabouts::Here(data) => Some(data),
            Whereabouts::Stored(key) => store.load(self.id, key).await?,
        };
        let Some(data) = data else { return Ok(None) };
        let typed = move || match self.part.as_ref().and_then(Part::file_info) {
            Some(info) => File::labelled(info.name(), data, Some(info.mime_type())),
            None => File::of_type("", data, MimeType::known("text/plain; charset=utf-8")),
        };
        Ok(Some(crate::sync::blocking(typed).await))
    }
}
