//! What a call may name by id. It may hash files and texts, so call it off the async threads.

use std::collections::HashMap;
use std::sync::Arc;

use super::UserFiles;
use crate::content::{AssetId, Audience, Blob, Content, IdPrefix, Kind, Part};
use crate::transcript::{EarlierMessages, Keeper, Message, Transcript};

/// Where the files of a batch's calls are looked up.
#[derive(Clone, Default)]
pub(crate) enum Files {
    #[default]
    None,
    Conversation(Transcript),
    /// In the store, among those that an MCP server has kept for this user.
    #[cfg_attr(not(feature = "mcp-server"), expect(dead_code))]
    User(Arc<UserFiles>),
}

/// A file or a text that a call may load.
pub(crate) struct Listed {
    pub id: AssetId,
    /// `None` for a text.
    pub part: Option<Part>,
    pub whereabouts: Whereabouts,
}

pub(crate) enum Whereabouts {
    Here(Blob),
    /// In the store, under this key.
    Stored(AssetId),
}

impl Listed {
    pub(crate) fn of(part: &Part) -> Option<Self> {
        let whereabouts = match part.stored() {
            Some(stored) => Whereabouts::Stored(stored.key),
            None => Whereabouts::Here(part.file()?.data().clone()),
        };
        Some(Self {
            id: part.file_id()?,
            part: Some(part.clone()),
            whereabouts,
        })
    }

    fn of_text(id: AssetId, text: impl Into<Blob>) -> Self {
        Self {
            id,
            part: None,
            whereabouts: Whereabouts::Here(text.into()),
        }
    }

    /// Its id as `id` spells it, with its name, type and size.
    pub(crate) fn describe(&self, id: IdPrefix) -> String {
        match self.part.as_ref().and_then(Part::file_info) {
            Some(info) => format!("{id} ({info})"),
            None => id.to_string(),
        }
    }

    /// The one of `matches`, or a clause that says why there is not exactly one.
    pub(super) fn only(mut matches: Vec<Self>, prefix: IdPrefix) -> Result<Self, String> {
        if matches.len() > 1 {
            let whole: Vec<String> = matches
                .iter()
                .map(|file| file.describe(IdPrefix::whole(file.id)))
                .collect();
            return Err(format!(
                "several ids start with {prefix}; give one of them whole: {}",
                whole.join(", ")
            ));
        }
        matches
            .pop()
            .ok_or_else(|| format!("nothing in this conversation has the id {prefix}"))
    }

    /// Each file once, in the order of `parts`. Where one of its parts has the bytes, those are used.
    pub(super) fn distinct<'a>(parts: impl IntoIterator<Item = &'a Part>) -> Vec<Self> {
        let mut files: Vec<Self> = Vec::new();
        let mut indexes: HashMap<AssetId, usize> = HashMap::new();
        for file in parts.into_iter().filter_map(Self::of) {
            let index = *indexes.entry(file.id).or_insert(files.len());
            match files.get_mut(index) {
                None => files.push(file),
                Some(first) => {
                    // What `recall` brings back has no name.
                    if first
                        .part
                        .as_ref()
                        .is_some_and(|part| part.file_name().is_empty())
                    {
                        first.part = file.part;
                    }
                    if let Whereabouts::Here(_) = file.whereabouts {
                        first.whereabouts = file.whereabouts;
                    }
                }
            }
        }
        files
    }
}

impl Files {
    pub(crate) fn conversation(&self) -> Option<&Transcript> {
        match self {
            Self::Conversation(transcript) => Some(transcript),
            Self::None | Self::User(_) => None,
        }
    }

    pub(crate) fn keeper(&self) -> Keeper {
        match self {
            Self::None | Self::Conversation(_) => Keeper::Host,
            Self::User(_) => Keeper::Client,
        }
    }

    /// The files that the model may have, the newest first. `is_allowed` is the host's policy on media.
    pub(crate) fn list(&self, is_allowed: &dyn Fn(&Part) -> bool) -> Vec<Listed> {
        Listed::distinct(self.parts(is_allowed))
    }

