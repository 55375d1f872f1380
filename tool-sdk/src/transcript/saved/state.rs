//! The stored form of what belongs to a whole conversation: summaries, lessons and the last view.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::format::{SavedRegion, SavedRegionOf, SavedTarget, is_default};
use crate::content::{AssetId, Blob, RunId, SentImage};
use crate::transcript::{
    Blame, Guess, Kinds, LastView, Learned, Lesson, Load, Measure, Restriction, Standing, Summary,
    Transcript,
};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedState {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    summaries: Vec<SavedSummary>,
    /// By the model's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    learned: BTreeMap<String, SavedLearned>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_view: Option<SavedLastView>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedSummary {
    text: String,
    covers: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    and_bytes: usize,
    written_at: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedLearned {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lessons: Vec<SavedLesson>,
    turns: u64,
    token_percent: NonZeroUsize,
    most_tokens_taken: usize,
    most_bytes_taken: usize,
    most_images_taken: usize,
    has_taken_images: bool,
    has_taken_documents: bool,
    has_taken_sounds: bool,
    steps_down: u32,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedLesson {
    rule: SavedRestriction,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    guess: Option<SavedGuess>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRestriction {
    MaxImages(usize),
    MaxImageSide(usize),
    MaxImageBytes(usize),
    MaxRequestBytes(usize),
    MaxTokens(usize),
    NoImages,
    NoDocuments,
    NoSounds,
    AsPages(SavedBlame),
    Without(SavedBlame),
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedBlame {
    id: AssetId,
    #[serde(rename = "is_sound", default, skip_serializing_if = "is_default")]
    is_recording: bool,
    words: String,
    length: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedGuess {
    refused: usize,
    due: u64,
    wait: u64,
    standing: SavedStanding,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedStanding {
    Held,
    Inherited,
    Lifted,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedLastView {
    length: usize,
    earlier: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    images: Vec<SavedImage>,
    text_bytes: Option<usize>,
    target: Option<SavedTarget>,
    #[serde(default, skip_serializing_if = "is_default")]
    lacks_vision: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    listings: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct SavedImage {
    id: AssetId,
    tool: Option<String>,
    size: (u32, u32),
    region: SavedRegion,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    zoom: Option<(SavedRegionOf, (u32, u32))>,
}

impl SavedState {
    pub(super) fn of(transcript: &Transcript) -> Self {
        let history = transcript.history();
        let summary = |summary: &Summary| SavedSummary {
            text: summary.text.to_string(),
            covers: summary.covers,
            and_bytes: summary.and_bytes,
            written_at: summary.written_at,
        };
        let learned = history.learned.iter();
        Self {
            summaries: history.summaries.iter().map(summary).collect(),
            learned: learned
                .map(|(model, known)| (model.clone(), known.into()))
                .collect(),
            last_view: history.last_view.as_ref().map(SavedLastView::from),
        }
    }

    pub(super) fn restore_in(self, transcript: &mut Transcript) {
        let length = transcript.len();
        let history = transcript.edit();
        // The file may have been edited, and these index the messages.
        let summaries = self
            .summaries
            .into_iter()
            .filter(|saved| saved.covers <= length);
        history.summaries.extend(summaries.map(|saved| Summary {
            text: saved.text.into(),
            covers: saved.covers,
            and_bytes: saved.and_bytes,
            written_at: saved.written_at,
        }));
        let learned = self.learned.into_iter();
        history
            .learned
            .extend(learned.map(|(model, saved)| (model, saved.into())));
        let last_view = self
            .last_view
            .filter(|view| view.earlier.max(view.length) <= length);
        history.last_view = last_view.map(LastView::from);
    }
}

impl From<&Learned> for SavedLearned {
    fn from(learned: &Learned) -> Self {
        Self {
            lessons: learned.lessons.iter().map(SavedLesson::from).collect(),
            turns: learned.turns,
            token_percent: NonZeroUsize::new(learned.token_percent).unwrap_or(NonZeroUsize::MIN),
            most_tokens_taken: learned.most_taken.tokens,
            most_bytes_taken: learned.most_taken.bytes,
            most_images_taken: learned.most_taken.images,
            has_taken_images: learned.has_taken.images,
            has_taken_documents: learned.has_taken.documents,
            has_taken_sounds: learned.has_taken.sounds,
            steps_down: learned.steps_down,
        }
    }
}

impl From<SavedLearned> for Learned {
    fn from(saved: SavedLearned) -> Self {
        Self {
            lessons: saved.lessons.into_iter().map(Lesson::from).collect(),
            turns: saved.turns,
            most_taken: Load {
                images: saved.most_images_taken,
                ..Load::new(saved.most_tokens_taken, saved.most_bytes_taken)
            },
            has_taken: Kinds {
                images: saved.has_taken_images,
                documents: saved.has_taken_documents,
                sounds: saved.has_taken_sounds,
            },
            token_percent: saved.token_percent.get(),
            steps_down: saved.steps_down,
        }
    }
}

impl From<&Lesson> for SavedLesson {
    fn from(lesson: &Lesson) -> Self {
        let blame = |Blame {
                         id,
                         is_recording,
                         words,
                         length,
                     }| SavedBlame {
            id,
            is_recording,
            words,
            length,
        };
        let rule = match lesson.rule.clone() {
            Restriction::Limit(Measure::Images, most) => SavedRestriction::MaxImages(most),
            Restriction::Limit(Measure::ImageSide, most) => SavedRestriction::MaxImageSide(most),
            Restriction::Limit(Measure::ImageBytes, most) => SavedRestriction::MaxImageBytes(most),
            Restriction::Limit(Measure::RequestBytes, most) => {
                SavedRestriction::MaxRequestBytes(most)
            }
            Restriction::Limit(Measure::Tokens, most) => SavedRestriction::MaxTokens(most),
            Restriction::NoImages => SavedRestriction::NoImages,
            Restriction::NoDocuments => SavedRestriction::NoDocuments,
            Restriction::NoSounds => SavedRestriction::NoSounds,
            Restriction::AsPages(file) => SavedRestriction::AsPages(blame(file)),
            Restriction::Without(file) => SavedRestriction::Without(blame(file)),
        };
        let guess = lesson.guess.map(|guess| SavedGuess {
            refused: guess.refused,
            due: guess.due,
            wait: guess.wait,
            standing: match guess.standing {
                Standing::HeldIn(_) => SavedStanding::Held,
                Standing::Inherited => SavedStanding::Inherited,
                Standing::Lifted => SavedStanding::Lifted,
            },
        });
        Self { rule, guess }
    }
}

impl From<SavedLesson> for Lesson {
    fn from(saved: SavedLesson) -> Self {
        let blame = |SavedBlame {
                         id,
                         is_recording,
                         words,
                         length,
                     }| Blame {
            id,
            is_recording,
            words,
            length,
        };
        let rule = match saved.rule {
            SavedRestriction::MaxImages(most) => Restriction::Limit(Measure::Images, most),
            SavedRestriction::MaxImageSide(most) => Restriction::Limit(Measure::ImageSide, most),
            SavedRestriction::MaxImageBytes(most) => Restriction::Limit(Measure::ImageBytes, most),
            SavedRestriction::MaxRequestBytes(most) => {
                Restriction::Limit(Measure::RequestBytes, most)
            }
            SavedRestriction::MaxTokens(most) => Restriction::Limit(Measure::Tokens, most),
            SavedRestriction::NoImages => Restriction::NoImages,
            SavedRestriction::NoDocuments => Restriction::NoDocuments,
            SavedRestriction::NoSounds => Restriction::NoSounds,
            SavedRestriction::AsPages(file) => Restriction::AsPages(blame(file)),
            SavedRestriction::Without(file) => Restriction::Without(blame(file)),
        };
        let guess = saved.guess.map(|guess| Guess {
            refused: guess.refused,
            due: guess.due,
            wait: guess.wait,
            standing: match guess.standing {
                SavedStanding::Held => Standing::HeldIn(RunId::default()),
                SavedStanding::Inherited => Standing::Inherited,
                SavedStanding::Lifted => Standing::Lifted,
            },
        });
        Self { rule, guess }
    }
}

impl From<&LastView> for SavedLastView {
    fn from(view: &LastView) -> Self {
        let image = |sent: &SentImage| SavedImage {
            id: sent.original_id,
            tool: sent.tool.clone(),
            size: sent.size,
            region: sent.region.into(),
            zoom: sent.zoom.map(|(source, size)| (source.into(), size)),
        };
        let text = |listing: &Blob| String::from_utf8_lossy(listing).into_owned();
        Self {
            length: view.length,
            earlier: view.earlier,
            images: view.images.iter().map(image).collect(),
            text_bytes: view.text_bytes,
            target: view.target.map(SavedTarget::from),
            lacks_vision: view.lacks_vision,
            listings: view.listings.iter().map(text).collect(),
        }
    }
}

impl From<SavedLastView> for LastView {
    fn from(saved: SavedLastView) -> Self {
        let image = |saved: SavedImage| SentImage {
            original_id: saved.id,
            tool: saved.tool,
            size: saved.size,
            region: saved.region.into(),
            zoom: saved.zoom.map(|(source, size)| (source.into(), size)),
        };
        Self {
            length: saved.length,
            earlier: saved.earlier,
            images: saved.images.into_iter().map(image).collect(),
            text_bytes: saved.text_bytes,
            target: saved.target.map(Into::into),
            lacks_vision: saved.lacks_vision,
            listings: saved.listings.into_iter().map(Blob::from).collect(),
        }
    }
}
