//! What a view held as the stock runtime made it, to tell what a wrapping runtime has taken out.
//! That must not come back through `recall`, an id or a summary.

use std::collections::{HashMap, HashSet};

use super::pairing::Displaced;
use crate::content::Part;
use crate::transcript::{
    self, Message, Piece, Place, Position, Prompt, Reply, Sighting, ToolResult, Transcript,
};

#[derive(Clone, Default)]
pub(super) struct Offers {
    pub texts: Vec<OfferedText>,
    pub files: Vec<OfferedFile>,
    pub displaced: Displaced,
}

#[derive(Clone)]
pub(super) struct OfferedText {
    pub place: Place,
    pub shown: Offered,
    /// A wrapper that lets a note or an excerpt pass has not approved of all that it stands for.
    pub is_whole: bool,
}

#[derive(Clone)]
pub(super) enum Offered {
    Prompt(Prompt),
    Reply(Reply),
    Result(ToolResult),
}

#[derive(Clone)]
pub(super) struct OfferedFile {
    pub position: Position,
    /// The text that has its id.
    pub line: String,
    /// Whether the file itself followed that text.
    pub is_label: bool,
    pub is_whole: bool,
}

impl Offers {
    /// What has become of each offer. `edited` is the view if a wrapper has had it to change.
    pub(super) fn sightings(&self, edited: Option<&[Message]>) -> Vec<Sighting> {
        let remains = edited.map(Remains::of);
        let mut sightings = Vec::new();
        for text in &self.texts {
            let is_hidden = remains
                .as_ref()
                .is_some_and(|remains| !remains.have(text, &self.displaced));
            if is_hidden || text.is_whole {
                sightings.push(Sighting::Text {
                    place: text.place,
                    is_hidden,
                });
            }
        }
        for file in &self.files {
            let is_hidden = remains.as_ref().is_some_and(|remains| {
                let among = if file.is_label {
                    &remains.labels
                } else {
                    &remains.all
                };
                !among.have(&file.line)
            });
            if is_hidden || file.is_whole {
                sightings.push(Sighting::File {
                    position: file.position,
                    is_hidden,
                });
            }
        }
        sightings
    }
}

/// For a `view` that was written from nothing: a result is hidden if its call's id is nowhere in it.
pub(super) fn sightings_of_results(view: &[Message], transcript: &Transcript) -> Vec<Sighting> {
    let shown: HashSet<&str> = view
        .iter()
        .flat_map(Message::results)
        .map(ToolResult::call_id)
        .collect();
    let mut sightings = Vec::new();
    for holder in transcript.holders() {
        let Some(result) = holder.result() else {
            continue;
        };
        let is_hidden = !shown.contains(result.call_id());
        sightings.push(Sighting::Text {
            place: holder.place,
            is_hidden,
        });
        let files = holder.located().filter(|at| at.part.is_media());
        sightings.extend(files.map(|at| Sighting::File {
            position: at.position,
            is_hidden,
        }));
    }
    sightings
}

/// The texts of an edited view.
#[derive(Default)]
struct Remains<'a> {
    all: Texts<'a>,
    /// Those that a file follows.
    labels: Texts<'a>,
    of_prompts: Texts<'a>,
    of_replies: Texts<'a>,
    /// By the id of the call.
    of_results: HashMap<&'a str, Texts<'a>>,
}

#[derive(Default)]
struct Texts<'a>(HashSet<&'a str>);

impl Texts<'_> {
    /// A wrapper may have added words around it.
    fn have(&self, text: &str) -> bool {
        self.0.contains(text) || self.0.iter().any(|longer| longer.contains(text))
    }

    fn have_all(&self, parts: &[Part]) -> bool {
        parts
            .iter()
            .filter_map(Part::text)
            .all(|text| self.have(text))
    }
}

impl<'a> Remains<'a> {
    fn of(view: &'a [Message]) -> Self {
        let mut remains = Self::default();
        for message in view {
            if let Message::Assistant(reply) = message {
                remains.of_replies.0.extend(words_of(reply));
            }
        }
        for holder in transcript::holders(view) {
            let parts = holder.own_parts();
            let texts = || parts.iter().filter_map(Part::text);
            let own = match holder.result() {
                Some(result) => remains.of_results.entry(result.call_id()).or_default(),
                None => &mut remains.of_prompts,
            };
            own.0.extend(texts());
            remains.all.0.extend(texts());
            let before_files = parts.windows(2).filter(|pair| pair[1].text().is_none());
            remains
                .labels
                .0
                .extend(before_files.filter_map(|pair| pair[0].text()));
        }
        remains
    }

    fn have(&self, offered: &OfferedText, displaced: &Displaced) -> bool {
        match &offered.shown {
            Offered::Prompt(prompt) => self.of_prompts.have_all(prompt.parts()),
            Offered::Reply(reply) => words_of(reply).all(|words| self.of_replies.have(words)),
            Offered::Result(result) => {
                let among = match displaced.get(&offered.place) {
                    None => self.of_results.get(result.call_id()),
                    Some(Some(id)) => self.of_results.get(id.as_str()),
                    Some(None) => Some(&self.of_prompts),
                };
                among.is_some_and(|texts| texts.have_all(result.response().parts()))
            }
        }
    }
}

/// Its text and the arguments of its calls.
fn words_of(reply: &Reply) -> impl Iterator<Item = &str> {
    let words = reply.items().iter().filter_map(|item| match &item.piece {
        Piece::Text(text) => Some(text.as_str()),
        Piece::Call(call) => Some(call.arguments()),
        Piece::Reasoning(_) | Piece::Media(_) => None,
    });
    words.filter(|words| !words.trim().is_empty())
}
