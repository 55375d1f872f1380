//! The text that a model gets of a prompt or a result: one passage for each part that is not media.
//!
//! Offsets and ids refer to the passages joined by line breaks.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::{Holder, Keeper, Load};
use crate::content::{AssetId, Audience, Content, Part};
use crate::sync::lock;
use crate::text::{floor_boundary, shortened, without_files};

pub(crate) type Measurement = OnceLock<Arc<Measured>>;

/// What is worked out once about a text, so that later turns need not read all of it again.
pub(crate) struct Measured {
    pub length: usize,
    pub load: Load,
    /// Whether every part goes to the model just as it is.
    pub is_plain: bool,
    /// Set once it has been searched for files in base64, and has none.
    pub holds_no_files: OnceLock<()>,
    id: OnceLock<AssetId>,
    last_excerpt: Mutex<Option<Arc<Excerpt>>>,
}

pub(crate) struct Passage<'a> {
    /// The index of its part. A structured value that stands in for text comes after the last.
    pub part: usize,
    pub text: Cow<'a, str>,
}

/// The start and the end of a text.
pub(crate) struct Excerpt {
    max_bytes: usize,
    /// What is left out.
    pub gap: Range<usize>,
    pub pieces: Vec<Remainder>,
}

/// What remains of one passage.
pub(crate) struct Remainder {
    pub part: usize,
    pub before_gap: String,
    pub has_gap_start: bool,
    pub after_gap: String,
}

impl<'a> Holder<'a> {
    pub(crate) fn passages(self) -> impl Iterator<Item = Passage<'a>> {
        let count = self.own_parts().len() + self.derived_parts().len();
        let mut passages = Vec::new();
        let has_derived = !self.derived_parts().is_empty();
        for (part, content) in self.parts().enumerate() {
            // A text that held files, or had to be read, is replaced by what was made of it.
            let is_replaced = has_derived && self.derived_from(part).next().is_some();
            if let Some(text) = text_of(content, self.keeper).filter(|_| !is_replaced) {
                passages.push(Passage { part, text });
            }
        }
        if has_derived {
            passages.sort_by_cached_key(|passage| self.lineage(passage.part));
        }
        let structured = self
            .result()
            .and_then(|result| result.response().structured_for_model());
        passages.into_iter().chain(structured.map(|text| Passage {
            part: count,
            text: text.into(),
        }))
    }

    pub(crate) fn whole_text(self) -> String {
        let texts: Vec<Cow<'_, str>> = self.passages().map(|passage| passage.text).collect();
        texts.join("\n")
    }

    pub(crate) fn measured(self) -> &'a Measured {
        self.measurement().get_or_init(|| {
            let mut length = 0;
            let mut load = Load::default();
            let (mut passages, mut plain_parts) = (0, 0);
            for passage in self.passages() {
                length += passage.text.len() + 1;
                load += Load::PART + Load::of_text(&passage.text);
                passages += 1;
                plain_parts += usize::from(matches!(passage.text, Cow::Borrowed(_)));
            }
            Arc::new(Measured {
                length: length.saturating_sub(1),
                load,
                is_plain: plain_parts > 0
                    && plain_parts == passages
                    && passages == self.own_parts().len()
                    && self.derived_parts().is_empty(),
                holds_no_files: OnceLock::new(),
                id: OnceLock::new(),
                last_excerpt: Mutex::default(),
            })
        })
    }

    pub(crate) fn text_id(self) -> AssetId {
        *self
            .measured()
            .id
            .get_or_init(|| AssetId::of(self.whole_text().as_bytes()))
    }

    /// Two thirds of `max_bytes` from the start of the text, and one third from its end.
    pub(crate) fn excerpt(self, max_bytes: usize) -> Arc<Excerpt> {
        let measured = self.measured();
        let mut last = lock(&measured.last_excerpt);
        if let Some(excerpt) = last
            .as_ref()
            .filter(|excerpt| excerpt.max_bytes == max_bytes)
        {
            return excerpt.clone();
        }
        let kept = max_bytes.min(measured.length);
        let wanted = kept * 2 / 3..measured.length - kept / 3;
        let mut gap = wanted.clone();
        let mut pieces = Vec::new();
        let mut start = 0;
        for Passage { part, text } in self.passages() {
            let span = start..start + text.len() + 1;
            let head = floor_boundary(&text, wanted.start.saturating_sub(start));
            let tail = (wanted.end.saturating_sub(start)..text.len())
                .find(|at| text.is_char_boundary(*at))
                .unwrap_or(text.len());
            let has_gap_start = span.contains(&wanted.start);
            if has_gap_start {
                gap.start = start + head;
            }
            if span.contains(&wanted.end) {
                gap.end = start + tail;
            }
            if has_gap_start || head > 0 || tail < text.len() {
                pieces.push(Remainder {
                    part,
                    before_gap: text[..head].to_owned(),
                    has_gap_start,
                    after_gap: text[tail..].to_owned(),
                });
            }
            start = span.end;
        }
        last.insert(Arc::new(Excerpt {
            max_bytes,
            gap,
            pieces,
        }))
        .clone()
    }
}

/// The text that stands for `part`; `None` if it is blank, media, or not for the model.
fn text_of(part: &Part, keeper: Keeper) -> Option<Cow<'_, str>> {
    if part.audience() == Audience::Caller || part.is_media() {
        return None;
    }
    let text: Cow<'_, str> = match part.content() {
        Content::Text(text) => text.into(),
        Content::Resource(resource) => {
            let heading =
                resource.heading(|field, max_chars| shortened(&without_files(field), max_chars));
            let Some(file) = part.file() else {
                return Some(heading.into());
            };
            let text = resource.text().map(Cow::from).or_else(|| file.text())?;
            let id = keeper.shown_id(file.data().id());
            format!("{heading} [Its id is {id}.]\n{text}").into()
        }
        Content::File(file) => {
            let id = keeper.shown_id(file.data().id());
            format!("[File {id} ({}):]\n{}", file.summary(), file.text()?).into()
        }
        Content::Image { .. } | Content::Audio { .. } | Content::Stored(_) => return None,
    };
    Some(text).filter(|text| !text.trim().is_empty())
}
