//! What only versions 1 and 2 have, and what it is today.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::Deserialize;

use super::format::SavedMessage;
use crate::content::{AssetId, MimeType, StoredFile};
use crate::transcript::{
    Blame, Excess, FIRST_WAIT, Guess, Kinds, Learned, Lesson, Load, Measure, Restriction, Standing,
    Transcript,
};

#[derive(Deserialize)]
pub(super) struct EarlierLearned {
    vision: Option<bool>,
    documents: Option<bool>,
    audio: Option<bool>,
    #[serde(default)]
    refused_files: Vec<(AssetId, String)>,
    max_images: Option<usize>,
    max_image_side: Option<usize>,
    max_image_bytes: Option<usize>,
    max_request_bytes: Option<usize>,
    context_tokens: Option<usize>,
    token_percent: NonZeroUsize,
    most_tokens_taken: usize,
    most_bytes_taken: usize,
    most_images_taken: usize,
    guesses: u32,
}

#[derive(PartialEq, Deserialize)]
pub(super) struct EarlierRejection {
    id: AssetId,
    pub model: String,
    message: String,
}

impl EarlierRejection {
    /// `length` counts the messages up to the one that has the file.
    pub(super) fn lesson(self, is_recording: bool, length: usize) -> Lesson {
        inherited(Restriction::Without(Blame {
            id: self.id,
            is_recording,
            words: self.message,
            length,
        }))
    }
}

/// It keeps the rejections that the transcript's parts have brought.
pub(super) fn restore_learned(
    by_model: BTreeMap<String, EarlierLearned>,
    transcript: &mut Transcript,
) {
    for (model, earlier) in by_model {
        let mut learned = earlier.learned();
        learned.lessons.extend(transcript.learned(&model).lessons);
        transcript.set_learned(&model, learned);
    }
}

impl EarlierLearned {
    fn learned(self) -> Learned {
        let percent = self.token_percent.get();
        // A guess was either counted in `guesses`, or was the most that had been taken.
        let is_stated = |measure: Measure, most: usize| match measure {
            Measure::Tokens => {
                self.guesses == 0 && most > self.most_tokens_taken.saturating_mul(percent) / 100
            }
            Measure::RequestBytes => self.guesses == 0 && most > self.most_bytes_taken,
            Measure::ImageBytes => true,
            Measure::Images | Measure::ImageSide => false,
        };
        let limits = [
            (Measure::Images, self.max_images),
            (Measure::ImageSide, self.max_image_side),
            (Measure::ImageBytes, self.max_image_bytes),
            (Measure::RequestBytes, self.max_request_bytes),
            (Measure::Tokens, self.context_tokens),
        ];
        let kinds = [
            (self.vision, Restriction::NoImages),
            (self.documents, Restriction::NoDocuments),
            (self.audio, Restriction::NoSounds),
        ];
        let mut lessons = Vec::new();
        for (_, rule) in kinds
            .into_iter()
            .filter(|(is_taken, _)| *is_taken == Some(false))
        {
            lessons.push(inherited(rule));
        }
        for (measure, most) in limits {
            let Some(most) = most else { continue };
            let rule = Restriction::Limit(measure, most);
            lessons.push(if is_stated(measure, most) {
                Lesson { rule, guess: None }
            } else {
                inherited(rule)
            });
        }
        for (id, words) in self.refused_files {
            lessons.push(inherited(Restriction::AsPages(Blame {
                id,
                is_recording: false,
                words,
                length: 0,
            })));
        }
        Learned {
            lessons,
            turns: 0,
            most_taken: Load {
                images: self.most_images_taken,
                ..Load::new(self.most_tokens_taken, self.most_bytes_taken)
            },
            has_taken: Kinds {
                images: self.vision == Some(true),
                documents: self.documents == Some(true),
                sounds: self.audio == Some(true),
            },
            token_percent: percent,
            steps_down: self.guesses,
        }
    }
}

fn inherited(rule: Restriction) -> Lesson {
    let refused = match rule {
        // Most guesses were half of what was refused.
        Restriction::Limit(_, most) => most.saturating_mul(2),
        _ => 1,
    };
    let guess = Guess {
        refused,
        due: 1,
        wait: FIRST_WAIT,
        standing: Standing::Inherited,
    };
    Lesson {
        rule,
        guess: Some(guess),
    }
}

/// Version 2 has the cause only in these two sentences of its own.
pub(super) fn excess_in(reason: &str) -> Option<Excess> {
    if reason == "it is too large for one request to this model" {
        return Some(Excess::Size);
    }
    let seconds = reason
        .strip_prefix("this model hears at most ")?
        .strip_suffix(" s at once")?;
    seconds.parse().ok().map(Excess::Length)
}

/// Of a file that a tool stored, only the id was saved.
pub(super) fn stored_file(id: AssetId) -> StoredFile {
    StoredFile {
        id,
        key: id,
        name: String::new(),
        mime_type: MimeType::known("application/octet-stream"),
        summary: "of an unknown type and size".to_owned(),
        uri: None,
    }
}

pub(super) fn lacks_unique_ids(messages: &[SavedMessage]) -> bool {
    let Some(SavedMessage::Tool { results }) = messages.last() else {
        return false;
    };
    results
        .iter()
        .flat_map(|result| &result.pause)
        .any(|pause| pause.unique_id.is_none())
}

/// Gives each pending call an id that follows from the hash of its `conversation`, so that every load gives the same one.
pub(super) fn derive_unique_ids(messages: &mut [SavedMessage], conversation: AssetId) {
    let Some(SavedMessage::Tool { results }) = messages.last_mut() else {
        return;
    };
    for (index, result) in results.iter_mut().enumerate() {
        let id = AssetId::of(format!("{conversation} {index}").as_bytes());
        if let Some(pause) = &mut result.pause {
            pause.unique_id.get_or_insert_with(|| id.to_string());
        }
        derive_unique_ids(result.delegated.as_deref_mut().unwrap_or_default(), id);
    }
}