    /// The file or the text whose id starts with `prefix`, or a clause that says why there is none.
    pub(crate) fn find(
        &self,
        prefix: IdPrefix,
        is_allowed: &dyn Fn(&Part) -> bool,
    ) -> Result<Listed, String> {
        let is_it = |part: &&Part| part.file_id().is_some_and(|id| prefix.starts(id));
        let mut matches = Listed::distinct(self.parts(is_allowed).into_iter().filter(is_it));
        if matches.is_empty() {
            matches.extend(
                self.conversation()
                    .and_then(|transcript| text_in(transcript, prefix)),
            );
        }
        Listed::only(matches, prefix)
    }

    /// The name of the tool that last gave the model a link to `uri`.
    pub(crate) fn source_of_link(&self, uri: &str) -> Option<&str> {
        let is_the_link = |part: &Part| match part.content() {
            Content::Resource(link) => {
                link.uri() == uri
                    && link.text().is_none()
                    && link.data().is_none()
                    && part.audience() != Audience::Caller
            }
            _ => false,
        };
        let transcript = self.conversation()?;
        let shown = transcript
            .holders()
            .rev()
            .filter(|holder| !transcript.marks().hidden_texts.contains(&holder.place));
        let mut sources = shown.filter(|holder| holder.parts().any(is_the_link));
        Some(sources.find_map(|holder| holder.result())?.name())
    }

    /// The parts that the model may have, the newest first.
    fn parts(&self, is_allowed: &dyn Fn(&Part) -> bool) -> Vec<&Part> {
        let Some(transcript) = self.conversation() else {
            return Vec::new();
        };
        let marks = transcript.marks();
        let mut parts = Vec::new();
        for (index, message) in transcript.iter().enumerate() {
            if let Message::Assistant(reply) = message {
                parts.extend(reply.media().filter(|part| is_allowed(part)));
            }
            for holder in transcript.holders_at(index) {
                let is_text_shown = !marks.hidden_texts.contains(&holder.place);
                // What a tool has stored meets the policy when it is shown or taken.
                parts.extend(
                    holder
                        .result()
                        .filter(|_| is_text_shown)
                        .into_iter()
                        .flat_map(|result| result.stored()),
                );
                let shown = holder.located().filter(|at| {
                    // What was read out of a file stands in the text.
                    let is_read = at.part.kind() == Kind::Other
                        && holder.derived_from(at.position.part).next().is_some();
                    if is_read && !is_text_shown {
                        false
                    } else if at.part.is_media() {
                        !marks.hidden_files.contains(&at.position)
                    } else {
                        is_text_shown
                    }
                });
                parts.extend(shown.map(|at| at.part).filter(|part| is_allowed(part)));
            }
        }
        parts.retain(|part| part.audience() != Audience::Caller);
        parts.reverse();
        parts
    }
}

/// A text that a note has given an id for.
fn text_in(transcript: &Transcript, prefix: IdPrefix) -> Option<Listed> {
    if let Some(view) = transcript.last_view() {
        let texts = &transcript.marks().texts;
        let last_removed = texts
            .iter()
            .rfind(|(_, mark)| mark.cap.is_some_and(|cap| cap.bytes == 0));
        let count = view
            .earlier
            .max(last_removed.map_or(0, |(place, _)| place.message + 1));
        if count > 0 && prefix.starts(EarlierMessages::id()) {
            let text: String = (0..count)
                .map(|index| transcript.read_out(index, usize::MAX))
                .collect();
            return Some(Listed::of_text(EarlierMessages::id(), text));
        }
        if let Some(listing) = view
            .listings
            .iter()
            .find(|listing| prefix.starts(listing.id()))
        {
            return Some(Listed::of_text(listing.id(), listing.clone()));
        }
    }
    let hidden = &transcript.marks().hidden_texts;
    let mut shown = transcript
        .holders()
        .rev()
        .filter(|holder| !hidden.contains(&holder.place));
    let holder = shown.find(|holder| prefix.starts(holder.text_id()))?;
    Some(Listed::of_text(holder.text_id(), holder.whole_text()))
}
